//! The ways to get a buffer.

use std::ffi::c_void;
use std::path::Path;

use super::backing::Borrowed;
use super::buffer::Buffer;
use super::error::{Error, ErrorKind, refuse_empty};
use super::region::by_path::{self, PathError};
use super::region::{self, Purpose, RegionError};
use super::user_sync::UserSync;
use super::view::{Remapper, WhyUnavailable};
use crate::config::{Config, Mapping, Region};
use crate::copy::{Copier, MappingType};
use crate::opencl::{Access, Mem, Placement, Queue};
use crate::system::{self, System};

impl Buffer {
    /// Opens a device or a file for reading and writing, with no configuration, and holds its lock
    /// until dropped.
    ///
    /// `path` is `/dev/udmabuf0`, `/dev/uio0`, `/dev/uio0:MAP`, `uio:NAME`, `/dev/mem:ADDRESS+SIZE`,
    /// a file, or `PATH:OFFSET+SIZE`. With no `mapping`, a u-dma-buf gets one that takes unaligned
    /// accesses and needs no cache sync.
    pub fn open(path: impl AsRef<Path>, mapping: Option<&str>) -> Result<Self, Error> {
        let (path, system) = (path.as_ref(), System::read(&system::root()));
        let region = by_path::at_path(path.as_os_str(), Purpose::Program, &system)
            .map_err(|cause| refused_path(path, &cause, &system))?;
        let offered = region::describe(&region, Purpose::Program, &system);
        // The CPU may read ahead in a write-combined mapping, and that can hang a bridge.
        let write_combined = offered.iter().find_map(|(memory, _)| {
            memory.mapping.filter(|&it| it == Mapping::WriteCombined && memory.bridge.is_none())
        });
        let mapping = match mapping.map(Mapping::named).or(write_combined) {
            Some(mapping) => mapping,
            None => default_mapping(&region, Purpose::Program, &system)?,
        };
        Self::region(&region, mapping, Purpose::Program, &system)
    }

    /// Opens a `[[region]]` of the configuration, and holds its lock until dropped.
    ///
    /// With no `config`, /etc/socmem/socmem.toml is read. With no `mapping`, the region's first
    /// that can be handed to a device is taken.
    pub fn open_region(
        config: Option<&Path>,
        name: &str,
        mapping: Option<&str>,
    ) -> Result<Self, Error> {
        Self::configured(config, name, mapping, Purpose::Program)
    }

    /// Opens a region beside whoever else uses it. It takes no lock, and cannot be written.
    pub fn open_region_read_only(
        config: Option<&Path>,
        name: &str,
        mapping: Option<&str>,
    ) -> Result<Self, Error> {
        Self::configured(config, name, mapping, Purpose::Reading)
    }

    pub(crate) fn configured(
        config: Option<&Path>,
        name: &str,
        mapping: Option<&str>,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let config = Config::load(config).map_err(|error| Error::new(ErrorKind::Config, error))?;
        let Some(region) = config.region(name) else {
            let known: Vec<_> = config.regions.iter().map(|region| &region.name).collect();
            let message = format!("the configuration has no region {name:?}; it has {known:?}");
            return Err(Error::new(ErrorKind::UnknownRegion, message));
        };
        let system = System::read(&system::root());
        let mapping = match mapping {
            Some(mapping) => Mapping::named(mapping),
            None => default_mapping(region, purpose, &system)?,
        };
        Self::region(region, mapping, purpose, &system)
    }

    /// Allocates `len` bytes with `CL_MEM_ALLOC_HOST_PTR` in the context of `queue`, and maps them.
    /// On Altera's runtime it takes a write-combined mapping of them, where it can.
    ///
    /// # Safety
    /// `queue` is a live `cl_command_queue` of the runtime that the program is linked to, or of
    /// libOpenCL.so.1. The buffer keeps its own reference to it.
    pub unsafe fn allocate_shared(queue: *mut c_void, len: usize) -> Result<Self, Error> {
        // SAFETY: the caller guarantees the queue.
        let queue = unsafe { adopt_queue(queue) }?;
        Self::opencl(&queue, Placement::Shared, len)?.mapped_fastest(&queue)
    }

