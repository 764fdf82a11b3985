use std::time::Duration;

use super::*;
use crate::config::Mapping;
use crate::memory::device::{page_bytes, pci};
use crate::system::made_up::UIO;

const REGISTERS: [u64; 3] = [0xa000_0000, 0x1_0000, 0];
const RESERVED: [u64; 3] = [0x3000_0000, MIB, 0];

fn map(index: u32) -> Region {
    Region { map: Some(index), size: None, ..region("/dev/uio0", 0, 0) }
}

fn with_maps(maps: &[[u64; 3]]) -> Board {
    let board = Board::with_hole();
    board.zynqmp().hide_iomem().uio(maps);
    board
}

#[test]
fn a_part_of_a_later_map_has_its_own_bytes_and_address_without_root() {
    let board = with_maps(&[REGISTERS, RESERVED]);
    let opened = try_open(&board, &Region { address: 0x2000, ..map(1) }, Mapping::Sync).unwrap();
    write_first_byte(&opened, 5);
    assert_eq!(board.bytes("dev/uio0", page_bytes() + 0x2000, 1), [5]);
    assert_eq!((opened.physical_address(), opened.len()), (Some(0x3000_2000), (1 << 20) - 0x2000));
    assert!(opened.memory.faults_if_unaligned);
}

#[test]
fn a_map_that_starts_inside_a_page_starts_there_on_old_kernels_and_new() {
    for listed in [[0x3000_0000, 0x1000, 0x100], [0x3000_0100, 0xf00, 0x100]] {
        let board = with_maps(&[listed]);
        let opened = try_open(&board, &map(0), Mapping::Sync).unwrap();
        write_first_byte(&opened, 5);
        assert_eq!(board.bytes("dev/uio0", 0x100, 1), [5]);
        assert_eq!((opened.physical_address(), opened.len()), (Some(0x3000_0100), 0xf00));
    }
}

#[test]
fn each_map_has_a_lock_of_its_own() {
    let board = with_maps(&[REGISTERS, RESERVED]);
    let _held = [0, 1].map(|index| try_open(&board, &map(index), Mapping::Sync).unwrap());
    assert!(try_open(&board, &map(1), Mapping::Sync).err().unwrap().is_busy());
}

#[test]
fn what_does_not_exist_is_refused_with_what_does() {
    let board = with_maps(&[REGISTERS, RESERVED]);
    for wrong in [map(2), Region { path: "/dev/uio1".into(), map: None, ..map(0) }] {
        let said = refusal(&board, &wrong).to_string();
        assert!(said.ends_with("and map = 1 (1 MiB at 0x30000000)"), "{said}");
    }
    let too_long = Region { size: Some(2 * MIB), ..map(1) };
    assert!(matches!(refusal(&board, &too_long), Refusal::PastTheEnd { .. }));
    assert!(refusal(&Board::new(), &map(0)).to_string().contains("uio_pdrv_genirq"));
}

#[test]
fn a_map_in_the_fpga_needs_a_design_and_no_bridge_line() {
    let board = with_maps(&[REGISTERS]);
    assert_eq!(
        try_open(&board, &map(0), Mapping::Sync).unwrap().memory.bridge.as_deref(),
        Some("hpm")
    );
    let alteras = Region { bridge: Some("hps2fpga".into()), ..map(0) };
    assert!(matches!(refusal(&board, &alteras), Refusal::OtherChipsBridge { bridge: "hpm", .. }));
    board.mainline_fpga("unknown", &[]);
    assert!(matches!(refusal(&board, &map(0)), Refusal::FpgaNotConfigured(_)));
    assert!(
        try_open(&board, &Region { assume_fpga_configured: true, ..map(0) }, Mapping::Sync).is_ok()
    );
}

