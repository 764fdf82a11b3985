//! How much memory is left to this process.

use std::path::Path;

use super::{System, parse};

/// Where one version of cgroups keeps a group's memory figures.
struct Hierarchy {
    folder: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// Lines of memory.stat that count page cache, which is given up on demand.
    cache: [&'static str; 2],
}

const UNIFIED: Hierarchy = Hierarchy {
    folder: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};
const LEGACY: Hierarchy = Hierarchy {
    folder: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};

impl System {
    /// What this process can still allocate, within the limit of every cgroup above it.
    pub fn available_bytes(&self) -> Option<u64> {
        let groups = self.files.read("proc/self/cgroup").unwrap_or_default();
        let groups = String::from_utf8_lossy(&groups);
        let rooms = groups.lines().filter_map(|line| self.room_in_cgroup(line));
        rooms.chain(self.available_to_all()).min()
    }

    pub fn meminfo(&self, name: &str) -> Option<u64> {
        let has_a_size = |bytes: &[u8]| bytes.windows(2).any(|pair| pair == b"kB");
        self.files.require("proc/meminfo", |bytes| {
            let value = parse::meminfo(bytes, name);
            let is_cut = value.is_none() && parse::field(bytes, name).is_some();
            (has_a_size(bytes) && !is_cut).then_some(value)
        })?
    }

    fn available_to_all(&self) -> Option<u64> {
        // Linux has made this estimate itself only since 3.14.
        self.meminfo("MemAvailable").or_else(|| {
            let or_zero = |name| self.meminfo(name).unwrap_or(0);
            let cache = or_zero("Cached").saturating_sub(or_zero("Shmem"));
            Some(self.meminfo("MemFree")?.saturating_add(or_zero("Buffers")).saturating_add(cache))
        })
    }

    /// `line` is `ID:CONTROLLERS:PATH`, from /proc/self/cgroup.
    fn room_in_cgroup(&self, line: &str) -> Option<u64> {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let hierarchy = match controllers {
            "" => UNIFIED,
            _ if controllers.split(',').any(|it| it == "memory") => LEGACY,
            _ => return None,
        };
        let room = |group: &Path| {
            let read =
                |name| self.files.read(&format!("{}{}/{name}", hierarchy.folder, group.display()));
            let limit = parse::number(&read(hierarchy.limit)?)?;
            let usage = parse::number(&read(hierarchy.usage)?)?;
            let stat = read("memory.stat").unwrap_or_default();
            let cache_bytes = |line: &str| {
                let (name, bytes) = line.split_once(' ')?;
                bytes.parse::<u64>().ok().filter(|_| hierarchy.cache.contains(&name))
            };
            let cache = String::from_utf8_lossy(&stat).lines().filter_map(cache_bytes).sum();
            Some(limit.saturating_sub(usage.saturating_sub(cache)))
        };
        Path::new(group).ancestors().filter_map(room).min()
    }
}
