use proptest::prelude::*;

use super::*;
use crate::units::MIB;

const IOMEM: &str = "\
00000000-2fffffff : System RAM
  00008000-00afffff : Kernel code
34000000-3fffffff : System RAM
80000000-afffffff : System RAM (boot alias)
";

fn span(start: u64, end: u64) -> Span {
    Span { start, end }
}

#[test]
fn iomem_ends_are_inclusive_and_an_alias_is_not_ram() {
    for text in [IOMEM.to_owned(), IOMEM.replace('\n', "\r\n") + "\n"] {
        let resources = iomem(text.as_bytes()).unwrap();
        let ram: Vec<Span> = resources.iter().filter(|it| it.is_ram()).map(|it| it.span).collect();
        assert_eq!(ram, [span(0, 0x3000_0000), span(0x3400_0000, 0x4000_0000)]);
    }
}

#[test]
fn hidden_addresses_differ_from_a_damaged_iomem() {
    assert_eq!(iomem(b"00000000-00000000 : System RAM\n"), Some(Vec::new()));
    for text in ["", "00000000-2fffffff : Syst", "00000000-2fffffff : System RAM\n34000000-3f"] {
        assert_eq!(iomem(text.as_bytes()), None, "{text}");
    }
}

#[test]
fn meminfo_counts_in_kib_and_distrusts_a_cut_line() {
    let text = b"CmaTotal:          16384 kB\nCmaFree:           159";
    assert_eq!((meminfo(text, "CmaTotal"), meminfo(text, "CmaFree")), (Some(16 * MIB), None));
}

#[test]
fn reads_boot_sizes_as_the_kernel_does() {
    let line = b"vmem=1M mem=768m mem=nopentium mem=0x100000@0x20000000 \
                 cma=64MB@0x10000000-0x30000000 -- mem=1G\n";
    let sized = |size, start| BootSize { size, start };
    assert_eq!(boot_sizes(line, "mem"), [sized(768 * MIB, None), sized(MIB, Some(0x2000_0000))]);
    assert_eq!(boot_sizes(line, "cma"), [sized(64 * MIB, Some(0x1000_0000))]);
    assert_eq!(kernel_size("010K"), Some(8 * KIB));
}

#[test]
fn reads_locks_that_are_held() {
    let text = b"1: POSIX  ADVISORY  WRITE 71 00:0a:5 4096 8191\n\
                 1: -> POSIX  ADVISORY  WRITE 72 00:0a:5 0 EOF\n\
                 2: OFDLCK ADVISORY  READ  -1 103:02:9 0 EOF\n\
                 3: LEASE  ACTIVE    READ  74 00:0a:5 0 EOF\n";
    let lock = |pid, file, span| Lock { pid, is_shared_flock: false, hold: Hold { file, span } };
    assert_eq!(
        locks(text),
        [lock(Some(71), (0, 10, 5), span(4096, 8192)), lock(None, (259, 2, 9), span(0, u64::MAX))]
    );
}

#[test]
fn a_mapping_of_dev_mem_gives_its_physical_range() {
    let text = b"b6e00000-b6f00000 rw-s c0000000 00:06 1028       /dev/my mem\n";
    let hold = Hold { file: (0, 6, 1028), span: span(0xc000_0000, 0xc010_0000) };
    let found = maps(text).into_iter().map(|it| (it.hold, it.path));
    assert_eq!(Vec::from_iter(found), [(hold, "/dev/my mem".to_owned())]);
}

fn encode(value: u64, cells: u64) -> Vec<u8> {
    value.to_be_bytes()[8 - 4 * cells as usize..].to_vec()
}

proptest! {
    #![proptest_config(crate::seeded_cases(512))]

    #[test]
    fn reg_reads_back_and_refuses_a_cut(
        pairs in prop::collection::vec((any::<u32>(), 1..u32::MAX), 1..4),
        address_cells in 1..=2u64,
        size_cells in 1..=2u64,
        cut in 1..8usize,
    ) {
        let spans: Vec<Span> =
            pairs.iter().map(|&(start, size)| Span::new(start.into(), size.into()).unwrap()).collect();
        let pair = |it: &Span| [encode(it.start, address_cells), encode(it.size(), size_cells)].concat();
        let bytes: Vec<u8> = spans.iter().flat_map(pair).collect();
        prop_assert_eq!(reg(&bytes, address_cells, size_cells), Some(spans));
        prop_assert_eq!(reg(&bytes[..bytes.len() - cut], address_cells, size_cells), None);
    }

    #[test]
    fn iomem_reads_back(start in 0..1u64 << 48, size in 2..1u64 << 40) {
        let text = format!("{start:08x}-{:08x} : System RAM\n", start + size - 1);
        prop_assert_eq!(iomem(text.as_bytes()).unwrap()[0].span, span(start, start + size));
    }

    #[test]
    fn a_boot_size_reads_back(count in 1..100_000u64, power in 0..4usize, start: u32) {
        let line = format!("quiet mem={count}{}@{start:#x}", ["", "K", "m", "G"][power]);
        let expected = BootSize { size: count << (10 * power), start: Some(start.into()) };
        prop_assert_eq!(boot_sizes(line.as_bytes(), "mem"), [expected]);
    }

    #[test]
    fn damage_never_yields_a_backward_range(at in 0..IOMEM.len(), junk: Vec<u8>, count in 0..4u64) {
        let bytes = [&IOMEM.as_bytes()[..at], &junk].concat();
        let listed = iomem(&bytes).into_iter().flatten().map(|it| it.span);
        let mapped = maps(&bytes).into_iter().map(|it| it.hold.span);
        for span in listed.chain(mapped).chain(reg(&junk, count, 2).into_iter().flatten()) {
            prop_assert!(span.start < span.end);
        }
    }
}
