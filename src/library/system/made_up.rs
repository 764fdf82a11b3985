//! A made-up board for tests: /proc, /sys and /dev in a scratch directory, where regular files
//! stand in for devices. The integration tests include this file too.

// Each set of tests uses its own share.
#![allow(dead_code)]

use std::fs;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub const TREE: &str = "proc/device-tree";
pub const DMA_BUFFER: &str = "sys/class/u-dma-buf/udmabuf0";
pub const UIO: &str = "sys/class/uio/uio0";

pub struct Board(TempDir);

impl Board {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A SoCrates on Linux 6.1 that has all of its 1 GiB, and nothing set aside.
    pub fn new() -> Self {
        let board = Self::empty();
        board
            .property("model", "EBV SOCrates\0")
            .property("compatible", "ebv,socrates\0altr,socfpga-cyclone5\0altr,socfpga\0")
            .cells("#address-cells", &[1])
            .cells("#size-cells", &[1])
            .cells("memory@0/reg", &[0, 0x4000_0000])
            .kernel("6.1.0")
            .write("proc/cmdline", "console=ttyS0,115200 rootwait\n")
            .ram(&["00000000-3fffffff"])
            .cma(262_144, 260_000)
            .sparse("dev/mem", 1 << 32);
        board
    }

    /// With 64 MiB at 0x3000_0000 reserved as `no-map`.
    pub fn with_hole() -> Self {
        let board = Self::new();
        board
            .reserve("buf@0", [0x3000_0000, 0x400_0000], &["no-map"])
            .ram(&["00000000-2fffffff", "34000000-3fffffff"]);
        board
    }

    /// Booted with `mem=768M`.
    pub fn cut_short() -> Self {
        let board = Self::new();
        board.write("proc/cmdline", "rootwait mem=768M\n").ram(&["00000000-2fffffff"]);
        board
    }

    /// Another board, or one whose tree names only its chip.
    pub fn named(&self, model: &str, compatible: &str) -> &Self {
        self.property("model", format!("{model}\0"))
            .property("compatible", compatible.replace(' ', "\0") + "\0")
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn remove(&self, name: &str) -> &Self {
        let path = self.path(name);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        self
    }

    pub fn sparse(&self, name: &str, len: u64) -> &Self {
        self.write(name, "");
        fs::File::options().write(true).open(self.path(name)).unwrap().set_len(len).unwrap();
        self
    }

    pub fn bytes(&self, name: &str, offset: u64, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        fs::File::open(self.path(name)).unwrap().read_exact_at(&mut bytes, offset).unwrap();
        bytes
    }

    pub fn property(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("{TREE}/{name}"), content)
    }

    pub fn cells(&self, name: &str, cells: &[u32]) -> &Self {
        self.property(name, cells.iter().flat_map(|it| it.to_be_bytes()).collect::<Vec<u8>>())
    }

    pub fn kernel(&self, release: &str) -> &Self {
        self.write("proc/sys/kernel/osrelease", format!("{release}\n"))
    }

    pub fn kernel_config(&self, text: &str) -> &Self {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        self.write("proc/config.gz", packed.finish().unwrap())
    }

    pub fn ram(&self, ranges: &[&str]) -> &Self {
        let lines: Vec<String> = ranges.iter().map(|it| format!("{it} : System RAM\n")).collect();
        self.write("proc/iomem", lines.concat())
    }

    /// As a user without CAP_SYS_ADMIN sees it.
    pub fn hide_iomem(&self) -> &Self {
        self.ram(&["00000000-00000000"; 2])
    }

    pub fn cma(&self, total_kb: u32, free_kb: u32) -> &Self {
        let general = "MemTotal: 1024000 kB\nMemFree: 900000 kB\nMemAvailable: 950000 kB\n";
        self.write(
            "proc/meminfo",
            format!("{general}CmaTotal: {total_kb} kB\nCmaFree: {free_kb} kB\n"),
        )
    }

