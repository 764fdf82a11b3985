//! Finds out which device a descriptor leads to, and has it classified.

use std::collections::BTreeMap;
use std::ffi::{OsStr, c_int};
use std::io::Write;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::libc;

use super::booster::Booster;
use super::capture::{Mapped, Notice};
use super::devices::Device;
use super::reentry::{self, Place};
use super::second_mappings;
use super::settings::{SETTINGS, notify};
use super::stack::on_large_stack;
use crate::config::Config;
use crate::copy::MappingType;
use crate::memory::{Classified, Contents, Driver, SecondMappings, classify, classify_unmapped};
use crate::per_process::PerProcess;
use crate::system::System;
use std::ops::Range;

const DEV_MEM: libc::dev_t = libc::makedev(1, 1);
const DEV_ZERO: libc::dev_t = libc::makedev(1, 5);
/// The classes of device whose `read` and `write` copy from a buffer, and do not wait for a peer.
const BUFFER_CLASSES: [&str; 5] =
    ["/u-dma-buf", "/udmabuf", "/uiomem", "/graphics", "/video4linux"];
const MOST_REMEMBERED: usize = 1024;

/// Some programs map a register anew for each access, so what was found is remembered.
#[derive(Default)]
struct Known {
    system: Option<System>,
    config: Option<Option<Config>>,
    devices: BTreeMap<(u64, Use, bool), Device>,
}

static KNOWN: PerProcess<Known> = PerProcess::new();

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub offset: u64,
    pub bytes: u64,
    pub is_writable: bool,
    /// Otherwise the program reads and writes it by system calls.
    pub is_mapped: bool,
    /// An OpenCL runtime has mapped it.
    pub is_runtimes: bool,
    /// The layer has made it write-combined.
    pub is_remapped: bool,
}

