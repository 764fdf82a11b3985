//! Gathers another tool's commands, and sums them by name.
//!
//! A name's kind is settled only at the end, since it depends on the other names.

use std::collections::HashMap;

use super::error::Problem;
use super::kind::{self, Named};
use super::limits::{MOST_NAMES, cut_name};
use super::{CallKind, CallTotal, Command, Observed, push};
use crate::profile::timeline::{Event, EventKind};

const FURTHER_NAMES: &str = "(further names)";

#[derive(Default)]
pub struct Collector {
    /// The place in `commands` is the order of the file.
    pub commands: Vec<Command>,
    /// What `Command::call` counts in. `None` is a kernel.
    names: Vec<(Option<Named>, String)>,
    numbers: HashMap<String, Vec<u32>>,
    host_calls: Vec<CallTotal>,
}

impl Collector {
    /// The number for a command's `call`.
    pub fn number(&mut self, named: Option<Named>, name: &str) -> u32 {
        let named = named.filter(|&named| named != Named::Surely(EventKind::Kernel));
        let name = cut_name(name);
        let mut known = self.numbers.get(name).into_iter().flatten().copied();
        match known.find(|&number| self.names[number as usize].0 == named) {
            Some(number) => number,
            None if self.names.len() >= MOST_NAMES && name != FURTHER_NAMES => {
                self.number(named, FURTHER_NAMES)
            }
            None => {
                let number = self.names.len() as u32;
                self.names.push((named, name.to_owned()));
                self.numbers.entry(name.to_owned()).or_default().push(number);
                number
            }
        }
    }

    pub fn name(&self, number: u32) -> &str {
        &self.names[number as usize].1
    }

    /// For a format that says what kind each command is.
    pub fn add(&mut self, name: &str, event: Event, bytes: u64) -> Result<(), Problem> {
        let call = self.number(Some(Named::Surely(event.kind)), name);
        push(&mut self.commands, Command { event, call, bytes })
    }

    /// Counts a call that waits or builds. Other calls are in their commands, or take no time.
    pub fn add_host_call(&mut self, name: &str, wall_ns: u64) {
        let Some((name, kind)) = kind::of_host_call(name) else { return };
        let known = self.host_calls.iter().position(|call| call.name == name);
        let index = known.unwrap_or_else(|| {
            self.host_calls.push(CallTotal { kind, name: name.into(), ..CallTotal::default() });
            self.host_calls.len() - 1
        });
        let call = &mut self.host_calls[index];
        call.count += 1;
        call.wall_ns = call.wall_ns.saturating_add(wall_ns);
    }

    /// Whether any name is surely a write's or a read's.
    pub fn has_transfers(&self) -> bool {
        self.has_plain(EventKind::Write) || self.has_plain(EventKind::Read)
    }

    fn has_plain(&self, kind: EventKind) -> bool {
        self.names.iter().any(|(named, _)| *named == Some(Named::Surely(kind)))
    }

    /// Where transfers have OpenCL's names, one called `write` is a kernel.
    pub fn keep_only_opencl_names(&mut self) {
        let own_names = self.names.iter_mut().filter(|(_, name)| !kind::is_enqueue(name));
        own_names.for_each(|(named, _)| *named = None);
    }

    /// Where reads are called `read`, `read_filter` is a kernel.
    fn settled(&self, (named, name): &(Option<Named>, String)) -> EventKind {
        match *named {
            Some(Named::Surely(kind)) => kind,
            Some(Named::Perhaps(kind)) if !self.has_plain(kind) => {
                log::info!("{name:?} counts as a {}", CallKind::from(kind).name());
                kind
            }
            _ => EventKind::Kernel,
        }
    }

    pub fn finish(mut self) -> Observed {
        let kinds = Vec::from_iter(self.names.iter().map(|name| self.settled(name)));
        let mut calls = Vec::new();
        // A name may have lost all its rows, to the prose or the totals under a table.
        let mut places = vec![None; kinds.len()];
        for Command { event, call, bytes } in &mut self.commands {
            let number = *call as usize;
            event.kind = kinds[number];
            *call = *places[number].get_or_insert_with(|| {
                let name = std::mem::take(&mut self.names[number].1);
                let kind = kind::of_command(event.kind, &name);
                calls.push(CallTotal { kind, name, ..CallTotal::default() });
                calls.len() as u32 - 1
            });
            // Beside a kernel, a size counts work-items as often as bytes.
            *bytes *= u64::from(event.kind != EventKind::Kernel);
            let total = &mut calls[*call as usize];
            total.count += 1;
            total.bytes = total.bytes.saturating_add(*bytes);
            total.wall_ns = total.wall_ns.saturating_add(event.call_ns.unwrap_or(0));
            total.device_ns = total.device_ns.saturating_add(event.end_ns - event.start_ns);
        }
        calls.append(&mut self.host_calls);
        self.commands.shrink_to_fit();
        Observed { calls, commands: self.commands, ..Observed::default() }
    }
}
