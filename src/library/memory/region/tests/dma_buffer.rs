use super::*;
use crate::config::Mapping;
use crate::memory::device::cache_sync;
use crate::system::made_up::{DMA_BUFFER, TREE};

fn whole() -> Region {
    Region { size: None, ..region("/dev/udmabuf0", 0, 0) }
}

fn refused_mappings(board: &Board) -> Vec<Mapping> {
    let described = describe(&whole(), Purpose::Benchmark, &System::read(board.root())).into_iter();
    described.filter(|it| it.1.is_err()).filter_map(|it| it.0.mapping).collect()
}

#[test]
fn offers_three_mappings_at_the_address_in_sysfs() {
    let board = Board::new();
    board
        .reserve("pool@0", [0x2c00_0000, 0x40_0000], &["reusable"])
        .own("pool@0", "buffer", "ikwzm,u-dma-buf")
        .dma_buffer(0x2c10_0000);
    for (mapping, expected) in [
        (Mapping::Uncached, MappingType::StronglyOrdered),
        (Mapping::WriteCombined, MappingType::WriteCombined),
        (Mapping::Cached, MappingType::Cached),
    ] {
        let map = try_open(&board, &whole(), mapping).unwrap();
        assert_eq!((map.mapping_type(), map.len()), (expected, 1 << 20));
        assert_eq!(map.physical_address(), Some(0x2c10_0000));
    }
}

#[test]
fn sync_mode_is_right_during_mmap_and_restored_even_if_that_fails() {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000);
    let other = try_open(&board, &whole(), Mapping::Uncached).unwrap();
    let (folder, lock) = (board.path(DMA_BUFFER), other.lock.settings());
    for (before, mapping, during) in [
        ("1", Mapping::WriteCombined, "2"),
        ("0", Mapping::Uncached, "1"),
        ("5", Mapping::WriteCombined, "6"),
        ("6", Mapping::Cached, "2"),
    ] {
        board.write(&format!("{DMA_BUFFER}/sync_mode"), before);
        let failed = cache_sync::with_mode(&folder, lock.as_ref().unwrap(), mapping, || {
            assert_eq!(board.attribute("sync_mode"), during);
            Err::<(), _>(Refusal::NoSize)
        });
        assert!(matches!(failed, Err(Refusal::NoSize)));
        assert_eq!(board.attribute("sync_mode"), before);
    }
}

#[test]
fn before_1_4_every_sync_sets_offset_size_and_direction() {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000);
    let names = ["sync_offset", "sync_size", "sync_direction", "sync_for_device", "sync_for_cpu"];
    let attributes = || names.map(|name| board.attribute(name));
    let part = region("/dev/udmabuf0", 0x2000, 0x4000);

    try_open(&board, &part, Mapping::Uncached).unwrap().sync_for_device(0..100).unwrap();
    assert_eq!(attributes(), ["0x0", "1048576", "0", "0", "0"]);

    let map = try_open(&board, &part, Mapping::Cached).unwrap();
    board.write(&format!("{DMA_BUFFER}/sync_for_cpu"), "0\n");
    map.sync_for_device(64..64 + 100).unwrap();
    assert_eq!(attributes(), ["8256", "100", "1", "1", "0"]);
    // Another user of the buffer changes them all.
    board.dma_buffer(0x2c00_0000);
    assert!(
        map.sync_for_cpu(1..1 + 0x4000).is_err()
            && map.sync_for_cpu(usize::MAX - 2..usize::MAX).is_err()
    );
    map.sync_for_cpu(0..0x4000).unwrap();
    assert_eq!(attributes(), ["8192", "16384", "2", "0", "1"]);
    drop(map);
    assert_eq!(attributes(), ["0", "1048576", "0", "1", "1"]);
}

#[test]
fn a_no_map_pool_faults_on_64_bit_arm_under_its_uncached_mapping() {
    let board = Board::with_hole();
    board.zynqmp().own("buf@0", "buffer", "ikwzm,u-dma-buf").dma_buffer(0x3000_0000);
    let described = describe(&whole(), Purpose::Benchmark, &System::read(board.root()));
    let faulting = described.into_iter().filter(|it| it.0.faults_if_unaligned);
    assert_eq!(Vec::from_iter(faulting.filter_map(|it| it.0.mapping)), [Mapping::Uncached]);
}

