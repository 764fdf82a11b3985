//! Races the runtime's own way against staging, on the program's own transfers, and pins memory only as
//! fast as that earns it back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64};

use super::rules::require;
use crate::copy::clock;
use crate::memory::Stager;
use crate::memory::ring::Ring;
use crate::per_process::PerProcess;
use crate::preload::capture::PassedOn;
use crate::preload::contest::{Choices, Contest, Turn, Way};
use crate::preload::settings::SETTINGS;

/// Until a program has moved this much, a trial could cost more than all of its transfers have.
const LEAST_RACED_BYTES: u64 = 32 << 20;
/// What pinning a block takes on NVIDIA's driver. The first is staked once the runtime's own way has
/// taken twice that, and the others are paid for from half of what has been saved.
const BLOCK_NS: f32 = 3e6;
/// The runtime's first transfers pay for its own setting up.
const OWN_TIMINGS_FIRST: u32 = 3;
/// Calls that do not block are taken before any of them has been timed. So many can show a winner.
const MOST_UNPROVEN_CALLS: usize = 8;
/// Enough of a long transfer to show a way's rate.
const TRIAL_BYTES: usize = 8 << 20;

static DEVICES: PerProcess<BTreeMap<usize, Known>> = PerProcess::new();

#[derive(Default)]
struct Known {
    account: Arc<Account>,
    /// By the call's name, whether it blocks, and the power of two of its size.
    kinds: BTreeMap<(&'static str, bool, u32), Arc<Kind>>,
}

struct Kind {
    contest: Contest,
    own_timings: AtomicU32,
    /// The bits of the least that the runtime's way has cost. A later trial finds its buffers cold, so a
    /// saving that was worked out from those would be too large.
    least_own_cost: AtomicU32,
}

#[derive(Default)]
struct Account {
    offered_bytes: AtomicU64,
    has_staked: AtomicBool,
    has_failed: AtomicBool,
    /// What may still be spent on pinning.
    balance_ns: AtomicI64,
}

/// One transfer's part in the race.
pub struct Race {
    account: Arc<Account>,
    kind: Arc<Kind>,
    len: usize,
    /// Staging has won, and need not be timed this time.
    is_settled: bool,
    /// What taking the call costs, beyond the transfer itself.
    overhead_ns: u64,
}

impl Race {
    pub fn enter(
        device: usize,
        (name, blocks): (&'static str, bool),
        len: usize,
    ) -> Result<Self, PassedOn> {
        let mut devices = DEVICES.lock();
        let known = devices.entry(device).or_default();
        let new = || {
            Arc::new(Kind {
                contest: Contest::new(),
                own_timings: AtomicU32::new(0),
                least_own_cost: AtomicU32::new(u32::MAX),
            })
        };
        let kind =
            Arc::clone(known.kinds.entry((name, blocks, len.max(1).ilog2())).or_insert_with(new));
        let (account, is_forced) = (Arc::clone(&known.account), SETTINGS.boost_from.is_some());
        let offered_bytes = account.offered_bytes.fetch_add(len as u64, Relaxed) + len as u64;
        require(!account.has_failed.load(Relaxed), PassedOn::Failed)?;
        require(is_forced || offered_bytes >= LEAST_RACED_BYTES, PassedOn::TooFew)?;
        let settled = if is_forced { Some(Way::Direct) } else { kind.contest.settled(len) };
        require(settled != Some(Way::Own), PassedOn::NoSlower)?;
        // The table holds one reference, and so does each call that is under way.
        let under_way = Arc::strong_count(&kind) - 2;
        let is_proven = is_forced || !kind.contest.is_held_by_program();
        require(is_proven || under_way < MOST_UNPROVEN_CALLS, PassedOn::QueuedAhead)?;
        // Measured on an H100: one more small command, or two and a user event.
        let overhead_ns = if blocks { 15_000 } else { 100_000 };
        Ok(Self { account, kind, len, is_settled: settled.is_some(), overhead_ns })
    }

    /// `make` moves some of the transfer's equal units, and may be asked again for the runtime's way if
    /// staging fails. Gives why most of them were not staged, if so. `None` if neither way worked.
    pub fn run(
        &self,
        stager: &mut Stager,
        units: usize,
        mut make: impl FnMut(&mut Stager, Way, Range<usize>) -> Option<()>,
    ) -> Option<Result<(), PassedOn>> {
        let (unit_bytes, begun_ns) = (self.len / units, clock::now_ns());
        let (mut done, mut staged, mut why) = (0, 0, PassedOn::NoSlower);
        while done < units {
            let is_cold = !self.account.has_staked.load(Relaxed);
            let is_allowed =
                [true, self.can_stage(stager, (units - done) * unit_bytes), false, false];
            let Turn { mut way, is_long_shot } = match self.is_settled && is_allowed[1] {
                true => Turn { way: Way::Direct, is_long_shot: false },
                false => self.kind.contest.turn(Choices { is_allowed, is_own_costly: false }),
            };
            let trial_units = TRIAL_BYTES.div_ceil(unit_bytes);
            let is_own_unknown = self.kind.own_timings.load(Relaxed) < OWN_TIMINGS_FIRST;
            let is_trial = is_long_shot || way == Way::Own && is_own_unknown;
            let part = done..if is_trial && units - done >= 4 * trial_units {
                done + trial_units
            } else {
                units
            };
            let (bytes, start_ns) = (part.len() * unit_bytes, clock::now_ns());
            if way == Way::Direct && make(stager, way, part.clone()).is_none() {
                self.account.has_failed.store(true, Relaxed);
                way = Way::Own;
            }
            if way == Way::Own {
                make(stager, way, part.clone())?;
            }
            // The first staged transfer also starts the threads.
            let has_failed = self.account.has_failed.load(Relaxed);
            if !(has_failed || way == Way::Direct && is_cold) {
                self.record(way, bytes, clock::now_ns().saturating_sub(start_ns));
            }
            (done, staged) = (part.end, staged + if way == Way::Direct { part.len() } else { 0 });
            if !is_allowed[1] || has_failed {
                why = if has_failed { PassedOn::Failed } else { PassedOn::TooFew };
            }
        }
        if let Some(recorder) = SETTINGS.recorder.filter(|_| staged > 0) {
            let taken_ns = clock::now_ns().saturating_sub(begun_ns) + self.overhead_ns;
            recorder.opencl_gain(self.own_cost() * self.len as f32, taken_ns);
        }
        Some(require(2 * staged >= units, why))
    }

    /// For a call that the runtime refuses in its own way too, so that staging is not to blame.
    pub fn forget_failure(&self) {
        self.account.has_failed.store(false, Relaxed);
    }

    /// In nanoseconds a byte, or 0 if it has not been timed.
    fn own_cost(&self) -> f32 {
        Some(f32::from_bits(self.kind.least_own_cost.load(Relaxed)))
            .filter(|it| it.is_finite())
            .unwrap_or(0.0)
    }

    fn record(&self, way: Way, bytes: usize, mut ns: u64) {
        if way == Way::Own {
            self.kind.own_timings.fetch_add(1, Relaxed);
            self.kind.least_own_cost.fetch_min((ns as f32 / bytes as f32).to_bits(), Relaxed);
        } else {
            ns += self.overhead_ns * bytes as u64 / self.len as u64;
            let saved_ns = self.own_cost() * bytes as f32 - ns as f32;
            self.account.balance_ns.fetch_add((saved_ns / 2.0) as i64, Relaxed);
        }
        if !self.is_settled {
            self.kind.contest.record(way, bytes, ns as f32, self.overhead_ns as f32);
        }
    }

    /// Pins what is wanted for `bytes` more, and can be afforded.
    fn can_stage(&self, stager: &mut Stager, bytes: usize) -> bool {
        let (account, own_cost, is_forced) =
            (&self.account, self.own_cost(), SETTINGS.boost_from.is_some());
        let is_due =
            is_forced || own_cost * account.offered_bytes.load(Relaxed) as f32 >= 2.0 * BLOCK_NS;
        let is_own_known = is_forced || self.kind.own_timings.load(Relaxed) >= OWN_TIMINGS_FIRST;
        if account.has_failed.load(Relaxed)
            || !is_own_known
            || !is_due && !account.has_staked.load(Relaxed)
        {
            return false;
        }
        let mut is_stake = !account.has_staked.swap(true, Relaxed);
        if stager.queue.device().facts.shares_host_memory {
            return true;
        }
        // If staging is winning, it is likely to halve the time of these bytes too.
        let coming_ns = if self.kind.contest.is_held_by_program() {
            0.0
        } else {
            own_cost * bytes as f32 / 4.0
        };
        let is_affordable =
            || is_forced || account.balance_ns.load(Relaxed) as f32 + coming_ns >= BLOCK_NS;
        while stager.ring.blocks() < Ring::blocks_for(bytes) && (is_stake || is_affordable()) {
            let start_ns = clock::now_ns();
            if stager.ring.pin_block(&stager.queue).is_err() {
                account.has_failed.store(true, Relaxed);
                return false;
            }
            if !std::mem::take(&mut is_stake) {
                account
                    .balance_ns
                    .fetch_sub(clock::now_ns().saturating_sub(start_ns) as i64, Relaxed);
            }
        }
        stager.ring.blocks() > 0
    }
}
