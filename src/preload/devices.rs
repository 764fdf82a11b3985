//! The device mappings that are alive in this process.

use std::ffi::c_int;
use std::ops::Range;

use nix::libc::{PROT_READ, PROT_WRITE};

use super::booster::Booster;
use super::filter::Filter;
use super::lock;
use super::mappings::{Live, Mappings};
use crate::copy::Direction;

/// Linux gives a process 65,530 mappings by default.
static LIVE: Mappings<65536> = Mappings::new();
static FILTER: Filter = Filter::new();

/// What the layer knows of one mapping: its number in the capture, its booster's, and some flags.
#[derive(Clone, Copy, PartialEq)]
pub struct Device(pub u32);

const BOOSTER_SHIFT: u32 = 16;
const IS_REGISTERS: u32 = 1 << 24;
const IS_READABLE: u32 = 1 << 25;
const IS_WRITABLE: u32 = 1 << 26;
const IS_ALTERAS: u32 = 1 << 27;
const IS_REMAPPED: u32 = 1 << 28;

impl Device {
    pub fn new(number: u32, booster: u8, is_registers: bool) -> Self {
        Self(
            number
                | u32::from(booster) << BOOSTER_SHIFT
                | if is_registers { IS_REGISTERS } else { 0 },
        )
    }

    pub fn of_altera(self, is_alteras: bool, is_remapped: bool) -> Self {
        Self(
            self.0
                | if is_alteras { IS_ALTERAS } else { 0 }
                | if is_remapped { IS_REMAPPED } else { 0 },
        )
    }

    /// A buffer of Altera's runtime on a SoC, which that runtime fills and reads with `memcpy`.
    #[inline(always)]
    pub fn is_alteras(self) -> bool {
        self.0 & IS_ALTERAS != 0
    }

    /// The layer has made it write-combined.
    #[inline(always)]
    pub fn is_remapped(self) -> bool {
        self.0 & IS_REMAPPED != 0
    }

    /// `access` is as for `mprotect`.
    pub fn with_access(self, access: c_int) -> Self {
        let flag = |bit, flag| if access & bit != 0 { flag } else { 0 };
        Self(
            self.0 & !(IS_READABLE | IS_WRITABLE)
                | flag(PROT_READ, IS_READABLE)
                | flag(PROT_WRITE, IS_WRITABLE),
        )
    }

    /// One more than its number in the capture, or 0.
    #[inline(always)]
    pub fn number(self) -> u32 {
        self.0 % (1 << BOOSTER_SHIFT)
    }

    /// `None` unless its calls are to be boosted.
    #[inline(always)]
    pub fn booster(self) -> Option<&'static Booster> {
        Booster::numbered((self.0 >> BOOSTER_SHIFT) as u8)
    }

    #[inline(always)]
    pub fn is_registers(self) -> bool {
        self.0 & IS_REGISTERS != 0
    }

    #[inline(always)]
    pub fn allows(self, direction: Direction) -> bool {
        self.0 & if direction == Direction::Read { IS_READABLE } else { IS_WRITABLE } != 0
    }
}

/// False for nearly every address of ordinary memory.
#[inline(always)]
pub fn may_hold<T>(address: *const T) -> bool {
    FILTER.may_hold(address.addr())
}

#[inline(always)]
pub fn at(address: usize) -> Option<(Device, Range<usize>)> {
    let Live { addresses, tag } = FILTER.may_hold(address).then(|| LIVE.at(address))??;
    Some((Device(tag as u32), addresses))
}

#[inline(always)]
pub fn version() -> usize {
    LIVE.version()
}

/// An address in the layer's largest table.
pub fn table_address() -> usize {
    (&raw const LIVE).addr() + size_of_val(&LIVE) / 2
}

pub fn any() -> bool {
    !LIVE.is_empty()
}

pub fn add(addresses: Range<usize>, device: Device) {
    lock::locked(|| {
        remove(&addresses);
        if LIVE.insert(&Live { addresses: addresses.clone(), tag: device.0 as usize }) {
            FILTER.add(&addresses);
        }
    });
}

/// Notes what `mprotect` has made of any mappings there.
pub fn protect(mut addresses: Range<usize>, access: c_int) {
    while let Some(Live { addresses: found, tag }) = LIVE.within(&addresses) {
        let part = found.start.max(addresses.start)..found.end.min(addresses.end);
        addresses.end = part.start;
        add(part, Device(tag as u32).with_access(access));
    }
}

/// Gives whether there was any.
pub fn remove(addresses: &Range<usize>) -> bool {
    let is_any = LIVE.within(addresses).is_some();
    if is_any {
        LIVE.remove(addresses, |part| FILTER.remove(&part.addresses));
    }
    is_any
}
