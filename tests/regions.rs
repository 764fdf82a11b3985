//! Regions end to end through `socmem bench`, on a made-up board whose devices are regular files.

mod common;
#[path = "../src/library/system/made_up.rs"]
mod made_up;
mod stand_in;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use made_up::Board;
use serde_json::Value;
use socmem::{Buffer, ErrorKind};
use stand_in::StandIn;

const SIZE: usize = 0x1_0000;
const DMA_BUFFER: &str = "path = '/dev/udmabuf0'";

fn at(path: &str, address: u64) -> String {
    format!("path = '{path}'\naddress = {address}\nsize = {SIZE}\n")
}

fn socmem(board: &Board, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_socmem"));
    command.args(arguments.split(' ')).env("SOCMEM_ROOT", board.root()).current_dir(board.root());
    command
}

/// Measures all of a scratch region that has these `keys`.
fn bench(board: &Board, keys: &str) -> Command {
    board.write("bench.toml", format!("[[region]]\nname = 'r'\nscratch = true\n{keys}"));
    socmem(board, "bench copy paths --memory r --size 64K --config bench.toml")
}

fn results<'a>(record: &'a Value, status: &'a str) -> impl Iterator<Item = &'a Value> {
    let all = record["results"].as_array().unwrap().iter();
    all.filter(move |it| it["memory"] != "heap" && it["status"] == status)
}

fn mappings<'a>(record: &'a Value, status: &'a str) -> Vec<&'a str> {
    let mappings = results(record, status).map(|it| it["mapping"].as_str().unwrap());
    mappings.collect::<BTreeSet<_>>().into_iter().collect()
}

#[track_caller]
fn finding<'a>(record: &'a Value, id: &str) -> &'a Value {
    let findings = record["findings"].as_array().unwrap();
    findings.iter().find(|it| it["id"] == id).unwrap_or_else(|| panic!("no {id} in {findings:#?}"))
}

#[track_caller]
fn assert_refused(record: &Value, cause: &str) {
    assert_eq!(results(record, "ok").count() + results(record, "failed").count(), 0);
    let reason = results(record, "skipped").next().unwrap()["reason"].as_str().unwrap();
    assert!(reason.contains(cause), "{reason}");
}

/// Whether the page before, the region and the page after were written.
fn written_around(board: &Board, file: &str, address: u64) -> [bool; 3] {
    let parts = [(address - 4096, 4096), (address, SIZE), (address + SIZE as u64, 4096)];
    parts.map(|(start, len)| board.bytes(file, start, len).iter().any(|&byte| byte != 0))
}

/// Runs the command under strace, and gives its exit status and the calls on `file`.
fn traced(board: &Board, command: &Command, file: &str) -> (Option<i32>, String) {
    let mut strace = Command::new("strace");
    strace.args(["-f", "-o", "calls", "-e", "trace=openat,mmap", "-P"]).arg(board.path(file));
    strace.arg(command.get_program()).args(command.get_args());
    let output =
        strace.env("SOCMEM_ROOT", board.root()).current_dir(board.root()).output().unwrap();
    (output.status.code(), std::fs::read_to_string(board.path("calls")).unwrap())
}

