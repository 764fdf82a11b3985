//! The memory through which the layer, in any number of processes, reports to `trace` and `boost`.
//!
//! It has a fixed size and lies on no disk, and what is in it outlives a program that is killed.
//! Writers take no lock. Both ends are one build, so its layout is no format.

// Each end uses its own half.
#![allow(dead_code)]

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use memmap2::MmapOptions;
use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::opencl::DeviceFacts;

/// `TOKEN:PATH`. The path is in /proc, where it could come to mean another process's file.
pub const CAPTURE_VARIABLE: &str = "SOCMEM_CAPTURE";
pub const BOOST_VARIABLE: &str = "SOCMEM_BOOST";
/// The least size to boost, in bytes, in place of the sizes that pay.
pub const BOOST_FROM_VARIABLE: &str = "SOCMEM_BOOST_FROM";

const ROWS: usize = 4096;
/// How many rows a name may try, before it is counted with the rest of its kind.
const MOST_PROBES: usize = 64;
pub const COMMANDS: usize = 100_000;
const NOTICES: usize = 256;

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

const KINDS: usize = CallKind::Other as usize + 1;

/// A one-off event from the traced process, such as a new mapping.
#[derive(Serialize, Deserialize)]
pub enum Notice {
    Device { facts: DeviceFacts, pci_address: Option<String> },
    NoView { since: String },
    Untimed {},
    Mapped { memory: Memory, offset: u64, o_sync: bool },
}

/// All of it is atomics, for which any bits are a value, and zeros are empty.
#[repr(C)]
pub struct Capture {
    pub token: AtomicU64,
    /// Not 0 if the program's speed matters more than its commands' times, which cost it 6 to 10 us
    /// each. Only on an FPGA is that little beside a command.
    pub times_only_fpgas: AtomicU32,
    commands_seen: AtomicU64,
    notices_seen: AtomicU32,
    /// The first few have no name, and take what finds no row of its own.
    rows: [Row; KINDS + ROWS],
    commands: [Command; COMMANDS],
    notices: [Text<2048>; NOTICES],
}

/// The totals of one kind and name of call.
#[repr(C)]
pub struct Row {
    hash: AtomicU64,
    pub kind: AtomicU32,
    name: Text<256>,
    pub count: AtomicU64,
    pub bytes: AtomicU64,
    pub wall_ns: AtomicU64,
    pub device_ns: AtomicU64,
    pub boosted: AtomicU64,
}

#[derive(Clone, Copy)]
pub struct Timed {
    pub row: u32,
    pub queue: u32,
    pub bytes: u64,
    pub call_ns: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

/// The fields of a `Timed`. The first is written last, and is never 0 then.
#[repr(C)]
struct Command([AtomicU64; 5]);

#[repr(C)]
struct Text<const BYTES: usize> {
    len: AtomicU32,
    bytes: [AtomicU8; BYTES],
}

impl<const BYTES: usize> Text<BYTES> {
    fn set(&self, text: &[u8]) {
        self.bytes.iter().zip(text).for_each(|(place, &byte)| place.store(byte, Relaxed));
        self.len.store(text.len().min(BYTES) as u32, Release);
    }

    fn get(&self) -> String {
        let bytes = self.bytes.iter().take(self.len.load(Acquire) as usize);
        String::from_utf8_lossy(&Vec::from_iter(bytes.map(|byte| byte.load(Relaxed)))).into_owned()
    }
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

    pub fn row(&self, index: u32) -> &Row {
        &self.rows[index as usize]
    }
}

/// The layer's half.
impl Capture {
    pub fn row_of(&self, kind: CallKind, name: &[u8]) -> u32 {
        // FNV-1a, since every process must get the same number, and names are short.
        let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        let hash = name.iter().chain(&[kind as u8]).fold(0xcbf2_9ce4_8422_2325, mix).max(1);
        for probe in 0..MOST_PROBES {
            let index = KINDS + (hash as usize).wrapping_add(probe) % ROWS;
            let row = &self.rows[index];
            if row.hash.load(Relaxed) == 0
                && row.hash.compare_exchange(0, hash, Relaxed, Relaxed).is_ok()
            {
                row.kind.store(kind as u32, Relaxed);
                row.name.set(name);
            }
            if row.hash.load(Relaxed) == hash {
                return index as u32;
            }
        }
        self.rows[kind as usize].kind.store(kind as u32, Relaxed);
        kind as u32
    }

    pub fn add_command(&self, Timed { row, queue, bytes, call_ns, start_ns, end_ns }: Timed) {
        self.row(row).device_ns.fetch_add(end_ns.saturating_sub(start_ns), Relaxed);
        let index = self.commands_seen.fetch_add(1, Relaxed).min(COMMANDS as u64);
        if let Some(Command([first, rest @ ..])) = self.commands.get(index as usize) {
            rest.iter()
                .zip([bytes, call_ns, start_ns, end_ns])
                .for_each(|(place, it)| place.store(it, Relaxed));
            first.store(u64::from(queue) << 32 | u64::from(row + 1), Release);
        }
    }

    /// One that was said before is dropped, and so is any after the last that fits.
    pub fn add_notice(&self, notice: &Notice) {
        let Ok(text) = toml::to_string(notice) else { return };
        let said = self.notices_seen.load(Relaxed) as usize;
        if said < NOTICES && !self.notices[..said].iter().any(|it| it.get() == text) {
            let free = self.notices.get(self.notices_seen.fetch_add(1, Relaxed) as usize);
            free.inspect(|place| place.set(text.as_bytes()));
        }
    }
}

/// The command's half.
impl Capture {
    /// The index and the name of each row that has counted a call.
    pub fn names(&self) -> impl Iterator<Item = (u32, String)> {
        let used = (0..).zip(&self.rows).filter(|(_, row)| row.count.load(Relaxed) > 0);
        used.map(|(index, row)| (index, row.name.get()))
    }

    /// The first ones, and how many there were in all.
    pub fn commands(&self) -> (Vec<Timed>, u64) {
        let whole = |Command([first, rest @ ..]): &Command| {
            let first = first.load(Acquire);
            let [bytes, call_ns, start_ns, end_ns] = rest.each_ref().map(|it| it.load(Relaxed));
            let (row, queue) = ((first as u32).checked_sub(1)?, (first >> 32) as u32);
            Some(Timed { row, queue, bytes, call_ns, start_ns, end_ns })
        };
        let seen = self.commands_seen.load(Relaxed);
        let kept = self.commands.iter().take(seen.min(COMMANDS as u64) as usize);
        (kept.filter_map(whole).collect(), seen)
    }

    /// With whether some may have found no room.
    pub fn notices(&self) -> (Vec<Notice>, bool) {
        let seen = self.notices_seen.load(Relaxed) as usize;
        let texts = self.notices.iter().take(seen).map(Text::get);
        (texts.filter_map(|text| toml::from_str(&text).ok()).collect(), seen >= NOTICES)
    }
}
