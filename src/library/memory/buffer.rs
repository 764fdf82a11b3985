//! A buffer that the host may touch, and copies into and out of it.

use std::ffi::c_void;
use std::fmt;

use super::backing::Backing;
use super::error::{Error, ErrorKind, check_range};
use crate::copy::{self, Copier, Direction, MappingType, Routine};
use crate::opencl::{HostSpan, Mem};

/// Memory that the host shares with a device, while the host has it.
///
/// [`write`](Self::write) and [`read`](Self::read) time their own copies to find the fastest way,
/// and [`data`](Self::data) gives its address. [`sync_for_device`](Self::sync_for_device) shares a
/// range with the device, and [`hand_over`](Self::hand_over) gives it all.
pub struct Buffer {
    /// Null while an OpenCL buffer is not mapped.
    pub(super) start: *mut u8,
    pub(super) len: usize,
    pub(super) mapping: MappingType,
    pub(super) is_read_only: bool,
    /// It is write-combined in place of a mapping that kept words in order, so this must too.
    pub(super) orders_words: bool,
    pub(super) sync_unit: Result<usize, &'static str>,
    pub(super) copier: Copier,
    pub(super) backing: Box<dyn Backing>,
}

// SAFETY: a mapping, a lock and OpenCL objects belong to the process, not to a thread.
unsafe impl Send for Buffer {}

impl Buffer {
    pub(super) fn new(
        start: *mut u8,
        len: usize,
        mapping: MappingType,
        backing: impl Backing + 'static,
    ) -> Self {
        Self {
            start,
            len,
            mapping,
            is_read_only: backing.is_read_only(),
            orders_words: false,
            sync_unit: backing.sync_unit(),
            copier: Copier::up_to(mapping, len),
            backing: Box::new(backing),
        }
    }

    /// The address of the first byte, for working in place. It is valid until the buffer is handed
    /// over or dropped. A device may change those bytes, so make no reference to them; and unless
    /// the mapping is cached or write-combined, keep each access aligned to its size.
    pub fn data(&self) -> *mut u8 {
        self.start
    }

    /// How the CPU reaches it. Where that is not certain, the strictest type that it may have.
    pub fn mapping_type(&self) -> MappingType {
        self.mapping
    }

    /// The size in bytes, which is never 0.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The address that an FPGA reaches a region at. Other buffers have none.
    pub fn physical_address(&self) -> Option<u64> {
        self.backing.physical_address()
    }

    /// The `cl_mem` of an OpenCL buffer. A kernel may use it only while it is handed over.
    pub fn cl_mem(&self) -> Option<*mut c_void> {
        self.mem().map(Mem::raw)
    }

    /// Copies `data` to `offset`.
    #[inline]
    pub fn write(&mut self, offset: usize, data: &[u8]) -> Result<(), Error> {
        self.write_shared(offset, data).map(drop)
    }

    /// For C, whose threads may each write a range of their own. Gives the routine's name.
    #[inline(always)]
    pub(crate) fn write_shared(&self, offset: usize, data: &[u8]) -> Result<&'static str, Error> {
        self.check_writable()?;
        check_range(offset, data.len(), self.mapped_len())?;
        // SAFETY: the range is mapped, and no slice such as `data` lies in a buffer.
        let routine = unsafe {
            self.copier.copy(Direction::Write, self.start.add(offset), data.as_ptr(), data.len())
        };
        self.drain_stores();
        Ok(routine)
    }

    /// Fills `data` from `offset`.
    #[inline]
    pub fn read(&self, offset: usize, data: &mut [u8]) -> Result<(), Error> {
        self.read_naming_routine(offset, data).map(drop)
    }

    #[inline(always)]
    pub(crate) fn read_naming_routine(
        &self,
        offset: usize,
        data: &mut [u8],
    ) -> Result<&'static str, Error> {
        check_range(offset, data.len(), self.mapped_len())?;
        // SAFETY: as in `write`.
        Ok(unsafe {
            self.copier.copy(Direction::Read, data.as_mut_ptr(), self.start.add(offset), data.len())
        })
    }

    /// Copies between `offset` and `heap` with one fixed routine, whatever the mapping.
    #[inline]
    pub(crate) fn copy_with(
        &mut self,
        routine: &Routine,
        direction: Direction,
        offset: usize,
        heap: &mut [u8],
    ) -> Result<(), Error> {
        self.check_allows(direction)?;
        check_range(offset, heap.len(), self.mapped_len())?;
        let (mapped, len, heap) = (self.start.wrapping_add(offset), heap.len(), heap.as_mut_ptr());
        let (to, from) =
            if direction == Direction::Write { (mapped, heap) } else { (heap, mapped) };
        // SAFETY: as in `write`.
        unsafe { routine.copy(self.mapping, direction, to, from, len) };
        Ok(())
    }

    /// `write` or `read`, from the start.
    #[inline]
    pub(crate) fn copy(&mut self, direction: Direction, heap: &mut [u8]) -> Result<(), Error> {
        if direction == Direction::Write { self.write(0, heap) } else { self.read(0, heap) }
    }

    #[inline(always)]
    pub(super) fn check_writable(&self) -> Result<(), Error> {
        #[cold]
        fn read_only() -> Error {
            Error::new(
                ErrorKind::Refused,
                "this buffer was opened read-only, so it cannot be written",
            )
        }
        if self.is_read_only { Err(read_only()) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn check_allows(&self, direction: Direction) -> Result<(), Error> {
        if direction == Direction::Write { self.check_writable() } else { Ok(()) }
    }

    #[inline]
    pub(super) fn drain_stores(&self) {
        let may_linger = cfg!(target_arch = "arm") && self.mapping == MappingType::WriteCombined;
        if let Some(word) = may_linger.then(|| self.backing.ordered_word()).flatten() {
            // SAFETY: the backing keeps it mapped.
            unsafe { word.read_volatile() };
            copy::barrier();
        }
    }

    /// Lets cases that share this buffer each keep the routines tuned for them.
    pub(crate) fn swap_copier(&mut self, copier: &mut Copier) {
        std::mem::swap(&mut self.copier, copier);
    }

    pub(crate) fn overlaps(&self, address: usize, len: usize) -> bool {
        address < self.start.addr() + self.len && self.start.addr() < address + len
    }

    /// The mapped bytes, as the host's end of a transfer.
    pub(crate) fn span(&mut self) -> HostSpan<'_> {
        // SAFETY: the span borrows the buffer, so it stays mapped and otherwise unused.
        unsafe { HostSpan::new(self.start, self.mapped_len()) }
    }

    pub(crate) fn mem(&self) -> Option<&Mem> {
        self.backing.cl_mem()
    }

    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        !self.start.is_null()
    }

    #[inline]
    pub(super) fn mapped_len(&self) -> usize {
        if self.is_mapped() { self.len } else { 0 }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("Buffer");
        fields.field("len", &self.len).field("mapping", &self.mapping).finish_non_exhaustive()
    }
}
