//! Tells a reader whether anyone writes the range that it reads.
//!
//! On a CPU with no cache instructions for programs, a reader's sync invalidates the lines, which
//! drops whatever a writer has left in them. A writer can come at any time, so each sync asks.

use std::sync::{Mutex, PoisonError};

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::unistd::geteuid;

use super::lock::RangeLock;
use crate::system::{Node, Span, process_name};

pub struct WriterWatch {
    node: Node,
    span: Span,
    /// Says when the device is opened or closed. Without it, each look goes through all processes.
    events: Option<Inotify>,
    /// The processes that had the device open or mapped at the last such event.
    users: Mutex<Vec<u32>>,
}

pub enum Writers {
    /// A process that has some of the range mapped for writing, as "name (pid N)".
    Seen(String),
    /// One may have come and gone since the last look, or may belong to another user.
    Possible,
    None,
}

impl WriterWatch {
    pub fn start(range: &RangeLock) -> Self {
        let node = range.node().clone();
        let watch = |events: Inotify| {
            let opened_or_closed = AddWatchFlags::IN_OPEN | AddWatchFlags::IN_CLOSE;
            events.add_watch(&node.path, opened_or_closed).map(|_| events)
        };
        let events = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).and_then(watch);
        Self {
            users: Mutex::new(node.other_users()),
            events: events.ok(),
            span: range.span(),
            node,
        }
    }

    pub fn look(&self) -> Writers {
        let mut users = self.users.lock().unwrap_or_else(PoisonError::into_inner);
        let has_changed = self.events.as_ref().is_none_or(|events| events.read_events().is_ok());
        if has_changed {
            *users = self.node.other_users();
        }
        let is_written_here =
            self.node.id.is_some_and(|id| RangeLock::is_written_here(id, self.span));
        let elsewhere =
            || users.iter().copied().find(|&pid| self.node.is_written_by(pid, self.span));
        match is_written_here.then(std::process::id).or_else(elsewhere) {
            Some(pid) => Writers::Seen(process_name(pid)),
            None if has_changed || !users.is_empty() || !geteuid().is_root() => Writers::Possible,
            None => Writers::None,
        }
    }
}
