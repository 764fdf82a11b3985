//! Makes a program's calls on device mappings by whichever way has been fastest.

mod buffer;
pub mod copies;
pub mod threads;
pub mod transfers;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::caller::Caller;
use super::capture::{LEAST_BOOSTED, PassedOn};
use super::code::{self, Origin};
use super::devices::{self, Device};
use super::settings::SETTINGS;
use super::signals::keeping_errno;
use crate::copy::Direction;

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Unlike the settings, it can be asked before the layer has started.
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn prepare() {
    IS_ON.store(true, Relaxed);
    (1..=64).for_each(threads::note_action);
    buffer::prepare();
    crate::copy::allow_threads_if(threads::are_allowed);
}

/// The device that holds all of these bytes, if any holds the first.
#[inline(always)]
pub fn device_for(
    start: usize,
    len: usize,
    direction: Direction,
) -> Option<(Device, Result<(), PassedOn>)> {
    let (device, addresses) = devices::at(start)?;
    let verdict = match () {
        _ if device.is_registers() => Err(PassedOn::Registers),
        _ if len < LEAST_BOOSTED => Err(PassedOn::Short),
        _ if len > addresses.end - start || !device.allows(direction) => Err(PassedOn::OutOfBounds),
        _ => Ok(()),
    };
    Some((device, verdict))
}

/// A GPU's driver knows its own memory best, and may be writing commands there.
fn is_gpu_drivers(caller: Caller) -> bool {
    let address = code::call_before(caller.return_address);
    let code = code::already_known(address)
        .or_else(|| keeping_errno(|| code::at(address, SETTINGS.recorder)));
    code.is_some_and(|it| it.origin == Origin::GpuDriver)
}
