use super::*;
use crate::config::Mapping;
use crate::system::made_up::TREE;
use crate::system::parse;

fn at(address: u64) -> Region {
    region("/dev/mem", address, 16 * MIB)
}

fn behind(bridge: &str, address: u64) -> Region {
    Region { bridge: Some(bridge.into()), ..region("/dev/mem", address, MIB) }
}

fn memories(board: &Board, region: &Region) -> Vec<Memory> {
    let described = describe(region, Purpose::Benchmark, &System::read(board.root())).into_iter();
    described.map(|(memory, verdict)| verdict.map(|()| memory).unwrap()).collect()
}

#[test]
fn maps_a_no_map_range_and_promises_no_type() {
    let board = Board::with_hole();
    let map = try_open(&board, &at(0x3100_0000), Mapping::Plain).unwrap();
    write_first_byte(&map, 9);
    assert_eq!(board.bytes("dev/mem", 0x3100_0000, 1), [9]);
    assert_eq!(map.mapping_type(), MappingType::StronglyOrdered);
    let facts = memories(&board, &at(0x3100_0000)).into_iter();
    let facts: Vec<_> = facts.map(|it| (it.declared_type, it.stale_for_device)).collect();
    assert_eq!(facts, [(None, false), (None, true)]);
}

#[test]
fn a_64_bit_kernel_gives_device_memory_with_and_without_o_sync() {
    let board = Board::with_hole();
    let facts = memories(board.zynqmp(), &at(0x3100_0000)).into_iter();
    let facts = facts.map(|it| (it.declared_type, it.stale_for_device, it.faults_if_unaligned));
    assert_eq!(Vec::from_iter(facts), [(Some(MappingType::StronglyOrdered), false, true); 2]);
}

#[test]
fn memory_cut_off_by_mem_is_uncached_with_and_without_o_sync() {
    let memories = memories(&Board::cut_short(), &at(0x3000_0000));
    assert_eq!(memories.len(), 2);
    for memory in memories {
        assert_eq!(memory.declared_type, Some(MappingType::StronglyOrdered));
        assert!(memory.outside_ram && !memory.stale_for_device);
    }
}

#[test]
fn memory_just_past_an_odd_mem_may_be_cached() {
    let board = Board::new();
    board.write("proc/cmdline", "mem=769M").ram(&["00000000-300fffff"]);
    assert!(memories(&board, &at(0x3010_0000))[1].stale_for_device);
    assert!(!memories(&board, &at(0x3040_0000))[1].stale_for_device);
}

#[test]
fn refuses_a_range_that_touches_system_ram() {
    let board = Board::with_hole();
    for address in [0x2000_0000, 0x2fff_f000, 0x3300_1000] {
        assert!(matches!(refusal(&board, &at(address)), Refusal::InSystemRam { .. }));
    }
    // The kernel ignored the node.
    board.ram(&["00000000-3fffffff"]);
    assert!(matches!(refusal(&board, &at(0x3000_0000)), Refusal::InSystemRam { .. }));
    board.remove(&format!("{TREE}/reserved-memory/buf@0/no-map"));
    assert!(matches!(refusal(&board, &at(0x3000_0000)), Refusal::NotNoMap { .. }));
}

#[test]
fn another_name_for_dev_mem_meets_the_same_checks() {
    let board = Board::new();
    symlink(board.path("dev/mem"), board.path("link")).unwrap();
    std::fs::hard_link(board.path("dev/mem"), board.path("second")).unwrap();
    for path in [board.path("link"), board.path("second"), "/dev/../dev//mem".into()] {
        let aliased = region(path, 0x2000_0000, MIB);
        assert!(matches!(refusal(&board, &aliased), Refusal::InSystemRam { .. }));
        assert!(matches!(refusal(&board, &Region { size: None, ..aliased }), Refusal::NoSize));
    }
}

