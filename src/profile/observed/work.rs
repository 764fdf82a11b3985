//! Tells a call's own work from its waiting for other commands.

use std::mem;
use std::ops::Range;

use super::{CallKind, Command, Observed};

impl Observed {
    /// How long the work of these kinds took. A call that does not block returns before it is
    /// done, and one that blocks also waits for other commands, so the events decide. Yet some
    /// runtimes copy inside the call, where no event sees it.
    pub fn work_ns(&self, kinds: &[CallKind]) -> u64 {
        let (device_ns, unseen_ns) = (self.total(kinds, |it| it.device_ns), self.unseen_ns(kinds));
        match unseen_ns {
            0 => device_ns,
            _ => device_ns + unseen_ns.saturating_sub(self.first_launch_wait_ns(kinds)),
        }
    }

    /// The time in these calls that no command's event accounts for.
    pub fn unseen_ns(&self, kinds: &[CallKind]) -> u64 {
        let device_ns = self.total(&CallKind::ALL, |call| call.device_ns);
        self.total(kinds, |call| call.wall_ns).saturating_sub(device_ns)
    }

    /// A runtime may compile or load a kernel at its first launch, before the event starts. This
    /// is how much of that time these calls spent waiting.
    fn first_launch_wait_ns(&self, kinds: &[CallKind]) -> u64 {
        let mut commands = Vec::from_iter(&self.commands);
        commands.sort_by_key(|command| command.event.start_ns);
        let mut was_launched = vec![false; self.calls.len()];
        let mut gaps: Vec<Range<u64>> = Vec::new();
        let (mut reached_ns, mut wait_ns) = (0, 0_u64);
        for &Command { event, call, .. } in commands {
            let Some(kind) = self.calls.get(call as usize).map(|call| call.kind) else { continue };
            if kind == CallKind::Kernel && !mem::replace(&mut was_launched[call as usize], true) {
                gaps.push(reached_ns..event.start_ns);
            } else if kinds.contains(&kind) && event.end_ns > event.start_ns {
                // A blocking call returns as its command ends.
                let called_ns = event.end_ns.saturating_sub(event.call_ns.unwrap_or(0));
                let waited = gaps.drain(gaps.partition_point(|gap| gap.end <= called_ns)..);
                let lengths = waited.map(|gap| gap.end.saturating_sub(gap.start.max(called_ns)));
                wait_ns = lengths.fold(wait_ns, u64::saturating_add);
            }
            reached_ns = reached_ns.max(event.end_ns);
        }
        wait_ns
    }
}
