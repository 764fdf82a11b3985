//! Each chip gets its own windows and advice, and an unknown one gets none.

use super::*;

fn in_fpga(address: u64, bridge: &str) -> String {
    let region = dev_mem(address).replace("16M", "4K");
    format!("{region}bridge = '{bridge}'\nassume_bridge_enabled = true\n")
}

fn with_design(compatible: &str) -> Board {
    let board = Board::new();
    board.named("A board", compatible).mainline_fpga("operating", &[]);
    board
}

#[test]
fn a_zynq_has_its_own_windows_and_none_of_alteras_advice() {
    let board = with_design("xlnx,zynq-7000");
    configure(&board, &dev_mem(0x4400_0000));
    doctor(&board, 1).says("region-unusable", "remedy", "bridge = \"gp0\"");
    configure(&board, &in_fpga(0x4400_0000, "gp0"));
    let findings = doctor(&board, 0);
    assert_eq!(findings.alarms(), [""; 0]);
    assert!(!["hps2fpga", "aocl", "acl0"].iter().any(|it| format!("{findings:?}").contains(it)));

    // Its control registers lie in the Cyclone V's window.
    for bridge in ["hps2fpga", "gp1"] {
        configure(&board, &in_fpga(0xf800_0000, bridge));
        doctor(&board, 1).says("region-unusable", "evidence", "not wholly behind a bridge");
    }
}

#[test]
fn one_bridges_name_leads_to_each_chips_own_window() {
    for (compatible, window, elsewhere) in [
        ("altr,socfpga-arria5 altr,socfpga", 0xff20_0000, 0xf900_0000),
        ("intel,socfpga-agilex", 0xf900_0000, 0xff20_0000),
        ("intel,socfpga-agilex5", 0x2000_0000, 0xff20_0000),
    ] {
        let board = with_design(compatible);
        if window < 0x4000_0000 {
            board.cells("memory@0/reg", &[0x8000_0000, 0x4000_0000]).ram(&["80000000-bfffffff"]);
        }
        configure(&board, &in_fpga(window, "lwhps2fpga"));
        assert_eq!(doctor(&board, 0).alarms(), [""; 0], "{compatible}");
        configure(&board, &in_fpga(elsewhere, "lwhps2fpga"));
        assert_eq!(doctor(&board, 1).alarms(), ["region-unusable"], "{compatible}");
    }
}

#[test]
fn an_unknown_chip_keeps_its_ddr_regions_and_has_no_window() {
    let board = Board::with_hole();
    board.named("V2P-CA9", "arm,vexpress,v2p-ca9 arm,vexpress").mainline_fpga("operating", &[]);
    configure(&board, &dev_mem(0x3000_0000));
    let findings = doctor(&board, 0);
    assert_eq!(findings.alarms(), [""; 0]);
    findings.says("memory-layout", "evidence", "chip: unknown");

    configure(&board, &in_fpga(0xc000_0000, "hps2fpga"));
    doctor(&board, 1).says("region-unusable", "remedy", "its bridge line");
}

#[test]
fn a_tree_that_names_no_board_still_gets_the_chips_facts() {
    let board = with_design("altr,socfpga-cyclone5 altr,socfpga");
    doctor(&board, 0)
        .says("memory-layout", "evidence", "chip: Cyclone V SoC; DDR peak unknown")
        .says("memory-layout", "evidence", "0xc0000000..0xfc000000  hps2fpga")
        .says("memory-layout", "remedy", "ceiling = ");
    board.write("sys/kernel/debug/clk/clk_summary", " ddr_dqs_clk  0  0  300000000  0  0\n");
    doctor(&board, 0).says("memory-layout", "evidence", "DDR peak 2.4");
}

#[test]
fn the_user_can_vouch_for_a_design_only_where_the_kernel_cannot_know() {
    let (mainline, altera) = (Board::new(), Board::new());
    mainline.mainline_fpga("power off", &[]);
    altera.altera_fpga("reset phase", &[]);
    let region = in_fpga(0xc000_0000, "hps2fpga");
    configure(&mainline, &region);
    doctor(&mainline, 0).says("fpga-not-configured", "remedy", "assume_fpga_configured = true");

    for (board, is_refused) in [(mainline, false), (altera, true)] {
        configure(&board, &format!("{region}assume_fpga_configured = true\n"));
        assert_eq!(doctor(&board, 0).find("fpga-not-configured").is_some(), is_refused);
    }
}

#[test]
fn another_chips_bridge_is_refused_with_the_line_to_paste() {
    let board = with_design("xlnx,zynq-7000");
    configure(&board, &in_fpga(0x4400_0000, "hps2fpga"));
    doctor(&board, 1).says("region-unusable", "evidence", "Zynq-7000 has no bridge hps2fpga").says(
        "region-unusable",
        "remedy",
        "\n  bridge = \"gp0\"",
    );
}

#[test]
fn a_zynqs_ports_need_only_a_design_also_on_a_kernel_with_xdevcfg() {
    let board = Board::new();
    board.named("A board", "xlnx,zynq-7000");
    configure(&board, &format!("{}bridge = 'gp0'", dev_mem(0x4400_0000)));
    for (done, alarms) in [("0\n", &["fpga-not-configured"][..]), ("1\n", &[])] {
        board.write("sys/bus/platform/drivers/xdevcfg/f8007000.devcfg/prog_done", done);
        assert_eq!(doctor(&board, 0).alarms(), alarms);
    }
}

#[test]
fn an_agilex_is_not_called_empty_and_doctor_names_what_its_row_leaves_out() {
    let board = Board::new();
    board.named("A board", "intel,socfpga-agilex").mainline_fpga("unknown", &[]);
    let findings = doctor(&board, 0);
    assert_eq!(findings.alarms(), [""; 0]);
    findings.says("memory-layout", "evidence", "may start at 0x2000000000");
    configure(&board, &in_fpga(0xf900_0000, "lwhps2fpga"));
    doctor(&board, 0).says("region-unchecked", "remedy", "assume_fpga_configured = true");
}

#[test]
fn a_pynq_image_names_its_board_under_chosen() {
    let board = with_design("xlnx,zynq-7000");
    board.remove("proc/device-tree/model").property("chosen/pynq_board", "Pynq-Z2\0");
    doctor(&board, 0).says("memory-layout", "evidence", "DDR peak 2.10 GB/s");
}

#[test]
fn a_64_bit_chip_gets_source_with_two_cells_and_its_own_page_of_the_manual() {
    let board = Board::new();
    board.zynqmp().cells("#address-cells", &[2]).cells("#size-cells", &[2]);
    board.cells("memory@0/reg", &[0, 0, 0, 0x4000_0000]);
    doctor(&board, 0)
        .says("memory-layout", "remedy", "reg = <0x0 0x30000000 0x0 0x4000000>;")
        .says("memory-layout", "remedy", "socmem manual board")
        .says("memory-layout", "evidence", "HPC0");
}
