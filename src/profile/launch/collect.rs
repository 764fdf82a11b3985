//! From a capture to what the findings and the reports take.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use crate::config::Config;
use crate::preload::capture::{Capture, Notice, Timed};
use crate::profile::observed::{CallKind, CallTotal, Command, DeviceMapping, Machine, Observed};
use crate::profile::timeline::{Event, EventKind};
use crate::system::{self, System};

const UNTIMED: &str = "Timing the device's commands would slow each call, so boost leaves that out. For \
                       those times and more advice, add --save FILE or use `socmem trace`.";

pub fn observed(capture: &Capture) -> Observed {
    let mut observed = Observed::default();
    add_calls(capture, &mut observed);
    add_notices(capture, &mut observed);
    observed
}

fn add_calls(capture: &Capture, observed: &mut Observed) {
    let total = |(index, name): (u32, String)| {
        let row = capture.row(index);
        let total = CallTotal {
            kind: CallKind::ALL.get(row.kind.load(Relaxed) as usize).copied().unwrap_or_default(),
            name: if name.is_empty() { "(all the rest)".to_owned() } else { name },
            count: row.count.load(Relaxed),
            bytes: row.bytes.load(Relaxed),
            wall_ns: row.wall_ns.load(Relaxed),
            device_ns: row.device_ns.load(Relaxed),
            boosted: row.boosted.load(Relaxed),
        };
        (index, total)
    };
    let mut rows = Vec::from_iter(capture.names().map(total));
    rows.sort_by_key(|(_, call)| (call.kind as u8, call.name.clone()));
    let places: HashMap<u32, u32> = rows.iter().map(|row| row.0).zip(0..).collect();
    observed.calls = rows.into_iter().map(|(_, total)| total).collect();

    let command = |Timed { row, queue, bytes, call_ns, start_ns, end_ns }| {
        let call = *places.get(&row)?;
        let kind = match observed.calls[call as usize].kind {
            CallKind::Write => EventKind::Write,
            CallKind::Read => EventKind::Read,
            CallKind::Kernel => EventKind::Kernel,
            _ => EventKind::Other,
        };
        let event = Event { kind, queue: Some(queue), start_ns, end_ns, call_ns: Some(call_ns) };
        Some(Command { event, call, bytes })
    };
    let (kept, seen) = capture.commands();
    let commands = Vec::from_iter(kept.into_iter().filter_map(command));
    observed.commands_left_out = seen - commands.len() as u64;
    observed.commands = commands;
}

fn add_notices(capture: &Capture, observed: &mut Observed) {
    let system = System::read(&system::root());
    let (board, host) = (Config::load(None).unwrap_or_default().board, system.host());
    let by_profile = || system.profile(board.profile.as_deref()).map(|it| it.chip().id.clone());
    let ceiling = || system.memory_ceiling(board.profile.as_deref()).map(|it| it.0);
    let mut machine = Machine {
        soc: host.soc.or_else(by_profile),
        board: host.board,
        memory_bytes_per_s: board.ceiling.or_else(ceiling),
        emulated: host.emulated,
        ..Machine::default()
    };
    let (notices, may_lack_some) = capture.notices();
    for notice in notices {
        match notice {
            Notice::Device { facts, .. } if machine.device.is_some() => {
                observed.notes.push(format!("The program also used the device {}. Its calls are counted with the first one's.", facts.name));
            }
            Notice::Device { facts, pci_address } => {
                let link = || system.link_ceiling(pci_address.as_deref()).map(|it| it.0);
                machine.link_bytes_per_s =
                    board.link_ceiling.or_else(link).filter(|_| !facts.shares_host_memory);
                machine.device = Some(facts);
            }
            Notice::NoView { since } => machine.view_obstacle = Some(since),
            Notice::Untimed {} => observed.notes.push(UNTIMED.to_owned()),
            Notice::Mapped { memory, offset, o_sync } => observed.mappings.push(DeviceMapping {
                path: memory.name,
                offset,
                bytes: memory.size_bytes.unwrap_or(0),
                o_sync,
                source: memory.kind,
                likely_type: memory.declared_type,
                is_behind_bridge: memory.bridge.is_some(),
                is_outside_ram: memory.outside_ram,
            }),
        }
    }
    observed.notes.extend(
        may_lack_some.then(|| "The program made more mappings than are listed.".to_owned()),
    );
    observed.machine = machine;
}
