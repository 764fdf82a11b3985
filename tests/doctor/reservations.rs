//! What the kernel made of the tree's reserved nodes, and where the boot loader left the tree.

use std::os::unix::fs::FileExt;

use super::booting::{MIB, Machine};
use super::ranges::pasted;
use super::*;

const ID: &str = "range-in-system-ram";

fn bench(board: &Board, more: &str, status: i32) -> Value {
    common::json(
        &mut socmem(board, &format!("bench copy --memory share --size 64K --time 1s {more}")),
        status,
    )
}

#[test]
fn a_rejected_node_is_an_error_with_no_region_and_moves_down() {
    let mut machine = Machine::new("xlnx,zynqmp", "6.1.30", "");
    machine.source = machine.reserve("weights@70000000", &(0x7000_0000..0x7ff0_0000), "no-map;");
    let findings = doctor(&machine.boot().board, 1);
    findings.says(ID, "evidence", "overlaps 0x7ea04000..").says(
        ID,
        "remedy",
        "reg = <0x0 0x5fc00000 0x0 0xff00000>;",
    );
    assert!(!format!("{findings:?}").contains("mem="));
}

#[test]
fn a_node_from_an_overlay_goes_into_the_boot_tree_at_its_own_address() {
    let (mut machine, range) =
        (Machine::new("xlnx,zynqmp", "5.15.0", ""), 0x6000_0000..0x6100_0000);
    machine.overlay = machine.reserve("frames@60000000", &range, "no-map;")
        + &machine.device("frames@60000000", &range, "generic-uio");
    let findings = doctor(&machine.boot().board, 1);
    assert_eq!(findings.alarms(), [ID]);
    findings.says(ID, "evidence", "an overlay added").says(
        ID,
        "remedy",
        "reg = <0x0 0x60000000 0x0 0x1000000>;",
    );
}

#[test]
fn a_uio_map_with_no_node_is_an_error_with_no_region() {
    let mut machine = Machine::new("xlnx,zynq-7000", "6.1.0", "");
    machine.source = machine.device("frames@20000000", &(0x2000_0000..0x2010_0000), "generic-uio");
    doctor(&machine.boot().board, 1)
        .says(ID, "summary", "UIO map at 0x20000000")
        .says(ID, "remedy", "no-map;");
}

#[test]
fn a_parent_that_linux_skips_is_the_cause() {
    let mut machine = Machine::new("xlnx,zynq-7000", "6.1.0", "");
    machine.source =
        machine.reserve("buffer@a000000", &(0xa00_0000..0xc00_0000), "").replace("ranges;", "");
    doctor(&machine.boot().board, 1).says(ID, "remedy", "an empty ranges");
}

#[test]
fn a_node_without_no_map_is_measured_if_the_kernel_booted_with_it() {
    let mut machine = Machine::new("xlnx,zynq-7000", "5.15.0", "");
    machine.source = machine.reserve("labuf@a000000", &(0xa00_0000..0xc00_0000), "");
    let board = machine.boot().board;
    configure(&board, &dev_mem(0xa00_0000));
    assert_eq!(doctor(&board, 0).alarms(), [""; 0]);
    let record = bench(&board, "--read-only", 0);
    assert_eq!(common::distinct(&record, "memory=share mapping=sync", "case status"), ["read ok"]);
    assert_eq!(record["memories"][1]["declared_type"], "write-combined");

    doctor(board.remove("sys/firmware/fdt"), 1).says("range-not-no-map", "remedy", "no-map;");
}

fn cut_below_the_tree(has_memreserve: bool) -> Machine {
    let machine = Machine::new("xlnx,zynq-7000", "5.15.19", "");
    Machine { mem: Some(960 * MIB), tree_at: (0x3ead_4000, has_memreserve), ..machine }
}

#[test]
fn the_top_of_a_bank_is_never_offered_and_a_memreserve_entry_is_refused() {
    let board = cut_below_the_tree(true).boot().board;
    let offer = pasted(doctor(&board, 0).text("memory-layout", "remedy"), "[[region]]");
    assert!(offer.contains("address = 0x30000000"), "{offer}");
    configure(&board, &dev_mem(0x3e00_0000));
    doctor(&board, 1).says("range-in-use", "evidence", "/memreserve/");
}

#[test]
fn the_live_tree_is_found_wherever_it_lies_and_a_dead_one_is_no_obstacle() {
    // On a page, inside one, reaching into the region from below, and leaving it at the top.
    for address in [0x3ead_4000, 0x3ead_4128, 0x3dff_ff80, 0x3eff_ff80] {
        let board = Machine { tree_at: (address, false), ..cut_below_the_tree(false) }.boot().board;
        configure(&board, &(dev_mem(0x3e00_0000) + "scratch = true\n"));
        doctor(&board, 0).says("region-unchecked", "remedy", "address = 0x30000000");
        let before = board.bytes("dev/mem", 0x3e00_0000, 1 << 16);
        common::assert_reasons(
            &bench(&board, "", 1),
            "memory=share mapping=sync",
            &["holds the device tree"],
        );
        assert_eq!(board.bytes("dev/mem", 0x3e00_0000, 1 << 16), before);
    }
    let board = cut_below_the_tree(false).boot().board;
    let others =
        Machine::new("xlnx,zynq-7000", "5.15.19", "/ { model = \"U-Boot's own\"; };").boot().board;
    let memory = std::fs::File::options().write(true).open(board.path("dev/mem")).unwrap();
    memory
        .write_all_at(&std::fs::read(others.path("sys/firmware/fdt")).unwrap(), 0x3f80_0000)
        .unwrap();
    configure(&board, &(dev_mem(0x3f00_0000) + "scratch = true\n"));
    bench(&board, "", 0);
    bench(board.remove("sys/firmware/fdt"), "", 0);
}
