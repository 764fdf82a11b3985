//! Regions that are wrong. The remedies are put to use, as a user would paste them.

use std::process::Command;

use super::*;
use made_up::TREE;

/// The block of lines to paste that starts with `first`.
#[track_caller]
pub fn pasted(remedy: &str, first: &str) -> String {
    let lines = remedy.lines().skip_while(|line| !line.starts_with(&format!("  {first}")));
    let block: Vec<&str> = lines.take_while(|line| line.starts_with("  ")).collect();
    assert!(!block.is_empty(), "no {first} in {remedy}");
    block.join("\n")
}

/// Compiles the board's tree with the remedy's fragment, and gives it back as source.
#[track_caller]
pub fn tree_after(board: &Board, remedy: &str) -> String {
    let dtc = |arguments: [&str; 3]| {
        let mut command = Command::new("dtc");
        command.args(["-q", "-O", "dts"]).args(arguments).current_dir(board.root());
        common::stdout(&common::exits(&mut command, 0))
    };
    board.write("new.dts", dtc(["-I", "fs", TREE]) + &pasted(remedy, "/ {"));
    dtc(["-I", "dts", "new.dts"])
}

#[test]
fn a_range_never_set_aside_gets_the_node_and_region_that_fix_it() {
    let board = Board::new();
    configure(&board, &dev_mem(0x2000_0000));
    let findings = doctor(&board, 1);
    assert_eq!(findings.0[0]["id"], "range-in-system-ram");
    findings.says("range-in-system-ram", "evidence", "0x20000000..0x21000000");
    let remedy = findings.text("range-in-system-ram", "remedy");
    let tree = tree_after(&board, remedy);
    assert!(tree.contains("reg = <0x20000000 0x1000000>;") && tree.contains("no-map;"), "{tree}");

    board.reserve("socmem", [0x2000_0000, 0x100_0000], &["no-map"]);
    board.ram(&["00000000-1fffffff", "21000000-3fffffff"]);
    configure(&board, &pasted(remedy, "[[region]]"));
    doctor(&board, 0).says("memory-layout", "evidence", "region \"share\"");
}

#[test]
fn a_kernel_that_ignores_the_node_gets_mem() {
    let (old, failed) = (Board::new(), Board::with_hole());
    old.kernel("3.13.0-00298-g3c7cbb9");
    failed.ram(&["00000000-3fffffff"]);
    for (board, address, mem, ram) in [
        (old, 0x2000_0000, "mem=880M", "00000000-36ffffff"),
        (failed, 0x3000_0000, "mem=768M", "00000000-2fffffff"),
    ] {
        configure(&board, &dev_mem(address));
        let findings = doctor(&board, 1);
        let remedy = findings.text("range-in-system-ram", "remedy");
        assert_eq!(pasted(remedy, "mem=").trim(), mem);
        assert!(!remedy.contains("no-map;"), "{remedy}");

        configure(board.write("proc/cmdline", mem).ram(&[ram]), &pasted(remedy, "[[region]]"));
        doctor(&board, 0);
    }
}

#[test]
fn a_range_half_in_ram_is_pointed_at_what_is_set_aside() {
    let board = Board::cut_short();
    configure(&board, &dev_mem(0x2f80_0000));
    doctor(&board, 1).says("range-in-system-ram", "remedy", "address = 0x30000000");
}

#[test]
fn a_node_without_no_map_gets_just_that() {
    let board = Board::new();
    configure(board.reserve("buf@0", [0x3000_0000, 0x400_0000], &[]), &dev_mem(0x3000_0000));
    let findings = doctor_of_tree(&board, 1);
    assert_eq!(findings.alarms(), ["range-not-no-map", "driver-missing"]);
    let tree = tree_after(&board, findings.text("range-not-no-map", "remedy"));
    assert!(tree.contains("no-map;") && !tree.contains("socmem"), "{tree}");
}

#[test]
fn hidden_addresses_are_unknown_and_no_alarm() {
    let board = Board::with_hole();
    configure(board.hide_iomem().write("dev/acl0", ""), &dev_mem(0x3000_0000));
    let findings = doctor_of_tree(&board, 0);
    assert_eq!(findings.alarms(), [""; 0]);
    findings.says("unreadable", "evidence", "/proc/iomem").says(
        "region-unchecked",
        "remedy",
        "root",
    );
}

#[test]
fn a_first_region_fits_the_boards_addresses_and_cells() {
    let board = Board::new();
    board
        .cells("#address-cells", &[2])
        .cells("memory@0/reg", &[0, 0x6000_0000, 0x4000_0000])
        .ram(&["60000000-9fffffff"]);
    let findings = doctor(&board, 0);
    let tree = tree_after(&board, findings.text("memory-layout", "remedy"));
    assert!(tree.contains("reg = <0x00 0x90000000 0x4000000>;"), "{tree}");
    findings.says("memory-layout", "remedy", "address = 0x90000000");
}
