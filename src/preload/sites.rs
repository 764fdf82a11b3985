//! Counts and times calls by the place that makes them.
//!
//! A look at the clock takes longer than a short `memcpy`. So every call is counted, but only one in
//! so many bytes is timed, and stands for those before it.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use nix::time::ClockId;

use super::caller::Caller;
use super::capture::{HostCall, PassedOn};
use super::code::{self, Origin};
use super::devices::Device;
use super::recorder::Recorder;
use super::reentry::{Place, STATE, State};
use super::settings::SETTINGS;
use super::signals::keeping_errno;
use crate::copy::clock;

/// Calls run for this many times what it costs to time one, before the next is timed.
const REST: f32 = 200.0;
/// After a call this long, the stack is unwound again, since another function may be behind it now.
const WORTH_UNWINDING_NS: u64 = 200_000;
/// A shorter call shows the memory's latency rather than its rate.
const LEAST_RATED_BYTES: usize = 256;
const UNCOUNTED: u16 = u16::MAX;

/// What a thread remembers of a place that it has called from.
#[derive(Clone, Copy)]
struct Recent {
    /// A hash of the place, the depth of the stack, the call and its mappings.
    key: u32,
    site: u16,
    is_owner: bool,
    was_slow: bool,
    /// The call that uses these bytes up is timed, and stands for all that were `granted`.
    bytes_left: u32,
    granted: u32,
    timed_at_ns: u64,
}

const NOTHING: Recent = Recent {
    key: 0,
    site: UNCOUNTED,
    is_owner: false,
    was_slow: false,
    bytes_left: 0,
    granted: 0,
    timed_at_ns: 0,
};

