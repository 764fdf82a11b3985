//! Boots a device tree on paper, as Linux would, and lays out what the running kernel then shows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::*;
use made_up::TREE;

pub const MIB: u64 = 1 << 20;
pub type Ranges = Vec<Range<u64>>;

#[derive(Clone, Debug)]
pub struct Machine {
    pub compatible: &'static str,
    pub kernel: &'static str,
    pub banks: Ranges,
    /// More of the tree that it boots with.
    pub source: String,
    /// Added after the boot.
    pub overlay: String,
    /// Added to both, as a fix that doctor printed is.
    pub fixes: String,
    pub mem: Option<u64>,
    /// Where the boot loader leaves the tree, and whether a /memreserve/ entry says so.
    pub tree_at: (u64, bool),
}

pub struct Booted {
    pub board: Board,
    /// What Linux may hand out, and the tree that it goes on reading.
    pub linuxs: Ranges,
    /// Each UIO device's map, in the order of their numbers.
    pub uio_maps: Ranges,
}

pub fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

fn without(ranges: &Ranges, hole: &Range<u64>) -> Ranges {
    let sides =
        |it: &Range<u64>| [it.start..it.end.min(hole.start), it.start.max(hole.end)..it.end];
    ranges.iter().flat_map(sides).filter(|it| !it.is_empty()).collect()
}

type Properties = BTreeMap<String, Vec<u8>>;

impl Machine {
    pub fn new(compatible: &'static str, kernel: &'static str, source: &str) -> Self {
        let banks = match compatible {
            "xlnx,zynqmp" => vec![0..0x7ff0_0000, 0x8_0000_0000..0x8_8000_0000],
            _ => Vec::from_iter(std::iter::once(0..1024 * MIB)),
        };
        let (overlay, fixes) = Default::default();
        let tree_at = (banks[0].end - 21 * MIB + 0x4000, false);
        Self {
            compatible,
            kernel,
            banks,
            source: source.into(),
            overlay,
            fixes,
            mem: None,
            tree_at,
        }
    }

    fn is_64_bit(&self) -> bool {
        self.compatible == "xlnx,zynqmp"
    }

    pub fn reg(&self, range: &Range<u64>) -> String {
        let cells = |it: u64| match self.is_64_bit() {
            true => format!("{:#x} {:#x}", it >> 32, it as u32),
            false => format!("{it:#x}"),
        };
        format!("<{} {}>", cells(range.start), cells(range.end - range.start))
    }

    /// A child of /reserved-memory.
    pub fn reserve(&self, name: &str, range: &Range<u64>, flags: &str) -> String {
        let (cells, reg) = (self.cells(), self.reg(range));
        format!(
            "/ {{ reserved-memory {{ {cells} ranges; {name} {{ reg = {reg}; {flags} }}; }}; }};\n"
        )
    }

    pub fn device(&self, name: &str, range: &Range<u64>, compatible: &str) -> String {
        format!("/ {{ {name} {{ compatible = {compatible:?}; reg = {}; }}; }};\n", self.reg(range))
    }

    fn cells(&self) -> String {
        let count = 1 + u32::from(self.is_64_bit());
        format!("#address-cells = <{count}>; #size-cells = <{count}>;")
    }

    fn compile(&self, board: &Board, more: &str) -> Vec<u8> {
        let banks = Vec::from_iter(self.banks.iter().map(|bank| self.reg(bank))).join(", ");
        let entry = format!("/memreserve/ {:#x} 0x10000;", self.tree_at.0);
        let source = format!(
            "/dts-v1/; {} / {{ {} compatible = {:?}; chosen {{ bootargs = {:?}; }}; \
             memory@0 {{ device_type = \"memory\"; reg = {banks}; }}; }};\n{}{more}{}",
            if self.tree_at.1 { &entry } else { "" },
            self.cells(),
            self.compatible,
            self.command_line(),
            self.source,
            self.fixes
        );
        let mut dtc = Command::new("dtc");
        dtc.args(["-q", "-O", "dtb"]).arg(board.write("tree.dts", source).path("tree.dts"));
        common::exits(&mut dtc, 0).stdout
    }

    fn command_line(&self) -> String {
        self.mem.map_or("rootwait".into(), |bytes| format!("rootwait mem={}M", bytes / MIB))
    }

    fn range_of(&self, node: &Properties) -> Option<Range<u64>> {
        let (start, size) = node.get("reg").map(|reg| reg.split_at(reg.len() / 2))?;
        let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        Some(number(start)..number(start) + number(size))
    }

