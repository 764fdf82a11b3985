//! Pools for DMA, and the u-dma-buf devices that take from them.

use super::ranges::{pasted, tree_after};
use super::*;

const DMA_REGION: &str = "[[region]]\nname = 'dma'\npath = '/dev/udmabuf0'\n";

/// The driver is loaded and has its node, but made no device.
fn after_failed_probe() -> Board {
    let board = Board::new();
    board
        .reserve("in@20000000", [0x2000_0000, 0x800_0000], &["reusable"])
        .own("in@20000000", "capture", "ikwzm,u-dma-buf")
        .property("capture/device-name", "udmabuf0\0")
        .write("proc/modules", "u_dma_buf 24576 0 - Live 0x0\n")
        .write("dev/acl0", "");
    configure(&board, DMA_REGION);
    board
}

#[test]
fn a_misaligned_pool_is_named_and_aligned() {
    let board = Board::new();
    board.reserve("image_buf@0", [0x2c00_0000, 0x10_0000], &["reusable"]);
    for (config, reg) in [
        ("", "reg = <0x2c000000 0x400000>;"),
        ("CONFIG_FORCE_MAX_ZONEORDER=12\n", "reg = <0x2c000000 0x800000>;"),
    ] {
        let findings = doctor(board.kernel_config(config), 0);
        findings.says("pool-misaligned", "summary", "image_buf@0");
        assert!(tree_after(&board, findings.text("pool-misaligned", "remedy")).contains(reg));
    }
    board.reserve("image_buf@0", [0x2c00_0000, 0x80_0000], &[]);
    assert_eq!(doctor(&board, 0).find("pool-misaligned"), None);
}

#[test]
fn an_aligned_pool_keeps_clear_of_its_neighbour() {
    let board = Board::new();
    board.reserve("image_buf@0", [0x2c00_0000, 0x10_0000], &["reusable"]);
    board.reserve("other@0", [0x2c10_0000, 0x50_0000], &[]);
    doctor(&board, 0).says("pool-misaligned", "remedy", "reg = <0x2bc00000 0x400000>;");
}

#[test]
fn u_dma_buf_in_a_no_map_pool_is_told_to_make_it_reusable() {
    let board = Board::with_hole();
    board.own("buf@0", "buffer", "ikwzm,udmabuf-0.10.a").dma_buffer(0x3000_0000);
    configure(board.write("dev/acl0", ""), "[[region]]\nname = 'dma'\npath = '/dev/udmabuf0'\n");
    let findings = doctor_of_tree(&board, 0);
    assert_eq!(findings.alarms(), ["pool-no-map"]);
    let tree = tree_after(&board, findings.text("pool-no-map", "remedy"));
    assert!(tree.contains("shared-dma-pool") && tree.contains("reusable;"), "{tree}");
    assert!(!tree.contains("no-map"), "{tree}");
}

#[test]
fn a_missing_u_dma_buf_gets_its_nodes() {
    let board = Board::new();
    configure(&board, "[[region]]\nname = 'dma'\npath = '/dev/frames'\nsize = '5M'\n");
    let tree = tree_after(&board, doctor(&board, 0).text("region-unusable", "remedy"));
    assert!(tree.contains("device-name = \"frames\";"), "{tree}");
    assert!(tree.contains("reg = <0x30000000 0x800000>;") && !tree.contains("no-map"), "{tree}");
}

#[test]
fn a_new_pool_lies_in_linuxs_ram_and_in_one_zone() {
    let (cut, split) = (Board::cut_short(), Board::new());
    split.write("proc/zoneinfo", "  start_pfn: 0\n  start_pfn: 204800\n");
    for (board, reg) in [(cut, "<0x2b800000 0x4000000>"), (split, "<0x2e000000 0x4000000>")] {
        configure(&board, DMA_REGION);
        doctor(&board, 0).says("region-unusable", "remedy", reg);
    }
}

