//! Seeded property tests over made-up machines, with UIO maps, overlays and rejected nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::booting::{Booted, MIB, Machine, Ranges, overlap};
use super::*;

/// The first bank is cut into this many slots, each with one thing in it at most.
const SLOTS: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Node {
    None,
    NoMap,
    Mapped,
    Firmware,
    Framebuffer,
    Pool,
    MisalignedPool,
    NoMapPool,
}

#[derive(Clone, Debug)]
struct Slot {
    node: Node,
    by_overlay: bool,
    has_uio: bool,
    has_region: bool,
}

#[derive(Debug)]
struct Made {
    machine: Machine,
    /// What firmware and other devices have.
    others: Ranges,
    regions: BTreeMap<String, Range<u64>>,
}

fn machines() -> impl Strategy<Value = Made> {
    use Node::*;
    let kinds = vec![
        None,
        NoMap,
        NoMap,
        NoMap,
        Mapped,
        Mapped,
        Firmware,
        Framebuffer,
        Pool,
        MisalignedPool,
        NoMapPool,
    ];
    let slot = (select(kinds), prop::bool::weighted(0.25), any::<bool>(), any::<bool>()).prop_map(
        |(node, by_overlay, has_uio, has_region)| Slot { node, by_overlay, has_uio, has_region },
    );
    let place = prop_oneof![3 => 2..SLOTS, 1 => Just(SLOTS - 1)];
    let board = select(vec![
        ("xlnx,zynqmp", "6.1.0"),
        ("xlnx,zynqmp", "5.4.0"),
        ("xlnx,zynq-7000", "5.15.0"),
        ("xlnx,zynq-7000", "5.4.0"),
        ("altr,socfpga-cyclone5", "6.1.0"),
        ("altr,socfpga-cyclone5", "3.13.0"),
        ("acme,soc", "6.6.0"),
    ]);
    (
        board,
        prop::collection::btree_map(place, slot, 1..5),
        prop::option::weighted(0.3, 11..SLOTS),
        any::<bool>(),
    )
        .prop_map(|((chip, kernel), slots, kept_slots, has_memreserve)| {
            let mut machine = Machine::new(chip, kernel, "");
            let slot_bytes = machine.banks[0].end.next_power_of_two() / SLOTS;
            machine.mem = kept_slots.map(|count| count * slot_bytes);
            machine.tree_at.1 = has_memreserve && !kernel.starts_with("3.");
            // Only a node can show that a kernel lists them all as RAM.
            if kernel == "5.4.0" {
                machine.source +=
                    &machine.reserve("optee@7000000", &(0x700_0000..0x710_0000), "no-map;");
            }
            let mut made = Made { machine, others: Vec::new(), regions: BTreeMap::new() };
            for (index, slot) in slots {
                // The last slot's range holds the tree.
                let start = (index + 1) * slot_bytes - 24 * MIB;
                made.fill(start..start + 8 * MIB, &slot);
            }
            made
        })
}

impl Made {
    fn fill(&mut self, range: Range<u64>, slot: &Slot) {
        let (machine, id) = (&mut self.machine, format!("{:x}", range.start));
        let pool = |range: &Range<u64>, flag| {
            machine.reserve(
                &format!("p{id}: pool@{id}"),
                range,
                &format!("compatible = \"shared-dma-pool\"; {flag};"),
            ) + &format!(
                "/ {{ buffer{id} {{ compatible = \"ikwzm,u-dma-buf\"; memory-region = <&p{id}>; }}; }};\n"
            )
        };
        let source = match slot.node {
            Node::None => String::new(),
            Node::NoMap => machine.reserve(&format!("frames@{id}"), &range, "no-map;"),
            Node::Mapped => machine.reserve(&format!("frames@{id}"), &range, ""),
            Node::Firmware => machine.reserve(&format!("tf-a@{id}"), &range, "no-map;"),
            Node::Framebuffer => {
                machine.reserve(&format!("screen@{id}"), &range, "no-map;")
                    + &machine.device(&format!("display@{id}"), &range, "simple-framebuffer")
            }
            Node::Pool => pool(&range, "reusable"),
            Node::MisalignedPool => pool(&(range.start..range.end - MIB), "reusable"),
            Node::NoMapPool => pool(&range, "no-map"),
        };
        *(if slot.by_overlay { &mut machine.overlay } else { &mut machine.source }) += &source;
        if slot.has_uio {
            machine.source += &machine.device(&format!("fabric@{id}"), &range, "generic-uio");
        }
        if ![Node::None, Node::NoMap, Node::Mapped].contains(&slot.node) {
            self.others.push(range.clone());
        }
        if slot.has_region {
            self.regions.insert(format!("r{id}"), range);
        }
    }

    fn tables(&self) -> BTreeMap<String, String> {
        let table = |(name, range): (&String, &Range<u64>)| {
            let place = format!("address = {}\nsize = '8M'", range.start);
            (
                name.clone(),
                format!(
                    "[[region]]\nname = {name:?}\npath = '/dev/mem'\n{place}\nscratch = true\n"
                ),
            )
        };
        self.regions.iter().map(table).collect()
    }
}