    pub fn boot(&self) -> Booted {
        let board = Board::empty();
        let (blob, live) = (self.compile(&board, ""), nodes(&self.compile(&board, &self.overlay)));
        for (path, node) in &live {
            for (name, value) in node {
                board.write(&format!("{TREE}{path}/{name}"), value);
            }
        }
        let is_old = self.kernel.starts_with("3.13");
        // An old kernel boots only with its tree in low memory.
        let tree_start = if is_old { 0x100 } else { self.tree_at.0 };
        let tree = tree_start..tree_start + blob.len() as u64;
        board.sparse("dev/mem", self.banks.last().unwrap().end);
        let memory = std::fs::File::options().write(true).open(board.path("dev/mem")).unwrap();
        memory.write_all_at(&blob, tree.start).unwrap();
        if !is_old {
            board.write("sys/firmware/fdt", &blob);
        }

        let given = without(&self.banks, &(self.mem.unwrap_or(u64::MAX)..u64::MAX));
        let (mut ram, mut reserved, mut kept) = (given.clone(), vec![tree.clone()], Ranges::new());
        for (_, node) in
            nodes(&blob).iter().filter(|it| it.0.starts_with("/reserved-memory/") && !is_old)
        {
            let range = self.range_of(node).unwrap();
            match node.contains_key("no-map") {
                true if overlap(&range, &tree) && given.iter().any(|it| overlap(it, &range)) => {
                    continue;
                }
                true => ram = without(&ram, &range),
                false => reserved.push(range.clone()),
            }
            kept.extend((!node.contains_key("reusable")).then_some(range));
        }
        let lists_no_map_as_ram = self.kernel.starts_with("5.4") && !self.is_64_bit();
        board.write(
            "proc/iomem",
            self.iomem(if lists_no_map_as_ram { &given } else { &ram }, &reserved),
        );
        board.kernel(self.kernel).write("proc/cmdline", self.command_line()).cma(262_144, 260_000);
        board.mainline_fpga("operating", &[]);

        let is_uio =
            |node: &&Properties| node.get("compatible").is_some_and(|it| it == b"generic-uio\0");
        let uio = Vec::from_iter(live.iter().filter(|it| is_uio(&it.1)));
        let uio_maps = Ranges::from_iter(uio.iter().map(|it| self.range_of(it.1).unwrap()));
        for (index, ((path, _), map)) in uio.iter().zip(&uio_maps).enumerate() {
            let (folder, size) = (format!("sys/class/uio/uio{index}"), map.end - map.start);
            board.write(
                &format!("{folder}/device/uevent"),
                format!("DRIVER=uio_pdrv_genirq\nOF_FULLNAME={path}\n"),
            );
            board.write(&format!("{folder}/maps/map0/addr"), format!("{:#x}\n", map.start));
            board.write(
                &format!("{folder}/maps/map0/size"),
                format!("{:#x}\n", size.next_multiple_of(4096)),
            );
            board.sparse(&format!("dev/uio{index}"), size.next_multiple_of(4096));
            if map.contains(&tree.start) {
                let device = std::fs::File::options()
                    .write(true)
                    .open(board.path(&format!("dev/uio{index}")));
                device.unwrap().write_all_at(&blob, tree.start - map.start).unwrap();
            }
        }
        let mut linuxs = kept.iter().fold(ram, |ram, hole| without(&ram, hole));
        linuxs.push(tree);
        Booted { board, linuxs, uio_maps }
    }

    fn iomem(&self, ram: &Ranges, reserved: &Ranges) -> String {
        let line = |range: &Range<u64>, name| {
            format!("{:08x}-{:08x} : {name}\n", range.start, range.end - 1)
        };
        let mut text = String::new();
        for range in ram {
            text += &line(range, "System RAM");
            if range.start == 0 {
                text += &format!("  {}", line(&(0x8000..0xc0_0000), "Kernel code"));
            }
            for inside in reserved.iter().filter(|it| self.is_64_bit() && overlap(it, range)) {
                text += &format!(
                    "  {}",
                    line(&(inside.start.max(range.start)..inside.end.min(range.end)), "reserved")
                );
            }
        }
        text + "fff00000000-fff00000fff : serial\n"
    }
}

/// Each node of a flattened tree, by its path.
fn nodes(blob: &[u8]) -> BTreeMap<String, Properties> {
    let word = |at: usize| u32::from_be_bytes(blob[at..at + 4].try_into().unwrap()) as usize;
    let text =
        |at: usize| std::ffi::CStr::from_bytes_until_nul(&blob[at..]).unwrap().to_str().unwrap();
    let (mut nodes, mut path, mut at) = (BTreeMap::<_, Properties>::new(), Vec::new(), word(8));
    loop {
        at += match word(at) {
            1 => {
                path.push(text(at + 4));
                4 + (text(at + 4).len() + 1).next_multiple_of(4)
            }
            2 => path.pop().map_or(4, |_| 4),
            3 => {
                let value = blob[at + 12..][..word(at + 4)].to_vec();
                nodes
                    .entry(path.join("/"))
                    .or_default()
                    .insert(text(word(12) + word(at + 8)).into(), value);
                12 + word(at + 4).next_multiple_of(4)
            }
            _ => return nodes,
        };
    }
}
