use super::*;
use crate::config::{Mapping, RegionKind};

fn vouched(path: &str) -> Region {
    Region { kind: Some(RegionKind::Mmap), ..region(path, 0, MIB) }
}

#[test]
fn a_device_that_the_user_vouches_for_is_mapped_as_the_strictest_type() {
    let board = Board::new();
    symlink("/dev/zero", board.path("dev/mine")).unwrap();
    let map = try_open(&board, &vouched("/dev/mine"), Mapping::Sync).unwrap();
    write_first_byte(&map, 1);
    assert_eq!((map.mapping_type(), map.physical_address()), (MappingType::StronglyOrdered, None));
}

#[test]
fn a_sync_that_may_do_nothing_is_refused_unless_the_user_calls_it_coherent() {
    let board = Board::new();
    symlink("/dev/zero", board.path("dev/mine")).unwrap();
    for mapping in [Mapping::Sync, Mapping::Plain] {
        let unit = |region| try_open(&board, &region, mapping).unwrap().sync_unit();
        board.named("A Zynq board", "xlnx,zynq-7000");
        assert!(unit(vouched("/dev/mine")).unwrap_err().contains("coherent = true"));
        assert_eq!(unit(Region { coherent: true, ..vouched("/dev/mine") }), Ok(1));
        board.zynqmp();
        assert_eq!(unit(vouched("/dev/mine")).is_ok(), !cfg!(target_arch = "arm"));
    }
}

#[test]
fn nobody_can_vouch_a_way_around_the_checks() {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000).uio(&[[0x2000_0000, MIB, 0]]);
    for device in ["mem", "udmabuf0", "uio0"] {
        symlink(board.path(&format!("dev/{device}")), board.path("dev/link")).unwrap();
        assert!(matches!(refusal(&board, &vouched("/dev/link")), Refusal::Misplaced { .. }));
        board.remove("dev/link");
    }
    assert!(matches!(refusal(&board, &vouched("/proc/version")), Refusal::Foreign { .. }));
}
