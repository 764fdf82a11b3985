//! What cached memory reaches on this machine, to hold every other rate against.

use std::collections::BTreeMap;

use super::timed::Timed;
use crate::bench::record::{MemoryKind, Param, ProbeRates, Record};
use crate::bench::suites::copy::{self, Method};
use crate::bench::suites::{Name, transfer};
use crate::units::{self, KIB};

/// A read under this share of the heap's is slow. The quickest published uncached read reaches
/// 0.26 of the cached one (ikwzm/udmabuf), and cached memories differ by less than a half.
const SLOW_READ: f64 = 1.0 / 3.0;

/// The same for writes. Published strongly ordered writes reach 0.26 of the slowest cached one
/// (ikwzm/udmabuf), and write-combined ones 0.31 of the quickest (Koheron/koheron-sdk).
const SLOW_WRITE: f64 = 0.29;

/// Stand-ins for a heap that was not measured: the slowest published rates of cached memory on a
/// Cortex-A9 (gmcnaught/solarus-mister; the byte read is ikwzm/udmabuf's).
pub const PUBLISHED_COPY: f64 = 437.9e6;
const PUBLISHED_BYTE_WRITE: f64 = 241.8e6;
const PUBLISHED_BYTE_READ: f64 = 21.8e6;

/// A smaller copy is mostly its call and its barriers, whatever the memory.
pub const SMALLEST_JUDGED: u64 = 4 * KIB;

/// Below this size those costs still show beside a fast cache, so larger sizes speak first.
pub const TELLING_BYTES: u64 = 64 * KIB;

/// The most that a copy in cache promises for a larger one.
const BEYOND_CACHE: f64 = 1e9;

/// No machine that socmem runs on has a smaller cache.
const ALWAYS_IN_CACHE: u64 = 256 * KIB;

/// One measured rate of the host's own copies.
#[derive(Clone, Debug)]
pub struct CopyRate {
    pub is_read: bool,
    pub method: String,
    pub bytes: u64,
    pub in_cache: bool,
    pub rate: f64,
    pub fastest_rate: f64,
}

impl CopyRate {
    pub fn of(case: &Timed) -> Self {
        Self {
            is_read: case.key.is(copy::Case::Read) || case.key.is(transfer::Case::Read),
            method: case.key.method.clone(),
            bytes: case.key.bytes,
            in_cache: case.result.in_cache,
            rate: case.rate,
            fastest_rate: case.fastest_rate(),
        }
    }

    pub fn of_probe(probe: ProbeRates) -> impl Iterator<Item = Self> {
        let rates = [
            (false, Method::Tuned, probe.write),
            (true, Method::Tuned, probe.read),
            (false, Method::U8, probe.write_u8),
            (true, Method::U8, probe.read_u8),
        ];
        rates.into_iter().filter(|&(.., rate)| rate > 0.0).map(move |(is_read, method, rate)| {
            let (method, bytes) = (method.text().to_owned(), probe.bytes);
            Self { is_read, method, bytes, in_cache: true, rate, fastest_rate: rate }
        })
    }

    pub fn is_by(&self, method: Method) -> bool {
        self.method == method.text()
    }

    /// What makes the access, as the subject of a sentence.
    pub fn agent(&self) -> String {
        match self.method.as_str() {
            "libc" => "memcpy".to_owned(),
            "u8" => "an 8-bit loop".to_owned(),
            "u16" => "a 16-bit loop".to_owned(),
            "u32" => "a 32-bit loop".to_owned(),
            "vector" => "a vector loop".to_owned(),
            "tuned" => "the tuned copy".to_owned(),
            "nonblocking" => "a non-blocking transfer".to_owned(),
            other => format!("a {other} transfer"),
        }
    }

    /// Narrow accesses show a mapping's type best: bursts and cache syncs hardly change them.
    pub fn is_narrow(&self) -> bool {
        // Only published figures have 16-bit accesses.
        self.is_by(Method::U8) || self.is_by(Method::U32) || self.method == "u16"
    }
}

/// Whether a case is a copy by one thread of the host.
pub fn is_plain_copy(case: &Timed) -> bool {
    case.key.is_in(&copy::NAMES) && case.key.param(Param::Threads).unwrap_or(1) == 1
}

/// The heap's accesses by direction and method, then by size. No method stands for any wide one.
pub struct Baseline(BTreeMap<(bool, Option<String>), BTreeMap<u64, CopyRate>>);

/// The cached rate that an access is held against.
pub struct Reference {
    rate: f64,
    /// The reference in words, like `1.50 GB/s in ordinary memory`.
    pub text: String,
}

impl Baseline {
    pub fn of(record: &Record, cases: &[Timed]) -> Self {
        let is_heap = |name: &str| MemoryKind::named(name) == MemoryKind::Heap;
        let probes = record.memories.iter().filter(|memory| is_heap(&memory.name));
        let probed = probes.filter_map(|memory| memory.probe).flat_map(CopyRate::of_probe);
        let measured = cases.iter().filter(|case| is_plain_copy(case) && is_heap(&case.key.memory));
        let mut heap: BTreeMap<_, BTreeMap<u64, CopyRate>> = BTreeMap::new();
        for access in probed.chain(measured.map(CopyRate::of)) {
            if !access.is_narrow() {
                let wide = heap.entry((access.is_read, None)).or_default();
                if wide.get(&access.bytes).is_none_or(|known| !known.is_by(Method::Libc)) {
                    wide.insert(access.bytes, access.clone());
                }
            }
            let method = (access.is_read, Some(access.method.clone()));
            heap.entry(method).or_default().insert(access.bytes, access);
        }
        Self(heap)
    }

    pub fn reference(&self, access: &CopyRate) -> Reference {
        let Some(heap) = self.nearest(access) else {
            let rate = match (access.is_by(Method::U8), access.is_read) {
                (true, false) => PUBLISHED_BYTE_WRITE,
                (true, true) => PUBLISHED_BYTE_READ,
                _ => PUBLISHED_COPY,
            };
            return Reference {
                rate,
                text: format!("a published {} in cached memory", units::rate(rate)),
            };
        };
        let flatters =
            (heap.in_cache || heap.bytes <= ALWAYS_IN_CACHE) && heap.bytes < access.bytes / 2;
        let mut text = format!("{} in ordinary memory", units::rate(heap.rate));
        if heap.bytes != access.bytes {
            text += &format!(" at {}", units::size(heap.bytes));
        }
        Reference { rate: if flatters { heap.rate.min(BEYOND_CACHE) } else { heap.rate }, text }
    }

    /// From heap to heap, a wide read and a wide write are the same copy.
    fn nearest(&self, access: &CopyRate) -> Option<&CopyRate> {
        let wide = [(access.is_read, None), (!access.is_read, None)];
        let mut likes = std::iter::once((access.is_read, Some(access.method.clone())))
            .chain(wide.into_iter().filter(|_| !access.is_narrow()));
        let sizes = likes.find_map(|like| self.0.get(&like))?;
        sizes.range(access.bytes..).next().or(sizes.last_key_value()).map(|(_, heap)| heap)
    }

    /// Whether even the fastest sample is far below cached memory.
    pub fn is_slow(&self, access: &CopyRate) -> bool {
        let share = if access.is_read { SLOW_READ } else { SLOW_WRITE };
        let is_telling = access.bytes >= TELLING_BYTES
            || access.bytes >= SMALLEST_JUDGED && access.fastest_rate < PUBLISHED_COPY;
        is_telling && access.fastest_rate < share * self.reference(access).rate
    }
}
