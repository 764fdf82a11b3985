//! Memory that is named by its path, and the advice that gives such paths.

mod common;
#[path = "../src/library/system/made_up.rs"]
mod made_up;

use std::process::Command;

use common::{distinct, exits, json, stderr, stdout};
use made_up::Board;

const HOLE: u64 = 0x3000_0000;
const QUICK: &str = "--size 64K";

fn socmem(board: &Board, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_socmem"));
    command.args(arguments.split_whitespace()).current_dir(board.root());
    command.env("SOCMEM_ROOT", board.root());
    command
}

/// Its UIO device has the chip's registers, reserved DDR and a window onto the FPGA.
fn board() -> Board {
    let board = Board::with_hole();
    board.dma_buffer(0x1000_0000).sparse("my:1.bin", 1 << 20);
    board.uio(&[[0xff70_8000, 0x1000, 0], [HOLE, 1 << 20, 0], [0xc000_0000, 1 << 20, 0]]);
    board.mainline_fpga("operating", &[("hps2fpga", "enabled"), ("lwhps2fpga", "enabled")]);
    board
}

#[test]
fn each_kind_of_path_is_only_read_unless_scratch_is_given() {
    for (path, file, offset) in [
        ("/dev/udmabuf0", "dev/udmabuf0", 0),
        ("/dev/uio0:1", "dev/uio0", 4096),
        ("uio:fabric:2", "dev/uio0", 8192),
        ("/dev/mem:0x3000_0000+1M", "dev/mem", HOLE),
        ("/dev/mem:0xc0000000+0x10000", "dev/mem", 0xc000_0000),
        ("my:1.bin", "my:1.bin", 0),
        ("./my:1.bin:64K+64K", "my:1.bin", 1 << 16),
    ] {
        let board = board();
        for (flag, cases) in [("", &["read"][..]), ("--scratch", &["read", "write"])] {
            let command = format!("bench copy --memory {path} {QUICK} {flag}");
            let record = json(&mut socmem(&board, &command), 0);
            assert_eq!(distinct(&record, &format!("memory={path} status=ok"), "case"), cases);
            let is_written = board.bytes(file, offset, 1 << 16).iter().any(|&it| it != 0);
            assert_eq!(is_written, !flag.is_empty(), "{command}");
        }
    }
}

#[test]
fn a_refusal_names_the_cause_and_gives_a_line_that_works() {
    let board = board();
    for (path, status, cause) in [
        ("/dev/udmabuf7", 1, "No such file"),
        ("./nothing.bin", 1, "No such file"),
        ("/proc/version", 2, "a file of the kernel's"),
        ("/dev/uio0", 1, "own registers"),
        ("/dev/uio0:3", 2, "no map 3"),
        ("uio:other", 1, "no UIO device"),
        ("/dev/mem", 2, "/dev/mem:ADDRESS+SIZE"),
        ("/dev/mem:0x30000000", 2, "no size; write it as in /dev/mem:0x30000000+1M"),
        ("/dev/mem:0x30000000+", 2, "no size"),
        ("/dev/mem:0x30000010+4K", 2, "/dev/mem:0x30000000+0x2000"),
        ("/dev/mem:0x1000000+1M", 1, "System RAM"),
        ("/dev/mem:0xff708000+4K", 1, "own registers"),
        ("/dev/mem:0xff200000+4K", 1, "made for registers"),
    ] {
        let output = exits(&mut socmem(&board, &format!("bench --memory {path}")), status);
        let said = stderr(&output);
        assert!(said.contains(cause) && output.stdout.is_empty(), "{path}: {said}");
        assert!(said.ends_with("works here: socmem bench --memory /dev/udmabuf0\n"), "{said}");
    }
}

#[test]
fn a_name_that_two_uio_devices_share_is_refused_with_both_paths() {
    let board = board();
    board.write("sys/class/uio/uio1/name", "fabric@c0000000\n");
    let said = stderr(&exits(&mut socmem(&board, "bench --memory uio:fabric:1"), 2));
    assert!(
        said.contains("several") && said.contains("/dev/uio0 (") && said.contains("/dev/uio1 (")
    );
}

#[test]
fn a_region_finds_its_uio_device_by_name() {
    let board = board();
    board.write("etc/socmem/socmem.toml", "[[region]]\nname = 'r'\npath = 'uio:fabric'\nmap = 1");
    let command = format!("bench copy --memory r --read-only {QUICK}");
    assert_eq!(json(&mut socmem(&board, &command), 0)["memories"][1]["physical_address"], HOLE);
}

#[test]
fn writes_need_scratch_each_time_even_to_repeat_a_run() {
    let board = board();
    let first = format!("bench copy --memory my:1.bin {QUICK} --scratch --output first.json");
    exits(&mut socmem(&board, &first), 0);
    for asked in
        ["--like first.json", "paths --memory my:1.bin", "--memory my:1.bin --need write=1GB/s"]
    {
        let said = stderr(&exits(&mut socmem(&board, &format!("bench {asked}")), 2));
        assert!(said.contains("add --scratch"), "{said}");
    }
    exits(&mut socmem(&board, "bench --like first.json --scratch"), 0);
    exits(&mut socmem(&board, "bench --memory memfd --scratch"), 2);
}

#[test]
fn doctor_and_a_run_with_no_region_give_commands_that_work_and_warn_before_a_fifo() {
    let board = board();
    for command in ["doctor", &format!("bench paths copy {QUICK}")] {
        let mut socmem = socmem(&board, command);
        let report = stdout(&exits(socmem.env("OCL_ICD_VENDORS", board.path("none")), 0));
        let (memory, others) = report.split_once("FIFO").expect(&report);
        let paths = |text: &str| -> Vec<String> {
            let lines =
                text.lines().filter_map(|it| it.trim().strip_prefix("socmem bench --memory "));
            lines.map(str::to_owned).collect()
        };
        assert_eq!(paths(memory), ["/dev/udmabuf0", "/dev/uio0:1"], "{report}");
        assert_eq!(paths(others), ["/dev/uio0:2"], "{report}");
    }
}

#[test]
fn each_page_that_advice_names_is_in_the_binary() {
    let board = Board::empty();
    for (page, title) in [("", "socmem"), ("board", "On a board"), ("fixing", "Finding and")] {
        let text = stdout(&exits(&mut socmem(&board, &format!("manual {page}")), 0));
        assert!(text.starts_with(&format!("# {title}")), "{text}");
    }
}

#[test]
fn doctor_gives_the_command_for_ddr_that_mem_cut_off() {
    let board = Board::cut_short();
    let report = stdout(&exits(&mut socmem(&board, "doctor"), 0));
    let command = "bench --memory /dev/mem:0x30000000+0x10000000";
    assert!(report.contains(&format!("  socmem {command}\n")), "{report}");
    exits(&mut socmem(&board, &format!("{command} {QUICK}")), 0);
}
