//! Where the layer lies. The binary carries it, and a dynamic linker needs it as a file.

use std::env;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use flate2::CrcReader;
use flate2::bufread::GzDecoder;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{getegid, geteuid};

use crate::system;

const PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so.gz"));
/// Where the packages put it.
const LAYER: &str = "/usr/lib/socmem/layer.so";
const SYSTEM_CACHE: &str = "var/cache/socmem";
/// These are emptied at boot, or hidden from a service by `PrivateTmp=`.
const TEMPORARY: [&str; 4] = ["tmp", "var/tmp", "run", "dev/shm"];

/// For a program that socmem starts itself.
pub fn path() -> Result<PathBuf, String> {
    if is_layer(LAYER.as_ref()) {
        return Ok(LAYER.into());
    }
    let folder =
        own_cache().unwrap_or_else(|| env::temp_dir().join(format!("socmem-{}", geteuid())));
    unpack(&folder).map_err(|cause| {
        format!("cannot keep socmem's layer in {folder:?}: {cause}; set XDG_CACHE_HOME to another folder of yours")
    })
}

/// For a service, which may run as any user and after a reboot.
pub fn path_for_service() -> Result<PathBuf, String> {
    if is_layer(LAYER.as_ref()) {
        return Ok(LAYER.into());
    }
    let root = fs::canonicalize(system::root()).unwrap_or("/".into());
    let unpack_in = |folder: &Path| {
        make_public_folder(folder, &root).and_then(|it| unpack(&it)).map_err(|cause| {
            let fix = if geteuid().is_root() { "" } else { "run this as root, or " };
            format!("cannot keep socmem's layer for a service in {folder:?}: {cause}; {fix}set XDG_CACHE_HOME to a lasting folder that everyone can read and only you can change")
        })
    };
    let system_cache = root.join(SYSTEM_CACHE);
    if !geteuid().is_root() {
        return unpack_in(&own_cache().unwrap_or(system_cache));
    }
    let chosen = absolute_variable("XDG_CACHE_HOME").map(|it| it.join("socmem"));
    unpack_in(&system_cache).or_else(|error| chosen.map_or(Err(error), |it| unpack_in(&it)))
}

/// The layer's CRC-32 and length, with which gzip ends. They spare each start the unpacking.
fn checksum() -> u64 {
    u64::from_le_bytes(*PACKED.last_chunk().expect("build.rs packed it"))
}

/// Whether the file is this build's layer, which everyone can read and not everyone can change.
fn is_layer(path: &Path) -> bool {
    let checksum_of = |file| {
        let mut reader = CrcReader::new(file);
        io::copy(&mut reader, &mut io::sink())?;
        Ok(u64::from(reader.crc().amount()) << 32 | u64::from(reader.crc().sum()))
    };
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.mode() & 0o446 == 0o444)
        && File::open(path).and_then(checksum_of).is_ok_and(|it| it == checksum())
}

fn absolute_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Under sudo, the home may still be another user's.
fn own_cache() -> Option<PathBuf> {
    let cache = absolute_variable("XDG_CACHE_HOME")
        .or_else(|| Some(absolute_variable("HOME")?.join(".cache")))?;
    let nearest = cache.ancestors().find_map(|folder| fs::metadata(folder).ok())?;
    (nearest.uid() == geteuid().as_raw() && can_be_listed(&cache)).then(|| cache.join("socmem"))
}

/// LD_PRELOAD has no way to quote.
fn can_be_listed(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b" :\n".contains(byte))
}

/// Returns the folder's path without symbolic links, once every folder down to it is safe to trust.
fn make_public_folder(folder: &Path, root: &Path) -> io::Result<PathBuf> {
    let existing = folder.ancestors().find(|it| it.exists()).unwrap_or(folder);
    let mut path = fs::canonicalize(existing)?;
    let missing = folder.strip_prefix(existing).map_err(io::Error::other)?;
    if TEMPORARY.iter().any(|it| path.join(missing).starts_with(root.join(it))) {
        return Err(io::Error::other("it is a temporary folder"));
    }
    for above in path.ancestors().take_while(|it| *it != root) {
        let found = fs::metadata(above)?;
        if others_can_change(&found) {
            return Err(io::Error::other(format!("another user could change {above:?}")));
        } else if found.mode() & 0o011 != 0o011 {
            return Err(io::Error::other(format!("other users cannot enter {above:?}")));
        }
    }
    for name in missing {
        path.push(name);
        DirBuilder::new().recursive(true).mode(0o755).create(&path)?;
        // Whatever the umask is.
        fs::set_permissions(&path, Permissions::from_mode(0o755))?;
    }
    Ok(path)
}

fn others_can_change(folder: &Metadata) -> bool {
    // Many systems give each user a group of their own, and let it write.
    let others_write = if folder.gid() == getegid().as_raw() { 0o002 } else { 0o022 };
    ![0, geteuid().as_raw()].contains(&folder.uid()) || folder.mode() & others_write != 0
}

fn unpack(folder: &Path) -> io::Result<PathBuf> {
    if !can_be_listed(folder) {
        return Err(io::Error::other("its name has a space or a colon"));
    }
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    let found = fs::symlink_metadata(folder)?;
    if found.uid() != geteuid().as_raw() || found.is_dir() && found.mode() & 0o002 != 0 {
        return Err(io::Error::other("another user could change what is in it"));
    }
    if statvfs(folder)?.flags().contains(FsFlags::ST_NOEXEC) {
        return Err(io::Error::other("programs may not run from that file system"));
    }
    // Named after its bytes, so that an upgrade changes nothing under a running service.
    let path = folder.join(format!("layer-{:016x}.so", checksum()));
    if !is_layer(&path) {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        io::copy(&mut GzDecoder::new(PACKED), &mut draft)?;
        draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
        // Otherwise a power cut could leave a short file under this name, and a service dies of it.
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        // Some file systems cannot sync a folder.
        let _ = File::open(folder).and_then(|it| it.sync_all());
    }
    Ok(path)
}
