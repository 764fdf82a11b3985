//! Whether the dynamic linker would put the layer under a program.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::libc::{PT_INTERP, S_ISGID, S_ISUID};
use nix::unistd::{AccessFlags, access};

/// The error is one line, with the cause.
pub fn check(name: &OsStr) -> Result<(), String> {
    let path = find(name).ok_or_else(|| match Path::new(name).is_file() && !is_path(name) {
        true => format!("there is no program {name:?} on the PATH; for the one in this folder, start its name with ./"),
        false => format!("cannot find the program {name:?}"),
    })?;
    obstacle(&path).map_or(Ok(()), |cause| Err(format!("cannot look into {name:?}: {cause}")))
}

fn is_path(name: &OsStr) -> bool {
    name.as_bytes().contains(&b'/')
}

fn find(name: &OsStr) -> Option<PathBuf> {
    if is_path(name) {
        return Some(PathBuf::from(name)).filter(|path| path.exists());
    }
    let folders = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let mut paths = env::split_paths(&folders).map(|folder| folder.join(name));
    paths.find(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok())
}

/// `None` also for a script, and for what cannot be read: starting it will tell.
fn obstacle(path: &Path) -> Option<&'static str> {
    let metadata = path.metadata().ok().filter(|it| it.is_file())?;
    if metadata.mode() & (S_ISUID | S_ISGID) != 0 {
        return Some(
            "it is setuid or setgid, so the system preloads nothing into it; run a copy without that bit, as the user that it needs",
        );
    }
    let (program, own) = (Elf::open(path)?, Elf::open("/proc/self/exe".as_ref())?);
    if program.architecture() != own.architecture() {
        return Some(
            "it is built for another architecture than this socmem; run it on its own machine, with a socmem built for that",
        );
    }
    (!program.has_interpreter()?).then_some(
        "it is linked statically, so no library can be put under it; link it without -static",
    )
}

struct Elf {
    file: File,
    header: [u8; 64],
}

impl Elf {
    fn open(path: &Path) -> Option<Self> {
        let mut elf = Self { file: File::open(path).ok()?, header: [0; 64] };
        elf.file.read_exact_at(&mut elf.header, 0).ok()?;
        elf.header.starts_with(b"\x7fELF").then_some(elf)
    }

    /// The class, the order of bytes and the machine.
    fn architecture(&self) -> [u8; 4] {
        [4, 5, 18, 19].map(|at| self.header[at])
    }

    /// For a file of this machine's own architecture.
    fn has_interpreter(&self) -> Option<bool> {
        const WORD: usize = size_of::<usize>();
        let half =
            |at: usize| u64::from(u16::from_ne_bytes([self.header[at], self.header[at + 1]]));
        let table = usize::from_ne_bytes(self.header[24 + WORD..][..WORD].try_into().ok()?) as u64;
        let (entry_bytes, entries) = (half(30 + 3 * WORD), half(32 + 3 * WORD));
        let mut kind = [0; 4];
        for index in 0..entries {
            self.file.read_exact_at(&mut kind, table.checked_add(index * entry_bytes)?).ok()?;
            if u32::from_ne_bytes(kind) == PT_INTERP {
                return Some(true);
            }
        }
        Some(false)
    }
}