    /// Maps the caller's own `cl_mem`, and keeps a reference to it.
    ///
    /// # Safety
    /// `queue` is as for [`allocate_shared`](Self::allocate_shared). `mem` is a live buffer of its
    /// context, which nothing else uses or maps except while it is handed over.
    pub unsafe fn from_cl_mem(queue: *mut c_void, mem: *mut c_void) -> Result<Self, Error> {
        // SAFETY: the caller guarantees the queue.
        let queue = unsafe { adopt_queue(queue) }?;
        // SAFETY: the caller guarantees the buffer.
        let mem = unsafe { adopt_mem(&queue, mem) }?;
        Self::of_mem(&queue, mem).mapped_fastest(&queue)
    }

    /// Adopts memory that the caller has mapped.
    ///
    /// On aarch64 a sync also syncs the cache, unless the memory is write-combined. 32-bit ARM lets no
    /// program do that, so there the syncs and `hand_over` refuse cached memory; see
    /// [`from_coherent_ptr`](Self::from_coherent_ptr). Otherwise a sync is a barrier.
    ///
    /// # Safety
    /// The `len` bytes at `start` stay readable and writable while the buffer lives, and no
    /// reference to them exists meanwhile.
    pub unsafe fn from_ptr(
        start: *mut u8,
        len: usize,
        mapping: MappingType,
    ) -> Result<Self, Error> {
        check_pointer(start, len)?;
        // Strongly ordered is also what a caller gives who does not know the type.
        // SAFETY: the caller keeps it mapped, and a buffer syncs only its own bytes.
        let sync = unsafe { UserSync::at(start) }.filter(|_| mapping != MappingType::WriteCombined);
        let cannot_be_synced = mapping == MappingType::Cached && !system::CPU_CAN_SYNC_ANY_MAPPING;
        Ok(match sync {
            Some(sync) => Self::new(start, len, mapping, sync),
            None => Self::new(start, len, mapping, Borrowed { cannot_be_synced }),
        })
    }

    /// Adopts memory whose cache needs no sync: it is uncached, or your design reaches it through a
    /// coherent port. A sync is a barrier. It is copied as the strictest type of mapping is.
    ///
    /// # Safety
    /// As for [`from_ptr`](Self::from_ptr).
    pub unsafe fn from_coherent_ptr(start: *mut u8, len: usize) -> Result<Self, Error> {
        check_pointer(start, len)?;
        Ok(Self::new(
            start,
            len,
            MappingType::StronglyOrdered,
            Borrowed { cannot_be_synced: false },
        ))
    }

    pub(crate) fn region(
        region: &Region,
        mapping: Mapping,
        purpose: Purpose,
        system: &System,
    ) -> Result<Self, Error> {
        let map = region::open(region, mapping, purpose, system).map_err(refused)?;
        Ok(Self::new(map.as_ptr(), map.len(), map.mapping_type(), map))
    }

    /// Narrows a region to its first `len` bytes, so that no sync covers more.
    pub(crate) fn first(mut self, len: usize) -> Result<Self, Error> {
        super::error::check_range(0, len, self.len)?;
        self.len = len;
        Ok(self)
    }

    pub(crate) fn mapped(mut self) -> Result<Self, Error> {
        self.acquire(Access::Modify)?;
        Ok(self)
    }

    fn mapped_fastest(self, queue: &Queue) -> Result<Self, Error> {
        let mut buffer = self.mapped()?;
        if let Some(Err(why)) =
            Remapper::for_program(&queue.device().facts).map(|it| buffer.remap(&it))
        {
            log::debug!("no write-combined mapping, since {why}");
        }
        Ok(buffer)
    }