#[test]
fn a_no_map_pool_is_never_synced() {
    let board = Board::with_hole();
    board.own("buf@0", "buffer", "ikwzm,u-dma-buf").dma_buffer(0x3000_0000);
    // Known by /proc/iomem alone, by the tree alone, and by the owner of a pool placed at boot.
    board.remove(&format!("{TREE}/reserved-memory/buf@0/no-map"));
    assert_eq!(refused_mappings(&board), [Mapping::Cached]);
    board.property("reserved-memory/buf@0/no-map", "").hide_iomem();
    assert_eq!(refused_mappings(&board), [Mapping::Cached]);
    board.remove(&format!("{TREE}/reserved-memory/buf@0/reg"));
    board.cells("reserved-memory/buf@0/size", &[0x40_0000]);
    assert_eq!(refused_mappings(&board), [Mapping::Cached]);

    let error = try_open(&board, &whole(), Mapping::Cached).err().unwrap();
    assert!(error.to_string().contains("shared-dma-pool with reusable"), "{error}");
    assert_eq!(board.attribute("sync_for_device"), "0");

    board.property("buffer/device-name", "another\0");
    assert_eq!(refused_mappings(&board), []);
}

#[test]
fn without_quirk_mmap_nothing_is_cached() {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000).write(&format!("{DMA_BUFFER}/quirk_mmap_mode"), "1\n");
    assert_eq!(refused_mappings(&board), [Mapping::Cached]);
}

#[test]
fn knows_the_drivers_former_class() {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000);
    std::fs::rename(board.path("sys/class/u-dma-buf"), board.path("sys/class/udmabuf")).unwrap();
    assert!(try_open(&board, &whole(), Mapping::WriteCombined).is_ok());
    let too_long = region("/dev/udmabuf0", 4096, MIB);
    assert!(matches!(refusal(&board, &too_long), Refusal::PastTheEnd { .. }));
}

fn with_version(version: &str) -> Board {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000).write(&format!("{DMA_BUFFER}/driver_version"), version);
    board
}

#[test]
fn from_1_4_a_sync_names_its_range_and_changes_no_setting() {
    let board = with_version("1.4.0\n");
    let map = try_open(&board, &region("/dev/udmabuf0", 0x2000, 0x4000), Mapping::Cached).unwrap();
    map.sync_for_device(0x40..0x40 + 100).unwrap();
    map.sync_for_cpu(0x3ff8..0x3ff8 + 8).unwrap();
    let names = ["sync_for_device", "sync_for_cpu", "sync_offset", "sync_size", "sync_direction"];
    assert_eq!(
        names.map(|name| board.attribute(name)),
        ["0x0000204000000075", "0x00005ff000000019", "0x0", "1048576", "0"]
    );
}

#[test]
fn a_range_that_one_write_cannot_name_is_synced_by_the_settings() {
    let board = with_version("4.5.2\n");
    board.write(&format!("{DMA_BUFFER}/size"), "5000\n");
    let _map = try_open(&board, &whole(), Mapping::Cached).unwrap();
    assert_eq!(["sync_size", "sync_for_cpu"].map(|name| board.attribute(name)), ["5000", "1"]);
}

#[test]
fn an_address_is_refused_where_the_driver_would_ignore_it() {
    let part = region("/dev/udmabuf0", 0x2000, 0x4000);
    let unversioned = with_version("");
    unversioned.remove(&format!("{DMA_BUFFER}/driver_version"));
    for board in [with_version("1.3.1\n"), with_version("1.3.2-rc1\n"), unversioned] {
        assert!(refusal(&board, &part).to_string().contains("set address = 0"));
        assert!(try_open(&board, &whole(), Mapping::Cached).is_ok());
    }
    for version in ["1.3.2\n", "1.4.2-rc1\n", "1.10.0\n"] {
        assert!(try_open(&with_version(version), &part, Mapping::Uncached).is_ok(), "{version}");
    }
}