#[test]
fn refuses_a_range_that_leaves_the_ddr() {
    let board = Board::cut_short();
    for address in [0x3f00_1000, 0xffd0_0000] {
        assert!(matches!(refusal(&board, &at(address)), Refusal::NotInDdr { .. }));
    }
    assert!(matches!(refusal(&board, &at(0xc000_0000)), Refusal::BehindBridge { .. }));
    for too_high in [at(0x1_3000_0000), behind("hps2fpga", 0x1_c000_0000)] {
        let said = refusal(&board, &too_high).to_string();
        assert!(said.contains("above 4 GiB") && said.contains("hps2fpga: 0xc0000000"), "{said}");
    }
    let ragged = region("/dev/mem", 0x3000_0000, 5000);
    assert!(matches!(refusal(&board, &ragged), Refusal::Unaligned { .. }));
}

#[test]
fn refuses_a_range_that_a_driver_owns() {
    let node = "reserved-memory/buf@0";
    let claims: [&dyn Fn(&Board) -> &Board; 5] = [
        &|board| board.own("buf@0", "soc/bus/video@1", "acme,video"),
        &|board| {
            board.cells(&format!("{node}/linux,phandle"), &[3]).cells("dsp/memory-region", &[2, 3])
        },
        &|board| board.property(&format!("{node}/compatible"), "ramoops\0"),
        &|board| board.dma_buffer(0x3080_0000),
        &|board| board.write("proc/iomem", "0-2fffffff : System RAM\n30000000-30000fff : fb\n"),
    ];
    for claim in claims {
        let board = Board::with_hole();
        assert!(matches!(refusal(claim(&board), &at(0x3000_0000)), Refusal::Owned { .. }));
    }
    let board = Board::with_hole();
    board.own("buf@0", "video", "acme,video").property("video/status", "disabled\0");
    assert!(try_open(&board, &at(0x3000_0000), Mapping::Sync).is_ok());
}

#[test]
fn refuses_a_range_that_cannot_be_checked() {
    let damages: [&dyn Fn(&Board) -> &Board; 6] = [
        &|board| board.hide_iomem(),
        &|board| board.remove("proc/iomem"),
        &|board| board.write("proc/iomem", "00000000-2fffffff : System RAM\n3400"),
        &|board| board.remove(TREE),
        &|board| board.property("reserved-memory/other/reg", [0x30, 0, 0]),
        &|board| board.own("buf@0", "dsp", "acme,dsp").property("dsp/memory-region", [0, 0]),
    ];
    for damage in damages {
        let board = Board::with_hole();
        let refusal = refusal(damage(&board), &at(0x3000_0000));
        assert!(matches!(refusal, Refusal::InDoubt { .. }), "{refusal}");
    }
}

#[test]
fn a_hole_in_iomem_alone_proves_nothing() {
    let board = Board::with_hole();
    board.property("reserved-memory/buf@0/status", "disabled\0");
    assert!(matches!(refusal(&board, &at(0x3000_0000)), Refusal::NotSetAside(_)));
}

#[test]
fn a_bridge_needs_the_fpga_and_that_very_bridge_in_either_layout() {
    let fpga_side = Region { assume_bridge_enabled: true, ..behind("hps2fpga", 0xc000_0000) };
    let (mainline, altera) = (Board::new(), Board::new());
    assert!(matches!(refusal(&mainline, &fpga_side), Refusal::FpgaUnknown));

    mainline.mainline_fpga("power off", &[("lwhps2fpga", "enabled"), ("hps2fpga", "disabled")]);
    altera.altera_fpga("reset phase", &[("lwhps2fpga", "1"), ("hps2fpga", "0")]);
    for board in [&mainline, &altera] {
        assert!(matches!(refusal(board, &fpga_side), Refusal::FpgaNotConfigured(_)));
    }
    for board in [mainline.mainline_fpga("operating", &[]), altera.altera_fpga("user mode", &[])] {
        assert!(matches!(refusal(board, &fpga_side), Refusal::BridgeDisabled { .. }));
        assert!(try_open(board, &behind("lwhps2fpga", 0xff20_0000), Mapping::Sync).is_ok());
    }
}

