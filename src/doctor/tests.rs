//! Made-up trees, against a model that says block by block who owns the DDR.

use std::ops::Range;

use proptest::prelude::*;
use proptest::sample::select;

use crate::config::{Config, Region};
use crate::memory::region;
use crate::system::System;
use crate::system::made_up::Board;

const BLOCK: u32 = 32 << 20;
const BLOCKS: u32 = 32;
/// Where a translating bus shows the DDR to its children.
const ON_BUS: u32 = 0xa000_0000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Chip {
    /// Its profile gives it all the blocks, whatever the memory node says.
    Socrates,
    CycloneV,
    ZynqMp,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Device,
    DeviceOnBus,
    DeviceNamedMemory,
    ChosenFramebuffer,
    FirmwaresMemory,
    Disabled,
    Ours,
    Ownerless,
    /// Firmware's on a ZynqMP, and ownerless elsewhere.
    Pmu,
    DriversPool,
    Ramoops,
    Reusable,
    Mapped,
}

use Kind::*;
const DEVICES: [Kind; 5] =
    [Device, DeviceOnBus, DeviceNamedMemory, ChosenFramebuffer, FirmwaresMemory];
const NO_MAP: [Kind; 5] = [Ours, Ownerless, Pmu, DriversPool, Ramoops];
const MAPPED: [Kind; 2] = [Reusable, Mapped];

#[derive(Debug)]
struct Model {
    chip: Chip,
    /// In blocks, as all else here.
    memory_node: u32,
    mem: Option<u32>,
    ignores_no_map: bool,
    nodes: Vec<(Kind, Range<u32>)>,
}

fn models() -> impl Strategy<Value = Model> {
    let chip = select(vec![Chip::Socrates, Chip::CycloneV, Chip::ZynqMp, Chip::Unknown]);
    let kind = select([&DEVICES[..], &NO_MAP, &MAPPED, &[Disabled, Ours, Ours]].concat());
    let node = (kind, 1..BLOCKS, 1..5u32)
        .prop_map(|(kind, start, size)| (kind, start..(start + size).min(BLOCKS)));
    let nodes = prop::collection::vec(node, 0..8);
    (chip, select(vec![20, BLOCKS]), prop::option::of(8..BLOCKS), prop::bool::weighted(0.15), nodes)
        .prop_map(|(chip, memory_node, mem, ignores_no_map, nodes)| {
            let mem = mem.map(|mem| mem.min(memory_node));
            Model { chip, memory_node, mem, ignores_no_map, nodes }
        })
}

impl Model {
    fn address(&self, block: u32) -> u32 {
        block * BLOCK + if self.chip == Chip::Unknown { 0x6000_0000 } else { 0 }
    }

    fn has(&self, block: u32, kinds: &[Kind]) -> bool {
        self.nodes.iter().any(|(kind, blocks)| kinds.contains(kind) && blocks.contains(&block))
    }

    fn is_ddr(&self, block: u32) -> bool {
        block < if self.chip == Chip::Socrates { BLOCKS } else { self.memory_node }
    }

    fn is_cut_off(&self, block: u32) -> bool {
        block >= self.mem.unwrap_or(self.memory_node)
    }

    fn is_linuxs(&self, block: u32) -> bool {
        !self.is_cut_off(block) && (self.ignores_no_map || !self.has(block, &NO_MAP))
    }

    fn is_a_nodes(&self, block: u32) -> bool {
        // Nothing here proves that Linux keeps out of a node without no-map, unless it is all outside its RAM.
        let is_unproven = |(kind, blocks): &(Kind, Range<u32>)| {
            *kind == Mapped && blocks.contains(&block) && !self.is_out_of_ram(blocks)
        };
        self.has(block, &[&DEVICES[..], &[Reusable, DriversPool, Ramoops]].concat())
            || self.nodes.iter().any(is_unproven)
            || (self.chip == Chip::ZynqMp && self.has(block, &[Pmu]))
    }

    fn is_out_of_ram(&self, blocks: &Range<u32>) -> bool {
        !blocks.clone().any(|block| self.is_linuxs(block))
    }

    fn is_free(&self, block: u32) -> bool {
        self.is_ddr(block) && !self.is_linuxs(block) && !self.is_a_nodes(block)
    }

    /// Whether it lies in a reserved node that overlaps another.
    fn is_disputed(&self, block: u32) -> bool {
        let is_reserved = |kind: &Kind| NO_MAP.contains(kind) || MAPPED.contains(kind);
        let reserved = || self.nodes.iter().filter(|it| is_reserved(&it.0)).map(|it| &it.1);
        let is_shared = |at: u32| reserved().filter(|blocks| blocks.contains(&at)).count() > 1;
        reserved().any(|blocks| blocks.contains(&block) && blocks.clone().any(is_shared))
    }

    fn board(&self) -> Board {
        let board = Board::new();
        let compatible = match self.chip {
            Chip::Socrates => "ebv,socrates altr,socfpga-cyclone5",
            Chip::CycloneV => "altr,socfpga-cyclone5",
            Chip::ZynqMp => "xlnx,zynqmp",
            Chip::Unknown => "arm,vexpress",
        };
        board.named("A board", compatible);
        board.cells("memory@0/reg", &[self.address(0), self.memory_node * BLOCK]);
        if let Some(mem) = self.mem {
            board.write("proc/cmdline", format!("mem={}", mem * BLOCK));
        }
        for (index, (kind, blocks)) in self.nodes.iter().enumerate() {
            self.add_node(&board, index as u32 + 1, *kind, blocks);
        }
        let line = |block| {
            let start = self.address(block);
            format!("{start:08x}-{:08x} : System RAM\n", start + BLOCK - 1)
        };
        let ram: String = (0..BLOCKS).filter(|&block| self.is_linuxs(block)).map(line).collect();
        board.write("proc/iomem", ram + "ffc02000-ffc02fff : serial\n");
        board
    }