pub fn status(file: c_int) -> Option<libc::stat64> {
    let mut status = MaybeUninit::uninit();
    // The function is in glibc only from 2.33.
    #[cfg(target_pointer_width = "32")]
    let call = libc::SYS_fstat64;
    #[cfg(target_pointer_width = "64")]
    let call = libc::SYS_fstat;
    // SAFETY: success fills it in.
    unsafe { (libc::syscall(call, file, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

/// `None` unless it is a device that matters for that use. Up to there it allocates nothing.
#[inline(never)]
pub fn device(file: c_int, how: Use) -> Option<Device> {
    let status = status(file).filter(|it| it.st_rdev != DEV_ZERO)?;
    let (is_character, settings) = (status.st_mode & libc::S_IFMT == libc::S_IFCHR, &*SETTINGS);
    let (mut link, stand_ins) = ([0; 256], settings.stand_ins.as_deref());
    let is_buffer = |link: &mut [u8]| {
        let (major, minor) = (libc::major(status.st_rdev), libc::minor(status.st_rdev));
        let class = read_link(format_args!("/sys/dev/char/{major}:{minor}/subsystem"), link);
        status.st_rdev == DEV_MEM || BUFFER_CLASSES.iter().any(|it| class.ends_with(it.as_bytes()))
    };
    if !settings.is_on()
        || !how.is_mapped && stand_ins.is_none() && !(is_character && is_buffer(&mut link))
    {
        return None;
    }
    let path = read_link(format_args!("/proc/self/fd/{file}"), &mut link);
    let stand_in =
        stand_ins.and_then(|root| path.strip_prefix(root)).filter(|it| it.starts_with(b"/dev/"));
    let is_device = is_character || matches!(Driver::of(path), Some(Driver::DmaBuf | Driver::Pci));
    let path = stand_in.or((is_device && (how.is_mapped || stand_ins.is_none())).then_some(path))?;
    let o_sync = has_o_sync(file);
    let key = (status.st_ino ^ status.st_dev.rotate_left(32), how, o_sync);

    let _guard = reentry::enter(Place::Locked);
    let remembered = KNOWN.lock().devices.get(&key).copied();
    remembered.or_else(|| {
        on_large_stack(|| {
            let known = &mut *KNOWN.lock();
            let system = known.system.get_or_insert_with(|| System::read(&settings.root));
            let path = Path::new(OsStr::from_bytes(path));
            let found = match how.is_mapped {
                true => classify(path, (how.offset, how.bytes), o_sync, system),
                false => classify_unmapped(path, system),
            };
            // Such a buffer's type follows a setting that the program may change.
            let may_change = found.memory.kind.has_sync_files();
            let device = enter(found, how, o_sync);
            if known.devices.len() == MOST_REMEMBERED {
                known.devices.clear();
            }
            known.devices.extend((!may_change).then_some((key, device)));
            device
        })
    })
}

/// Whether `device` could be true of it. It allocates nothing.
pub fn may_be_device(file: c_int) -> bool {
    SETTINGS.stand_ins.is_some()
        || status(file).is_some_and(|it| it.st_mode & libc::S_IFMT == libc::S_IFCHR)
}

pub fn is_alteras(file: c_int) -> bool {
    path_of(file, &mut [0; 256]) == b"/dev/acl0"
}

/// As the machine, real or made up, names it.
fn path_of(file: c_int, link: &mut [u8]) -> &[u8] {
    let path = read_link(format_args!("/proc/self/fd/{file}"), link);
    SETTINGS.stand_ins.as_deref().and_then(|root| path.strip_prefix(root)).unwrap_or(path)
}

/// Gives the program's new mapping at `own` faster ones beside it, where that is allowed.
pub fn map_again(file: c_int, how: Use, own: Range<usize>) {
    let _guard = reentry::enter(Place::Locked);
    let mut link = [0; 256];
    let path = Path::new(OsStr::from_bytes(path_of(file, &mut link)));
    on_large_stack(|| {
        let known = &mut *KNOWN.lock();
        let system = known.system.as_ref()?;
        let config = known.config.get_or_insert_with(|| Config::load(None).ok()).as_ref();
        let memory = classify(path, (how.offset, how.bytes), has_o_sync(file), system).memory;
        let add = |it| second_mappings::add(&it, own, (file, how.offset), how.is_writable);
        let added = match config {
            Some(config) => {
                SecondMappings::of(&memory, system, config)?.map_err(String::from).and_then(add)
            }
            None => Err("the configuration cannot be read".into()),
        };
        added.map_err(|since| notify(Notice::NoSecondMapping { path: memory.name, since })).ok()
    });
}

fn has_o_sync(file: c_int) -> bool {
    // SAFETY: it only asks for the descriptor's flags.
    unsafe { libc::fcntl(file, libc::F_GETFL) & libc::O_SYNC != 0 }
}

fn enter(
    mut device: Classified,
    Use { offset, bytes, is_writable, is_mapped, is_runtimes, is_remapped }: Use,
    o_sync: bool,
) -> Device {
    if is_remapped {
        (device.contents, device.memory.declared_type) =
            (Contents::Memory, Some(MappingType::WriteCombined));
    }
    let is_alteras = device.driver == Some(Driver::Altera) && device.contents == Contents::Memory;
    let booster = if is_mapped { Booster::find_or_add(&device) } else { 0 };
    let is_registers = device.contents == Contents::Registers;
    let mapped = Mapped { offset, bytes, o_sync, is_writable, is_mapped, is_runtimes, device };
    Device::new(
        SETTINGS.recorder.map_or(0, |recorder| recorder.mapping(&mapped)),
        booster,
        is_registers,
    )
    .of_altera(is_alteras, is_remapped)
}

/// Empty if it cannot be read.
fn read_link<'a>(path: std::fmt::Arguments, into: &'a mut [u8]) -> &'a [u8] {
    let mut name = [0u8; 64];
    let _ = (&mut name[..63]).write_fmt(path);
    // SAFETY: the name ends in NUL, and the kernel fills no more than the length that it is given.
    let len = unsafe { libc::readlink(name.as_ptr().cast(), into.as_mut_ptr().cast(), into.len()) };
    &into[..len.max(0) as usize]
}
