//! Regions on a made-up board, where regular files stand in for the devices.

mod dev_mem;
mod dma_buffer;
mod mmap;
mod uio;
mod uiomem;

use std::os::unix::fs::symlink;

use super::*;
use crate::config::Mapping;
use crate::system::Node;
use crate::system::made_up::Board;
use crate::units::MIB;

fn region(path: impl Into<std::path::PathBuf>, address: u64, size: u64) -> Region {
    let (name, path) = ("shared".to_owned(), path.into());
    Region { name, path, address, size: Some(size), scratch: true, ..Region::default() }
}

fn try_open(board: &Board, region: &Region, mapping: Mapping) -> Result<RegionMap, RegionError> {
    open(region, mapping, Purpose::Benchmark, &System::read(board.root()))
}

/// Both ways in must refuse it alike.
#[track_caller]
fn refusal(board: &Board, region: &Region) -> Refusal {
    let (memory, verdict) =
        describe(region, Purpose::Benchmark, &System::read(board.root())).remove(0);
    let opened = try_open(board, region, memory.mapping.unwrap_or(Mapping::Sync));
    let error = opened.err().expect("it was mapped");
    assert_eq!(verdict.unwrap_err().to_string(), error.to_string());
    assert!(error.to_string().contains("; "), "no fix in: {error}");
    error.refusal
}

fn write_first_byte(map: &RegionMap, value: u8) {
    // SAFETY: a mapping is never empty, and lives as long as `map`.
    unsafe { map.as_ptr().write_volatile(value) }
}

#[test]
#[cfg_attr(
    target_arch = "arm",
    ignore = "qemu-arm 7.2 cuts the offset; the virtual board tests it"
)]
fn an_offset_beyond_32_bits_maps_the_right_bytes() {
    let board = Board::empty();
    board.sparse("file", 0x1_0000_2000);
    let map =
        try_open(&board, &region(board.path("file"), 0x1_0000_1000, 4096), Mapping::Plain).unwrap();
    write_first_byte(&map, 7);
    assert_eq!([0x1_0000_1000, 0x1000].map(|at| board.bytes("file", at, 1)[0]), [7, 0]);
}

#[test]
fn a_file_is_whole_by_default_and_never_grown_or_created() {
    let board = Board::empty();
    board.sparse("file", 10_000);
    let rest = Region { size: None, ..region(board.path("file"), 4096, 0) };
    let map = try_open(&board, &rest, Mapping::Sync).unwrap();
    assert_eq!((map.len(), map.mapping_type()), (10_000 - 4096, MappingType::Cached));

    let too_long = region(board.path("file"), 4096, 8192);
    assert!(matches!(refusal(&board, &too_long), Refusal::PastTheEnd { len: 10_000, .. }));
    assert!(matches!(refusal(&board, &region(board.path("none"), 0, 1)), Refusal::Open { .. }));
    assert!(!board.path("none").exists());
}

#[test]
fn only_a_benchmark_needs_scratch() {
    let board = Board::empty();
    board.sparse("file", MIB);
    let precious = Region { scratch: false, ..region(board.path("file"), 0, MIB) };
    assert!(try_open(&board, &precious, Mapping::Sync).err().unwrap().is_bad_config());
    assert!(open(&precious, Mapping::Sync, Purpose::Program, &System::read(board.root())).is_ok());
}

#[test]
fn refuses_a_mapping_that_is_not_offered_or_not_configured() {
    let board = Board::empty();
    board.sparse("file", MIB);
    let only =
        |mapping: Mapping| Region { mappings: vec![mapping], ..region(board.path("file"), 0, MIB) };
    assert!(
        refusal(&board, &only(Mapping::Cached)).to_string().ends_with("choose from sync, plain")
    );
    assert!(try_open(&board, &only(Mapping::Sync), Mapping::Plain).is_err());
}

#[test]
fn refuses_what_is_neither_a_file_nor_a_known_device() {
    let board = Board::new();
    symlink("/dev/zero", board.path("dev/unknown")).unwrap();
    nix::unistd::mkfifo(&board.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(matches!(refusal(&board, &region("/dev/unknown", 0, 4096)), Refusal::UnknownDriver(_)));
    for path in [board.path("pipe"), board.path("proc"), "/proc/version".into()] {
        assert!(matches!(refusal(&board, &region(path, 0, 4096)), Refusal::Foreign { .. }));
    }
}

#[test]
fn a_real_device_cannot_stand_in_for_dev_mem() {
    let board = Board::with_hole();
    board.remove("dev/mem");
    symlink("/dev/zero", board.path("dev/mem")).unwrap();
    let safe = region("/dev/mem", 0x3000_0000, MIB);
    assert!(matches!(refusal(&board, &safe), Refusal::UnknownDriver(_)));
}

#[test]
fn eperm_from_mmap_blames_the_kernel_and_not_the_user() {
    let span = Span::new(0, 4096).unwrap();
    let eperm = std::io::Error::from_raw_os_error(nix::libc::EPERM);
    let message = Refusal::cannot_map("/dev/mem".as_ref(), span, eperm).to_string();
    assert!(message.contains("STRICT_DEVMEM"), "{message}");
    assert!(!message.contains("sudo") && !message.contains("run as root"), "{message}");
}