thread_local! {
    /// It is small, since glibc takes it out of each thread's stack.
    static RECENT: [Cell<Recent>; 32] = const { [const { Cell::new(NOTHING) }; 32] };
    static THREAD_NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// A call of the program's, and the devices that it reads and writes.
#[derive(Clone, Copy)]
pub struct Access {
    pub name: &'static str,
    pub caller: Caller,
    pub read: Option<Device>,
    pub written: Option<Device>,
    /// The most that it can move.
    pub len: usize,
    /// It is a system call, which may wait for a disk or a peer.
    pub may_wait: bool,
}

/// How a call was made.
#[derive(Clone, Copy)]
pub struct Made {
    bytes: usize,
    /// If it went socmem's way: the nanoseconds a byte of the program's own, or 0 if they are unknown.
    own_cost: Option<f32>,
    passed_on: Option<PassedOn>,
}

impl Made {
    #[inline(always)]
    pub fn boosted(bytes: usize, own_cost: f32) -> Self {
        Self { bytes, own_cost: Some(own_cost), passed_on: None }
    }

    #[inline(always)]
    pub fn passed_on(bytes: usize, why: PassedOn) -> Self {
        Self::unboosted(bytes, Some(why))
    }

    #[inline(always)]
    pub fn unboosted(bytes: usize, passed_on: Option<PassedOn>) -> Self {
        Self { bytes, own_cost: None, passed_on }
    }

    #[inline(always)]
    fn count(self, recorder: Recorder, Recent { site, is_owner, .. }: Recent) {
        recorder.count(site.into(), is_owner, self.bytes as u64);
        if let Some(own_cost) = self.own_cost {
            recorder.count_as_boosted(site.into(), self.bytes as u64, own_cost);
        }
    }
}

impl Access {
    #[inline(always)]
    fn mappings(&self) -> [u32; 2] {
        [self.read, self.written].map(|device| device.map_or(0, Device::number))
    }

    #[inline(always)]
    pub fn key(&self) -> u32 {
        let (Caller { return_address, stack }, [read, written]) = (self.caller, self.mappings());
        let place = (return_address ^ stack << 13 ^ (self.name.as_ptr() as usize) << 7) as u32;
        (place ^ (read << 11 | written).wrapping_mul(0x85eb_ca6b)).wrapping_mul(0x9e37_79b1) | 1
    }

    /// `make` makes the program's call, and is told whether it is being timed. It may unwind or never
    /// return. `pass_on` makes one that is part of another call, or that touches no device after all.
    #[inline(always)]
    pub fn follow<R>(
        &self,
        make: impl FnOnce(bool) -> (R, Made),
        pass_on: impl FnOnce() -> R,
    ) -> R {
        // SAFETY: neither has a destructor, so both last as long as this thread.
        let (state, recent) =
            unsafe { (&*STATE.with(|it| &raw const *it), &*RECENT.with(|it| &raw const *it)) };
        if self.read.or(self.written).is_none() || state.is_inside_call(self.caller.stack) {
            return pass_on();
        }
        if state.is_in_opencl() {
            let is_alteras =
                [self.read, self.written].into_iter().flatten().all(Device::is_alteras);
            let is_taken = is_alteras
                && !self.may_wait
                && state.place.get() == Place::Layer
                && SETTINGS.boosts;
            return if is_taken { self.follow_runtimes(state, make) } else { pass_on() };
        }
        let Some(recorder) = SETTINGS.recorder else {
            return self.marked(state, UNCOUNTED, || make(false)).0;
        };
        let key = self.key();
        let place = &recent[key as usize >> 27];
        let known = place.get();
        if known.key != key || self.len >= known.bytes_left as usize {
            return self.follow_timed(recorder, state, place, make);
        }
        let (outcome, made) = self.marked(state, known.site, || make(false));
        place.set(Recent { bytes_left: known.bytes_left - made.bytes.max(1) as u32, ..known });
        if known.site != UNCOUNTED {
            made.count(recorder, known);
        }
        outcome
    }

    /// Its time lies inside one of OpenCL's calls, which is counted at its own place.
    #[inline(never)]
    fn follow_runtimes<R>(&self, state: &State, make: impl FnOnce(bool) -> (R, Made)) -> R {
        let Some(recorder) = SETTINGS.recorder else {
            return self.marked(state, UNCOUNTED, || make(false)).0;
        };
        let start_ns = clock::now_ns();
        let (outcome, Made { bytes, own_cost, .. }) = self.marked(state, UNCOUNTED, || make(false));
        if let Some(own_cost) = own_cost.filter(|_| self.read.is_some() != self.written.is_some()) {
            recorder.0.runtimes_boosted_bytes[usize::from(self.read.is_some())]
                .fetch_add(bytes as u64, Relaxed);
            recorder.opencl_gain(own_cost * bytes as f32, clock::now_ns().saturating_sub(start_ns));
        }
        outcome
    }

    #[inline(always)]
    fn marked<T>(&self, state: &State, site: u16, make: impl FnOnce() -> T) -> T {
        state.call_stack.set(self.caller.stack);
        state.call_site.set(site.wrapping_add(1).into());
        let outcome = make();
        state.call_stack.set(0);
        outcome
    }

    #[inline(never)]
    fn follow_timed<R>(
        &self,
        recorder: Recorder,
        state: &State,
        place: &Cell<Recent>,
        make: impl FnOnce(bool) -> (R, Made),
    ) -> R {
        let known = self.marked(state, UNCOUNTED, || self.recall(recorder, place));
        if known.site == UNCOUNTED {
            place.set(Recent { bytes_left: u32::MAX, ..known });
            return self.marked(state, UNCOUNTED, || make(false)).0;
        }
        let cpu_ns = || self.may_wait.then(|| clock::read_ns(ClockId::CLOCK_THREAD_CPUTIME_ID));
        let (cpu_before_ns, start_ns) = (cpu_ns(), clock::now_ns());
        let (outcome, made) = self.marked(state, known.site, || make(true));
        let end_ns = clock::now_ns();
        let ran_ns =
            cpu_ns().zip(cpu_before_ns).map(|(after, before)| after.saturating_sub(before));
        place.set(self.add_timed(recorder, known, made, (start_ns, end_ns), ran_ns));
        outcome
    }

    fn add_timed(
        &self,
        recorder: Recorder,
        known: Recent,
        made: Made,
        (start_ns, end_ns): (u64, u64),
        ran_ns: Option<u64>,
    ) -> Recent {
        let (site, bytes, cost_ns) = (u32::from(known.site), made.bytes, clock::cost_ns() as u64);
        let ns = end_ns.saturating_sub(start_ns + cost_ns).max(1);
        let ns_per_byte = ns as f32 / bytes.max(1) as f32;
        // This call may have been interrupted, so the earlier ones get no more than has passed.
        let earlier_ns = (ns_per_byte * (known.granted - known.bytes_left) as f32) as u64;
        let all_ns = ns + earlier_ns.min(start_ns.saturating_sub(known.timed_at_ns));
        let counters = recorder.0.sites.counters(site);
        counters.wall_ns.fetch_add(all_ns, Relaxed);
        if let Some(ran_ns) = ran_ns {
            let waiting_share = ns.saturating_sub(ran_ns) as f32 / ns as f32;
            counters.waiting_ns.fetch_add((all_ns as f32 * waiting_share) as u64, Relaxed);
        } else if made.own_cost.is_none()
            && bytes >= LEAST_RATED_BYTES
            && ns >= 4 * clock::grain_ns() as u64
        {
            counters.best_bytes_per_s.fetch_max((1e9 / ns_per_byte) as u64, Relaxed);
        }
        made.count(recorder, known);
        made.passed_on.inspect(|&why| counters.note_passed_on(why, bytes as u64));
        let thread = thread_number(recorder);
        recorder.0.host_calls.add(HostCall { site, thread, bytes: bytes as u64, start_ns, end_ns });
        // A rest that varies keeps a program's own rhythm from always showing the same call.
        let rest =
            REST * (0.5 + (end_ns % 61) as f32 / 61.0) * if self.may_wait { 4.0 } else { 1.0 };
        let granted = (rest * cost_ns as f32 / ns_per_byte).min(8.0 * rest * bytes as f32) as u32;
        Recent {
            was_slow: ns > WORTH_UNWINDING_NS,
            bytes_left: granted,
            granted,
            timed_at_ns: end_ns,
            ..known
        }
    }

    fn recall(&self, recorder: Recorder, place: &Cell<Recent>) -> Recent {
        let (key, known) = (self.key(), place.get());
        if known.key == key && !known.was_slow {
            return known;
        }
        let site = keeping_errno(|| {
            let code = code::at(code::call_before(self.caller.return_address), Some(recorder));
            let is_programs =
                code.as_ref().is_none_or(|it| matches!(it.origin, Origin::Own | Origin::Library));
            let frames = || code::frames(code.map(|it| it.place).unwrap_or_default(), recorder);
            is_programs.then(|| recorder.site(self.name, frames(), self.mappings()))?
        });
        let is_owner = site.is_some_and(|site| recorder.take_site(site, thread_number(recorder)));
        let before = if known.key == key { known } else { NOTHING };
        Recent { key, site: site.map_or(UNCOUNTED, |it| it as u16), is_owner, ..before }
    }

    /// Has the stack unwound again, for a call whose return address does not tell its line.
    pub fn forget_place(&self) {
        RECENT.with(|recent| recent[self.key() as usize >> 27].set(NOTHING));
    }

    /// For a call that has been timed already. Gives its site.
    pub fn count(&self, recorder: Recorder, (start_ns, end_ns): (u64, u64)) -> Option<u32> {
        let ns = end_ns.saturating_sub(start_ns);
        let known = RECENT.with(|recent| {
            let place = &recent[self.key() as usize >> 27];
            place.set(Recent { was_slow: ns > WORTH_UNWINDING_NS, ..self.recall(recorder, place) });
            place.get()
        });
        let (site, bytes) =
            (u32::from(Some(known.site).filter(|&it| it != UNCOUNTED)?), self.len as u64);
        recorder.count(site, known.is_owner, bytes);
        recorder.0.sites.counters(site).wall_ns.fetch_add(ns, Relaxed);
        recorder.0.host_calls.add(HostCall {
            site,
            thread: thread_number(recorder),
            bytes,
            start_ns,
            end_ns,
        });
        Some(site)
    }
}

/// Makes and counts one more call like an earlier one with that key, unless it is due to be timed, or
/// `may_go_ahead` gives false. Gives whether it did.
#[inline(always)]
pub fn follow_again(
    key: u32,
    (stack, len): (usize, usize),
    may_go_ahead: impl FnOnce() -> bool,
    make: impl FnOnce(),
) -> bool {
    // SAFETY: neither has a destructor, so both last as long as this thread.
    let (state, recent) =
        unsafe { (&*STATE.with(|it| &raw const *it), &*RECENT.with(|it| &raw const *it)) };
    let (place, recorder) = (recent[key as usize >> 27].as_ptr(), SETTINGS.recorder);
    // SAFETY: it is this thread's. Only one field is written, since a whole copy would stall the next read.
    let Recent { key: known_key, site, is_owner, bytes_left, .. } = unsafe { *place };
    let is_counted = known_key == key && len < bytes_left as usize && site != UNCOUNTED;
    if recorder.is_some() && !is_counted
        || state.is_inside_call(stack)
        || state.is_in_opencl()
        || !may_go_ahead()
    {
        return false;
    }
    if let Some(recorder) = recorder {
        // SAFETY: as above.
        unsafe { (*place).bytes_left = bytes_left - len.max(1) as u32 };
        recorder.count(site.into(), is_owner, len as u64);
    }
    state.call_stack.set(stack);
    state.call_site.set(site.wrapping_add(1).into());
    make();
    state.call_stack.set(0);
    true
}

/// No other thread of any traced process has it.
fn thread_number(recorder: Recorder) -> u32 {
    if THREAD_NUMBER.get() == 0 {
        THREAD_NUMBER.set(recorder.0.threads.fetch_add(1, Relaxed) + 1);
    }
    THREAD_NUMBER.get()
}

/// The child of `fork` is a new thread, and owns no site.
pub fn start_afresh() {
    THREAD_NUMBER.set(0);
    RECENT.with(|recent| recent.iter().for_each(|place| place.set(NOTHING)));
}
