//! Which other process uses the FPGA's device, or a range of a file.
//!
//! Anyone sees all locks. Only root sees the open files and mappings of other users.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::{fs, process};

use nix::libc::S_ISUID;
use nix::unistd::Uid;

use super::parse::{self, Lock, Mapped};
use super::{Node, Span, System};

/// A locked or mapped file is a real one under any root, so its holders are in the real /proc.
const PROCESSES: &str = "/proc";

impl System {
    /// Another process that has /dev/acl0 open, as "name (pid N)".
    pub fn fpga_device_holder(&self) -> Option<String> {
        self.files.observe("holder of /dev/acl0", || {
            let device = self.files.root().join("dev/acl0");
            if !self.files.is_saved() && !device.exists() {
                return None;
            }
            let is_device = |target: &Path| target == device || target == Path::new("/dev/acl0");
            let processes = self.files.root().join("proc");
            let holds_it = |pid: &u32| {
                let open = fs::read_dir(processes.join(format!("{pid}/fd"))).into_iter().flatten();
                open.flatten().any(|fd| fs::read_link(fd.path()).is_ok_and(|it| is_device(&it)))
            };
            other_pids(&processes).find(holds_it).map(|pid| describe(&processes, pid))
        })
    }

    /// Another process that locks any of `span`. A `flock` stays listed under the process that took
    /// it, so `inherited_from` has that process for each one that came to this one by `fork`.
    pub fn locker(&self, node: &Node, span: Span, inherited_from: &[u32]) -> Option<String> {
        self.observe_holder("locker", node, span, || {
            let mut locks = locks();
            locks.retain(|it| Some(it.hold.file) == node.id && it.pid != Some(process::id()));
            for &pid in inherited_from {
                let is_it = |it: &Lock| it.is_shared_flock && it.pid.is_none_or(|it| it == pid);
                if let Some(index) = locks.iter().position(is_it) {
                    locks.remove(index);
                }
            }
            // socmem pairs a shared flock with a lock on its range. Alone, one claims the file.
            let has_range = |pid| locks.iter().any(|it| it.pid == pid && !it.is_shared_flock);
            let conflicts = |lock: &&Lock| match lock.is_shared_flock {
                true => !has_range(lock.pid),
                false => lock.hold.span.overlaps(span),
            };
            let pid = locks.iter().find(conflicts)?.pid;
            Some(pid.map_or("another process".into(), process_name))
        })
    }

    /// Another process that maps any of `span` for writing.
    pub fn mapper(&self, node: &Node, span: Span) -> Option<String> {
        self.observe_holder("mapper", node, span, || {
            other_pids(PROCESSES.as_ref())
                .find(|&pid| node.is_written_by(pid, span))
                .map(process_name)
        })
    }

    /// Another process that has the device open, or maps any of it.
    pub fn opener(&self, node: &Node) -> Option<String> {
        self.observe_holder("opener", node, Span::ALL, || {
            node.other_users().pop().map(process_name)
        })
    }

    /// A made-up machine's devices are files of the user who made it.
    pub fn shows_all_processes(&self) -> bool {
        const FIRST_PID_NAMESPACE: u64 = 0xefff_fffc;
        let namespace = fs::metadata(format!("{PROCESSES}/self/ns/pid"));
        // Kernels before 3.8 have no such file, nor has one without namespaces.
        let is_contained = namespace.is_ok_and(|it| it.ino() != FIRST_PID_NAMESPACE);
        Uid::effective().is_root() && !is_contained || !self.is_real()
    }

    fn observe_holder(
        &self,
        role: &str,
        node: &Node,
        span: Span,
        look: impl FnOnce() -> Option<String>,
    ) -> Option<String> {
        let key = format!("{role} of {span} in {}", node.path.display());
        self.files.observe(&key, || if self.files.is_saved() { None } else { look() })
    }
}

impl Node {
    /// The other processes that have it open or mapped.
    pub fn other_users(&self) -> Vec<u32> {
        let uses_it = |&pid: &u32| self.is_open_in(pid) || !self.mappings_of(pid).is_empty();
        other_pids(PROCESSES.as_ref()).filter(uses_it).collect()
    }

