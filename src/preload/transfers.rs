//! A program's `read`, `write` or the like, where either end may be a device.

use super::boost::transfers::OwnCall;
pub use super::boost::transfers::Transfer;
use super::capture::PassedOn;
use super::descriptors;
use super::sites::{Access, Made};

impl Transfer<'_> {
    #[inline(never)]
    pub fn make(&self, own: OwnCall) -> isize {
        let Self { name, caller, file, is_output, pieces, .. } = *self;
        let (len, found) = (self.len(), self.device());
        let (in_memory, in_file) = (found.map(|it| it.0), descriptors::device(file, len));
        let (read, written) = if is_output { (in_memory, in_file) } else { (in_file, in_memory) };
        let verdict =
            found.filter(|_| in_file.is_none()).map_or(Err(PassedOn::MayBeDma), |it| it.1);
        let make = |is_timed: bool| match in_memory
            .filter(|_| verdict.is_ok())
            .and_then(|it| it.booster())
        {
            Some(booster) => self.race(booster, own),
            None => {
                let moved = own(pieces);
                // So that `trace` can tell whether `boost` would take it.
                let why = verdict.and_then(|()| if is_timed { self.check() } else { Ok(()) }).err();
                (moved, Made::unboosted(len.min(moved.max(0) as usize), why))
            }
        };
        Access { name, caller, read, written, len, may_wait: true }.follow(make, || own(pieces))
    }
}