#[test]
fn before_linux_4_1_the_default_pool_takes_the_place_of_a_node() {
    let board = Board::new();
    configure(board.kernel("3.18.0"), DMA_REGION);
    let findings = doctor(&board, 0);
    let remedy = findings.text("region-unusable", "remedy");
    assert_eq!(pasted(remedy, "modprobe").trim(), "modprobe u-dma-buf udmabuf0=67108864");
    assert!(remedy.contains("cma=80M") && !remedy.contains("reserved-memory"), "{remedy}");
}

#[test]
fn a_pool_past_linuxs_ram_is_moved_into_it() {
    let board = Board::cut_short();
    let findings = doctor(board.reserve("pool@0", [0x3800_0000, 0x400_0000], &["reusable"]), 0);
    let tree = tree_after(&board, findings.text("pool-outside-ddr", "remedy"));
    assert!(tree.contains("reg = <0x2b800000 0x4000000>;"), "{tree}");
    board.reserve("pool@0", [0x2b80_0000, 0x400_0000], &[]);
    assert_eq!(doctor(&board, 0).find("pool-outside-ddr"), None);
}

#[test]
fn a_private_pool_does_not_hide_a_small_default_one() {
    let board = Board::new();
    board
        .reserve("pool@0", [0x3000_0000, 0x400_0000], &["reusable"])
        .own("pool@0", "buffer", "ikwzm,u-dma-buf")
        .dma_buffer(0x3000_0000)
        .cma(81_920, 15_800);
    doctor(&board, 0).says("cma-too-small", "summary", "16 MiB");
    // The page cache fills a pool, and is moved out of the way.
    assert_eq!(doctor(board.cma(327_680, 100), 0).find("cma-too-small"), None);
}

#[test]
fn a_failed_probe_gets_its_cause_and_the_kernels_words() {
    let board = after_failed_probe();
    board.write("dev/kmsg", "6,1,5,-;eth0: up\n3,2,9,-;u-dma-buf: probe failed with error -22\n");
    let findings = doctor(board.cma(98_304, 97_000), 0);
    assert_eq!(findings.alarms(), ["probe-failed", "runtime-missing"]);
    findings.says("probe-failed", "evidence", "\n  u-dma-buf: probe failed with error -22");
    findings.says("probe-failed", "remedy", "not in an overlay");
    assert!(!findings.text("probe-failed", "evidence").contains("eth0"));

    let findings = doctor(board.cma(0, 0).kernel_config("CONFIG_CMA=y\n"), 0);
    findings.says("probe-failed", "remedy", "CONFIG_DMA_CMA=y");
    assert!(!format!("{findings:?}").contains("modprobe"), "{findings:#?}");

    assert_eq!(doctor(board.dma_buffer(0x2000_0000), 0).find("probe-failed"), None);
}

#[test]
fn a_driver_that_is_not_loaded_has_not_failed() {
    let findings = doctor(after_failed_probe().remove("proc/modules"), 0);
    assert_eq!(findings.alarms(), ["region-unusable", "runtime-missing"]);
    findings.says("region-unusable", "remedy", "modprobe u-dma-buf");
}

#[test]
fn a_pool_inside_a_bus_is_named_and_gets_no_second_node() {
    let board = after_failed_probe();
    let [from, to] = ["reserved-memory", "fabric/reserved-memory"]
        .map(|node| board.path(&format!("{}/{node}", made_up::TREE)));
    board.property("fabric/ranges", "");
    std::fs::rename(from, to).unwrap();
    let findings = doctor(&board, 0);
    assert_eq!(findings.alarms(), ["probe-failed", "runtime-missing"]);
    findings.says("probe-failed", "evidence", "/fabric/reserved-memory/in@20000000");
    assert!(!format!("{findings:?}").contains("device-name"), "{findings:#?}");
}

fn with_two_pools_outside_ram() -> Board {
    let board = Board::new();
    board
        .named("A board", "xlnx,zynq-7000")
        .cells("memory@0/reg", &[0, 0x3000_0000])
        .ram(&["00000000-2fffffff"]);
    for (id, address) in [(1, 0x3000_0000), (2, 0x3200_0000)] {
        board
            .reserve(&format!("pool@{id}"), [address, 0x200_0000], &["no-map"])
            .cells(&format!("reserved-memory/pool@{id}/phandle"), &[id])
            .cells(&format!("buffer{id}/memory-region"), &[id])
            .property(&format!("buffer{id}/compatible"), "ikwzm,u-dma-buf\0");
    }
    board
}

