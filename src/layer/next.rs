//! The functions below the layer.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::without_provenance;
use std::sync::OnceLock;

use nix::libc;

use crate::opencl::{Functions, Runtime};
use crate::per_process::PerProcess;

/// The layer leaves this one alone, so whoever has it is a loader or a runtime.
const LANDMARK: &CStr = c"clGetPlatformIDs";
/// Bounds the tables below. What they forget is looked up again.
const MOST_REMEMBERED: usize = 4096;

/// What a loader gave to `clInitLayer`.
pub static LAYERED: OnceLock<Functions> = OnceLock::new();
/// Set if the whole program sees one loader or runtime from its first call on, as most do.
static GLOBAL: OnceLock<Functions> = OnceLock::new();
static PRIVATE: PerProcess<Private> = PerProcess::new();

thread_local! {
    static LAST_USED: Cell<Option<Runtime>> = const { Cell::new(None) };
}

/// Plug-ins and Python wheels each bring a loader or a runtime that only they see.
#[derive(Default)]
struct Private {
    /// By the address of their landmark. Each stays loaded, since the layer may hold its objects.
    runtimes: BTreeMap<usize, Runtime>,
    by_caller: BTreeMap<usize, Option<Runtime>>,
    by_object: BTreeMap<usize, Runtime>,
    /// How many libraries had been unloaded when `by_caller` was filled.
    unloads: u64,
}

/// What the code at `caller` would have called without the preload. `object` is the call's first
/// argument.
pub unsafe fn preloaded(caller: usize, object: usize) -> Option<Runtime> {
    if let Some(global) = GLOBAL.get() {
        return Some(global);
    }
    if PRIVATE.lock().runtimes.is_empty()
        && !libc::dlsym(libc::RTLD_NEXT, LANDMARK.as_ptr()).is_null()
    {
        let _ = GLOBAL.set(Functions::found_by(|name| libc::dlsym(libc::RTLD_NEXT, name.as_ptr())));
        return GLOBAL.get();
    }
    let of_caller = of_caller(caller);
    let mut private = PRIVATE.lock();
    if let Some(runtime) = of_caller {
        remember(&mut private.by_object, object, runtime);
    }
    // A call that ends a plug-in's function returns to that function's caller, which has no OpenCL.
    let known = of_caller.or_else(|| private.by_object.get(&object).copied()).or(LAST_USED.get());
    drop(private);
    LAST_USED.set(known.or_else(|| loaded_libraries().iter().find_map(|it| seen_from(it))));
    LAST_USED.get()
}

/// No lock is held while the dynamic linker is asked: a library's constructor may be calling.
unsafe fn of_caller(caller: usize) -> Option<Runtime> {
    let (unloads, mut private) = (unloads(), PRIVATE.lock());
    if std::mem::replace(&mut private.unloads, unloads) != unloads {
        private.by_caller.clear();
    }
    if let Some(&known) = private.by_caller.get(&caller) {
        return known;
    }
    drop(private);
    let found = library_at(without_provenance(caller)).and_then(|name| seen_from(name));
    remember(&mut PRIVATE.lock().by_caller, caller, found);
    found
}

/// The loader or runtime that this library is, or is linked to.
unsafe fn seen_from(library: &CStr) -> Option<Runtime> {
    let handle = open_loaded(library)?;
    let landmark = libc::dlsym(handle, LANDMARK.as_ptr());
    libc::dlclose(handle);
    let known = PRIVATE.lock().runtimes.get(&landmark.addr()).copied();
    known.or_else(|| {
        let provider = open_loaded(library_at(landmark)?)?;
        let functions = Functions::found_by(|name| libc::dlsym(provider, name.as_ptr()));
        Some(
            *PRIVATE
                .lock()
                .runtimes
                .entry(landmark.addr())
                .or_insert(Box::leak(Box::new(functions))),
        )
    })
}

unsafe fn open_loaded(library: &CStr) -> Option<*mut c_void> {
    // The program's own name is empty, and its handle would lead back here.
    let open = || libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
    (!library.is_empty()).then(open).filter(|handle| !handle.is_null())
}

unsafe fn library_at<'a>(address: *const c_void) -> Option<&'a CStr> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    (libc::dladdr(address, info.as_mut_ptr()) != 0)
        .then(|| CStr::from_ptr(info.assume_init().dli_fname))
}

fn remember<T>(table: &mut BTreeMap<usize, T>, key: usize, value: T) {
    if table.len() >= MOST_REMEMBERED {
        table.clear();
    }
    table.insert(key, value);
}

unsafe fn unloads() -> u64 {
    let mut count = 0;
    each_library(&mut |library| {
        count = library.dlpi_subs;
        false
    });
    count
}

unsafe fn loaded_libraries() -> Vec<std::ffi::CString> {
    let mut names = Vec::new();
    each_library(&mut |library| {
        names.push(CStr::from_ptr(library.dlpi_name).to_owned());
        true
    });
    names
}

/// Goes on while `visit` gives true.
unsafe fn each_library(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
    unsafe extern "C" fn call(
        library: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        c_int::from(!(*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>())(&*library))
    }
    libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast());
}
