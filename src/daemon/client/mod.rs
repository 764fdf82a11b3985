//! The other end of the socket, on this machine or through ssh.

mod local;
mod ssh;

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use ssh::relay;

use crate::bench::plan::Request;
use crate::bench::record::Record;
use crate::bench::stored::{self, RecordError};
use crate::daemon::protocol::{
    self, DoctorReply, GetReply, IdReply, ListReply, Method, Refusal, Reply, RunName, RunReply,
    StatusReply,
};
use crate::report::Finding;

/// For any reply but a run's progress, which waits its turn in the queue.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach the daemon at {places}: {cause}; {fix}")]
    Unreachable { places: String, cause: io::Error, fix: &'static str },
    #[error("cannot reach the daemon on {host}: {cause}")]
    Ssh { host: String, cause: String },
    #[error("the daemon gave no answer in {} s; see its log", PATIENCE.as_secs())]
    Silent,
    #[error("the connection to the daemon broke; `socmem history` shows what it kept")]
    Broken,
    #[error("the reply is not a socmem daemon's: {0}")]
    Garbled(#[from] serde_json::Error),
    #[error("cannot read the daemon's record: {0}")]
    Record(#[from] RecordError),
    #[error("{0}")]
    Refused(#[from] Refusal),
}

pub struct Client {
    stream: BufReader<UnixStream>,
    _tunnel: Option<ssh::Tunnel>,
}

impl Client {
    /// `socket` is on `host` if there is one. With none, the usual sockets are tried.
    pub fn connect(host: Option<&str>, socket: Option<&Path>) -> Result<Self, ClientError> {
        let Some(host) = host else {
            return Ok(Self { stream: BufReader::new(local::connect(socket)?), _tunnel: None });
        };
        let (stream, tunnel) = ssh::connect(host, socket)
            .map_err(|cause| ClientError::Ssh { host: host.to_owned(), cause })?;
        Ok(Self { stream, _tunnel: Some(tunnel) })
    }

    pub fn status(&mut self) -> Result<StatusReply, ClientError> {
        self.call(&Method::Status, false)
    }

    pub fn get(&mut self, run: RunName) -> Result<GetReply<Record>, ClientError> {
        checked(self.call(&Method::Get(run), false)?)
    }

    pub fn list(
        &mut self,
        limit: Option<usize>,
        before: Option<u64>,
    ) -> Result<ListReply, ClientError> {
        self.call(&Method::List { limit, before }, false)
    }

    /// Gives the run's id, as `pin` and `unpin` do.
    pub fn cancel(&mut self, run: RunName) -> Result<u64, ClientError> {
        self.call_for_id(&Method::Cancel(run))
    }

    pub fn pin(&mut self, run: RunName) -> Result<u64, ClientError> {
        self.call_for_id(&Method::Pin(run))
    }

    pub fn unpin(&mut self, run: RunName) -> Result<u64, ClientError> {
        self.call_for_id(&Method::Unpin(run))
    }

    pub fn doctor(&mut self) -> Result<Vec<Finding>, ClientError> {
        self.call(&Method::Doctor, false).map(|DoctorReply { findings }| findings)
    }

    /// Queues a run and gives its id. `follow` must come next.
    pub fn start(&mut self, request: Request, like: Option<RunName>) -> Result<u64, ClientError> {
        self.call(&Method::Run { request, like }, true).map(|reply: RunReply<Value>| reply.id)
    }

    /// Waits for the run just started, and shows `observe` each step of its progress.
    pub fn follow(
        &mut self,
        observe: impl Fn(&RunReply<Value>),
    ) -> Result<GetReply<Record>, ClientError> {
        loop {
            let reply: RunReply<Value> = self.receive(None)?;
            match reply.ended {
                Some(ended) => return checked(ended),
                None => observe(&reply),
            }
        }
    }

    fn call_for_id(&mut self, method: &Method) -> Result<u64, ClientError> {
        self.call(method, false).map(|IdReply { id }| id)
    }

    fn call<T: DeserializeOwned>(&mut self, method: &Method, more: bool) -> Result<T, ClientError> {
        // A daemon that hung up may have said why, so a failure shows when the reply is read.
        let _ = protocol::send(self.stream.get_ref(), &method.to_call(more));
        self.receive(Some(PATIENCE))
    }

    fn receive<T: DeserializeOwned>(
        &mut self,
        patience: Option<Duration>,
    ) -> Result<T, ClientError> {
        self.stream.get_ref().set_read_timeout(patience).map_err(|_| ClientError::Broken)?;
        let mut bytes = Vec::new();
        match (&mut self.stream).take(stored::LARGEST_RECORD).read_until(0, &mut bytes) {
            Ok(_) if bytes.pop() == Some(0) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(ClientError::Silent),
            _ => return Err(ClientError::Broken),
        }
        let message: Value = serde_json::from_slice(&bytes)?;
        if message.get("error").is_some() {
            return Err(Refusal::deserialize(message)?.into());
        }
        Ok(Reply::deserialize(message)?.parameters)
    }
}

/// The daemon may be a later socmem, so its record is read as warily as a file.
fn checked(reply: GetReply<Value>) -> Result<GetReply<Record>, ClientError> {
    let run = stored::parse_record(&serde_json::to_vec(&reply.run)?)?;
    Ok(GetReply { run, stored: reply.stored, store_error: reply.store_error })
}
