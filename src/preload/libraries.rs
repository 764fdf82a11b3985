//! Questions to the dynamic linker. Ask with no lock held: a library's constructor may be calling.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::without_provenance;

use nix::libc;

/// A library that is loaded, which stays so until this is dropped.
pub struct Library(*mut c_void);

impl Library {
    pub fn named(name: &CStr) -> Option<Self> {
        // SAFETY: the name ends in NUL, and the call loads nothing new.
        let open = || unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        // The program's own name is empty, and its handle would lead back to the layer.
        (!name.is_empty()).then(open).filter(|handle| !handle.is_null()).map(Self)
    }

    pub fn at(address: usize) -> Option<Self> {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: any address may be asked about, and success fills `info` with a name.
        unsafe {
            let is_found = libc::dladdr(without_provenance(address), info.as_mut_ptr()) != 0;
            is_found.then(|| Self::named(CStr::from_ptr(info.assume_init().dli_fname)))?
        }
    }

    /// Null if neither it nor a library that it is linked to has that symbol.
    pub fn symbol(&self, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is open, and the name ends in NUL.
        unsafe { libc::dlsym(self.0, name.as_ptr()) }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: it gives back the one reference that `named` took.
        unsafe { libc::dlclose(self.0) };
    }
}

/// The symbol that comes after the layer's own, or null.
pub fn next_symbol(name: &CStr) -> *mut c_void {
    // SAFETY: the names end in NUL.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        let of_version =
            |version: &CStr| libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), version.as_ptr());
        // Some versions of glibc give their old, slow memcpy here.
        let is_old =
            cfg!(target_arch = "x86_64") && name == c"memcpy" && next == of_version(c"GLIBC_2.2.5");
        let newer = is_old.then(|| of_version(c"GLIBC_2.14")).filter(|it| !it.is_null());
        // The program must not find the layer's errors.
        libc::dlerror();
        newer.unwrap_or(next)
    }
}

/// Whether another copy of the layer comes first, and so does the work.
pub fn is_second_copy() -> bool {
    #[unsafe(no_mangle)]
    extern "C" fn socmem_layer_identity() -> usize {
        is_second_copy as *const () as usize
    }
    // SAFETY: the name ends in NUL, and only a layer has a function of that name.
    let first: Option<extern "C" fn() -> usize> = unsafe {
        let first = libc::dlsym(libc::RTLD_DEFAULT, c"socmem_layer_identity".as_ptr());
        libc::dlerror();
        std::mem::transmute(first)
    };
    first.is_some_and(|first| first() != is_second_copy as *const () as usize)
}

/// How many libraries have been unloaded so far.
pub fn unloads() -> u64 {
    let mut count = 0;
    each(&mut |library| {
        count = library.dlpi_subs;
        false
    });
    count
}

pub fn names() -> Vec<CString> {
    let mut names = Vec::new();
    each(&mut |library| {
        // SAFETY: the linker gives each library a name.
        names.push(unsafe { CStr::from_ptr(library.dlpi_name) }.to_owned());
        true
    });
    names
}

/// Goes on while `visit` gives true.
fn each(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
    unsafe extern "C" fn call(
        library: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: these are the linker's description, and the pointer that it was given below.
        c_int::from(unsafe {
            !(*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>())(&*library)
        })
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}
