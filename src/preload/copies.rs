//! A program's `memcpy` or `memset` that may touch a device mapping.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;

use super::altera;
use super::boost::copies::{self, Span};
use super::boost::device_for;
use super::booster::Job;
use super::caller::Caller;
use super::capture::{LEAST_BOOSTED, PassedOn};
use super::contest::Contest;
use super::devices::{self, Device};
use super::sites::{Access, Made, follow_again};
use crate::copy::Direction::{Read, Write};

type To = *mut c_void;
type From = *const c_void;

/// This thread's last copy that went the program's own way. A loop repeats it, and then needs no lookup.
#[derive(Clone, Copy)]
struct Last {
    /// Its return address, its stack, its length and the version of the table of mappings.
    traits: [usize; 4],
    is_write: bool,
    /// The first and the last address at which such a copy may start on its device.
    starts: [usize; 2],
    key: u32,
    contest: Option<&'static Contest>,
}

thread_local! {
    static LAST: Cell<Last> = const { Cell::new(Last { traits: [0; 4], is_write: false, starts: [0; 2], key: 0, contest: None }) };
}

/// `own` is the call that the program has asked for.
#[inline(never)]
pub fn copy(
    name: &'static str,
    caller: Caller,
    (to, from, len): (To, From, usize),
    own: impl Fn(To, From, usize),
) {
    let Last { traits, is_write, starts: [first, last], key, contest } = LAST.get();
    let (device, other) = if is_write { (to.cast_const(), from) } else { (from, to.cast_const()) };
    let is_same = traits[0] == caller.return_address
        && traits[1] == caller.stack
        && traits[2] == len
        && traits[3] == devices::version()
        && (first..=last).contains(&device.addr())
        && !devices::may_hold(other);
    let is_still_best =
        || contest.is_none_or(|it| it.is_held_by_program() && it.settled(len).is_some());
    if !(is_same && follow_again(key, (caller.stack, len), is_still_best, || own(to, from, len))) {
        look_up_and_copy(name, caller, (to, from, len), own);
    }
}

/// `device` is the call's only one, and `address` lies in it.
#[inline(always)]
fn remember(access: &Access, device: Device, address: usize) {
    let Access { caller, len, read, .. } = *access;
    let direction = if read.is_some() { Read } else { Write };
    let contest = device
        .booster()
        .filter(|_| len >= LEAST_BOOSTED)
        .map(|it| it.contest(Job::Copy(direction), len));
    let version = devices::version();
    if let Some((_, Range { start, end })) =
        contest.is_none_or(Contest::is_held_by_program).then(|| devices::at(address)).flatten()
    {
        let (traits, starts) =
            ([caller.return_address, caller.stack, len, version], [start, end.saturating_sub(len)]);
        LAST.set(Last { traits, is_write: direction == Write, starts, key: access.key(), contest });
    }
}

#[inline(never)]
fn look_up_and_copy(
    name: &'static str,
    caller: Caller,
    (to, from, len): (To, From, usize),
    own: impl Fn(To, From, usize),
) {
    let own = |at, len| own(to.wrapping_byte_add(at), from.wrapping_byte_add(at), len);
    let (source, target) = (device_for(from.addr(), len, Read), device_for(to.addr(), len, Write));
    let (read, written) = (source.map(|it| it.0), target.map(|it| it.0));
    let span = Span { caller, to: to.cast(), from: from.cast(), len };
    let is_apart = to.addr().abs_diff(from.addr()) >= len;
    let verdict = source.map_or(Ok(()), |it| it.1).and(target.map_or(Ok(()), |it| it.1));
    let access = Access { name, caller, read, written, len, may_wait: false };
    // SAFETY: the spans are the program's, and lie wholly in the mappings that are named.
    let make = |_| unsafe {
        let made = match (verdict, read.map(|it| it.booster()), written.map(|it| it.booster())) {
            (Ok(()), Some(Some(source)), Some(Some(target))) => {
                copies::copy_within([source, target], span, own)
            }
            (Ok(()), Some(Some(booster)), None) if is_apart => {
                copies::copy(booster, Read, span, own)
            }
            (Ok(()), None, Some(Some(booster))) if is_apart => {
                copies::copy(booster, Write, span, own)
            }
            _ => as_asked(len, verdict, own),
        };
        // Whichever routine has made it, it has gone through the faster mapping.
        let remapped = |device: Option<Device>, direction| {
            device.filter(|it| it.is_remapped()).map(|_| altera::drivers_cost(direction))
        };
        let drivers_cost = [remapped(read, Read), remapped(written, Write)]
            .into_iter()
            .flatten()
            .reduce(|a, b| a + b);
        ((), drivers_cost.map_or(made, |cost| Made::boosted(len, cost)))
    };
    access.follow(make, || own(0, len));
    match (read, written) {
        (Some(device), None) if !device.is_remapped() => remember(&access, device, from.addr()),
        (None, Some(device)) if !device.is_remapped() => remember(&access, device, to.addr()),
        _ => {}
    }
}

#[inline(never)]
pub fn fill(
    name: &'static str,
    caller: Caller,
    (to, byte, len): (To, u8, usize),
    own: impl Fn(To, usize),
) {
    let own = |at, len| own(to.wrapping_byte_add(at), len);
    let Some((device, verdict)) = device_for(to.addr(), len, Write) else { return own(0, len) };
    let span = Span { caller, to: to.cast(), from: std::ptr::null(), len };
    let access = Access { name, caller, read: None, written: Some(device), len, may_wait: false };
    let make = |_| match device.booster().filter(|_| verdict.is_ok()) {
        // SAFETY: the span is the program's, and lies wholly in that mapping.
        Some(booster) => ((), unsafe { copies::fill(booster, span, byte, own) }),
        None => ((), as_asked(len, verdict, own)),
    };
    access.follow(make, || own(0, len));
}

#[inline(always)]
fn as_asked(len: usize, verdict: Result<(), PassedOn>, own: impl Fn(usize, usize)) -> Made {
    own(0, len);
    Made::unboosted(len, verdict.err())
}