    pub fn reserve(&self, name: &str, reg: [u32; 2], flags: &[&str]) -> &Self {
        for flag in flags {
            self.property(&format!("reserved-memory/{name}/{flag}"), "");
        }
        self.cells("reserved-memory/#address-cells", &[1])
            .cells("reserved-memory/#size-cells", &[1])
            .cells(&format!("reserved-memory/{name}/reg"), &reg)
    }

    /// Points the `memory-region` of `node` at the reserved node `pool`.
    pub fn own(&self, pool: &str, node: &str, compatible: &str) -> &Self {
        self.cells(&format!("reserved-memory/{pool}/phandle"), &[7])
            .cells(&format!("{node}/memory-region"), &[7])
            .property(&format!("{node}/compatible"), format!("{compatible}\0"))
    }

    /// /dev/udmabuf0, of 1 MiB, as the driver leaves it.
    pub fn dma_buffer(&self, address: u32) -> &Self {
        self.with_sync_files(DMA_BUFFER, address).sparse("dev/udmabuf0", 1 << 20)
    }

    /// /dev/uiomem0, likewise.
    pub fn uiomem(&self, address: u32) -> &Self {
        self.with_sync_files("sys/class/uiomem/uiomem0", address).sparse("dev/uiomem0", 1 << 20)
    }

    fn with_sync_files(&self, folder: &str, address: u32) -> &Self {
        let attributes = [
            ("phys_addr", format!("{address:#010x}")),
            ("size", "1048576".into()),
            ("driver_version", "1.3.2".into()),
            ("sync_mode", "1".into()),
            ("sync_offset", "0x0".into()),
            ("sync_size", "1048576".into()),
            ("sync_direction", "0".into()),
            ("sync_for_cpu", "0".into()),
            ("sync_for_device", "0".into()),
        ];
        for (name, value) in attributes {
            self.write(&format!("{folder}/{name}"), value + "\n");
        }
        self
    }

    /// The first line: a regular file keeps the tail of a longer value, as sysfs does not.
    pub fn attribute(&self, name: &str) -> String {
        let text = fs::read_to_string(self.path(&format!("{DMA_BUFFER}/{name}"))).unwrap();
        text.lines().next().unwrap().to_owned()
    }

    /// A Zynq MPSoC with a design loaded, and otherwise as before.
    pub fn zynqmp(&self) -> &Self {
        self.named("A Zynq MPSoC board", "xlnx,zynqmp").mainline_fpga("operating", &[])
    }

    /// /dev/uio0, with a map for each address, size and offset. Map N starts at page N of its file.
    pub fn uio(&self, maps: &[[u64; 3]]) -> &Self {
        for (index, map) in maps.iter().enumerate() {
            for (name, value) in ["addr", "size", "offset"].into_iter().zip(map) {
                self.write(&format!("{UIO}/maps/map{index}/{name}"), format!("{value:#018x}\n"));
            }
        }
        self.write(&format!("{UIO}/name"), "fabric\n").sparse("dev/uio0", 2 << 20)
    }

    pub fn mainline_fpga(&self, state: &str, bridges: &[(&str, &str)]) -> &Self {
        for (index, (name, state)) in bridges.iter().enumerate() {
            self.write(&format!("sys/class/fpga_bridge/br{index}/name"), format!("{name}\n"))
                .write(&format!("sys/class/fpga_bridge/br{index}/state"), format!("{state}\n"));
        }
        self.write("sys/class/fpga_manager/fpga0/state", format!("{state}\n"))
    }

    pub fn altera_fpga(&self, status: &str, bridges: &[(&str, &str)]) -> &Self {
        for (name, enable) in bridges {
            self.write(&format!("sys/class/fpga-bridge/{name}/enable"), format!("{enable}\n"));
        }
        self.write("sys/class/fpga/fpga0/status", format!("{status}\n"))
    }
}
