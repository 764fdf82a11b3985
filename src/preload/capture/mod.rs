//! The memory through which the layer, in any number of processes, reports to `trace` and `boost`.
//!
//! It has a fixed size and lies on no disk, and what is in it outlives a program that is killed.
//! Writers take no lock. Both ends are one build, so its layout is no format.

// Each end uses its own half.
#![allow(dead_code)]

mod entries;
mod passed_on;
mod table;

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};

pub use entries::*;
use memmap2::MmapOptions;
#[cfg(layer)]
pub use passed_on::LEAST_BOOSTED;
pub use passed_on::PassedOn;
use table::{Log, Table};
#[allow(unused_imports)]
pub use table::{Room, Text, hash};

/// `TOKEN:PATH`. The path is in /proc, where it could come to mean another process's file.
pub const CAPTURE_VARIABLE: &str = "SOCMEM_CAPTURE";
pub const BOOST_VARIABLE: &str = "SOCMEM_BOOST";
/// The least size to boost, in bytes, in place of the sizes that pay.
pub const BOOST_FROM_VARIABLE: &str = "SOCMEM_BOOST_FROM";

/// How many commands, and how many of the host's calls, the timeline keeps.
pub const TIMELINE_LENGTH: usize = 100_000;

#[repr(C)]
pub struct Capture {
    pub token: AtomicU64,
    /// Not 0 if the program's speed matters more than its commands' times, which cost it 6 to 10 us
    /// each. Only on an FPGA is that little beside a command.
    pub times_only_fpgas: AtomicU32,
    /// Not 0 if the program's threads are to be sampled.
    pub samples_threads: AtomicU32,
    /// How many threads could not be.
    pub unsampled_threads: AtomicU32,
    /// How many threads have been given a number.
    pub threads: AtomicU32,
    /// Not 0 once the program has made an `ioctl` in which a driver may have synced a cache.
    pub has_called_driver: AtomicU32,
    /// The host's clock less the device's, or 0 if that is not known.
    pub device_clock_lag_ns: AtomicI64,
    /// What Altera's runtime has written to its buffers by a faster way, and what it has read.
    pub runtimes_boosted_bytes: [AtomicU64; 2],
    /// The OpenCL transfers that `boost` has taken: their time alone, and their time with all its costs.
    pub opencl_alone_ns: AtomicU64,
    pub opencl_taken_ns: AtomicU64,
    pub rows: Table<Row, RowCounters, 4096>,
    pub commands: Log<Timed, TIMELINE_LENGTH>,
    pub host_calls: Log<HostCall, TIMELINE_LENGTH>,
    /// Each is a `Notice`, as TOML.
    pub notices: Table<Text<2048>, (), 256>,
    /// Each is a `Mapped`, as TOML.
    pub mappings: Table<Text<1024>, (), 1024>,
    pub segments: Table<Segment, (), 2048>,
    pub sites: Table<Site, SiteCounters, 4096>,
    pub samples: Table<Snapshot, SampleCounters, 8192>,
    pub faults: Log<Fault, 64>,
    pub mended: Table<Mended, MendedCounters, 1024>,
    /// What an alignment fault costs beyond the work of its handler.
    pub fault_ns: AtomicU64,
}

impl Capture {
    pub const BYTES: u64 = size_of::<Self>() as u64;

    /// Maps it for the life of the process.
    pub fn of(file: &File) -> io::Result<&'static Self> {
        if file.metadata()?.len() != Self::BYTES {
            return Err(io::Error::other("it is no capture"));
        }
        let map = Box::leak(Box::new(MmapOptions::new().map_raw(file)?));
        // SAFETY: it is page-aligned, as large as `Self`, and never unmapped.
        Ok(unsafe { &*map.as_ptr().cast() })
    }
}