#[test]
fn the_chips_own_registers_are_for_programs_and_never_scratch() {
    let board = with_maps(&[[0xfd50_0000, 0x1000, 0]]);
    assert!(matches!(refusal(&board, &map(0)), Refusal::ChipsRegisters { .. }));
    let kept = Region { scratch: false, ..map(0) };
    assert!(open(&kept, Mapping::Sync, Purpose::Program, &System::read(board.root())).is_ok());
}

#[test]
fn the_kernels_ram_is_refused_unless_a_driver_allocated_it() {
    let board = with_maps(&[[0x2000_0000, MIB, 0]]);
    assert!(matches!(refusal(&board, &map(0)), Refusal::InSystemRam { .. }));
    board.write(&format!("{UIO}/device/uevent"), "DRIVER=uio_dmem_genirq\n");
    assert!(try_open(&board, &map(0), Mapping::Sync).is_ok());
}

#[test]
fn an_unknown_drivers_map_in_the_kernels_ram_is_never_scratch_and_never_the_kernel_itself() {
    let board = Board::new();
    by_driver(board.uio(&[[0x2000_0000, MIB, 0], [0x0010_0000, MIB, 0]]), "mine");
    board
        .write("proc/iomem", "00000000-3fffffff : System RAM\n  00008000-009fffff : Kernel code\n");
    assert!(matches!(refusal(&board, &map(0)), Refusal::MayBeLinuxs(_)));
    assert_eq!(open_own(&board, map(0)).physical_address(), Some(0x2000_0000));
    for driver in ["mine", "uio_dmem_genirq"] {
        by_driver(&board, driver);
        let refusal = refusal(&board, &map(1));
        assert!(matches!(refusal, Refusal::InSystemRam { .. }), "{refusal}");
    }
}

#[test]
fn an_address_of_the_kernels_own_is_never_called_physical() {
    let on_32_bits = Board::new();
    on_32_bits
        .mainline_fpga("operating", &[("hps2fpga", "enabled")])
        .uio(&[[0xc123_4000, MIB, 0]])
        .write(&format!("{UIO}/device/uevent"), "DRIVER=mine\n");
    for board in [with_maps(&[[0xffff_8000_1234_0000, MIB, 0]]), on_32_bits] {
        assert_eq!(try_open(&board, &map(0), Mapping::Sync).unwrap().physical_address(), None);
    }
}

#[test]
fn an_address_that_may_be_physical_is_checked_and_the_tree_can_confirm_it() {
    let board = Board::new();
    board.named("A Zynq board", "xlnx,zynq-7000").mainline_fpga("unknown", &[]);
    board.uio(&[[0x43c0_0000, MIB, 0], [0xf800_0000, 0x1000, 0]]);
    board.write(&format!("{UIO}/device/uevent"), "DRIVER=mine\n");
    assert!(matches!(refusal(&board, &map(0)), Refusal::FpgaNotConfigured(_)));
    assert!(matches!(refusal(&board, &map(1)), Refusal::ChipsRegisters { .. }));
    board.mainline_fpga("operating", &[]).cells("mine@43c00000/reg", &[0x43c0_0000, 1 << 20]);
    assert_eq!(
        try_open(&board, &map(0), Mapping::Sync).unwrap().physical_address(),
        Some(0x43c0_0000)
    );
}

#[test]
fn memory_with_another_user_is_for_programs_and_never_scratch() {
    let firmwares = with_maps(&[[0x3800_0000, MIB, 0]]);
    firmwares.reserve("pmu@38000000", [0x3800_0000, 1 << 20], &["no-map"]);
    firmwares.ram(&["00000000-00000000"; 3]);
    let drivers = with_maps(&[RESERVED]);
    drivers.own("buf@0", "video@1", "acme,video");
    for board in [firmwares, drivers] {
        assert!(matches!(refusal(&board, &map(0)), Refusal::UioOwned { .. }));
        let kept = Region { scratch: false, ..map(0) };
        assert!(open(&kept, Mapping::Sync, Purpose::Program, &System::read(board.root())).is_ok());
    }
    let its_own = with_maps(&[RESERVED]);
    assert!(
        try_open(its_own.own("buf@0", "fabric@0", "generic-uio"), &map(0), Mapping::Sync).is_ok()
    );
}

