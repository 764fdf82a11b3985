//! A program's `memcpy` or `memset` that may touch a device mapping.

use std::ffi::c_void;

use super::boost::copies::{self, Span};
use super::boost::device_for;
use super::caller::Caller;
use super::capture::PassedOn;
use super::sites::{Access, Made};
use crate::copy::Direction::{Read, Write};

type To = *mut c_void;
type From = *const c_void;

/// `own` is the call that the program has asked for.
#[inline(never)]
pub fn copy(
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
        ((), made)
    };
    access.follow(make, || own(0, len));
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
