//! Puts a function of the layer's in front of the C library's.

use std::ffi::{CStr, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use crate::preload::libraries::next_symbol;

/// Each body gets the function that the program would have called. A hook that an allocator may
/// call before the layer has started names a substitute after `or`, since `dlsym` allocates.
macro_rules! hooks {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $outcome:ty $(, or $early:expr)? => |$next:ident| $body:expr;)*) => {$(
        const _: () = {
            type Function = unsafe extern "C-unwind" fn($($type),*) -> $outcome;
            static NEXT: $crate::preload::libc::hook::Next =
                $crate::preload::libc::hook::Next::new(concat!(stringify!($name), "\0"));

            #[used]
            #[unsafe(link_section = ".init_array")]
            static FIND: extern "C" fn() = {
                extern "C" fn find() {
                    NEXT.find();
                }
                find
            };

            #[unsafe(no_mangle)]
            #[inline(never)]
            unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $outcome {
                let found = NEXT.known()$(.or(Some($early as Function as *mut _)))?;
                // SAFETY: the function of that name has this type, and it gets the program's own
                // arguments. The body uses them only as that function would.
                unsafe {
                    let $next: Function = std::mem::transmute(found.unwrap_or_else(|| NEXT.find()));
                    $body
                }
            }
        };
    )*};
}

pub(super) use hooks;

/// The function that comes after the layer's in the dynamic linker's order.
pub struct Next {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Next {
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("it ends in NUL") };
        Self { name, address: AtomicPtr::new(std::ptr::null_mut()) }
    }

    #[inline(always)]
    pub fn known(&self) -> Option<*mut c_void> {
        Some(self.address.load(Relaxed)).filter(|it| !it.is_null())
    }

    #[cold]
    pub fn find(&self) -> *mut c_void {
        let address = next_symbol(self.name);
        self.address.store(address, Relaxed);
        address
    }
}
