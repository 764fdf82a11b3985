//! Loads one of the chip's status registers. Neither the descriptor nor the mapping can write.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use memmap2::MmapOptions;
use nix::libc::O_SYNC;

use crate::system::{NodeKind, Registers, System};

/// The error is the cause, in words.
pub fn read_registers(system: &System) -> Result<Registers, String> {
    let fields = system.chip().and_then(|chip| chip.registers).ok_or("this chip has none")?;
    let node = system.node(Path::new("/dev/mem"));
    if node.kind != NodeKind::DevMem {
        return Err("/dev/mem is not the kernel's memory device".into());
    }
    let opened = File::options().read(true).custom_flags(O_SYNC).open(&node.path);
    let memory = opened.map_err(|cause| format!("cannot open /dev/mem: {cause}"))?;
    fields.read(|address| {
        load(&memory, address).map_err(|cause| format!("cannot map {address:#x}: {cause}"))
    })
}

fn load(memory: &File, address: u64) -> io::Result<u32> {
    let map = MmapOptions::new().offset(address).len(4).map_raw_read_only(memory)?;
    let word = map.as_ptr().cast::<u32>();
    assert!(word.is_aligned());
    // SAFETY: aligned by the assert, and four bytes are mapped while `map` lives.
    Ok(unsafe { word.read_volatile() })
}
