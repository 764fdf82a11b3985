//! Shared ARM/FPGA buffers, and the fastest way into and out of them.
//!
//! A [`Buffer`] is a device, a configured region, an OpenCL buffer or a mapping of your own. The host works in
//! it through a pointer, or copies by the best routine for its [`MappingType`]. It shares a range by
//! a sync, or hands all of it over as a [`DeviceBuffer`]. A [`Stager`] moves heap data to and from a device behind a link.
//!
//! ```no_run
//! # fn main() -> Result<(), socmem::Error> {
//! let mut frame = vec![7; 4096];
//! let mut buffer = socmem::Buffer::open("/dev/udmabuf0", None)?;
//! buffer.write(0, &frame)?;
//! let on_device = buffer.hand_over()?;
//! println!("start the design at {:x?}, and wait for it", on_device.physical_address());
//! on_device.take_back()?.read(0, &mut frame)?;
//! # Ok(())
//! # }
//! ```
//!
//! With `default-features = false`, the crate is this library alone, without the command.

// Some of the core serves only the command.
#![cfg_attr(not(feature = "command"), allow(dead_code, unused_imports, unused_macros))]

#[cfg(feature = "command")]
mod bench;
#[cfg(feature = "command")]
mod cli;
#[cfg(feature = "command")]
mod daemon;
#[cfg(feature = "command")]
mod doctor;
mod library;
#[cfg(any(layer, feature = "command"))]
mod preload;
#[cfg(feature = "command")]
mod profile;
#[cfg(feature = "command")]
mod report;

#[cfg(all(feature = "command", any(fuzzing, test)))]
#[doc(hidden)]
#[path = "../fuzz/checks.rs"]
pub mod fuzz;

// Everything uses these, so they have short paths.
pub use copy::{Direction, MappingType};
use library::{
    config, copy, installed, memory, names, opencl, per_process, platform, system, units,
};
pub use memory::{Buffer, DeviceBuffer, Error, ErrorKind, Stager, Word};

/// Completes this thread's earlier loads and stores before any later one, as a device sees them.
/// It syncs no cache.
pub fn barrier() {
    copy::barrier();
}

/// The library's version, such as `0.2.0`.
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

/// The `socmem` binary's whole `main`. Not part of the library's interface.
#[cfg(feature = "command")]
#[doc(hidden)]
pub fn run_command_line() -> std::process::ExitCode {
    cli::main()
}

/// Property tests draw the same cases on every run, so that CI fails only for a change.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x50c_3e3),
        failure_persistence: None,
        ..Default::default()
    }
}
