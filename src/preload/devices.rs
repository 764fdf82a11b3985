//! The device mappings that are alive in this process.

use std::ops::Range;

use super::filter::Filter;
use super::lock;
use super::mappings::{Live, Mappings};

/// Linux gives a process 65,530 mappings by default.
static LIVE: Mappings<65536> = Mappings::new();
static FILTER: Filter = Filter::new();

/// What the layer knows of one mapping.
#[derive(Clone, Copy, PartialEq)]
pub struct Device(pub u32);

impl Device {
    /// One more than its number in the capture, or 0.
    #[inline(always)]
    pub fn number(self) -> u32 {
        self.0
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

/// Gives whether there was any.
pub fn remove(addresses: &Range<usize>) -> bool {
    let is_any = LIVE.within(addresses).is_some();
    if is_any {
        LIVE.remove(addresses, |part| FILTER.remove(&part.addresses));
    }
    is_any
}