    fn add_node(&self, board: &Board, id: u32, kind: Kind, blocks: &Range<u32>) {
        let reg = [self.address(blocks.start), blocks.len() as u32 * BLOCK];
        let device = |name: &str, reg: [u32; 2], property: &str, value: &str| {
            board
                .cells(&format!("{name}@{id}/reg"), &reg)
                .property(&format!("{name}@{id}/{property}"), format!("{value}\0"))
        };
        let bus = |name: &str| {
            board
                .cells(&format!("{name}/#address-cells"), &[1])
                .cells(&format!("{name}/#size-cells"), &[1])
        };
        let reserve = |name: &str, flags| board.reserve(&format!("{name}@{id}"), reg, flags);
        match kind {
            Device => device("video", reg, "compatible", "acme,video"),
            DeviceNamedMemory => device("memory", reg, "compatible", "pmem-region"),
            FirmwaresMemory => device("memory", reg, "status", "reserved"),
            Disabled => device("video", reg, "status", "disabled"),
            DeviceOnBus => {
                bus("bus").cells("bus/ranges", &[ON_BUS, self.address(0), BLOCKS * BLOCK]);
                device("bus/video", [ON_BUS + blocks.start * BLOCK, reg[1]], "status", "okay")
            }
            ChosenFramebuffer => {
                bus("chosen");
                device("chosen/framebuffer", reg, "compatible", "simple-framebuffer")
            }
            Ours => reserve("socmem", &["no-map"]),
            Ownerless => reserve("buffer", &["no-map"]),
            Pmu => reserve("pmu", &["no-map"]),
            DriversPool => reserve("socmem", &["no-map"])
                .cells(&format!("reserved-memory/socmem@{id}/phandle"), &[id])
                .cells(&format!("dsp@{id}/memory-region"), &[id]),
            Ramoops => reserve("log", &["no-map"])
                .property(&format!("reserved-memory/log@{id}/compatible"), "ramoops\0"),
            Reusable => reserve("pool", &["reusable"]),
            Mapped => reserve("table", &[]),
        };
    }

    fn region(&self, blocks: Range<u32>) -> Region {
        Region {
            name: "share".into(),
            path: "/dev/mem".into(),
            address: self.address(blocks.start).into(),
            size: Some(blocks.len() as u64 * u64::from(BLOCK)),
            scratch: true,
            ..Region::default()
        }
    }

    fn blocks_of(&self, region: &Region) -> Range<u32> {
        let start = region.address as u32 - self.address(0);
        start / BLOCK..(start + region.size.unwrap() as u32).div_ceil(BLOCK)
    }
}

fn offered_in(remedy: &str) -> Option<Region> {
    let table = &remedy[remedy.find("  [[region]]")?..];
    Some(toml::from_str::<Config>(table).unwrap().regions.remove(0))
}

proptest! {
    #![proptest_config(crate::seeded_cases(256))]

    #[test]
    fn exactly_the_free_ranges_are_accepted(model in models(), size in 1..3u32) {
        let board = model.board();
        let system = System::read(board.root());
        for start in 0..BLOCKS {
            let mut blocks = start..start + size;
            let (_, verdict) = region::describe(&model.region(blocks.clone()), region::Purpose::Benchmark, &system).remove(0);
            let is_free = blocks.all(|block| model.is_free(block) && !model.is_disputed(block));
            prop_assert_eq!(verdict.is_ok(), is_free, "from block {}: {:?}", start, verdict);
        }
    }

    #[test]
    fn only_ranges_known_to_be_free_are_offered(
        model in models(),
        configured in prop::option::of(0..BLOCKS),
        hides_iomem: bool,
    ) {
        // With /proc/iomem hidden, nothing shows that the kernel ignored a node.
        let board = model.board();
        if hides_iomem && !model.ignores_no_map {
            board.hide_iomem();
        }
        let regions = Vec::from_iter(configured.map(|start| model.region(start..start + 1)));
        let config = Config { regions, ..Config::default() };
        let mut offers = 0;
        for finding in super::check(&System::read(board.root()), &config, None) {
            let Some(offer) = offered_in(&finding.remedy) else { continue };
            offers += 1;
            let is_in_place = configured.is_some_and(|it| model.blocks_of(&offer).start == it);
            for block in model.blocks_of(&offer) {
                let is_unnamed = !model.has(block, &NO_MAP);
                let is_known_free = match finding.remedy.contains("reboot") {
                    // The remedy takes it from Linux first.
                    true => model.is_linuxs(block) && (is_unnamed || is_in_place),
                    false => {
                        let is_spare = model.is_cut_off(block) && is_unnamed && !offer.scratch;
                        model.is_free(block) && (model.has(block, &[Ours]) || is_spare)
                    }
                };
                // A region in a node that nothing else has stays there, and the node gets no-map.
                let owners = [&DEVICES[..], &[Reusable, DriversPool, Ramoops, Pmu]].concat();
                let is_own = is_in_place && finding.remedy.contains("table@") && !model.has(block, &owners);
                prop_assert!(is_known_free && (is_own || !model.is_a_nodes(block)), "{}", finding.remedy);
            }
        }
        prop_assert!(offers > 0 || !model.nodes.is_empty() || configured.is_some());
    }
}
