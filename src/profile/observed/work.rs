//! Tells a call's own work from its waiting for other commands.

use std::mem;
use std::ops::Range;

use super::{CallKind, CallTotal, Command, Observed};
use crate::platform::Platform;
use crate::profile::timeline::{Event, EventKind, Timeline, overlap};

impl CallTotal {
    pub fn is_transfer(&self) -> bool {
        CallKind::TRANSFERS.contains(&self.kind)
    }

    /// Such a call copies by `CL_MEM_COPY_HOST_PTR`. It has no event, and waits for no command.
    pub fn is_creation(&self) -> bool {
        self.name.starts_with("clCreate")
    }

    pub fn succeeded(&self) -> u64 {
        self.count.saturating_sub(self.failed)
    }
}

impl Observed {
    /// The sum of one field, over the chosen calls.
    pub fn sum(&self, chosen: impl Fn(&CallTotal) -> bool, field: fn(&CallTotal) -> u64) -> u64 {
        self.calls.iter().filter(|call| chosen(call)).map(field).fold(0, u64::saturating_add)
    }

    /// The commands that the chosen calls made.
    pub fn commands_of(
        &self,
        chosen: impl Fn(&CallTotal) -> bool,
    ) -> impl Iterator<Item = &Command> {
        let is_chosen = Vec::from_iter(self.calls.iter().map(chosen));
        self.commands.iter().filter(move |it| is_chosen.get(it.call as usize) == Some(&true))
    }

    /// How long the work of the chosen calls took. A call that does not block returns before it is
    /// done, and one that blocks also waits for other commands, so the events decide. Yet some
    /// runtimes copy inside the call, where no event sees it.
    pub fn work_ns(&self, chosen: impl Fn(&CallTotal) -> bool + Copy) -> u64 {
        let unseen_ns = match self.unseen_ns(chosen) {
            0 => 0,
            ns => ns.saturating_sub(self.first_launch_wait_ns(chosen)),
        };
        self.sum(chosen, |it| it.device_ns).saturating_add(unseen_ns)
    }

    /// The time in the chosen calls that no command's event accounts for.
    pub fn unseen_ns(&self, chosen: impl Fn(&CallTotal) -> bool) -> u64 {
        let wall_ns = |is_creation| {
            self.sum(|it| chosen(it) && it.is_creation() == is_creation, |it| it.wall_ns)
        };
        let device_ns = self.total(&CallKind::ALL, |call| call.device_ns);
        wall_ns(false).saturating_sub(device_ns).saturating_add(wall_ns(true))
    }

    /// The time that the host spent on transfers, and the time in which it waited for the device.
    pub fn transferring_and_waiting_ns(&self) -> (u64, u64) {
        let in_transfers_ns = self.sum(CallTotal::is_transfer, |it| it.wall_ns);
        let both_ns =
            in_transfers_ns.saturating_add(self.total(&[CallKind::Wait], |it| it.wall_ns));
        let work_ns = self.work_ns(CallTotal::is_transfer);
        let own_ns = match self.commands.is_empty() {
            true => work_ns.min(in_transfers_ns),
            false => in_transfers_ns.saturating_sub(self.wait_for_kernels_ns()),
        };
        // There the CPU makes each copy, inside whichever call comes next.
        let is_cpus_work = self.machine.platform() == Platform::AlteraSoc;
        let transferring_ns = if is_cpus_work { own_ns.max(work_ns).min(both_ns) } else { own_ns };
        (transferring_ns, both_ns - transferring_ns)
    }

    /// What overlapping the commands could save on this machine.
    pub fn overlap_saving_ns(&self, timeline: &Timeline) -> u64 {
        let most_ns = match self.machine.platform() {
            Platform::AlteraSoc => overlap::hideable_kernel_ns(timeline)
                .saturating_sub(timeline.total_ns() - timeline.covered_ns),
            _ => u64::MAX,
        };
        timeline.overlap_saving_ns().min(most_ns)
    }

