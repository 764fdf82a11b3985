//! Programs with no OpenCL, on files that stand in for devices.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::common::program::Program;
use crate::common::{exits, stderr};
use crate::made_up::Board;
use crate::{finding, report, under};

pub static USES: LazyLock<Program> =
    LazyLock::new(|| Program::alone("cc -O2 -g -D_FORTIFY_SOURCE=2", "tests/layer/uses.c", ""));

pub fn board() -> Board {
    let board = Board::cut_short();
    board.dma_buffer(0x2000_0000).uio(&[[0x3000_0000, 1 << 20, 0]]);
    board
}

pub fn on(board: &Board, mut command: Command, arguments: &str) -> Command {
    command.args(arguments.split(' ')).env("SOCMEM_ROOT", board.root()).current_dir(board.root());
    command
}

fn trace_on(board: &Board, arguments: &str) -> Value {
    report(&exits(&mut on(board, under("trace", &USES.path()), arguments), 0))
}

fn trace(arguments: &str) -> Value {
    trace_on(&board(), arguments)
}

#[track_caller]
pub fn site<'a>(report: &'a Value, access: &str) -> &'a Value {
    report["sites"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["access"] == access)
        .unwrap_or_else(|| panic!("no {access} in {report}"))
}

/// The function, file and line that a comment in the program marks.
fn marked(name: &str) -> Value {
    let index =
        include_str!("uses.c").lines().position(|line| line.ends_with(&format!("/* {name} */")));
    json!([name, "uses.c", index.unwrap() + 1])
}

pub fn fields(value: &Value, names: &str) -> Value {
    names.split(' ').map(|name| value[name].clone()).collect()
}

#[test]
fn each_kind_of_device_gets_its_type_and_a_warning_only_if_it_is_used() {
    for uncached in ["dev/mem 0x30000000 plain", "dev/udmabuf0 0 sync", "dev/uio0 0 plain"] {
        let report = trace(&format!("{uncached} frames"));
        assert_eq!(report["mappings"][0]["likely_type"], "strongly-ordered", "{uncached}");
        assert_eq!(finding(&report, "uncached-mapping").unwrap()["severity"], "warning");
        assert_eq!(trace(uncached)["findings"], json!([]));
    }
    assert_eq!(trace("dev/udmabuf0 0 plain")["mappings"][0]["likely_type"], "cached");
}

#[test]
fn copies_are_counted_exactly_at_their_own_lines() {
    let report = trace("dev/uio0 0 plain frames rows");
    let sites = Vec::from_iter(
        report["sites"].as_array().unwrap().iter().filter(|it| it["access"] == "memcpy"),
    );
    let of = |name: &str| {
        sites.iter().find(|it| it["function"] == name).unwrap_or_else(|| panic!("{report}"))
    };
    for (name, count, each) in [("frames", 200, 1 << 20), ("rows", 500, 1920)] {
        assert_eq!(fields(of(name), "function file line"), marked(name));
        assert_eq!(fields(of(name), "count bytes mapping"), json!([count, count * each, 0]));
    }
    assert_eq!(
        fields(&report["mappings"][0], "read_bytes written_bytes"),
        json!([200 << 20, 500 * 1920])
    );
}

#[test]
fn system_calls_and_stdio_count_the_bytes_that_moved() {
    let report = trace("dev/uio0 0 plain calls");
    for access in ["write", "read", "send", "recv", "writev", "readv", "fwrite", "fread"] {
        assert_eq!(
            fields(site(&report, access), "function bytes"),
            json!(["calls", 1000]),
            "{access}"
        );
    }
    assert_eq!([&site(&report, "memset")["bytes"], &site(&report, "memmove")["bytes"]], [1920; 2]);
}

#[test]
fn a_loop_is_found_on_any_thread_and_beside_the_programs_own_timer() {
    for step in ["loop", "thread", "child", "profiled"] {
        let report = trace(&format!("dev/uio0 0 plain {step}"));
        let load = site(&report, "load");
        assert_eq!(fields(load, "function file line"), marked("loop"), "{step}");
        assert_eq!(fields(load, "count bytes mapping"), json!([null, null, 0]));
    }
}

#[test]
fn a_pointer_that_is_only_held_is_no_access() {
    assert_eq!(fields(&trace("dev/uio0 0 plain bystander"), "sites findings"), json!([[], []]));
}

