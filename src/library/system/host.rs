//! The processor, the kernel and the C library.

use std::collections::HashMap;
use std::io::Read;
use std::{fs, process, thread};

use nix::sched::sched_getaffinity;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::device_tree::Node;
use super::{System, parse};
use crate::units::{KIB, MIB};

const CPUS: &str = "sys/devices/system/cpu";
/// ARM kernels give a core's part number, not its name.
const ARM_PARTS: [(&str, &str); 4] = [
    ("0xc09", "ARM Cortex-A9"),
    ("0xd03", "ARM Cortex-A53"),
    ("0xd05", "ARM Cortex-A55"),
    ("0xd0b", "ARM Cortex-A76"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: Option<String>,
    pub board: Option<String>,
    /// The chip's id in board/chips.toml.
    pub soc: Option<String>,
    pub cpu: String,
    pub cores: u32,
    pub kernel: String,
    pub libc: String,
    pub emulated: bool,
    /// The last-level caches that this process can use, summed.
    pub cache_bytes: Option<u64>,
    pub governor: Option<String>,
}

impl System {
    pub fn host(&self) -> Host {
        let (profile, chip) = (self.profile(None), self.chip());
        let cpu = self.cpu();
        Host {
            name: self.files.parse("proc/sys/kernel/hostname", parse::line),
            board: self.model().or_else(|| Some(profile?.name.clone())),
            soc: chip.map(|it| it.id.clone()),
            emulated: cpu.contains("QEMU TCG") || self.is_emulated_board() || is_translated(),
            cpu,
            cores: thread::available_parallelism().map_or(1, |count| count.get() as u32),
            kernel: self.kernel().unwrap_or_default(),
            libc: glibc_version().map_or_else(String::new, |version| format!("glibc {version}")),
            // A Cortex-A9's outer cache is not in sysfs, and many trees list no cache at all.
            cache_bytes: chip.and_then(|it| Some(it.l2_kib? * KIB)).or_else(|| self.cache_bytes()),
            governor: self.frequency_setting("scaling_governor"),
        }
    }

    /// The text of the kernel's build configuration, if it keeps one.
    pub fn kernel_config(&self) -> Option<Vec<u8>> {
        self.files.parse("proc/config.gz", |packed| {
            let mut text = Vec::new();
            flate2::read::GzDecoder::new(packed).take(4 * MIB).read_to_end(&mut text).ok()?;
            Some(text)
        })
    }

    /// An attribute of the first core's cpufreq policy.
    pub fn frequency_setting(&self, name: &str) -> Option<String> {
        self.files.parse(&format!("{CPUS}/cpu0/cpufreq/{name}"), parse::line)
    }

    fn cpu(&self) -> String {
        let info = self.files.read("proc/cpuinfo").unwrap_or_default();
        let part = parse::field(&info, "CPU part");
        let known = ARM_PARTS.into_iter().find(|(number, _)| part.as_deref() == Some(number));
        let name = known.map(|(_, name)| name.to_owned());
        name.or_else(|| parse::field(&info, "model name"))
            .unwrap_or_else(|| std::env::consts::ARCH.to_owned())
    }

    /// QEMU adds virtio nodes to the tree of a Versatile Express. The real board has none.
    fn is_emulated_board(&self) -> bool {
        Node::root(&self.files).is_some_and(|tree| {
            tree.compatible().iter().any(|it| it == "arm,vexpress") && tree.has_child("virtio")
                || tree.model().is_some_and(|model| model.starts_with("QEMU"))
        })
    }

    /// The last-level caches of the cores that this process may run on, each counted once.
    fn cache_bytes(&self) -> Option<u64> {
        let allowed = sched_getaffinity(Pid::from_raw(0)).ok()?;
        let first_core = format!("{CPUS}/cpu0/cache");
        let last_level =
            self.files.list(&first_core).into_iter().rfind(|it| it.starts_with("index"))?;
        let cache = |core: usize| {
            let line = |name| format!("{CPUS}/cpu{core}/cache/{last_level}/{name}");
            let size = parse::kernel_size(&self.files.parse(&line("size"), parse::line)?)?;
            Some((self.files.read(&line("shared_cpu_list"))?, size))
        };
        let cores = (0..nix::sched::CpuSet::count()).filter(|&it| allowed.is_set(it) == Ok(true));
        let by_sharers: HashMap<Vec<u8>, u64> = cores.filter_map(cache).collect();
        by_sharers.into_values().reduce(u64::saturating_add)
    }
}

/// qemu-user answers for /proc/self/exe with the guest's program. The same link under `task`
/// reaches the kernel, which names the emulator.
fn is_translated() -> bool {
    let of_thread = fs::read_link(format!("/proc/self/task/{}/exe", process::id()));
    matches!((fs::read_link("/proc/self/exe"), of_thread), (Ok(told), Ok(real)) if told != real)
}

/// From the banner in the library that this process has loaded.
fn glibc_version() -> Option<String> {
    const BANNER: &[u8] = b"release version ";
    let is_libc = |path: &String| path.contains("/libc.so") || path.contains("/libc-");
    let mut paths = parse::maps(&fs::read("/proc/self/maps").ok()?).into_iter().map(|it| it.path);
    let library = fs::read(paths.find(is_libc)?).ok()?;
    let start = library.windows(BANNER.len()).position(|bytes| bytes == BANNER)? + BANNER.len();
    let text = String::from_utf8_lossy(library.get(start..start + 8)?);
    parse::kernel_version(&text).map(|(major, minor)| format!("{major}.{minor}"))
}
