//! What the capture's tables hold.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64};

use serde::{Deserialize, Serialize};

use super::table::Text;
use crate::memory::Classified;
use crate::opencl::DeviceFacts;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallKind {
    Write,
    Read,
    Kernel,
    Map,
    Unmap,
    Wait,
    Build,
    #[default]
    #[serde(other)]
    Other,
}

impl CallKind {
    pub const ALL: [Self; 8] = [
        Self::Write,
        Self::Read,
        Self::Kernel,
        Self::Map,
        Self::Unmap,
        Self::Wait,
        Self::Build,
        Self::Other,
    ];

    pub const TRANSFERS: [Self; 4] = [Self::Write, Self::Read, Self::Map, Self::Unmap];

    pub fn name(self) -> &'static str {
        ["write", "read", "kernel", "map", "unmap", "wait", "build", "other"][self as usize]
    }
}

/// A one-off event from the traced process, such as the device that it has chosen.
#[derive(Serialize, Deserialize)]
pub enum Notice {
    Device { facts: DeviceFacts, pci_address: Option<String> },
    NoView { since: String },
    NoSecondMapping { path: String, since: String },
    Untimed {},
    TooManyLoaders {},
}

/// A device mapping, or a device that the program reads and writes by system calls.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mapped {
    pub offset: u64,
    pub bytes: u64,
    pub o_sync: bool,
    pub is_writable: bool,
    pub is_mapped: bool,
    pub is_runtimes: bool,
    pub device: Classified,
}

/// One kind and name of OpenCL call. A row with no name takes those that found no room.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Row {
    pub kind: u32,
    pub name: Text<256>,
}

#[repr(C)]
pub struct RowCounters {
    pub count: AtomicU64,
    pub bytes: AtomicU64,
    pub wall_ns: AtomicU64,
    pub device_ns: AtomicU64,
    pub boosted: AtomicU64,
    pub boosted_bytes: AtomicU64,
    pub boostable_bytes: AtomicU64,
    pub failed: AtomicU64,
}

/// A command, with its times on the device.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Timed {
    pub row: u32,
    pub queue: u32,
    pub bytes: u64,
    /// By the host's clock.
    pub called_at_ns: u64,
    pub call_ns: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostCall {
    pub site: u32,
    pub thread: u32,
    pub bytes: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

/// A part of a file that is mapped as code.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Segment {
    pub offset: u64,
    /// Tells whether the file is still the same when its symbols are read.
    pub modified_s: i64,
    /// Not 0 for the program's own code, as against the system's libraries.
    pub is_own: u32,
    pub is_layer: u32,
    pub path: Text<512>,
}

/// A place in the code, which means the same in every process. The default is an unknown place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct CodeAddress(pub u64);

impl CodeAddress {
    pub fn new(segment: u32, offset: usize) -> Self {
        Self(u64::from(segment + 1) << 40 | offset as u64)
    }

    /// The segment's number, and the offset in it.
    pub fn parts(self) -> Option<(u32, u64)> {
        Some((((self.0 >> 40) as u32).checked_sub(1)?, self.0 % (1 << 40)))
    }
}

/// The innermost place, and then those of its callers that lie in the program's own code.
pub type Frames = [CodeAddress; 6];

/// A place that makes one kind of call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Site {
    pub frames: Frames,
    /// One more than the number of the mapping that the call reads, or 0.
    pub read: u32,
    /// The same for the mapping that it writes.
    pub written: u32,
    pub name: Text<44>,
}

#[repr(C)]
pub struct SiteCounters {
    /// The number of the one thread that adds to `tallies[0]`, which so needs no atomic operations.
    pub owner: AtomicU32,
    pub last_error: AtomicI32,
    pub tallies: [Tally; 2],
    pub wall_ns: AtomicU64,
    /// The part of that in which the thread did not run.
    pub waiting_ns: AtomicU64,
    pub failed: AtomicU64,
    /// Of the fastest call that was long enough to show a rate, and was not boosted.
    pub best_bytes_per_s: AtomicU64,
    pub boosted: AtomicU64,
    /// The bytes of the boosted calls whose own way had been timed, and what they would have taken by it.
    pub compared_bytes: AtomicU64,
    pub alone_ns: AtomicU64,
    /// The `PassedOn` of the most bytes, or 0; and by how many bytes it leads the others.
    pub passed_on: AtomicU32,
    passed_on_lead: AtomicU64,
}

impl SiteCounters {
    /// This is Boyer and Moore's majority vote. Threads may lose each other's votes.
    #[cfg_attr(not(layer), allow(dead_code))]
    pub fn note_passed_on(&self, why: super::PassedOn, bytes: u64) {
        let lead = self.passed_on_lead.load(Relaxed);
        let is_leader = self.passed_on.load(Relaxed) == why as u32;
        if bytes >= lead {
            self.passed_on.store(why as u32, Relaxed);
        }
        let lead = if is_leader { lead.saturating_add(bytes) } else { lead.abs_diff(bytes) };
        self.passed_on_lead.store(lead, Relaxed);
    }
}

#[repr(C)]
pub struct Tally {
    pub count: AtomicU64,
    pub bytes: AtomicU64,
}

/// What a thread was doing when a signal stopped it. The command decodes the instructions.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Snapshot {
    pub frames: Frames,
    /// In the order of their numbers in an instruction.
    pub registers: [u64; 32],
    /// Where `stack` was read.
    pub stack_address: u64,
    pub stack: [usize; 32],
    /// The device mappings that any of those values points into.
    pub mappings: [Pointed; 4],
    /// How many of the bytes of `code` come before the next instruction.
    pub code_before: u32,
    pub is_thumb: u32,
    pub code: Text<128>,
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Pointed {
    pub start: u64,
    pub end: u64,
    /// One more than its number in the capture.
    pub mapping: u32,
}

#[repr(C)]
pub struct SampleCounters {
    pub ns: AtomicU64,
    pub count: AtomicU32,
    /// A bit for each register that has had another value than in the snapshot.
    pub varying: AtomicU32,
}

/// A SIGBUS on a device mapping.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fault {
    pub snapshot: Snapshot,
    pub address: u64,
    pub mapping: Pointed,
    /// One more than the number of the site whose call was under way, or 0.
    pub site: u32,
    pub is_unaligned: u32,
    /// Not 0 if the program had no handler of its own.
    pub is_fatal: u32,
    /// A `Mending`.
    pub mending: u32,
}

/// Whether `boost` mends a fault, or why not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mending {
    Possible,
    Registers,
    /// The access is exclusive or atomic, or it acquires or releases.
    Indivisible,
    PastTheEnd,
    /// The program has not mapped it for that access.
    Forbidden,
    /// It is no alignment fault on 64-bit ARM, or none of an instruction that socmem knows.
    #[default]
    #[serde(other)]
    Unavailable,
}

impl Mending {
    pub fn numbered(number: u32) -> Self {
        let all =
            [Self::Possible, Self::Registers, Self::Indivisible, Self::PastTheEnd, Self::Forbidden];
        all.into_iter().find(|&it| it as u32 == number).unwrap_or_default()
    }
}

/// A place whose alignment faults `boost` has mended.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mended {
    pub frames: Frames,
    /// One more than its number in the capture.
    pub mapping: u32,
    pub is_store: u32,
    /// One more than the number of the site whose call was under way, or 0.
    pub site: u32,
}

#[repr(C)]
pub struct MendedCounters {
    pub count: AtomicU64,
    pub in_handler_ns: AtomicU64,
}
