//! The C interface and the examples, built as their users would build them.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../src/library/system/made_up.rs"]
mod made_up;
#[path = "../common/socrates.rs"]
mod socrates;
#[path = "../stand_in/mod.rs"]
mod stand_in;

mod ring;
mod view;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use common::program::{C99, Program, ROOT, built};
use common::{exits, stderr, stdout};
use made_up::Board;
use nix::fcntl::{Flock, FlockArg};
use stand_in::StandIn;

#[test]
fn copies_for_bare_pointers_with_either_library() {
    for (library, others) in [("libsocmem.so", ""), ("libsocmem.a", "-ldl -lm")] {
        exits(&mut Program::build(C99, "tests/capi/pointers.c", library, others).command(), 0);
    }
}

#[test]
fn the_header_serves_c_plus_plus() {
    let program =
        Program::build("c++ -std=c++11 -x c++", "tests/capi/pointers.c", "libsocmem.so", "");
    exits(&mut program.command(), 0);
}

#[test]
fn buffers_refuse_bad_input_and_write_nothing() {
    exits(&mut Program::build(C99, "tests/capi/buffers.c", "libsocmem.so", "").command(), 0);
}

#[test]
fn regions_are_opened_locked_and_synced() {
    let board = Board::with_hole();
    board.dma_buffer(0x2000_0000).sparse("locked.bin", 4096).write(
        "etc/socmem/socmem.toml",
        "region = [
            { name = 'share', path = '/dev/mem', address = 0x3000_0000, size = '1M' },
            { name = 'ram', path = '/dev/mem', address = 0x1000_0000, size = '1M' },
            { name = 'dma', path = '/dev/udmabuf0' },
            { name = 'locked', path = '../../locked.bin' },
        ]",
    );
    let locked = File::open(board.path("locked.bin")).unwrap();
    let _lock = Flock::lock(locked, FlockArg::LockExclusive).unwrap();
    let program = Program::build(C99, "tests/capi/regions.c", "libsocmem.so", "");
    exits(program.command().env("SOCMEM_ROOT", board.root()).current_dir(board.root()), 0);
    assert_eq!(board.bytes("dev/mem", 0x3000_0000, 8), b"\0from C\0");
    assert_eq!(["sync_for_device", "sync_for_cpu"].map(|name| board.attribute(name)), ["1"; 2]);
}

#[test]
fn ranges_are_synced_by_one_call_and_readers_disturb_nobody() {
    let board = Board::with_hole();
    board
        .dma_buffer(0x2000_0000)
        .write(&format!("{}/driver_version", made_up::DMA_BUFFER), "1.4.0\n");
    board.write(
        "etc/socmem/socmem.toml",
        "region = [
            { name = 'share', path = '/dev/mem', address = 0x3000_0000, size = '1M' },
            { name = 'dma', path = '/dev/udmabuf0' },
        ]",
    );
    let program = Program::build(C99, "tests/capi/sharing.c", "libsocmem.so", "");
    let mut strace = Command::new("strace");
    strace.args(["-y", "-o", "calls"]).arg(program.path());
    exits(strace.env("SOCMEM_ROOT", board.root()).current_dir(board.root()), 0);
    let calls = fs::read_to_string(board.path("calls")).unwrap();
    let between_marks = calls.split("getppid()").nth(1).unwrap().lines().skip(1);
    let [for_device, for_cpu] = Vec::from_iter(between_marks)[..] else { panic!("{calls}") };
    assert!(for_device.contains(r#"sync_for_device>, "0x0000004000000085"#), "{for_device}");
    assert!(for_cpu.contains(r#"sync_for_cpu>, "0x0000100000000029"#), "{for_cpu}");
}

#[test]
fn a_child_of_fork_can_copy_while_its_parent_counts() {
    exits(&mut Program::build(C99, "tests/capi/fork.c", "libsocmem.so", "").command(), 0);
}

#[test]
fn learning_survives_threads_forks_bad_clocks_and_thousands_of_mappings() {
    exits(&mut Program::build(C99, "tests/capi/learning.c", "libsocmem.so", "").command(), 0);
}

#[test]
fn a_staged_write_sends_what_an_earlier_read_left_on_the_heap() {
    let program = Program::build(C99, "tests/capi/staged_order.c", "libsocmem.so", "-lOpenCL");
    let card = Program::preload("tests/capi/as_card.c");
    exits(program.command().env("LD_PRELOAD", card.path()), 0);
}

#[test]
fn the_library_has_a_soname() {
    let dynamic = exits(Command::new("readelf").arg("--dynamic").arg(built("libsocmem.so")), 0);
    assert!(stdout(&dynamic).contains("soname: [libsocmem.so.0]"));
}

#[test]
fn opencl_calls_work_on_shared_memory_and_behind_a_link() {
    let program = Program::build(C99, "tests/capi/opencl.c", "libsocmem.so", "-lOpenCL");
    exits(&mut program.command(), 0);
    let card = StandIn::generic().set("LINK_RATE", 10e9);
    exits(&mut card.apply(program.command()), 0);
    assert!(card.peak_bytes() > 48 << 20, "the stager made no ring");
}

#[test]
fn with_two_banks_a_small_staged_transfer_moves_only_its_own_bytes() {
    let board = StandIn::intel().set("TWO_BANKS", 1);
    let program =
        Program::build(C99, "tests/capi/small_stage.c", "libsocmem.so", &board.link_arguments());
    exits(&mut board.apply(program.command()), 0);
    // A write and a read in each of 42 turns, and the one look that finds the banks.
    assert_eq!(board.logged("moved"), ["4096"; 85]);
}

#[test]
fn the_library_exports_what_the_header_declares() {
    let header = fs::read_to_string(Path::new(ROOT).join("include/socmem.h")).unwrap();
    let before_brackets = header.split('(').filter_map(|text| text.rsplit([' ', '*']).next());
    let declared: BTreeSet<_> =
        before_brackets.filter(|word| word.starts_with("socmem_")).collect();
    let mut nm = Command::new("nm");
    nm.args(["--dynamic", "--defined-only", "--just-symbols"]).arg(built("libsocmem.so"));
    assert_eq!(stdout(&exits(&mut nm, 0)).lines().collect::<BTreeSet<_>>(), declared);
}

/// It must verify its result, and must notice a wrong one.
fn check_example(program: &Path) {
    assert!(stdout(&exits(&mut Command::new(program), 0)).contains("524288 quotients verified"));
    let faulty = StandIn::generic().set("FAULTS", "kernel drop");
    assert!(stderr(&exits(&mut faulty.apply(Command::new(program)), 1)).contains("is wrong"));
}

#[test]
fn the_c_examples_divide() {
    for source in ["examples/divide_before.c", "examples/divide_after.c"] {
        check_example(&Program::build(C99, source, "libsocmem.so", "-lOpenCL").path());
    }
}

#[test]
fn the_rust_examples_divide() {
    for name in ["divide_before", "divide_after"] {
        let program = built("../examples").join(name);
        assert!(program.exists(), "run `cargo build --examples`, or `cargo test` with no --test");
        check_example(&program);
    }
}
