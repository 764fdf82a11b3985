//! Asks Altera's driver where in DDR one of its buffers lies.

use std::ffi::c_void;
use std::fs;
use std::os::fd::RawFd;
use std::path::Path;

use nix::libc;

use super::unavailable::WhyUnavailable;
use crate::system::{Span, own_mapping};

const COMMAND_BAR: u32 = 23;
const GET_ADDRESS: u32 = 16;
/// The driver leaves the reply as it is if it finds nothing, and no buffer starts here.
const NO_REPLY: usize = 1;
const PAGE_BYTES: usize = 4096;

/// The six words that the drivers of 14.1, 17.1 and 18.1 take through `read`.
#[repr(C)]
struct Request {
    bar_id: u32,
    command: u32,
    reply: *mut usize,
    mapping_start: *const usize,
    size: usize,
    unused: usize,
}

pub struct Located {
    /// Physical, by the driver's word alone.
    pub whole: Span,
    /// Of the bytes that were asked about.
    pub offset: u64,
}

pub fn locate(driver: &Path, address: usize, len: usize) -> Result<Located, WhyUnavailable> {
    let holds_all = |it: &Span| address as u64 + len as u64 <= it.end;
    let mapping = own_mapping(address).filter(|it| Path::new(&it.path) == driver && it.is_shared);
    let addresses =
        mapping.map(|it| it.addresses).filter(holds_all).ok_or(WhyUnavailable::NotDrivers)?;
    let descriptor = runtimes_descriptor(driver).ok_or(WhyUnavailable::NotDrivers)?;
    let (start, mut reply) = (addresses.start as usize, NO_REPLY);
    let mut request = Request {
        bar_id: COMMAND_BAR,
        command: GET_ADDRESS,
        reply: &raw mut reply,
        mapping_start: &raw const start,
        size: size_of::<usize>(),
        unused: 0,
    };
    // SAFETY: the driver reads the request and `start`, and writes only `reply`.
    let status = unsafe {
        libc::read(descriptor, (&raw mut request).cast::<c_void>(), size_of::<Request>())
    };
    if status < 0 || reply == NO_REPLY {
        return Err(WhyUnavailable::NoAddress);
    }
    let whole = Span::new(reply as u64, addresses.size()).filter(|_| reply % PAGE_BYTES == 0);
    Ok(Located {
        whole: whole.ok_or(WhyUnavailable::WrongAddress)?,
        offset: (address - start) as u64,
    })
}

/// Opening the device again would take its interrupts away from the runtime.
fn runtimes_descriptor(driver: &Path) -> Option<RawFd> {
    let mut open = fs::read_dir("/proc/self/fd").ok()?.flatten();
    let found = open.find(|entry| fs::read_link(entry.path()).is_ok_and(|file| file == driver))?;
    found.file_name().to_str()?.parse().ok()
}