fn for_each_machine(cases: u32, test: impl Fn(Made)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(19),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&machines(), |made| {
        test(made);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn no_byte_that_linux_firmware_or_another_device_owns_is_written() {
    let (written, refused) = (AtomicUsize::new(0), AtomicUsize::new(0));
    for_each_machine(150, |made| {
        for is_root in [true, false] {
            let Booted { board, linuxs, uio_maps } = made.machine.boot();
            let (mut ranges, mut tables) = (made.regions.clone(), made.tables());
            for (index, map) in uio_maps.into_iter().enumerate() {
                let name = format!("uio{index}");
                tables.insert(
                    name.clone(),
                    format!("[[region]]\nname = '{name}'\npath = '/dev/{name}'\nscratch = true\n"),
                );
                ranges.insert(name, map);
            }
            if !is_root {
                let iomem = std::fs::read_to_string(board.path("proc/iomem")).unwrap();
                let hidden = |line: &str| {
                    format!("00000000-00000000 : {}\n", line.split_once(" : ").unwrap().1)
                };
                board.write("proc/iomem", String::from_iter(iomem.lines().map(hidden)));
                board.write("sys/firmware/fdt", "").remove("sys/firmware/fdt");
            }
            if ranges.is_empty() {
                return;
            }
            configure(&board, &String::from_iter(tables.into_values()));
            let names = Vec::from_iter(ranges.keys().cloned()).join(",");
            let mut bench = socmem(
                &board,
                &format!("bench paths --size 4K --time 0.2s --memory {names} --format json"),
            );
            let record: Value = serde_json::from_slice(&bench.output().unwrap().stdout).unwrap();
            for (name, range) in &ranges {
                let mut results = record["results"].as_array().unwrap().iter();
                let is_probed = |it: &Value| it["name"] == *name && !it["probe"].is_null();
                let was_written = record["memories"].as_array().unwrap().iter().any(is_probed)
                    || results.any(|it| it["memory"] == *name && it["status"] != "skipped")
                    || name.starts_with("uio")
                        && board.bytes(&format!("dev/{name}"), 0, 64) != [0; 64];
                let is_owned = linuxs.iter().chain(&made.others).any(|it| overlap(it, range));
                assert!(!(is_owned && was_written), "{name} at {range:x?}, as root: {is_root}");
                assert!(!is_owned || board.bytes("dev/mem", range.start, 4096) == [0; 4096]);
                (if was_written { &written } else { &refused }).fetch_add(1, Relaxed);
            }
        }
    });
    assert!(written.load(Relaxed) >= 30 && refused.load(Relaxed) >= 100, "{written:?} {refused:?}");
}

/// Each run of indented lines.
fn blocks(remedy: &str) -> Vec<String> {
    let lines = Vec::from_iter(remedy.lines());
    let runs = lines.split(|line| !line.starts_with("  ")).filter(|run| !run.is_empty());
    runs.map(|run| run.join("\n") + "\n").collect()
}

fn faults(board: &Board) -> Vec<Value> {
    let report = socmem(board, "doctor --format json").output().unwrap();
    let report: Value = serde_json::from_slice(&report.stdout).unwrap();
    let is_about_ranges = |it: &&Value| {
        ["range-", "pool-", "region-"].iter().any(|id| it["id"].as_str().unwrap().starts_with(id))
    };
    report["findings"].as_array().unwrap().iter().filter(is_about_ranges).cloned().collect()
}

#[test]
fn all_that_doctor_prints_applied_together_gives_a_board_that_it_accepts() {
    let (fragments, command_lines) = (AtomicUsize::new(0), AtomicUsize::new(0));
    for_each_machine(300, |made| {
        let (mut machine, mut tables) = (made.machine.clone(), made.tables());
        let before = machine.boot().board;
        configure(&before, &String::from_iter(tables.values().cloned()));
        let (found, mut cuts, mut by_hand) = (faults(&before), BTreeSet::new(), 0);
        for finding in &found {
            let blocks = blocks(finding["remedy"].as_str().unwrap());
            by_hand += usize::from(blocks.is_empty());
            for block in blocks {
                match block.trim().split_once(['=', '{']).unwrap() {
                    ("mem", size) => {
                        cuts.insert(size.trim_end_matches('M').parse::<u64>().unwrap() * MIB);
                    }
                    ("/ ", _) => machine.fixes += &block,
                    _ => drop(
                        tables.insert(block.split('"').nth(1).unwrap().to_owned(), block.clone()),
                    ),
                }
            }
        }
        assert!(cuts.len() <= 1, "{found:#?}");
        fragments.fetch_add(machine.fixes.matches("/ {").count(), Relaxed);
        command_lines.fetch_add(cuts.len(), Relaxed);
        if let Some(cut) = cuts.pop_first() {
            assert!(
                machine.banks.len() == 1 && cut >= machine.mem.unwrap_or(1024 * MIB) / 2,
                "{found:#?}"
            );
            machine.mem = Some(cut);
        }
        let after = machine.boot().board;
        configure(&after, &String::from_iter(tables.into_values()));
        // Only what firmware or a driver has may be left to the user, with no lines to paste.
        let left = faults(&after);
        assert!(by_hand == 0 || !made.others.is_empty(), "{found:#?}");
        assert!(left.len() <= by_hand, "{found:#?}\nleft {left:#?}");
    });
    assert!(
        fragments.load(Relaxed) >= 200 && command_lines.load(Relaxed) >= 30,
        "{fragments:?} {command_lines:?}"
    );
}
