use super::*;

fn whole() -> Region {
    region("/dev/uiomem0", 0, MIB)
}

#[test]
fn it_has_an_address_and_three_mappings_and_its_cached_one_is_synced() {
    let board = Board::with_hole();
    board.uiomem(0x3000_0000);
    let described = describe(&whole(), Purpose::Benchmark, &System::read(board.root()));
    let found = described.iter().map(|(it, verdict)| (it.kind, it.declared_type, verdict.is_ok()));
    let types = [MappingType::StronglyOrdered, MappingType::WriteCombined, MappingType::Cached];
    assert_eq!(Vec::from_iter(found), types.map(|it| (MemoryKind::Uiomem, Some(it), true)));

    let map = try_open(&board, &whole(), Mapping::Cached).unwrap();
    assert_eq!(map.physical_address(), Some(0x3000_0000));
    map.sync_for_cpu(4096..8192).unwrap();
    let command = std::fs::read_to_string(board.path("sys/class/uiomem/uiomem0/sync_for_cpu"));
    assert_eq!(command.unwrap(), "0x0000100000001009\n");
}

#[test]
fn its_range_is_checked_as_any_that_a_user_has_chosen() {
    let refusal_at = |address| refusal(Board::with_hole().uiomem(address), &whole());
    assert!(matches!(refusal_at(0x1000_0000), Refusal::InSystemRam { .. }));
    assert!(matches!(refusal_at(0xc000_0000), Refusal::FpgaUnknown));
    assert!(matches!(refusal_at(0xffc0_0000), Refusal::ChipsRegisters { .. }));
}