    /// Another process that has it open, and so may map it at any time.
    pub fn other_opener(&self) -> Option<u32> {
        other_pids(PROCESSES.as_ref()).find(|&pid| self.is_open_in(pid))
    }

    /// A container has nodes of its own, so a device is known by its number too.
    fn is_open_in(&self, pid: u32) -> bool {
        let number = |it: &fs::Metadata| it.file_type().is_char_device().then(|| it.rdev());
        let own = fs::metadata(&self.path).ok().and_then(|it| number(&it));
        let open = fs::read_dir(format!("{PROCESSES}/{pid}/fd")).into_iter().flatten().flatten();
        let is_it = |it: fs::Metadata| {
            Some(Node::id_of(&it)) == self.id || own.is_some() && number(&it) == own
        };
        open.filter_map(|fd| fs::metadata(fd.path()).ok()).any(is_it)
    }

    /// Whether that process maps any of `span` for writing.
    pub fn is_written_by(&self, pid: u32, span: Span) -> bool {
        self.mappings_of(pid).iter().any(|it| it.is_writable && it.hold.span.overlaps(span))
    }

    fn mappings_of(&self, pid: u32) -> Vec<Mapped> {
        let path = fs::canonicalize(&self.path).ok();
        let mut all = parse::maps(&fs::read(format!("{PROCESSES}/{pid}/maps")).unwrap_or_default());
        // btrfs and overlayfs show another device number here than to stat.
        all.retain(|it| Some(it.hold.file) == self.id || path.as_deref() == Some(it.path.as_ref()));
        all
    }
}

/// As "name (pid N)".
pub fn process_name(pid: u32) -> String {
    describe(PROCESSES.as_ref(), pid)
}

/// The mapping of this process that `address` lies in.
pub fn own_mapping(address: usize) -> Option<Mapped> {
    let maps = parse::maps(&fs::read(format!("{PROCESSES}/self/maps")).ok()?);
    maps.into_iter().find(|it| (it.addresses.start..it.addresses.end).contains(&(address as u64)))
}

/// Every lock that is held on this machine.
pub fn locks() -> Vec<Lock> {
    parse::locks(&fs::read(format!("{PROCESSES}/locks")).unwrap_or_default())
}

#[derive(PartialEq)]
pub struct Process {
    pub pid: u32,
    /// As "name (pid N)".
    pub name: String,
    /// Unknown for a set-user-ID program, since anyone can leave a lock in its hands.
    pub user: Option<Uid>,
    /// By Ctrl-Z, SIGSTOP or a debugger.
    pub is_stopped: bool,
}

impl Process {
    pub fn read(pid: u32) -> Self {
        let status = fs::read(format!("{PROCESSES}/{pid}/status")).unwrap_or_default();
        let first_word =
            |name| Some(parse::field(&status, name)?.split_whitespace().next()?.to_owned());
        let program = fs::metadata(format!("{PROCESSES}/{pid}/exe"));
        let is_set_user = program.is_ok_and(|it| it.mode() & S_ISUID != 0);
        Self {
            pid,
            name: process_name(pid),
            user: first_word("Uid")
                .filter(|_| !is_set_user)
                .and_then(|it| it.parse().ok())
                .map(Uid::from_raw),
            is_stopped: first_word("State").is_some_and(|it| it.eq_ignore_ascii_case("t")),
        }
    }

    /// False only if its open files can be seen, and `file` is not among them.
    pub fn may_have_open(&self, file: &fs::File) -> bool {
        let id = |metadata: std::io::Result<fs::Metadata>| metadata.ok().map(|it| Node::id_of(&it));
        let (wanted, open) =
            (id(file.metadata()), fs::read_dir(format!("{PROCESSES}/{}/fd", self.pid)));
        open.map_or(true, |open| open.flatten().any(|fd| id(fs::metadata(fd.path())) == wanted))
    }
}

fn other_pids(processes: &Path) -> impl Iterator<Item = u32> {
    let entries = fs::read_dir(processes).into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| pid != process::id())
}

fn describe(processes: &Path, pid: u32) -> String {
    let name = super::files::read_bounded(&processes.join(format!("{pid}/comm"))).ok();
    let name = name.and_then(|bytes| parse::line(&bytes)).unwrap_or_else(|| "a process".into());
    format!("{} (pid {pid})", name.replace(char::is_control, " "))
}
