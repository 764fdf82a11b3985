//! A write-combined view of each of the vendor's buffers, taken while the buffer is new and unused.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use opencl_sys::*;

use super::object::Object;
use crate::memory::{Remapper, View};
use crate::opencl::{Access, Mem, Queue};
use crate::per_process::PerProcess;
use crate::preload::capture::Notice;
use crate::preload::mappings::{Live, Mappings};
use crate::preload::reentry::{self, Place};
use crate::preload::settings::{SETTINGS, notify};
use crate::preload::stack::on_large_stack;
use crate::system;

/// `CL_MEM_USE_HOST_PTR`, and the three `CL_MEM_HOST_*` limits.
pub const FLAGS_TO_PASS_ON: u64 = CL_MEM_USE_HOST_PTR | 1 << 7 | 1 << 8 | 1 << 9;

static VIEWS: PerProcess<Views> = PerProcess::new();
/// The driver's mappings that have a view. `munmap` asks here, since that takes no lock.
static ORIGINS: Mappings<16384> = Mappings::new();
static HAS_ANY: AtomicBool = AtomicBool::new(false);

/// A view lasts until the runtime frees its buffer. That can be long after the program's last
/// release, since queued commands keep a buffer, and can happen inside any call.
#[derive(Default)]
struct Views {
    by_origin: BTreeMap<usize, Arc<View>>,
    /// The origin of each buffer that the program has, and its references to it.
    by_handle: BTreeMap<usize, (usize, usize)>,
}

fn with_views<T>(work: impl FnOnce(&mut Views) -> Option<T>) -> Option<T> {
    if !HAS_ANY.load(Relaxed) {
        return None;
    }
    let _guard = reentry::enter(Place::Locked);
    work(&mut VIEWS.lock())
}

#[inline(never)]
pub fn add(context: Object, mem: Object, flags: u64) -> Option<()> {
    static HAS_DRIVER: LazyLock<bool> = LazyLock::new(|| system::root().join("dev/acl0").exists());
    if mem.key() == 0 || flags & FLAGS_TO_PASS_ON != 0 || !SETTINGS.boosts || !*HAS_DRIVER {
        return None;
    }
    // SAFETY: the program's call keeps the context alive.
    let queue = unsafe { Queue::in_context(context.cl, context.raw()) }.ok()?;
    let remapper = on_large_stack(|| Remapper::for_program(&queue.device().facts))??;
    // SAFETY: the runtime has just made the buffer, in that context.
    let buffer = unsafe { Mem::adopt(queue.runtime(), mem.raw()) }.ok()?;
    let (start, _) = queue.map(&buffer, (0, buffer.len()), Access::Modify).ok()?;
    // SAFETY: it is mapped for writing, and the program has not seen it yet.
    let remap = || unsafe { remapper.view(start, buffer.len()) };
    // That mapping is the layer's, and none of the program's.
    let view = reentry::locked(remap);
    // SAFETY: that is the pointer of the map above.
    unsafe { queue.unmap(&buffer, start) }.ok()?;
    let view = view.map_err(|why| notify(Notice::NoView { since: why.to_string() })).ok()?;
    ORIGINS.insert(&Live { addresses: start.addr()..start.addr() + buffer.len(), tag: 0 });
    HAS_ANY.store(true, Relaxed);
    with_views(|views| {
        views.by_handle.insert(mem.key(), (start.addr(), 1));
        views.by_origin.insert(start.addr(), Arc::new(view))
    });
    Some(())
}

pub fn of(mem: cl_mem) -> Option<Arc<View>> {
    with_views(|views| views.by_origin.get(&views.by_handle.get(&(mem as usize))?.0).cloned())
}

pub fn retain(mem: cl_mem) {
    with_views(|views| views.by_handle.get_mut(&(mem as usize)).map(|it| it.1 += 1));
}

pub fn release(mem: cl_mem) {
    drain();
    with_views(|views| {
        let (_, references) = views.by_handle.get_mut(&(mem as usize))?;
        *references -= 1;
        (*references == 0).then(|| views.by_handle.remove(&(mem as usize)))
    });
}

/// Comes before a range is unmapped, which is how the runtime frees a buffer.
pub fn end_within(addresses: Range<usize>) {
    if ORIGINS.within(&addresses).is_none() {
        return;
    }
    ORIGINS.remove(&addresses, drop);
    with_views(|views| {
        let (&origin, view) = views.by_origin.range(addresses.clone()).next()?;
        view.drain();
        views.by_origin.retain(|origin, _| !addresses.contains(origin));
        views.by_handle.retain(|_, (origin, _)| !addresses.contains(origin));
        Some(origin)
    });
}

/// Gets the stores that the program made through any view to the DDR.
pub fn drain() {
    with_views(|views| views.by_origin.values().next().map(|view| view.drain()));
}

/// Where the view shows what the runtime has mapped at `mapped`.
pub fn for_program(mem: cl_mem, mapped: *mut c_void) -> Option<*mut c_void> {
    let view = of(mem)?;
    moved(mapped, (view.origin(), view.start()), view.len())
}

/// An unmap takes only the runtime's own pointer.
pub fn for_runtime(mem: cl_mem, mapped: *mut c_void) -> *mut c_void {
    of(mem)
        .and_then(|view| moved(mapped, (view.start(), view.origin()), view.len()))
        .unwrap_or(mapped)
}

fn moved(pointer: *mut c_void, (from, to): (*mut u8, *mut u8), len: usize) -> Option<*mut c_void> {
    let offset = pointer.addr().checked_sub(from.addr()).filter(|&offset| offset < len)?;
    Some(to.wrapping_add(offset).cast())
}
