//! Findings on the machine as a whole.

use std::process::Stdio;

use super::*;

const RUNTIME: &str = "rte/host/arm32/lib/libalteracl.so";
const BOARD_LIBRARY: &str = "rte/board/c5soc/arm32/lib/libintel_soc32_mmd.so";

fn healthy() -> Board {
    let board = Board::with_hole();
    board.mainline_fpga("operating", &[("hps2fpga", "enabled")]);
    for file in ["dev/acl0", RUNTIME, BOARD_LIBRARY, "socmem.aocx"] {
        board.write(file, "");
    }
    let opencl = format!("[opencl]\nlibrary = '../../{RUNTIME}'\nimages = ['../../socmem.aocx']\n");
    configure(&board, &(opencl + &dev_mem(0x3000_0000)));
    board
}

#[test]
fn a_healthy_board_gets_its_layout_and_nothing_else() {
    let findings = doctor(&healthy(), 0);
    assert_eq!(findings.0.len(), 1, "{findings:#?}");
    findings
        .says("memory-layout", "summary", "share one DDR of 1 GiB")
        .says(
            "memory-layout",
            "evidence",
            "Socrates II (profile socrates-ii, model \"EBV SOCrates\")",
        )
        .says("memory-layout", "evidence", "0x30000000..0x34000000     64 MiB  buf@0: no-map")
        .says("memory-layout", "evidence", "hps2fpga on");
}

#[test]
fn each_missing_part_of_opencl_is_named_alone() {
    for (file, id, status) in [
        ("dev/acl0", "driver-missing", 0),
        (RUNTIME, "runtime-missing", 1),
        (BOARD_LIBRARY, "runtime-missing", 0),
        ("socmem.aocx", "image-missing", 0),
    ] {
        assert_eq!(doctor(healthy().remove(file), status).alarms(), [id]);
    }
}

#[test]
fn the_driver_is_advised_by_its_real_path_and_only_where_loading_is_safe() {
    let board = healthy();
    let module = "rte/board/c5soc/arm32/driver/aclsoc_drv.ko";
    board.remove("dev/acl0").write(module, "");
    let path = board.path(module).canonicalize().unwrap();
    let line = format!("SOCMEM_DRIVER={}", path.display());
    doctor(&board, 0).says("driver-missing", "remedy", &format!("insmod {}", path.display())).says(
        "driver-missing",
        "remedy",
        &line,
    );
    let lacks = |word: &str| !doctor(&board, 0).text("driver-missing", "remedy").contains(word);
    board.write("etc/socmem/environment", format!("{line}\n"));
    assert!(lacks("SOCMEM_DRIVER") && !lacks("insmod"));

    board.mainline_fpga("operating", &[("lwhps2fpga", "disabled")]);
    assert!(lacks("insmod"));
    board.mainline_fpga("power off", &[("lwhps2fpga", "enabled")]);
    assert!(lacks("insmod"));

    board.mainline_fpga("operating", &[]).write("proc/modules", "aclsoc_drv 20480 0 - Live 0x0\n");
    doctor(&board, 0).says("driver-missing", "summary", "made no device");
    assert!(lacks("insmod"));
}

#[test]
fn finds_the_runtime_by_either_variable() {
    let board = healthy();
    board.remove("etc");
    for variable in ["ALTERAOCLSDKROOT", "INTELFPGAOCLSDKROOT"] {
        let findings = Findings::of(socmem(&board, "doctor").env(variable, board.path("rte")), 0);
        assert_eq!(findings.alarms(), [""; 0]);
        findings.says("image-missing", "remedy", "build-aocx");
    }
}

#[test]
fn a_pc_is_not_told_to_get_an_fpga_driver() {
    let sandbox = common::Sandbox::new();
    let findings = Findings::of(&mut sandbox.socmem("doctor"), 0);
    assert!(findings.alarms().iter().all(|&id| id == "cpu-governor"), "{findings:#?}");
}

#[test]
fn names_the_process_that_holds_the_fpga() {
    let sandbox = common::Sandbox::new();
    let device = std::fs::File::open(sandbox.write("dev/acl0", "")).unwrap();
    let mut holder = Command::new("cat").stdin(Stdio::piped()).stderr(device).spawn().unwrap();
    let findings = Findings::of(&mut sandbox.socmem("doctor"), 0);
    holder.wait().unwrap();
    findings.says("device-busy", "evidence", &format!("cat (pid {})", holder.id()));
}

#[test]
fn a_bridge_named_outside_its_window_makes_no_second_memory() {
    let board = Board::new();
    configure(&board, &(dev_mem(0xffd0_0000) + "bridge = 'hps2fpga'\n"));
    doctor(&board, 1).says("memory-layout", "summary", "share one DDR");
}

#[test]
fn the_fpga_and_its_bridge_are_read_in_both_layouts() {
    let region = dev_mem(0xc000_0000) + "bridge = 'hps2fpga'\n";
    let (mainline, altera) = (Board::new(), Board::new());
    mainline.mainline_fpga("unknown", &[("hps2fpga", "disabled")]);
    altera.altera_fpga("reset phase", &[("hps2fpga", "0")]);
    for board in [&mainline, &altera] {
        configure(board.write("dev/acl0", ""), &region);
        assert_eq!(doctor_of_tree(board, 0).alarms(), ["fpga-not-configured"]);
    }
    doctor(mainline.mainline_fpga("operating", &[]), 0)
        .says("bridge-disabled", "remedy", "bridge-enable = <1>;")
        .says("memory-layout", "summary", "two memories");
    doctor(altera.altera_fpga("user mode", &[]), 0).says(
        "bridge-disabled",
        "remedy",
        "echo 1 > /sys/class/fpga-bridge/hps2fpga/enable",
    );

    let unlisted = doctor(mainline.remove("sys/class/fpga_bridge"), 0);
    assert_eq!(unlisted.find("bridge-disabled"), None);
    unlisted.says("region-unchecked", "remedy", "assume_bridge_enabled = true");
}

#[test]
fn a_tiny_cma_gets_the_fix_that_works_on_this_kernel() {
    let board = healthy();
    doctor(board.cma(16_384, 15_900), 0)
        .says("cma-too-small", "evidence", "CmaTotal is 16 MiB and CmaFree is 15.5 MiB")
        .says("cma-too-small", "remedy", "cma=256M");
    doctor(board.write("proc/cmdline", "cma=512M"), 0).says(
        "cma-too-small",
        "remedy",
        "asks for 512 MiB already",
    );

    // Old kernels do not list CMA: unknown, unless their configuration tells.
    board.write("proc/meminfo", "MemTotal: 1024000 kB\n");
    assert_eq!(doctor(board.kernel_config("CONFIG_DMA_CMA=y\n"), 0).alarms(), [""; 0]);
    let findings = doctor(board.kernel_config("# CONFIG_DMA_CMA is not set\n"), 0);
    findings.says("cma-too-small", "remedy", "CONFIG_DMA_CMA=y");
    assert!(!findings.text("cma-too-small", "remedy").contains("cma="));
}

#[test]
fn only_a_governor_that_slows_the_clock_is_an_alarm() {
    let board = healthy();
    let governor = "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor";
    assert_eq!(doctor(board.write(governor, "powersave\n"), 0).alarms(), ["cpu-governor"]);
    assert_eq!(doctor(board.write(governor, "performance\n"), 0).alarms(), [""; 0]);
}
