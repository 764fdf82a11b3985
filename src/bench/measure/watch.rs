//! What happened inside an operation: its calls, its stages and its device events.

use std::time::Duration;

use super::{Clock, Fault};
use crate::opencl::Event;
use crate::profile::timeline;
use crate::profile::timeline::EventKind;

/// It looks only at the last operation of a batch, so that its own clock reads cost next to
/// nothing. Events are kept, and asked for their times once the sample is over.
pub struct Watch<'a> {
    clock: &'a dyn Clock,
    looking: bool,
    /// How many operations the watched commands did.
    operations: u64,
    stage_start: Duration,
    last_call: Option<Duration>,
    call: Option<Duration>,
    stages: Vec<(&'static str, Duration)>,
    events: Vec<Event<'static>>,
    commands: Vec<Command>,
    pub(super) timed_part: Option<Duration>,
}

/// A row of the event table, before its times are known.
pub struct Command {
    pub kind: EventKind,
    pub queue: u32,
    pub call: Option<Duration>,
}

/// What a `Watch` saw, for one operation.
#[derive(Default)]
pub struct Details {
    pub call_ns: Option<u64>,
    pub event_ns: Option<u64>,
    pub stages_ns: Vec<(&'static str, u64)>,
    pub events: Vec<timeline::Event>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(clock: &'a dyn Clock) -> Self {
        Self {
            clock,
            looking: true,
            operations: 1,
            stage_start: Duration::ZERO,
            last_call: None,
            call: None,
            stages: Vec::new(),
            events: Vec::new(),
            commands: Vec::new(),
            timed_part: None,
        }
    }

    #[inline]
    pub fn repeat(
        &mut self,
        count: u64,
        mut operation: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.looking = false;
        for _ in 1..count {
            operation(self)?;
        }
        self.looking = true;
        self.stage_start = self.clock.wall();
        operation(self)
    }

    /// Says that the commands to come do `count` operations in one go.
    pub fn covers(&mut self, count: u64) {
        self.operations = count;
    }

    /// Says that only this much of the run counts, since the rest started and ended a load.
    pub fn counts_only(&mut self, time: Duration) {
        self.timed_part = Some(time);
    }

    /// Times an enqueue call. The calls of one operation add up.
    pub fn call<T>(&mut self, enqueue: impl FnOnce() -> T) -> T {
        if !self.looking {
            return enqueue();
        }
        let start = self.clock.wall();
        let outcome = enqueue();
        let spent = self.clock.wall() - start;
        (self.last_call, self.call) = (Some(spent), Some(self.call.unwrap_or_default() + spent));
        outcome
    }

    /// Describes the command that the last `call` enqueued.
    pub fn command(&self, kind: EventKind, queue: u32) -> Command {
        Command { kind, queue, call: self.last_call }
    }

    /// Counts the time since the last stage ended towards the stage `name`.
    pub fn end_stage(&mut self, name: &'static str) {
        if self.looking {
            let now = self.clock.wall();
            let spent = now - std::mem::replace(&mut self.stage_start, now);
            match self.stages.iter_mut().find(|(stage, _)| *stage == name) {
                Some((_, sum)) => *sum += spent,
                None => self.stages.push((name, spent)),
            }
        }
    }

    /// Keeps the events of finished commands. The event time runs from the first to the last.
    pub fn keep(&mut self, events: impl IntoIterator<Item = Event<'static>>) {
        if self.looking {
            self.events.extend(events);
        }
    }

    /// Keeps a finished command for the event table too.
    pub fn keep_in_table(&mut self, command: Command, event: Event<'static>) {
        if self.looking {
            self.commands.push(command);
            self.events.push(event);
        }
    }

    pub(super) fn details(self) -> Details {
        let times: Option<Vec<_>> = self.events.iter().map(Event::times_ns).collect();
        let times = times.unwrap_or_default();
        let first = times.iter().map(|&(start, _)| start).min().unwrap_or(0);
        // A faulty runtime's events may end before they start, and the record should show that.
        let origin = times.iter().map(|&(_, end)| end).fold(first, u64::min);
        let row = |(command, &(start, end)): (&Command, &(u64, u64))| timeline::Event {
            kind: command.kind,
            queue: Some(command.queue),
            start_ns: start - origin,
            end_ns: end - origin,
            call_ns: command.call.map(nanoseconds),
        };
        Details {
            call_ns: self.call.map(nanoseconds),
            event_ns: times
                .iter()
                .map(|&(_, end)| end.saturating_sub(first) / self.operations)
                .max(),
            stages_ns: self
                .stages
                .iter()
                .map(|&(name, spent)| (name, nanoseconds(spent)))
                .collect(),
            events: self.commands.iter().zip(&times).map(row).collect(),
        }
    }
}

pub(super) fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos() as u64
}
