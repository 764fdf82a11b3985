//! What a region's path really leads to. Links and second device nodes change nothing: a node is
//! known by its device number or inode.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::sys::stat::{major, minor};
use nix::sys::statfs::{PROC_SUPER_MAGIC, SYSFS_MAGIC, statfs};
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};

use super::System;
use super::parse::FileId;

/// A path that starts so names a UIO device by its name, which stays the same from boot to boot.
pub const UIO_BY_NAME: &str = "uio:";
const DEV_MEM_NUMBER: &str = "1:1";
/// /dev/mem, /dev/kmem and /dev/port, under any name. They are never taken for another driver's device.
const RAW_MEMORY: [&str; 3] = [DEV_MEM_NUMBER, "1:2", "1:4"];
/// Folders of regular files, which only happen to lie in /dev.
const FILES_IN_DEV: [&str; 2] = ["/dev/shm", "/dev/hugepages"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub kind: NodeKind,
    /// What to open. A device has its usual path here, so that all its users lock one inode.
    pub path: PathBuf,
    pub id: Option<FileId>,
    /// Why this user cannot open it for writing, as an `errno`.
    pub obstacle: Option<i32>,
    #[serde(default)]
    pub is_readable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NodeKind {
    DevMem,
    DmaBuffer(String),
    Uiomem(String),
    Uio(String),
    /// Another driver's character device.
    OtherDevice,
    File {
        len: u64,
    },
    /// What else it is, in words.
    Foreign(String),
    /// It cannot be looked at, or a saved tree does not say.
    Unknown,
}

pub fn uio_name(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(UIO_BY_NAME)
}

impl Node {
    pub fn id_of(metadata: &Metadata) -> FileId {
        (major(metadata.dev()), minor(metadata.dev()), metadata.ino())
    }
}

impl System {
    pub fn node(&self, path: &Path) -> Node {
        self.files.observe(&format!("node {}", path.display()), || {
            let (kind, path) = self.classify(path);
            if self.files.is_saved() {
                return Node { kind, path, id: None, obstacle: None, is_readable: true };
            }
            let id = fs::metadata(&path).ok().map(|it| Node::id_of(&it));
            let denied = access(&path, AccessFlags::R_OK | AccessFlags::W_OK).err();
            let is_readable = access(&path, AccessFlags::R_OK).is_ok();
            Node { kind, path, id, obstacle: denied.map(|errno| errno as i32), is_readable }
        })
    }

    fn classify(&self, configured: &Path) -> (NodeKind, PathBuf) {
        if let Some(name) = uio_name(configured) {
            return match &self.uio_devices_named(name)[..] {
                [device] => self.classify(&Path::new("/dev").join(&device.node)),
                _ => (NodeKind::Unknown, PathBuf::new()),
            };
        }
        let in_dev = configured.strip_prefix("/dev").ok();
        let in_dev = in_dev.filter(|_| !FILES_IN_DEV.iter().any(|it| configured.starts_with(it)));
        let dev = self.files.root().join("dev");
        let path = in_dev.map_or_else(|| configured.to_owned(), |name| dev.join(name));
        let found = fs::metadata(&path).ok().filter(|_| !self.files.is_saved());

        let buffers = self.buffers_with_sync_files().into_iter();
        let buffers = buffers.map(|it| (it.node_kind(), it.name, it.device_number));
        let dev_mem = (NodeKind::DevMem, "mem".to_owned(), Some(DEV_MEM_NUMBER.to_owned()));
        let uio = self.uio_nodes().into_iter();
        let uio = uio.map(|(name, number)| (NodeKind::Uio(name.clone()), name, number));
        for (kind, name, number) in std::iter::once(dev_mem).chain(buffers).chain(uio) {
            let usual = dev.join(name);
            let is_it = match &found {
                Some(found) => self.is_device(found, &usual, number.as_deref()),
                None => path == usual,
            };
            if is_it {
                return (kind, usual);
            }
        }
        let is_in_real_dev = in_dev.is_some() && self.is_real();
        (found.map_or(NodeKind::Unknown, |found| other_kind(&path, &found, is_in_real_dev)), path)
    }

    /// Under a test's root a regular file stands in for a device, and no real one is touched.
    fn is_device(&self, found: &Metadata, usual_path: &Path, number: Option<&str>) -> bool {
        let Ok(usual) = fs::metadata(usual_path) else { return false };
        if !self.is_real() {
            return found.is_file() && Node::id_of(found) == Node::id_of(&usual);
        }
        let has_number =
            |node: &Metadata| node.file_type().is_char_device() && number == Some(&number_of(node));
        has_number(found) && has_number(&usual)
    }

    pub(super) fn is_real(&self) -> bool {
        self.files.root() == Path::new("/")
    }
}

fn number_of(device: &Metadata) -> String {
    format!("{}:{}", major(device.rdev()), minor(device.rdev()))
}

fn other_kind(path: &Path, found: &Metadata, is_in_dev: bool) -> NodeKind {
    let is_kernels = statfs(path)
        .is_ok_and(|it| [SYSFS_MAGIC, PROC_SUPER_MAGIC].contains(&it.filesystem_type()));
    let what = match found.file_type() {
        kind if kind.is_block_device() => "a block device",
        kind if kind.is_char_device() && RAW_MEMORY.contains(&number_of(found).as_str()) => {
            "a way into all of the machine's memory"
        }
        kind if kind.is_char_device() => return NodeKind::OtherDevice,
        kind if kind.is_dir() => "a directory",
        kind if !kind.is_file() => "a pipe or a socket",
        // A card's registers are a regular file there.
        _ if is_kernels => "a file of the kernel's",
        // As `echo > /dev/NAME` leaves one while the driver is not loaded.
        _ if is_in_dev => "a regular file where a device belongs",
        _ => return NodeKind::File { len: found.len() },
    };
    NodeKind::Foreign(what.to_owned())
}
