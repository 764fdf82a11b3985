//! Where the layer lies. The binary carries it, and a dynamic linker needs it as a file.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;

use crate::installed::LAYER;

const PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so.gz"));

pub fn path() -> Result<PathBuf, String> {
    let mut layer = Vec::new();
    GzDecoder::new(PACKED).read_to_end(&mut layer).expect("build.rs packed it");
    if fs::read(LAYER).is_ok_and(|installed| installed == layer) {
        return Ok(LAYER.into());
    }
    let folder =
        own_cache().unwrap_or_else(|| env::temp_dir().join(format!("socmem-{}", geteuid())));
    unpack(&layer, &folder).map_err(|cause| {
        format!("cannot keep socmem's layer in {folder:?}: {cause}; set XDG_CACHE_HOME to another folder of yours")
    })
}

/// Under sudo, the home may still be another user's.
fn own_cache() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    let nearest = cache.ancestors().find_map(|folder| fs::metadata(folder).ok())?;
    (nearest.uid() == geteuid().as_raw() && can_be_listed(&cache)).then(|| cache.join("socmem"))
}

/// LD_PRELOAD has no way to quote.
fn can_be_listed(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b" :\n".contains(byte))
}

fn unpack(layer: &[u8], folder: &Path) -> io::Result<PathBuf> {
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
    let mut hasher = DefaultHasher::new();
    layer.hash(&mut hasher);
    let path = folder.join(format!("layer-{:016x}.so", hasher.finish()));
    if !fs::read(&path).is_ok_and(|kept| kept == layer) {
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o644))
            .tempfile_in(folder)?;
        draft.write_all(layer)?;
        draft.persist(&path)?;
    }
    Ok(path)
}
