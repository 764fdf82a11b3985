//! What the runtime is doing, kept in a page that the worker shares with its parent.
//!
//! A worker that has hung or died cannot say where, but this page still can.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use memmap2::{MmapOptions, MmapRaw};

const CALL_BYTES: usize = 40;
pub const PAGE_BYTES: usize = CALL_BYTES + 2;

#[derive(Clone, Copy)]
pub enum Flag {
    Compiling,
    KernelRunning,
}

static PAGE: OnceLock<MmapRaw> = OnceLock::new();

#[derive(Debug, Default)]
pub struct Activity {
    /// The OpenCL call that has not returned.
    pub call: Option<String>,
    pub compiling: bool,
    pub kernel_running: bool,
}

impl Activity {
    pub fn read(page: &File) -> io::Result<Self> {
        let mut bytes = [0; PAGE_BYTES];
        page.read_exact_at(&mut bytes, 0)?;
        let call = String::from_utf8_lossy(&bytes[..CALL_BYTES]).replace('\0', "");
        let is_set = |flag: Flag| bytes[CALL_BYTES + flag as usize] != 0;
        Ok(Self {
            call: Some(call).filter(|call| !call.is_empty()),
            compiling: is_set(Flag::Compiling),
            kernel_running: is_set(Flag::KernelRunning),
        })
    }
}

/// From now on, keeps `page` up to date.
pub fn publish_to(page: &File) -> io::Result<()> {
    let map = MmapOptions::new().len(PAGE_BYTES).map_raw(page)?;
    PAGE.get_or_init(|| map);
    Ok(())
}

pub fn set(flag: Flag, value: bool) {
    store(CALL_BYTES + flag as usize, [u8::from(value)]);
}

pub(super) fn during<T>(call: &str, work: impl FnOnce() -> T) -> T {
    let mut name = [0; CALL_BYTES];
    name[..call.len()].copy_from_slice(call.as_bytes());
    store(0, name);
    let outcome = work();
    store(0, [0; CALL_BYTES]);
    outcome
}

fn store<const N: usize>(offset: usize, bytes: [u8; N]) {
    assert!(offset + N <= PAGE_BYTES);
    if let Some(page) = PAGE.get() {
        // SAFETY: in bounds by the assert, and mapped for good. Only the worker has a page, and
        // only its main thread calls OpenCL.
        unsafe { page.as_mut_ptr().add(offset).cast::<[u8; N]>().write_volatile(bytes) }
    }
}
