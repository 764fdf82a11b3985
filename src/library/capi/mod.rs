//! The C interface. include/socmem.h describes each call, and the caller's duties.
//!
//! Beyond those, a pointer that is not null must be valid for what it is declared to point at.
#![allow(unsafe_code)]

mod arguments;
mod buffer;
mod counters;
mod handle;
mod open;
mod pointer;
mod stager;
mod status;

#[unsafe(no_mangle)]
extern "C" fn socmem_barrier() {
    crate::copy::barrier();
}

#[unsafe(no_mangle)]
extern "C" fn socmem_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