#[test]
fn without_sampling_only_calls_are_seen_and_the_report_says_so() {
    let report = report(&exits(
        &mut on(
            &board(),
            under("trace --no-sampling", &USES.path()),
            "dev/uio0 0 plain loop frames",
        ),
        0,
    ));
    assert_eq!(report["sites"].as_array().unwrap().len(), 1);
    assert!(report["notes"][0].as_str().unwrap().contains("--no-sampling"));
}

#[test]
fn a_mapping_is_followed_through_mremap_and_fork_until_munmap() {
    let bytes = |steps| {
        fields(
            &trace(&format!("dev/uio0 0 plain {steps}"))["mappings"][0],
            "read_bytes written_bytes",
        )
    };
    assert_eq!(bytes("moved frames child"), json!([400 << 20, 0]));
    assert_eq!(bytes("frames unmapped frames rows"), json!([200 << 20, 0]));
}

#[test]
fn ten_thousand_mappings_are_all_counted_in_a_bounded_list() {
    let report = trace("dev/mem 0x30000000 plain many");
    let mappings = report["mappings"].as_array().unwrap();
    assert_eq!(
        mappings.iter().map(|it| it["read_bytes"].as_u64().unwrap()).sum::<u64>(),
        10_000 * 1920
    );
    assert!(mappings.len() <= 1024 && report["notes"].to_string().contains("too many mappings"));
}

#[test]
fn a_sigbus_opens_the_report_unless_the_program_gets_over_it() {
    let output = on(&board(), under("trace", &USES.path()), "dev/udmabuf0 0 sync frames dies")
        .output()
        .unwrap();
    let report = report(&output);
    assert_eq!(output.status.signal(), Some(7));
    assert_eq!(fields(&report["fault"]["site"], "function file line"), marked("dies"));
    assert_eq!(fields(&report["fault"], "offset is_unaligned"), json!([4100, false]));
    assert_eq!(
        (&report["findings"][0]["id"], report["findings"].get(1)),
        (&json!("bus-error"), None)
    );
    assert_eq!(trace("dev/udmabuf0 0 sync survives")["fault"], Value::Null);
}

#[test]
fn a_cached_buffer_that_is_used_needs_a_sync_unless_it_is_coherent() {
    let lacks_sync = |board: &Board, steps| {
        finding(&trace_on(board, &format!("dev/udmabuf0 0 {steps}")), "missing-sync").is_some()
    };
    let board = board();
    assert!(lacks_sync(&board, "plain frames"));
    assert!(
        !["plain", "plain syncs frames", "sync frames"]
            .iter()
            .any(|steps| lacks_sync(&board, steps))
    );
    board.write("sys/class/u-dma-buf/udmabuf0/dma_coherent", "1\n");
    assert!(!lacks_sync(&board, "plain frames"));
}

#[test]
fn linuxs_ram_is_named_unless_it_is_a_drivers_buffer() {
    let is_named = |address| {
        finding(&trace(&format!("dev/mem {address} sync")), "range-in-system-ram").is_some()
    };
    assert_eq!(["0x10000000", "0x20000000", "0x30000000"].map(is_named), [true, false, false]);
}

#[test]
fn reads_of_the_device_itself_are_seen() {
    let arguments = "if=dev/udmabuf0 of=/dev/null bs=1M count=1 status=none";
    let report = report(&exits(&mut on(&board(), under("trace", "dd".as_ref()), arguments), 0));
    assert_eq!(
        fields(&report["mappings"][0], "path read_bytes likely_type"),
        json!(["/dev/udmabuf0", 1 << 20, "write-combined"])
    );
}

#[test]
fn each_driver_gets_its_own_fix_and_no_word_of_opencl() {
    let board = board();
    board.sparse("dev/dri/renderD128", 5 << 30);
    std::fs::create_dir_all(board.path("sys/class/drm/renderD128/device")).unwrap();
    std::os::unix::fs::symlink("../zocl-drm", board.path("sys/class/drm/renderD128/device/driver"))
        .unwrap();
    for (device, fix) in [
        ("dev/dri/renderD128 0x100000000 plain", "cacheable=True"),
        ("dev/udmabuf0 0 sync", "sync_for_cpu"),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_socmem"));
        command
            .args(["trace", "--"])
            .arg(USES.path())
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let text = stderr(&exits(&mut on(&board, command, &format!("{device} frames")), 0));
        assert!(
            text.contains(fix) && text.contains("frames (uses.c:") && !text.contains("OpenCL"),
            "{text}"
        );
    }
}
