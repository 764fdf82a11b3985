//! The functions below the layer.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::OnceLock;

use crate::opencl::{Functions, Runtime};
use crate::per_process::PerProcess;
use crate::preload::libraries::{self, Library, next_symbol};

/// The layer leaves this one alone, so whoever has it is a loader or a runtime.
const LANDMARK: &CStr = c"clGetPlatformIDs";
/// Bounds the tables below. What they forget is looked up again.
const MOST_REMEMBERED: usize = 4096;

/// Python's wheels each bring a loader of their own, beside the system's.
pub const MOST_LOADERS: usize = 4;

/// What each loader gave to `clInitLayer`.
pub static LAYERED: [OnceLock<Functions>; MOST_LOADERS] = [const { OnceLock::new() }; MOST_LOADERS];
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
pub fn preloaded(caller: usize, object: usize) -> Option<Runtime> {
    GLOBAL.get().or_else(|| look_up(caller, object))
}

/// Not inlined, since its tables would take room on the stack of every call.
#[inline(never)]
fn look_up(caller: usize, object: usize) -> Option<Runtime> {
    if PRIVATE.lock().runtimes.is_empty() && !next_symbol(LANDMARK).is_null() {
        // It may have come with a plug-in, and must stay when that is closed.
        std::mem::forget(Library::at(next_symbol(LANDMARK).addr()));
        // SAFETY: a symbol with OpenCL's name is OpenCL's function, in a library that the whole program sees.
        let _ = GLOBAL.set(unsafe { Functions::found_by(next_symbol) });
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
    LAST_USED.set(
        known.or_else(|| libraries::names().iter().find_map(|it| seen_from(&Library::named(it)?))),
    );
    LAST_USED.get()
}

/// No lock is held while the dynamic linker is asked: a library's constructor may be calling.
fn of_caller(caller: usize) -> Option<Runtime> {
    let (unloads, mut private) = (libraries::unloads(), PRIVATE.lock());
    if std::mem::replace(&mut private.unloads, unloads) != unloads {
        private.by_caller.clear();
    }
    if let Some(&known) = private.by_caller.get(&caller) {
        return known;
    }
    drop(private);
    let found = Library::at(caller).and_then(|library| seen_from(&library));
    remember(&mut PRIVATE.lock().by_caller, caller, found);
    found
}

/// The loader or runtime that this library is, or is linked to.
fn seen_from(library: &Library) -> Option<Runtime> {
    let landmark = library.symbol(LANDMARK).addr();
    let known = PRIVATE.lock().runtimes.get(&landmark).copied();
    known.or_else(|| {
        let provider = Box::leak(Box::new(Library::at(landmark)?));
        // SAFETY: a symbol with OpenCL's name is OpenCL's function, and its library is never closed.
        let functions = unsafe { Functions::found_by(|name| provider.symbol(name)) };
        Some(*PRIVATE.lock().runtimes.entry(landmark).or_insert(Box::leak(Box::new(functions))))
    })
}

fn remember<T>(table: &mut BTreeMap<usize, T>, key: usize, value: T) {
    if table.len() >= MOST_REMEMBERED {
        table.clear();
    }
    table.insert(key, value);
}
