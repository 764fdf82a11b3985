//! What a suite knows when it lists its cases, and how it says what they will cost.

use super::names::Name;
use super::probe::{HostRates, KernelRates, TwoWay};
use crate::bench::measure::{Fault, LEAST_SAMPLE};
use crate::bench::record::words::MEMCPY_FAULTS;
use crate::bench::record::{CaseKey, DeviceFacts, Memory, MemoryKind, Param, ProbeRates};
use crate::copy::Direction;

/// What the probe found for one memory, in bytes per second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Speeds {
    pub host: HostRates,
    pub mapped: ProbeRates,
    pub enqueued: TwoWay,
    pub kernel: KernelRates,
}

impl Speeds {
    /// Of the wide copies in and out, by the CPU or by the runtime.
    pub fn slowest_copy(&self) -> f64 {
        self.mapped.write.min(self.mapped.read).min(self.enqueued.write).min(self.enqueued.read)
    }
}

/// One memory at one size.
pub struct Scenario<'a> {
    pub memory: &'a Memory,
    pub bytes: u64,
    pub speeds: Speeds,
    pub threads: u64,
    pub device: Option<&'a DeviceFacts>,
    /// Why the kernels of kernels/socmem.cl cannot run, if they cannot.
    pub no_kernels: Option<&'a Fault>,
    pub device_checks: bool,
}

/// The bytes that a group holds at once.
#[derive(Default)]
pub struct Footprint {
    pub heap: u64,
    /// In the memory that is measured.
    pub target: u64,
    /// In `cl-shared` buffers beside it.
    pub pinned: u64,
}

/// A case, with rough times in seconds for the budget and the deadlines.
#[derive(Clone, Debug)]
pub struct Draft {
    pub key: CaseKey,
    pub sample_s: f64,
    /// To fill and check for one pass.
    pub check_s: f64,
    pub unavailable: Option<Fault>,
}

impl Scenario<'_> {
    pub fn is_opencl(&self) -> bool {
        self.memory.kind.is_opencl()
    }

    /// Whether the runtime's own commands reach it in this way. They know nothing of a view.
    pub fn is_runtimes(&self) -> bool {
        self.is_opencl() && !self.memory.is_view()
    }

    /// Altera's runtime on a SoC, where all buffers come from CMA and there is no DMA.
    pub fn is_altera_soc(&self) -> bool {
        self.is_opencl() && self.device.is_some_and(DeviceFacts::is_altera_soc)
    }

    pub fn is_behind_a_link(&self) -> bool {
        self.is_opencl() && self.device.is_some_and(|device| !device.shares_host_memory)
    }

    /// Where the suites that measure the device itself run.
    pub fn is_device_memory(&self) -> bool {
        self.memory.kind == MemoryKind::ClDevice
    }

    /// `memcpy` ends a length that is not whole vectors with an unaligned access.
    pub fn memcpy_fault(&self) -> Option<Fault> {
        let would_fault = self.memory.faults_if_unaligned && self.bytes % 16 != 0;
        would_fault.then(|| Fault::Skip(MEMCPY_FAULTS.to_owned()))
    }

    pub fn draft<C: Name>(&self, case: C, method: impl Name) -> Draft {
        let key = CaseKey {
            suite: C::SUITE.to_owned(),
            case: case.text().to_owned(),
            memory: self.memory.name.clone(),
            mapping: self.memory.mapping,
            method: method.text().to_owned(),
            bytes: self.bytes,
            ..CaseKey::default()
        };
        Draft { key, sample_s: 0.0, check_s: 0.0, unavailable: None }
    }

    pub fn at(&self, bytes_per_s: f64) -> f64 {
        self.bytes as f64 / bytes_per_s
    }

    /// One pass over the heap, to fill it or to check it.
    pub fn on_heap(&self) -> f64 {
        self.at(self.speeds.host.pattern)
    }

    /// One pass through the mapping, in accesses of `width` bytes. Uncached rates double with the
    /// width until they reach that of wide accesses.
    pub fn in_accesses_of(&self, width: u32, direction: Direction) -> f64 {
        let ProbeRates { write, read, write_u8, read_u8, .. } = self.speeds.mapped;
        let (wide, narrow) =
            if direction == Direction::Write { (write, write_u8) } else { (read, read_u8) };
        self.at(wide.min(narrow * f64::from(width)))
    }

    /// One wide pass through the mapping, with the transfer that a map may hide.
    pub fn mapped(&self, direction: Direction) -> f64 {
        let hidden = if self.is_behind_a_link() { self.enqueued(direction) } else { 0.0 };
        self.in_accesses_of(u32::MAX, direction) + hidden
    }

    pub fn enqueued(&self, direction: Direction) -> f64 {
        let TwoWay { write, read } = self.speeds.enqueued;
        self.at(if direction == Direction::Write { write } else { read })
    }

    /// One pass of a kernel that only moves data.
    pub fn in_kernel(&self) -> f64 {
        self.at(self.speeds.kernel.pattern)
    }

    pub fn dividing(&self) -> f64 {
        self.at(self.speeds.kernel.divide)
    }

    /// Filling the memory (`Write`) or checking it (`Read`).
    pub fn filling_or_checking(&self, direction: Direction) -> f64 {
        if self.is_opencl() && self.device_checks {
            self.in_kernel()
        } else {
            self.mapped(direction)
        }
    }

    /// Filling one end and checking the other, for a copy between the heap and the memory.
    pub fn checking_copy(&self, direction: Direction) -> f64 {
        let other = if direction == Direction::Write { Direction::Read } else { Direction::Write };
        self.on_heap() + self.filling_or_checking(other)
    }
}

impl Draft {
    pub fn param(mut self, param: Param, value: u64) -> Self {
        self.key.params.insert(param.name().to_owned(), value);
        self
    }

    pub fn costs(self, operation_s: f64, check_s: f64) -> Self {
        // A batch overshoots the least sample, and short ones have a warm-up.
        Self { sample_s: operation_s.max(2.0 * LEAST_SAMPLE.as_secs_f64()), check_s, ..self }
    }

    pub fn unless(self, fault: Option<&Fault>) -> Self {
        Self { unavailable: self.unavailable.or(fault.cloned()), ..self }
    }

    pub fn in_multiples_of(self, unit: u64) -> Self {
        let odd = self.key.bytes % unit != 0;
        let reason =
            || Fault::Skip(format!("the case needs a size that is a multiple of {unit} bytes"));
        self.unless(odd.then(reason).as_ref())
    }
}