#[test]
fn a_coherent_buffer_is_only_mapped_cached_and_needs_no_sync() {
    let board = with_version("4.5.2\n");
    board.write(&format!("{DMA_BUFFER}/dma_coherent"), "1\n");
    let offered = describe(&whole(), Purpose::Benchmark, &System::read(board.root())).into_iter();
    assert_eq!(Vec::from_iter(offered.filter_map(|it| it.0.mapping)), [Mapping::Cached]);
    let named = Region { mappings: vec![Mapping::WriteCombined], ..whole() };
    assert!(refusal(&board, &named).to_string().ends_with(r#"set mappings = ["cached"]"#));
    try_open(&board, &whole(), Mapping::Cached).unwrap().sync_for_device(0..64).unwrap();
    assert_eq!(board.attribute("sync_for_device"), "0");
}

#[test]
fn a_lock_in_sysfs_which_any_user_can_take_holds_nothing_up() {
    use nix::fcntl::{Flock, FlockArg};
    let board = with_version("1.3.2\n");
    let folder = std::fs::File::open(board.path(DMA_BUFFER)).unwrap();
    let _lock = Flock::lock(folder, FlockArg::LockExclusive).unwrap();
    assert!(try_open(&board, &whole(), Mapping::Cached).is_ok());
}

#[test]
fn on_arm_a_write_combined_buffer_has_an_ordered_view_to_drain_its_stores() {
    let board = with_version("4.5.2\n");
    for mapping in [Mapping::Uncached, Mapping::WriteCombined, Mapping::Cached] {
        let map = try_open(&board, &whole(), mapping).unwrap();
        let expected = cfg!(target_arch = "arm") && mapping == Mapping::WriteCombined;
        assert_eq!(map.ordered_word().is_some(), expected, "{mapping}");
    }
    assert_eq!(board.attribute("sync_mode"), "1");
}

#[cfg(target_arch = "aarch64")]
#[test]
fn on_64_bit_arm_a_short_sync_needs_no_driver() {
    let board = Board::new();
    board.zynqmp().dma_buffer(0x2c00_0000);
    let map = try_open(&board, &whole(), Mapping::Cached).unwrap();
    board.dma_buffer(0x2c00_0000);
    map.sync_for_device(0..64).unwrap();
    map.sync_for_cpu(0..64).unwrap();
    assert_eq!(["sync_for_device", "sync_for_cpu"].map(|name| board.attribute(name)), ["0", "0"]);
}

#[test]
fn a_buffer_behind_an_iommu_is_refused_where_the_driver_would_map_its_bus_address() {
    let board = with_version("5.5.0\n");
    let group = format!("{DMA_BUFFER}/device/iommu_group/type");
    assert!(matches!(refusal(board.write(&group, "DMA\n"), &whole()), Refusal::BehindIommu));
    assert_eq!(refused_mappings(board.write(&group, "identity\n")), []);
    board.write(&group, "DMA-FQ\n").write(&format!("{DMA_BUFFER}/quirk_mmap_mode"), "1\n");
    assert_eq!(refused_mappings(&board), [Mapping::Cached]);
}

fn open_to_read(board: &Board) -> Result<RegionMap, RegionError> {
    open(&whole(), Mapping::Cached, Purpose::Reading, &System::read(board.root()))
}

#[test]
fn on_a_cortex_a9_a_reader_never_invalidates_beside_a_writer() {
    let board = with_version("5.5.0\n");
    let reader = open_to_read(&board).unwrap();
    reader.sync_for_cpu(0..64).unwrap();
    assert_eq!(board.attribute("sync_for_cpu"), "0x0000000000000049");

    // A program that comes later, takes no lock, and keeps only its mapping.
    let script =
        "import mmap; f = open('dev/udmabuf0', 'r+b'); m = mmap.mmap(f.fileno(), 0); input('\\n')";
    let mut python = std::process::Command::new("python3");
    python.args(["-c", script]).current_dir(board.root());
    let piped = std::process::Stdio::piped;
    let mut writer = python.stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    std::io::Read::read_exact(writer.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    board.write(&format!("{DMA_BUFFER}/sync_for_cpu"), "0\n");
    let pid = format!("(pid {})", writer.id());
    assert!(reader.sync_for_cpu(0..64).unwrap_err().to_string().contains(&pid));
    assert!(open_to_read(&board).err().unwrap().to_string().contains(&pid));
    assert_eq!(board.attribute("sync_for_cpu"), "0");
    writer.wait().unwrap();
    reader.sync_for_cpu(0..64).unwrap();
    assert_eq!(board.attribute("sync_for_device"), "0x0000000000000045");

    let _own_writer = try_open(&board, &whole(), Mapping::Cached).unwrap();
    assert!(reader.sync_for_cpu(0..64).is_err());
}

#[cfg(target_arch = "aarch64")]
#[test]
fn on_64_bit_arm_a_reader_syncs_any_length_by_itself() {
    let board = Board::new();
    board.zynqmp().dma_buffer(0x2c00_0000);
    let _writer = try_open(&board, &whole(), Mapping::Uncached).unwrap();
    open_to_read(&board).unwrap().sync_for_cpu(0..1 << 20).unwrap();
    assert_eq!(board.attribute("sync_for_cpu"), "0");
}

#[test]
fn a_programs_own_mapping_has_the_type_of_the_regions_that_sync_mode_selects() {
    let board = Board::new();
    board.dma_buffer(0x2c00_0000);
    for (mode, o_sync, mapping) in [
        (1, true, Mapping::Uncached),
        (2, true, Mapping::WriteCombined),
        (2, false, Mapping::Cached),
        (5, false, Mapping::Uncached),
        (4, true, Mapping::Cached),
    ] {
        board.write(&format!("{DMA_BUFFER}/sync_mode"), format!("{mode}\n"));
        let system = System::read(board.root());
        let own = as_mapped("/dev/udmabuf0".as_ref(), (0, 4096), o_sync, &system).unwrap();
        let described = describe(&whole(), Purpose::Benchmark, &system).into_iter();
        let (region, _) = described.into_iter().find(|it| it.0.mapping == Some(mapping)).unwrap();
        assert_eq!((own.mapping, own.declared_type), (region.mapping, region.declared_type));
    }
}