#[test]
fn only_the_user_can_vouch_for_an_unlisted_bridge_and_only_within_its_window() {
    let board = Board::new();
    board.mainline_fpga("operating", &[]);
    assert!(matches!(refusal(&board, &behind("hps2fpga", 0xc000_0000)), Refusal::BridgeUnknown(_)));
    let vouched = |address| Region { assume_bridge_enabled: true, ..behind("hps2fpga", address) };
    assert!(try_open(&board, &vouched(0xc000_0000), Mapping::Sync).is_ok());
    assert!(matches!(refusal(&board, &vouched(0x2000_0000)), Refusal::InSystemRam { .. }));
    assert!(matches!(refusal(&board, &vouched(0xfbff_f000)), Refusal::NotBehindBridge { .. }));
    assert!(
        refusal(&board, &vouched(0xff20_0000)).to_string().ends_with("bridge = \"lwhps2fpga\"")
    );
}

#[test]
fn two_ranges_are_locked_apart_and_one_outlives_the_other() {
    let board = Board::with_hole();
    board.mainline_fpga("operating", &[("hps2fpga", "enabled")]);
    let id = Some(Node::id_of(&board.path("dev/mem").metadata().unwrap()));
    let locked_starts = || {
        let locks = parse::locks(&std::fs::read("/proc/locks").unwrap()).into_iter();
        let ranges = locks.filter(|it| Some(it.hold.file) == id && !it.is_shared_flock);
        ranges.map(|it| it.hold.span.start).collect::<std::collections::BTreeSet<u64>>()
    };
    let low = try_open(&board, &at(0x3000_0000), Mapping::Sync).unwrap();
    let high = try_open(&board, &behind("hps2fpga", 0xc000_0000), Mapping::Plain).unwrap();
    assert!(try_open(&board, &at(0x30ff_f000), Mapping::Plain).err().unwrap().is_busy());
    assert_eq!(locked_starts(), [0x3000_0000, 0xc000_0000].into());
    drop(low);
    assert_eq!(locked_starts(), [0xc000_0000].into());
    drop(high);
    assert_eq!(locked_starts(), [].into());
}

#[test]
fn firmwares_usual_names_are_refused_on_every_chip() {
    for chip in ["xlnx,zynqmp", "altr,socfpga-cyclone5", "acme,soc"] {
        for name in
            ["tf-a", "tfa@0", "bl31@0", "optee_core@0", "rpu0vdev0vring0@0", "r5-rsc_table@0"]
        {
            let board = Board::new();
            board.named("A board", chip).reserve(name, [0x3000_0000, 0x400_0000], &["no-map"]);
            board.ram(&["00000000-2fffffff", "34000000-3fffffff"]);
            assert!(refusal(&board, &at(0x3000_0000)).to_string().contains("firmware"), "{name}");
        }
    }
}

#[test]
fn on_64_bit_arm_a_nested_line_proves_a_node_without_no_map_unless_it_is_anothers() {
    let board = Board::new();
    board.zynqmp().reserve("buf@0", [0x3000_0000, 0x100_0000], &[]);
    let with_line = |range: &str| {
        board.write("proc/iomem", format!("00000000-3fffffff : System RAM\n  {range} : reserved\n"))
    };
    let types = memories(with_line("30000000-30ffffff"), &at(0x3000_0000)).into_iter();
    assert_eq!(
        Vec::from_iter(types.map(|it| it.declared_type.unwrap())),
        [MappingType::WriteCombined, MappingType::Cached]
    );
    assert!(matches!(
        refusal(with_line("28000000-37ffffff"), &at(0x3000_0000)),
        Refusal::NotNoMap { .. }
    ));
    assert!(matches!(
        refusal(with_line("38000000-38ffffff"), &at(0x3000_0000)),
        Refusal::InSystemRam { .. }
    ));
}