/// A process that prints a line once it holds something, and ends when its input does.
fn holder(board: &Board, program: &str, arguments: &[&str]) -> Child {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(board.root()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn memory_cut_off_by_mem_is_measured_both_ways_and_nothing_beside_it_is_written() {
    let board = Board::cut_short();
    let record = common::json(&mut bench(&board, &at("/dev/mem", 0x3000_0000)), 0);
    assert_eq!(mappings(&record, "ok"), ["plain", "sync"]);
    assert_eq!(written_around(&board, "dev/mem", 0x3000_0000), [false, true, false]);
    let regions = record["memories"].as_array().unwrap().iter().filter(|it| it["name"] == "r");
    assert!(regions.map(|it| &it["declared_type"]).eq(["strongly-ordered"; 2]));
    let findings = record["findings"].to_string();
    assert!(!findings.contains("sync = false") && !findings.contains("O_SYNC off"), "{findings}");
}

#[test]
fn a_mapping_that_may_be_cached_is_measured_only_when_named_and_then_last() {
    let (board, range) = (Board::with_hole(), at("/dev/mem", 0x3000_0000));
    let record = common::json(&mut bench(&board, &range), 0);
    assert_eq!([mappings(&record, "ok"), mappings(&record, "skipped")], [["sync"], ["plain"]]);
    let reason = results(&record, "skipped").next().unwrap()["reason"].as_str().unwrap();
    assert!(reason.contains(r#"mappings = ["sync", "plain"]"#), "{reason}");

    let record = common::json(&mut bench(&board, &(range + "mappings = ['plain', 'sync']")), 0);
    let mut order = Vec::from_iter(results(&record, "ok").map(|it| &it["mapping"]));
    order.dedup();
    assert_eq!(order, ["sync", "plain"]);
}

#[test]
fn a_range_in_ram_is_an_error_and_dev_mem_is_not_even_opened() {
    let board = Board::with_hole();
    let record = common::json(&mut bench(&board, &at("/dev/mem", 0x2000_0000)), 1);
    assert_eq!(record["findings"][0]["id"], "range-in-system-ram");
    assert_refused(&record, "System RAM");

    let (status, calls) = traced(&board, &bench(&board, &at("/dev/mem", 0x2000_0000)), "dev/mem");
    assert!(status == Some(1) && !calls.contains("openat(") && !calls.contains("mmap("), "{calls}");
    let (status, calls) = traced(&board, &bench(&board, &at("/dev/mem", 0x3000_0000)), "dev/mem");
    assert!(
        status == Some(0) && calls.contains("O_SYNC") && calls.contains("0x30000000)"),
        "{calls}"
    );
}

#[test]
fn a_region_that_is_not_scratch_keeps_its_bytes() {
    let board = Board::new();
    board.write("precious", [7; SIZE]);
    board.write("etc/socmem/socmem.toml", "[[region]]\nname = 'r'\npath = '../../precious'");
    let record = common::json(&mut socmem(&board, "bench copy --memory r --size 64K"), 1);
    assert_refused(&record, "scratch = true");
    assert!(board.bytes("precious", 0, SIZE) == [7; SIZE]);
}

#[test]
fn a_file_is_measured_beyond_4_gib() {
    let board = Board::new();
    board.sparse("file", 5 << 30);
    common::exits(&mut bench(&board, &at("file", 0x1_0000_1000)), 0);
    assert_eq!(written_around(&board, "file", 0x1_0000_1000), [false, true, false]);
    assert_eq!(written_around(&board, "file", 0x1000), [false; 3]);
}

#[test]
fn u_dma_buf_is_measured_three_ways_synced_and_left_as_it_was() {
    let board = Board::new();
    let record = common::json(&mut bench(board.dma_buffer(0x2c00_0000), DMA_BUFFER), 0);
    assert_eq!(mappings(&record, "ok"), ["cached", "uncached", "write-combined"]);
    assert!(results(&record, "ok").all(|it| it["verified_by"] == "host"));
    let names = ["sync_mode", "sync_size", "sync_direction", "sync_for_device", "sync_for_cpu"];
    assert_eq!(names.map(|name| board.attribute(name)), ["1", "1048576", "0", "1", "1"]);

    board.write("run.json", record.to_string());
    let report = common::stdout(&common::exits(&mut socmem(&board, "show run.json"), 0));
    assert!(report.contains("No device checked"), "{report}");
}

#[test]
fn the_cached_cases_of_a_no_map_pool_are_skipped_and_the_rest_measured() {
    let board = Board::with_hole();
    board.own("buf@0", "buffer", "ikwzm,u-dma-buf").dma_buffer(0x3000_0000);
    let record = common::json(&mut bench(&board, DMA_BUFFER), 0);
    assert_eq!(mappings(&record, "ok"), ["uncached", "write-combined"]);
    assert_eq!(mappings(&record, "skipped"), ["cached"]);
    assert_eq!(["sync_for_device", "sync_for_cpu"].map(|name| board.attribute(name)), ["0"; 2]);
}

#[test]
fn a_bridge_is_touched_only_when_enabled_and_its_address_is_logged() {
    let board = Board::new();
    let keys = at("/dev/mem", 0xc000_0000) + "bridge = 'hps2fpga'\nmappings = ['sync']";
    board.altera_fpga("user mode", &[("hps2fpga", "0"), ("lwhps2fpga", "1")]);
    finding(&common::json(&mut bench(&board, &keys), 1), "bridge-disabled");
    board.altera_fpga("reset phase", &[("hps2fpga", "1")]);
    finding(&common::json(&mut bench(&board, &keys), 1), "fpga-not-configured");
    assert_eq!(written_around(&board, "dev/mem", 0xc000_0000), [false; 3]);

    let output = common::exits(&mut bench(board.altera_fpga("user mode", &[]), &keys), 0);
    assert!(common::stderr(&output).contains("0xc0000000 behind hps2fpga"));
    assert_eq!(written_around(&board, "dev/mem", 0xc000_0000), [false, true, false]);
}

#[test]
fn a_region_that_even_a_read_can_disturb_is_read_only_if_it_is_named() {
    let board = Board::with_hole();
    board.altera_fpga("user mode", &[("hps2fpga", "1")]).dma_buffer(0x2c00_0000);
    let bridge = at("/dev/mem", 0xc000_0000) + "bridge = 'hps2fpga'\nmappings = ['sync']";
    board.uio(&[[0x3000_0000, 1 << 20, 0]]).sparse("dev/mine", 1 << 20);
    for (keys, mapping, cause) in [
        (&*bridge, "sync", "FIFO"),
        (DMA_BUFFER, "cached", "sync"),
        ("path = '/dev/uio0'", "sync", "registers"),
        ("path = '/dev/mine'\nkind = 'mmap'\nsize = '1M'", "sync", "registers"),
    ] {
        board.write("live.toml", format!("[[region]]\nname = 'r'\n{keys}"));
        let read = |more: &str| {
            let arguments = format!("bench copy --read-only --size 64K --config live.toml{more}");
            common::json(&mut socmem(&board, &arguments), 0)
        };
        let filter = format!("memory=r mapping={mapping}");
        common::assert_reasons(&read(""), &filter, &[cause, "--memory r"]);
        assert_eq!(common::distinct(&read(" --memory r"), &filter, "case status"), ["read ok"]);
    }
    assert_eq!(written_around(&board, "dev/mem", 0xc000_0000), [false; 3]);
    // Only root sees every writer, so any other reader writes the lines back first.
    assert_eq!(board.attribute("sync_for_device") == "0", nix::unistd::geteuid().is_root());
}

#[test]
fn a_uio_map_is_written_only_as_scratch_and_its_user_hears_that_memcpy_can_fault() {
    let board = Board::with_hole();
    board.zynqmp().hide_iomem().uio(&[[0x3000_0000, 1 << 20, 0]]);
    let measure = |keys: &str, status| {
        board.write("uio.toml", format!("[[region]]\nname = 'r'\npath = '/dev/uio0'\n{keys}"));
        let arguments = "bench copy --size 64K,1001 --memory r --config uio.toml";
        common::json(&mut socmem(&board, arguments), status)
    };
    assert_refused(&measure("", 1), "scratch = true");
    assert_eq!(board.bytes("dev/uio0", 0, 4096), [0; 4096]);

    let record = measure("scratch = true", 0);
    assert_eq!(common::distinct(&record, "status=skipped", "method bytes"), ["libc 1001"]);
    assert_eq!(common::distinct(&record, "bytes=65536", "status"), ["ok"]);
    assert!(finding(&record, "memcpy-faults")["summary"].as_str().unwrap().contains("SIGBUS"));
}

#[test]
fn whoever_locks_or_maps_the_range_is_named_and_left_alone() {
    const OPEN: &str = "import fcntl, mmap; f = open('dev/mem', 'r+b')";
    let locks = format!("{OPEN}; fcntl.lockf(f, fcntl.LOCK_EX, 1, 0x3000ffff); input('\\n')");
    let maps = format!("{OPEN}; m = mmap.mmap(f.fileno(), 4096, offset=0x3000f000); input('\\n')");
    let board = Board::with_hole();
    let holders: [(&str, &[&str]); 4] = [
        ("flock", &["dev/mem", "-c", "echo; read line"]),
        ("flock", &["--shared", "dev/mem", "-c", "echo; read line"]),
        ("python3", &["-c", &locks]),
        ("python3", &["-c", &maps]),
    ];
    for (program, arguments) in holders {
        let mut holder = holder(&board, program, arguments);
        let record = common::json(&mut bench(&board, &at("/dev/mem", 0x3000_0000)), 1);
        let doctor = common::json(&mut socmem(&board, "doctor --config bench.toml"), 0);
        holder.wait().unwrap();
        let name = format!("{program} (pid {})", holder.id());
        assert_refused(&record, &name);
        assert!(finding(&doctor, "device-busy")["evidence"].to_string().contains(&name));
    }
    assert_eq!(written_around(&board, "dev/mem", 0x3000_0000), [false; 3]);
}

#[test]
fn a_programs_open_region_keeps_others_off_that_range_alone() {
    let board = Board::with_hole();
    board.write("program.toml", format!("[[region]]\nname = 'r'\n{}", at("dev/mem", 0x3000_0000)));
    let open = || Buffer::open_region(Some(&board.path("program.toml")), "r", None);
    let flock = || Command::new("flock").arg("-n").arg(board.path("dev/mem")).arg("true").status();
    let this_process = format!("(pid {})", std::process::id());
    let bench_at =
        |address, status| common::json(&mut bench(&board, &at("/dev/mem", address)), status);

    let buffer = open().unwrap();
    assert_eq!(open().unwrap_err().kind(), ErrorKind::Busy);
    assert!(!flock().unwrap().success());
    assert_refused(&bench_at(0x3000_0000, 1), &this_process);
    assert_eq!(mappings(&bench_at(0x3001_0000, 0), "ok"), ["sync"]);

    // Closing a descriptor of its own costs this process its POSIX lock, but not the range.
    assert!(board.bytes("dev/mem", 0x3000_0000, SIZE) == [0; SIZE]);
    assert_refused(&bench_at(0x3000_0000, 1), &this_process);
    drop(buffer);
    assert!(flock().unwrap().success());
}

#[test]
fn a_size_beyond_cma_is_skipped_with_the_pool_that_would_hold_it() {
    let (board, runtime) = (Board::new(), StandIn::intel());
    board.cma(16_384, 15_900).write("dev/acl0", "");
    let command = socmem(&board, "bench copy --memory cl-shared --size 64K,64M");
    let record = common::json(&mut runtime.apply(command), 0);
    assert!(results(&record, "ok").all(|it| it["bytes"] == SIZE));
    assert!(results(&record, "skipped").any(|it| it["bytes"] == 64 << 20));
    assert!(finding(&record, "cma-too-small")["remedy"].to_string().contains("cma=256M"));
    assert!(runtime.peak_bytes() <= 15_900 * 1024);
}