    /// How long transfer calls waited for kernels. The commands that were kept stand for all.
    fn wait_for_kernels_ns(&self) -> u64 {
        let is_queued = |call: &CallTotal| call.is_transfer() && !call.is_creation();
        let kernels = Busy::of(self.events().filter(|it| it.kind == EventKind::Kernel));
        let (call_ns, waited_ns) = kernels.within_calls(self.commands_of(is_queued));
        let scale = match self.commands_left_out {
            0 => 1.0,
            _ => self.sum(is_queued, |it| it.wall_ns) as f64 / call_ns.max(1) as f64,
        };
        ((waited_ns as f64 * scale) as u64).saturating_add(self.first_launch_wait_ns(is_queued))
    }

    /// The share of their time in which the calls of these commands waited for earlier commands.
    pub fn waiting_share<'a>(&self, commands: impl Iterator<Item = &'a Command> + Clone) -> f64 {
        let (call_ns, waited_ns) = Busy::of(self.events()).within_calls(commands.clone());
        let first_launches = self.first_launch_gaps();
        let waited_ns = waited_ns.saturating_add(first_launches.within_calls(commands).1);
        (waited_ns as f64 / call_ns.max(1) as f64).min(1.0)
    }

    fn first_launch_wait_ns(&self, chosen: impl Fn(&CallTotal) -> bool) -> u64 {
        self.first_launch_gaps().within_calls(self.commands_of(chosen)).1
    }

    /// A runtime may compile or load a kernel at its first launch, before the event starts.
    fn first_launch_gaps(&self) -> Busy {
        let mut commands = Vec::from_iter(&self.commands);
        commands.sort_by_key(|command| command.event.start_ns);
        let mut was_launched = vec![false; self.calls.len()];
        let (mut gaps, mut reached_ns) = (Vec::new(), 0);
        for &Command { event, call, .. } in commands {
            let Some(was_launched) = was_launched.get_mut(call as usize) else { continue };
            if event.kind == EventKind::Kernel && !mem::replace(was_launched, true) {
                gaps.push(reached_ns..event.start_ns);
            }
            reached_ns = reached_ns.max(event.end_ns);
        }
        Busy::during(gaps)
    }
}

/// Spans of the device's clock, in order and apart, each with the length of all before it.
struct Busy(Vec<(Range<u64>, u64)>);

impl Busy {
    fn of<'a>(events: impl Iterator<Item = &'a Event>) -> Self {
        Self::during(events.map(|event| event.start_ns..event.end_ns).collect())
    }

    fn during(mut spans: Vec<Range<u64>>) -> Self {
        spans.sort_unstable_by_key(|span| span.start);
        let (mut apart, mut reached_ns, mut before_ns) = (Vec::new(), 0, 0);
        for span in spans {
            let new = span.start.max(reached_ns)..span.end;
            if !new.is_empty() {
                apart.push((new.clone(), before_ns));
                (reached_ns, before_ns) = (new.end, before_ns + (new.end - new.start));
            }
        }
        Self(apart)
    }

    fn until(&self, ns: u64) -> u64 {
        let begun = &self.0[..self.0.partition_point(|(span, _)| span.start < ns)];
        begun.last().map_or(0, |(span, before_ns)| before_ns + (span.end.min(ns) - span.start))
    }

    /// The time in these commands' calls, and the busy part of it before each command began.
    fn within_calls<'a>(&self, commands: impl Iterator<Item = &'a Command>) -> (u64, u64) {
        commands.fold((0, 0), |(all_ns, busy_ns): (u64, u64), Command { event, .. }| {
            // A blocking call returns as its command ends.
            let call_ns = event.call_ns.filter(|_| event.end_ns > event.start_ns).unwrap_or(0);
            let called_ns = event.end_ns.saturating_sub(call_ns);
            let waited_ns = self.until(event.start_ns).saturating_sub(self.until(called_ns));
            (all_ns.saturating_add(call_ns), busy_ns.saturating_add(waited_ns))
        })
    }
}