    /// From now on sees a mapped OpenCL buffer write-combined.
    pub(crate) fn remap(&mut self, remapper: &Remapper) -> Result<(), WhyUnavailable> {
        self.start = self.backing.remap(remapper)?;
        (self.mapping, self.orders_words) = (MappingType::WriteCombined, true);
        self.copier = Copier::up_to(self.mapping, self.len);
        Ok(())
    }
}

fn refused(error: RegionError) -> Error {
    let kind = match &error {
        error if error.is_busy() => ErrorKind::Busy,
        error if error.is_bad_config() => ErrorKind::Config,
        _ => ErrorKind::Refused,
    };
    Error::new(kind, error)
}

fn refused_path(path: &Path, cause: &PathError, system: &System) -> Error {
    let kind = match cause {
        PathError::Misspelled(_) => ErrorKind::InvalidArgument,
        PathError::Unsafe(_) => ErrorKind::Refused,
    };
    let other = by_path::known_memory(system);
    let other = other.map(|it| format!(". This machine has memory at {}", it.path));
    Error::new(kind, format!("cannot use {path:?}: {cause}{}", other.unwrap_or_default()))
}

fn default_mapping(region: &Region, purpose: Purpose, system: &System) -> Result<Mapping, Error> {
    let offered = region::describe(region, purpose, system).into_iter();
    match offered.min_by_key(|(memory, usable)| (usable.is_err(), memory.stale_for_device)) {
        Some((_, Err(error))) => Err(refused(error)),
        best => Ok(best.and_then(|(memory, _)| memory.mapping).unwrap_or(Mapping::Sync)),
    }
}

/// # Safety
/// `queue` is null, or a live queue of the program's runtime.
pub(super) unsafe fn adopt_queue(queue: *mut c_void) -> Result<Queue, Error> {
    refuse_null(queue, "the command queue")?;
    let unlinked = "this program is linked to no OpenCL runtime, and has not loaded libOpenCL.so.1";
    // SAFETY: not null, so the caller guarantees it.
    let adopted = unsafe { Queue::adopt(queue) };
    adopted.ok_or_else(|| Error::new(ErrorKind::OpenCl, unlinked))?.map_err(Error::opencl)
}

/// # Safety
/// `mem` is null, or a live buffer of the queue's context.
pub(super) unsafe fn adopt_mem(queue: &Queue, mem: *mut c_void) -> Result<Mem, Error> {
    refuse_null(mem, "the cl_mem")?;
    // SAFETY: not null, so the caller guarantees it.
    unsafe { Mem::adopt(queue.runtime(), mem) }.map_err(Error::opencl)
}

fn check_pointer(start: *mut u8, len: usize) -> Result<(), Error> {
    refuse_null(start.cast(), "the pointer")?;
    refuse_empty(len)?;
    if isize::try_from(len).is_err() || start.addr().checked_add(len).is_none() {
        let message = format!("{len} bytes at {start:p} run past the end of the address space");
        return Err(Error::new(ErrorKind::OutOfRange, message));
    }
    Ok(())
}

fn refuse_null(pointer: *mut c_void, what: &str) -> Result<(), Error> {
    if pointer.is_null() {
        return Err(Error::new(ErrorKind::InvalidArgument, format!("{what} is null")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cached_pointer_that_no_program_can_sync_is_refused_unless_it_is_coherent() {
        let mut map = memmap2::MmapMut::map_anon(4096).unwrap();
        // SAFETY: the map outlives both buffers, and nothing else refers to it.
        let (cached, coherent) = unsafe {
            let start = map.as_mut_ptr();
            (
                Buffer::from_ptr(start, 4096, MappingType::Cached),
                Buffer::from_coherent_ptr(start, 4096),
            )
        };
        coherent.unwrap().sync_for_device(0, 4096).unwrap();
        let refusal = cached.unwrap().sync_for_device(0, 4096).err();
        assert_eq!(refusal.is_some(), cfg!(target_arch = "arm"));
        assert!(refusal.is_none_or(|it| it.to_string().contains("SOCMEM_COHERENT")));
    }
}
