//! What each method does.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::kept_run::KeptRun;
use super::queue::{Progress, Submission};
use super::{Daemon, history};
use crate::bench::plan::{Request, RequestError};
use crate::bench::record::State;
use crate::bench::stored;
use crate::daemon::protocol::{
    self, Call, DoctorReply, INTERFACES, IdReply, ListReply, Method, Refusal, Reply, RunName,
    RunReply,
};
use crate::daemon::store::PinError;
use crate::memory::region::by_path;
use crate::report::measure;
use crate::system::{self, System};

/// An error means that the client is gone or has stalled.
pub fn answer(daemon: &Daemon, call: Call, out: &mut dyn Write) -> io::Result<()> {
    let follow = call.more && !call.oneway;
    let answered = call.method.and_then(|method| {
        Ok(match method {
            Method::GetInfo => reply(out, info()),
            Method::GetInterfaceDescription { interface } => reply(out, description(interface)?),
            Method::Status => reply(out, daemon.queue.status()),
            Method::Run { request, like } => {
                let submission = submit(daemon, request, like)?;
                match follow {
                    true => report_progress(&submission, out),
                    false => reply(out, IdReply { id: submission.id }),
                }
            }
            Method::Get(run) => reply(out, history::find(daemon, &run)?.1.to_reply()),
            Method::List { limit, before } => {
                reply(out, ListReply { runs: history::list(daemon, limit, before) })
            }
            Method::Cancel(run) => reply(out, cancel(daemon, &run)?),
            Method::Pin(run) => reply(out, pin(daemon, &run)?),
            Method::Unpin(run) => reply(out, unpin(daemon, &run)?),
            Method::Doctor => reply(out, doctor(daemon)),
        })
    });
    answered.unwrap_or_else(|refusal| protocol::send(out, &refusal))
}

fn reply(out: &mut dyn Write, parameters: impl Serialize) -> io::Result<()> {
    protocol::send(out, &Reply { parameters, continues: false })
}

fn info() -> impl Serialize {
    json!({
        "vendor": "socmem",
        "product": "socmem",
        "version": env!("CARGO_PKG_VERSION"),
        "url": env!("CARGO_PKG_REPOSITORY"),
        "interfaces": INTERFACES.map(|(name, _)| name),
    })
}

fn description(interface: String) -> Result<impl Serialize, Refusal> {
    match INTERFACES.iter().find(|&&(name, _)| name == interface) {
        Some((_, description)) => Ok(json!({ "description": description })),
        None => Err(Refusal::InterfaceNotFound { interface }),
    }
}

fn submit(
    daemon: &Daemon,
    mut request: Request,
    like: Option<RunName>,
) -> Result<Arc<Submission>, Refusal> {
    if let Some(run) = like {
        // A copy, since the run may be pruned before this one has its turn.
        request.like = Some(Arc::new(stored::upgrade(find_ended(daemon, &run)?.1.record.clone())));
    }
    request.check(&daemon.config()).map_err(|error| match &error {
        RequestError::Unknown { what: "memory", name, .. } if by_path::is_path(name) => {
            let command = measure::command(name);
            Refusal::bad_request(format!("the daemon takes no path; on its machine, run {command}"))
        }
        RequestError::Unknown { what: "memory", .. } => Refusal::bad_request(format!(
            "{error}. If you have just added that region, reload the daemon: systemctl reload \
             socmem, /etc/init.d/socmem reload, or send it SIGHUP"
        )),
        _ => Refusal::bad_request(error),
    })?;
    daemon.queue.submit(request, |id| daemon.store.has(id))
}

/// A client that reads slowly misses steps, and delays nothing.
fn report_progress(submission: &Submission, out: &mut dyn Write) -> io::Result<()> {
    let mut progress = Progress::default();
    loop {
        let Progress { done, total, waiting_for, ended } = &progress;
        let ended = ended.as_deref().map(KeptRun::to_reply);
        let continues = ended.is_none();
        let parameters = RunReply {
            id: submission.id,
            done: *done,
            total: *total,
            waiting_for: waiting_for.clone(),
            ended,
        };
        protocol::send(&mut *out, &Reply { parameters, continues })?;
        if !continues {
            return Ok(());
        }
        progress = submission.progress_after(&progress);
    }
}

fn find_ended(daemon: &Daemon, run: &RunName) -> Result<history::Found, Refusal> {
    let (id, run) = history::find(daemon, run)?;
    if run.record.state == State::Running {
        return Err(Refusal::bad_request(format!("run {id} has not ended; try again once it has")));
    }
    Ok((id, run))
}

/// `latest` or a label means a run that can still be stopped, if there is one.
fn cancel(daemon: &Daemon, run: &RunName) -> Result<IdReply, Refusal> {
    let id = match run {
        RunName::Id(id) => Some(*id),
        RunName::Latest => daemon.queue.newest_active(None),
        RunName::Label(label) => daemon.queue.newest_active(Some(label)),
        RunName::Previous => None,
    };
    if let Some(id) = id.filter(|&id| daemon.queue.cancel(id)) {
        return Ok(IdReply { id });
    }
    let (id, _) = history::find(daemon, run)?;
    Err(Refusal::bad_request(format!("run {id} has already ended")))
}

/// A label means its newest run here, so that a new baseline can take over from a pinned one.
fn pin(daemon: &Daemon, run: &RunName) -> Result<IdReply, Refusal> {
    let newest = history::newest_with_label(daemon, run).map(RunName::Id);
    let (id, _) = find_ended(daemon, newest.as_ref().unwrap_or(run))?;
    match daemon.store.pin(id) {
        Ok(()) => Ok(IdReply { id }),
        Err(PinError::Store(error)) => {
            Err(Refusal::busy(format!("run {id} is not pinned: {error}")))
        }
        Err(error) => Err(Refusal::bad_request(error)),
    }
}

/// A damaged run can be unpinned by its id.
fn unpin(daemon: &Daemon, run: &RunName) -> Result<IdReply, Refusal> {
    let id = match run {
        RunName::Id(id) if daemon.store.is_pinned(*id) => *id,
        _ => history::find(daemon, run)?.0,
    };
    let failed = |error| Refusal::busy(format!("run {id} is still pinned: {error}"));
    daemon.store.unpin(id).map(|()| IdReply { id }).map_err(failed)
}

fn doctor(daemon: &Daemon) -> DoctorReply {
    let system = System::read(&system::root());
    DoctorReply { findings: crate::doctor::check(&system, &daemon.config(), None) }
}
