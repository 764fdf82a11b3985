//! Keeps the layer's own memory from using up a real-time program's limit on locked memory.

use std::ffi::{c_int, c_void};

use nix::errno::Errno;
use nix::libc::{self, MCL_CURRENT, MCL_FUTURE};

use super::hook::hooks;
use crate::preload::settings::SETTINGS;
use crate::preload::{devices, reentry};
use crate::system::parse;

hooks! {
    fn mlockall(flags: c_int) -> c_int => |next| {
        let status = next(flags);
        if status == 0 || Errno::last() != Errno::ENOMEM {
            return status;
        }
        if reentry::locked(lock_programs_mappings).is_none() {
            libc::munlockall();
            Errno::ENOMEM.set();
            return status;
        }
        if flags & MCL_FUTURE != 0 { next(flags & !MCL_CURRENT) } else { 0 }
    };
}

/// All but the layer's large ones.
fn lock_programs_mappings() -> Option<()> {
    let capture = SETTINGS.recorder.map_or(0, |it| (&raw const *it.0).addr());
    let ours = [capture, devices::table_address(), lock_programs_mappings as *const () as usize];
    let maps = parse::maps(&std::fs::read("/proc/self/maps").ok()?);
    let is_ours = |it: &parse::Mapped| {
        ours.iter().any(|&at| (it.addresses.start..it.addresses.end).contains(&(at as u64)))
    };
    for mapping in maps.iter().filter(|it| !is_ours(it)) {
        // SAFETY: locking changes no byte. It fails on a mapping that cannot be read.
        let status = unsafe {
            libc::mlock(mapping.addresses.start as *const c_void, mapping.addresses.size() as usize)
        };
        (status == 0 || !mapping.is_writable).then_some(())?;
    }
    Some(())
}