#[test]
fn scratch_must_lie_in_ddr_that_the_board_is_known_to_have() {
    let beyond = with_maps(&[[0x4000_0000, MIB, 0]]);
    assert!(matches!(refusal(&beyond, &map(0)), Refusal::NotInDdr { .. }));
    let unknown = with_maps(&[[0x2000_0000, MIB, 0]]);
    unknown.cells("memory@0/reg", &[0, 0]);
    assert!(matches!(refusal(&unknown, &map(0)), Refusal::InDoubt { .. }));
}

#[test]
fn a_map_in_a_window_that_is_unconfirmed_still_needs_a_design() {
    let board = with_maps(&[[0x20_0000_0000, MIB, 0]]);
    board.named("A Stratix 10 board", "altr,socfpga-stratix10").mainline_fpga("power off", &[]);
    let kept = Region { scratch: false, ..map(0) };
    let opened = open(&kept, Mapping::Sync, Purpose::Program, &System::read(board.root()));
    assert!(matches!(opened.err().unwrap().refusal, Refusal::FpgaNotConfigured(_)));
}

#[test]
fn waiting_for_an_interrupt_never_writes_to_a_file() {
    let board = with_maps(&[RESERVED]);
    let waited = try_open(&board, &map(0), Mapping::Sync).unwrap().wait_interrupt(Duration::ZERO);
    assert_eq!(waited.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(board.bytes("dev/uio0", 0, 8), [0; 8]);
}

/// As a program opens it.
fn open_own(board: &Board, region: Region) -> RegionMap {
    let region = Region { scratch: false, ..region };
    open(&region, Mapping::Sync, Purpose::Program, &System::read(board.root())).unwrap()
}

fn by_driver(board: &Board, driver: &str) {
    board.write(&format!("{UIO}/device/uevent"), format!("DRIVER={driver}\n"));
}

#[test]
fn a_node_that_the_kernel_ignored_protects_no_map() {
    let board = with_maps(&[RESERVED]);
    board.ram(&["00000000-3fffffff"]);
    assert!(matches!(refusal(&board, &map(0)), Refusal::InSystemRam { .. }));
    // Without root the addresses are hidden, but the line that the node should have split is not.
    board.ram(&["00000000-00000000"]);
    let kept = Region { scratch: false, ..map(0) };
    let opened = open(&kept, Mapping::Sync, Purpose::Program, &System::read(board.root()));
    assert!(opened.err().unwrap().to_string().contains("ignored some no-map node"));
}

#[test]
fn without_root_scratch_needs_a_node_that_shows_in_the_count_of_lines() {
    let with_firmwares_holes = with_maps(&[RESERVED]);
    with_firmwares_holes.write("sys/firmware/efi/systab", "");
    let at_the_end = with_maps(&[[0x3f00_0000, MIB, 0]]);
    at_the_end.reserve("end@0", [0x3f00_0000, 0x100_0000], &["no-map"]);
    for board in [with_firmwares_holes, at_the_end] {
        assert!(refusal(&board, &map(0)).to_string().contains("run as root"));
    }
}

#[test]
fn a_map_ends_where_its_node_or_its_cards_range_does() {
    let (of_tree, of_card) = (with_maps(&[[0xa000_0000, 0x1000, 0]]), Board::empty());
    of_tree.cells("fabric@a0000000/reg", &[0xa000_0000, 0x400]);
    of_card.uio(&[[0xa000_0000, 0x1000, 0]]);
    of_card
        .write(&format!("{UIO}/device/resource"), "0xa0000000 0xa00003ff 0x40200\n0x0 0x0 0x0\n");
    for board in [of_tree, of_card] {
        assert_eq!(try_open(&board, &map(0), Mapping::Sync).unwrap().len(), 0x400);
        let page = Region { size: Some(0x1000), ..map(0) };
        assert!(matches!(refusal(&board, &page), Refusal::PastTheEnd { .. }));
    }
}

#[test]
fn a_map_over_another_devices_range_is_never_scratch() {
    for (address, chip) in
        [(0xa000_0000, "xlnx,zynqmp"), (0x3000_0000, "xlnx,zynqmp"), (0xa000_0000, "acme,soc")]
    {
        let board = with_maps(&[[address.into(), 0x1000, 0]]);
        board.named("A board", chip).cells("dma@0/reg", &[address + 0x400, 0x20]);
        assert!(matches!(refusal(&board, &map(0)), Refusal::UioOwned { .. }));
    }
}

#[test]
fn a_dynamic_map_has_no_address_until_it_is_open_and_needs_no_sync() {
    let board = Board::new();
    by_driver(board.uio(&[[0xffff_ffff, MIB, 0]]), "uio_dmem_genirq");
    let opened = try_open(&board, &map(0), Mapping::Sync).unwrap();
    assert_eq!((opened.physical_address(), opened.sync_unit()), (None, Ok(1)));
}

#[test]
fn a_drivers_own_memory_may_be_cached_so_a_cortex_a9_syncs_it_only_if_it_is_coherent() {
    let board = Board::new();
    by_driver(board.uio(&[[0x2000_0000, MIB, 0]]), "mine");
    let opened = open_own(&board, map(0));
    assert_eq!(opened.memory.declared_type, None);
    assert!(opened.sync_unit().unwrap_err().contains("coherent = true"));
    assert!(opened.check_device_access().is_err());
    drop(opened);
    let coherent = open_own(&board, Region { coherent: true, ..map(0) });
    assert!(coherent.sync_unit().is_ok() && coherent.check_device_access().is_ok());
}

#[test]
fn only_a_fixed_map_is_split_to_protect_the_pages_before_the_region() {
    for (driver, address, parts) in [("uio_pdrv_genirq", 0x3000_0000, 2), ("mine", 0x2000_0000, 1)]
    {
        let board = with_maps(&[[address, MIB, 0]]);
        by_driver(&board, driver);
        let _opened = open_own(&board, Region { address: 0x1_0000, ..map(0) });
        let listing = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert_eq!(listing.matches(board.path("dev/uio0").to_str().unwrap()).count(), parts);
    }
}

fn card(command: [u8; 2]) -> Board {
    let board = Board::empty();
    by_driver(board.uio(&[[0xa000_0000, MIB, 0]]), "uio_pci_generic");
    board.write(&format!("{UIO}/device/config"), [[0; 2], [0; 2], command].concat());
    board
}

#[test]
fn a_card_is_never_closed_while_it_may_be_doing_dma() {
    let (idle, busy) = (card([2, 0]), card([6, 0]));
    let open_as =
        |board: &Board, purpose| open(&map(0), Mapping::Sync, purpose, &System::read(board.root()));
    for (board, purpose) in [(&idle, Purpose::Reading), (&busy, Purpose::Benchmark)] {
        assert!(matches!(open_as(board, purpose).err().unwrap().refusal, Refusal::CloseStopsDma));
    }
    assert!(open_as(&idle, Purpose::Benchmark).is_ok());

    let descriptors = || {
        let all = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        all.filter(|it| std::fs::read_link(it.path()).is_ok_and(|it| it == busy.path("dev/uio0")))
            .count()
    };
    let opened = open_as(&busy, Purpose::Program).unwrap();
    let while_open = descriptors();
    drop(opened);
    drop(open_as(&busy, Purpose::Program).unwrap());
    assert_eq!((while_open, descriptors()), (2, 2));
}

#[test]
fn unmasking_a_cards_interrupt_changes_that_bit_alone() {
    let board = card([6, 0x05]);
    pci::unmask_interrupt(&board.path(&format!("{UIO}/device/config"))).unwrap();
    assert_eq!(board.bytes(&format!("{UIO}/device/config"), 4, 2), [6, 0x01]);
}
