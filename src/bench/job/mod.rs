//! One whole run: from a request to a record with its findings.

mod exclusive;
mod rounds;
mod survey;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, SystemTime};

pub use rounds::Progress;

use crate::bench::findings;
use crate::bench::plan::{self, Request};
use crate::bench::record::{Ceilings, FORMAT, Record, RunError, State};
use crate::bench::worker::{Budget, Supervisor};
use crate::config::Config;
use crate::system::{self, System};
use crate::units;

/// Blocks until the run is over. The calling thread is the worker's parent, so it must live on.
/// Once `stop` is set, device work drains, and the results so far come back as `cancelled`.
pub fn run(
    request: &Request,
    config: &Config,
    stop: &AtomicBool,
    waiting_for: &mut dyn FnMut(Option<&str>),
    observe: &mut dyn FnMut(Progress),
) -> Record {
    let turn = exclusive::wait_for_turn(&system::root(), stop, waiting_for);
    let (start, system) = (Instant::now(), System::read(&system::root()));
    let mut record = Record {
        format: FORMAT,
        label: request.label.clone(),
        started: units::timestamp(SystemTime::now()),
        state: State::Running,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        host: system.host(),
        ..Record::default()
    };
    record.error = match &turn {
        Ok(_) => match request.check(config).and_then(|()| request.completed(&record.host)) {
            Ok(request) => Measurement { request: &request, config, system: &system, start }
                .measure(&mut record, stop, observe)
                .err(),
            Err(refusal) => Some(RunError::bad_input(refusal)),
        },
        Err(busy) => Some(RunError::unavailable(busy)),
    };
    record.notes.extend(turn.ok().flatten().and_then(exclusive::Turn::finish));
    record.state = State::Done;
    if stop.load(Ordering::Relaxed) {
        (record.state, record.error) = (State::Cancelled, None);
    }
    record.elapsed_ns = start.elapsed().as_nanos() as u64;
    record.findings = findings::of_setup(&system, config, &record);
    findings::refresh(&mut record);
    record
}

#[derive(Clone, Copy)]
struct Measurement<'a> {
    request: &'a Request,
    config: &'a Config,
    system: &'a System,
    start: Instant,
}

impl Measurement<'_> {
    fn measure(
        self,
        record: &mut Record,
        stop: &AtomicBool,
        observe: &mut dyn FnMut(Progress),
    ) -> Result<(), RunError> {
        record.request = Some(self.request.selection.clone());
        let is_slow_host =
            record.host.emulated || record.host.soc.is_some() || cfg!(target_arch = "arm");
        let budget = Budget::start(self.request.time, self.request.default_time(), is_slow_host);
        let mut supervisor =
            Supervisor::new(self.config.clone(), self.opencl_settings(), budget, stop)
                .read_only(self.request.selection.read_only);
        record.ceilings = self.memory_ceiling();
        let outcome = self.survey(&mut supervisor, record).and_then(|survey| {
            for surveyed in &survey.memories {
                log::debug!("probe of {}: {:.0?}", surveyed.memory.name, surveyed.speeds);
            }
            let plan = plan::plan(self.request, &survey, supervisor.budget.left());
            if plan.batches.is_empty() && plan.settled.is_empty() {
                return Err(RunError::bad_input(self.why_no_case()));
            }
            rounds::carry_out(plan, self.start, &mut supervisor, record, observe);
            self.named_but_missing(&survey)
        });
        record.notes.extend(supervisor.finish());
        outcome
    }

    fn why_no_case(self) -> String {
        let suites =
            Vec::from_iter(self.request.selection.chosen_suites().map(|it| it.names.suite));
        let (suites, memories) = (suites.join(", "), self.request.selection.memory.join(", "));
        match self.request.selection.read_only {
            true => {
                format!("{suites} has no case that only reads this memory; name the suite copy")
            }
            false => format!("{suites} has no case on {memories}; leave --memory out"),
        }
    }

    fn memory_ceiling(self) -> Ceilings {
        let given = self.config.board.ceiling.map(|rate| (rate, GIVEN.to_owned()));
        let ceiling =
            given.or_else(|| self.system.memory_ceiling(self.config.board.profile.as_deref()));
        let (memory_bytes_per_s, memory_source) = ceiling.unzip();
        Ceilings { memory_bytes_per_s, memory_source, ..Ceilings::default() }
    }
}

/// The source of a ceiling from a flag or the configuration.
const GIVEN: &str = "given by the user";
