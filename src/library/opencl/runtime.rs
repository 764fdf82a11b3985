//! Loading a runtime and calling it, and the errors and handles that come from that.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use nix::libc;
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE, error_text,
};
use opencl3::types::cl_int;

use super::functions::Functions;

pub const ICD_LOADER: &str = "libOpenCL.so.1";

/// Never unloaded: runtimes leave threads and signal handlers behind.
pub type Runtime = &'static Functions;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{call} failed with {} ({code}){reason}", error_text(*code))]
pub struct ClError {
    pub call: &'static str,
    pub code: cl_int,
    /// The runtime's own words after a colon, if it gave any.
    reason: String,
}

/// What the runtime has told `keep_notice` since the last call returned. Only the worker has any.
static NOTICE: Mutex<String> = Mutex::new(String::new());

/// A context's `pfn_notify`, through which a runtime says why a call fails.
pub unsafe extern "C" fn keep_notice(
    text: *const c_char,
    _: *const c_void,
    _: usize,
    _: *mut c_void,
) {
    if let (Ok(mut notice), false) = (NOTICE.try_lock(), text.is_null()) {
        // SAFETY: OpenCL passes a string that ends in NUL.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        *notice = text.replace(char::is_control, " ").trim().to_owned();
    }
}

impl ClError {
    pub fn is_out_of_memory(&self) -> bool {
        let at_creation = [CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY, CL_INVALID_BUFFER_SIZE];
        self.code == CL_MEM_OBJECT_ALLOCATION_FAILURE
            || (self.call == "clCreateBuffer" && at_creation.contains(&self.code))
    }

    pub(super) fn check(call: &'static str, code: Option<cl_int>) -> Result<(), Self> {
        // It never waits, since a child of `fork` may find the lock taken for good.
        let notice = NOTICE.try_lock().map(|mut it| std::mem::take(&mut *it)).unwrap_or_default();
        match (code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE), notice.is_empty()) {
            (CL_SUCCESS, true) => Ok(()),
            (CL_SUCCESS, false) => {
                log::warn!("{notice}");
                Ok(())
            }
            (code, true) => Err(Self { call, code, reason: notice }),
            (code, false) => Err(Self { call, code, reason: format!(": {notice}") }),
        }
    }
}

/// Calls a function, if the runtime has it. The handles come from this module's own types, which
/// keep them alive, and each pointer from a value or a span that outlives the call.
macro_rules! invoke {
    ($runtime:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $runtime.$name.map(|function| {
            // SAFETY: as above.
            #[allow(unused_unsafe)]
            $crate::opencl::activity::during(stringify!($name), || unsafe { function($($argument),*) })
        })
    };
}

/// Calls a function that returns its status.
macro_rules! call {
    ($runtime:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let code = $crate::opencl::runtime::invoke!($runtime, $name($($argument),*));
        $crate::opencl::ClError::check(stringify!($name), code)
    }};
}

/// Calls a function that returns a pointer, and its status through a last argument.
macro_rules! create {
    ($runtime:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 0;
        let made = $crate::opencl::runtime::invoke!($runtime, $name($($argument,)* &mut code));
        $crate::opencl::ClError::check(stringify!($name), made.map(|_| code))
            .map(|()| made.unwrap_or(std::ptr::null_mut()))
    }};
}

/// Asks one of the `clGet...Info` functions for a value of fixed size.
macro_rules! info {
    ($runtime:expr, $name:ident($($argument:expr),*) as $type:ty) => {{
        let mut value: $type = 0 as $type;
        let place = (&raw mut value).cast();
        call!($runtime, $name($($argument,)* size_of::<$type>(), place, std::ptr::null_mut()))
            .map(|()| value)
    }};
}

/// Asks one of the `clGet...Info` functions for a string.
macro_rules! text {
    ($runtime:expr, $name:ident($($argument:expr),*)) => {{
        let mut len = 0;
        call!($runtime, $name($($argument,)* 0, std::ptr::null_mut(), &mut len)).and_then(|()| {
            let mut bytes = vec![0u8; len];
            let place = bytes.as_mut_ptr().cast();
            call!($runtime, $name($($argument,)* len, place, std::ptr::null_mut()))?;
            Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_owned())
        })
    }};
}

pub(super) use call;
pub(super) use create;
pub(super) use info;
pub(super) use invoke;
pub(super) use text;

/// One reference to an OpenCL object.
pub struct Handle {
    pub runtime: Runtime,
    pub raw: *mut c_void,
    pub release: fn(Runtime, *mut c_void) -> Result<(), ClError>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Err(error) = (self.release)(self.runtime, self.raw) {
            log::warn!("{error}");
        }
    }
}

/// Loads `library` after its `companions`, which it finds through weak symbols.
pub fn load(companions: &[PathBuf], library: &Path) -> Result<Runtime, String> {
    flush_stdout_by_line();
    // A bare name is a system library that only some versions of the runtime need.
    let is_missed = |path: &&PathBuf| open_globally(path).is_err() && path.is_absolute();
    let missed: Vec<_> = companions.iter().filter(is_missed).collect();
    let opened = open_globally(library);
    // Old versions' libalterahalmmd.so may need the library that it serves.
    missed.into_iter().try_for_each(|companion| open_globally(companion).map(drop))?;
    functions_in(opened?).ok_or_else(|| format!("{} is not an OpenCL library", library.display()))
}

/// The runtime that the calling program has linked, or else the ICD loader if it has loaded that.
pub fn of_caller() -> Option<Runtime> {
    static FOUND: OnceLock<Runtime> = OnceLock::new();
    if let Some(runtime) = FOUND.get() {
        return Some(runtime);
    }
    let runtime = functions_in(libc::RTLD_DEFAULT).or_else(icd_loader_if_loaded)?;
    Some(FOUND.get_or_init(|| runtime))
}

fn icd_loader_if_loaded() -> Option<Runtime> {
    let name = CString::new(ICD_LOADER).ok()?;
    // SAFETY: the name ends in NUL, and the call loads nothing new.
    let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    (!library.is_null()).then(|| functions_in(library))?
}

/// `library` is a handle of the dynamic linker's, which is never closed.
fn functions_in(library: *mut c_void) -> Option<Runtime> {
    // SAFETY: the handle is live, and a symbol with OpenCL's name is OpenCL's function.
    let functions = unsafe { Functions::found_by(|name| libc::dlsym(library, name.as_ptr())) };
    functions.clGetPlatformIDs.is_some().then(|| &*Box::leak(Box::new(functions)))
}

pub fn open_globally(path: &Path) -> Result<*mut c_void, String> {
    let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: the name ends in NUL. Running the library's constructors is what the user asked for.
    let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
    if library.is_null() {
        // SAFETY: straight after a failed dlopen, dlerror gives this thread a string.
        return Err(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned());
    }
    Ok(library)
}

/// Vendor runtimes print their errors to stdout and then abort, which would lose a buffered line.
fn flush_stdout_by_line() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: libc's own stream, before any runtime has used it, with a buffer of libc's own.
    unsafe { libc::setvbuf(stdout, null_mut(), libc::_IOLBF, 0) };
}