fn remedies(board: &Board, id: &str) -> Vec<String> {
    let findings = doctor(board, 0).0.into_iter().filter(|it| it["id"] == id);
    findings.map(|it| it["remedy"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn two_pools_get_two_addresses_and_on_an_unknown_chip_none() {
    let board = with_two_pools_outside_ram();
    let moves = remedies(&board, "pool-no-map");
    assert!(
        moves[0].contains("<0x28000000 0x2000000>") && moves[1].contains("<0x22000000 0x2000000>"),
        "{moves:#?}"
    );
    let moves = remedies(board.named("A PolarFire SoC board", "microchip,mpfs"), "pool-no-map");
    assert!(
        moves.len() == 2 && moves.iter().all(|it| it.contains("alias") && !it.contains("reg =")),
        "{moves:#?}"
    );
    // One alias lies in a memory node. Made reusable where it is, it would become Linux's RAM.
    let moves = remedies(board.cells("memory@0/reg", &[0, 0x3200_0000]), "pool-no-map");
    assert!(moves.len() == 2 && moves.iter().all(|it| !it.contains("reusable")), "{moves:#?}");
}

#[test]
fn two_missing_buffers_get_nodes_that_compile_together_or_one_command() {
    let board = Board::new();
    configure(&board, &format!("{DMA_REGION}[[region]]\nname = 'more'\npath = '/dev/frames'\n"));
    let fragments =
        Vec::from_iter(remedies(&board, "region-unusable").iter().map(|it| pasted(it, "/ {")));
    let tree = tree_after(&board, &fragments.join("\n"));
    assert_eq!(["shared-dma-pool", "ikwzm,u-dma-buf"].map(|it| tree.matches(it).count()), [2, 2]);
    for remedy in remedies(board.kernel("3.18.0"), "region-unusable") {
        assert!(
            remedy.contains("cma=144M") && remedy.ends_with("udmabuf0=67108864 udmabuf1=67108864"),
            "{remedy}"
        );
    }
}

#[test]
fn a_pool_beyond_the_dma_mask_is_the_cause_until_the_mask_is_widened() {
    let board = after_failed_probe();
    board
        .zynqmp()
        .cells("#address-cells", &[2])
        .cells("memory@0/reg", &[0, 0, 0x4000_0000, 8, 0, 0x8000_0000])
        .cells("reserved-memory/#address-cells", &[2])
        .cells("reserved-memory/in@20000000/reg", &[8, 0x5000_0000, 0x400_0000])
        .ram(&["00000000-3fffffff", "800000000-87fffffff"]);
    doctor(&board, 0).says("probe-failed", "evidence", "DMA mask of 32 bits").says(
        "probe-failed",
        "remedy",
        "dma-mask = <64>;",
    );
    doctor(board.cells("capture/dma-mask", &[64]), 0).says(
        "probe-failed",
        "evidence",
        "does not show",
    );
}

#[test]
fn a_parameter_that_asks_for_more_than_the_pool_has_is_no_missing_parameter() {
    let board = Board::new();
    board.write("proc/modules", "u_dma_buf 24576 0 - Live 0x0\n").cma(65_536, 63_488);
    configure(board.write("sys/module/u_dma_buf/parameters/udmabuf0", "67108864\n"), DMA_REGION);
    let findings = doctor(&board, 0);
    findings.says("probe-failed", "evidence", "62 MiB free").says(
        "probe-failed",
        "remedy",
        "cma=80M",
    );
    assert_eq!(findings.find("region-unusable"), None);
}

#[test]
fn a_cma_that_the_kernel_did_not_grant_is_named_with_a_size_that_fits() {
    let board = Board::new();
    board.zynqmp().cma(0, 0).write("proc/cmdline", "cma=2200M\n");
    doctor(&board, 0).says("cma-too-small", "summary", "could not reserve").says(
        "cma-too-small",
        "remedy",
        "cma=496M",
    );
}
