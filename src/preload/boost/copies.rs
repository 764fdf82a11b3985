//! `memcpy`, `memmove` and `memset`, by the fastest way.

use super::{buffer, is_gpu_drivers};
use crate::copy::Direction;
use crate::preload::booster::{Booster, Job, timed};
use crate::preload::caller::Caller;
use crate::preload::capture::PassedOn;
use crate::preload::contest::Way;
use crate::preload::sites::Made;

/// Enough of a long call to show a slow way's rate. At 30 MB/s it takes a millisecond.
const TRIAL_PIECE: usize = 32 << 10;
/// What goes through the buffer at a time, so that it stays in the cache.
const CHUNK: usize = 128 << 10;

/// A call that lies wholly in its mappings, which allow it.
#[derive(Clone, Copy)]
pub struct Span {
    pub caller: Caller,
    pub to: *mut u8,
    pub from: *const u8,
    pub len: usize,
}

/// `own` makes the program's call on a part of the span, given by its offset and its length.
///
/// # Safety
/// As for `memcpy`, with the device on the side that `direction` names.
#[inline(always)]
pub unsafe fn copy(
    booster: &Booster,
    direction: Direction,
    span: Span,
    own: impl Fn(usize, usize),
) -> Made {
    // SAFETY: each part lies in the caller's span.
    let ours = |way, at, len| unsafe {
        booster.copy_by(way, direction, span.to.add(at), span.from.add(at), len);
        true
    };
    race(booster, Job::Copy(direction), span, own, ours)
}

/// # Safety
/// As for `memset`, on the device.
#[inline(always)]
pub unsafe fn fill(booster: &Booster, span: Span, byte: u8, own: impl Fn(usize, usize)) -> Made {
    let ours = |_, at: usize, len: usize| {
        // SAFETY: the buffer holds a chunk, and each chunk lies in the caller's span.
        let fill = |buffer: *mut u8| unsafe {
            buffer.write_bytes(byte, len.min(CHUNK));
            for (start, len) in chunks(span.to.addr() + at, len) {
                booster.copy(Direction::Write, span.to.add(at + start), buffer, len);
            }
        };
        buffer::with(CHUNK, fill).is_some()
    };
    race(booster, Job::Fill, span, own, ours)
}

/// # Safety
/// As for `memmove`, from the first device to the second.
#[inline(never)]
pub unsafe fn copy_within(
    [source, target]: [&Booster; 2],
    span: Span,
    own: impl Fn(usize, usize),
) -> Made {
    let is_descending = span.to.addr().wrapping_sub(span.from.addr()) < span.len;
    if is_descending && !(source.is_memory() && target.is_memory()) {
        own(0, span.len);
        return Made::passed_on(span.len, PassedOn::Descending);
    }
    // SAFETY: the buffer holds a chunk, and each chunk lies in the caller's spans. They go in the order
    // in which no byte is overwritten before it is read.
    let through = |buffer: *mut u8| unsafe {
        let one = |(start, len)| {
            source.copy(Direction::Read, buffer, span.from.add(start), len);
            target.copy(Direction::Write, span.to.add(start), buffer, len);
        };
        let all = chunks(span.from.addr(), span.len);
        if is_descending { all.rev().for_each(one) } else { all.for_each(one) }
    };
    race(source, Job::CopyWithin, span, own, |_, _, _| buffer::with(CHUNK, through).is_some())
}

/// The offset and length of each. They meet on whole pages of the device.
fn chunks(address: usize, len: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
    let lead = address % 4096;
    (0..(lead + len).div_ceil(CHUNK)).map(move |index| {
        let (start, end) = ((index * CHUNK).max(lead), (index * CHUNK + CHUNK).min(lead + len));
        (start - lead, end - start)
    })
}

/// `ours` gives false if it could not start.
#[inline(always)]
fn race(
    booster: &Booster,
    job: Job,
    span: Span,
    own: impl Fn(usize, usize),
    ours: impl Fn(Way, usize, usize) -> bool,
) -> Made {
    let contest = booster.contest(job, span.len);
    let settled = contest.settled(span.len);
    if settled == Some(Way::Own) || is_gpu_drivers(span.caller) {
        own(0, span.len);
        return Made::passed_on(span.len, PassedOn::NoSlower);
    }
    let by = |way, at, len| {
        let is_ours = way != Way::Own && ours(way, at, len);
        if !is_ours {
            own(at, len);
        }
        is_ours
    };
    let is_boosted = match settled {
        Some(way) => by(way, 0, span.len),
        None => with_trials(booster, job, span, &by),
    };
    if is_boosted {
        Made::boosted(span.len, contest.own_cost())
    } else {
        Made::passed_on(span.len, PassedOn::NoSlower)
    }
}

/// Gives whether most of it went socmem's way.
#[inline(never)]
fn with_trials(
    booster: &Booster,
    job: Job,
    span: Span,
    by: &dyn Fn(Way, usize, usize) -> bool,
) -> bool {
    let device = if job == Job::Copy(Direction::Read) { span.from.addr() } else { span.to.addr() };
    let (contest, choices) =
        (booster.contest(job, span.len), booster.choices(job, device, span.len));
    let (mut turn, mut done, mut is_boosted) = (contest.turn(choices), 0, false);
    // The ways come in the order of their likely speed, and only the last needs a whole call to show it.
    let is_last = |way: Way| !choices.is_allowed[way as usize + 1..].contains(&true);
    while turn.is_long_shot
        && !is_last(turn.way)
        && job != Job::CopyWithin
        && span.len - done >= 4 * TRIAL_PIECE
    {
        let len = TRIAL_PIECE - (device + done) % 4096;
        timed(contest, turn.way, len, || _ = by(turn.way, done, len));
        (turn, done) = (contest.turn(choices), done + len);
    }
    timed(contest, turn.way, span.len - done, || is_boosted = by(turn.way, done, span.len - done));
    is_boosted
}
