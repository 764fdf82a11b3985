//! `boost` on programs with no OpenCL.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::program::Program;
use crate::common::{exits, stdout};
use crate::devices::{USES, board, fields, on, site};
use crate::{finding, report, under};

fn forced(mut command: Command) -> Command {
    command.env("SOCMEM_BOOST_FROM", "256");
    command
}

fn boosted_share(report: &Value, access: &str) -> f64 {
    let sites = report["sites"].as_array().unwrap().iter().filter(|it| it["access"] == access);
    let sum = |field| sites.clone().map(|it| it[field].as_f64().unwrap()).sum::<f64>();
    sum("boosted") / sum("count")
}

#[test]
fn random_calls_give_the_bytes_and_results_that_they_give_alone() {
    let (board, program) = (board(), Program::alone("cc -O1", "tests/layer/random_copies.c", ""));
    exits(&mut on(&board, program.command(), "dev/udmabuf0 0 0"), 0);
    // Memory, and a window onto the FPGA.
    for (seed, device) in [(1, "dev/udmabuf0 0"), (2, "dev/mem 0xc0000000")] {
        let boost = || on(&board, under("boost", &program.path()), &format!("{device} {seed}"));
        exits(&mut boost(), 0);
        let report = report(&exits(&mut forced(boost()), 0));
        for access in [
            "memcpy", "mempcpy", "memmove", "memset", "pwrite", "pwritev", "preadv", "recvmsg",
            "fwrite", "fread",
        ] {
            assert!(boosted_share(&report, access) > 0.2, "{access} on {device}");
        }
        assert_eq!(
            boosted_share(&report, "send") > 0.0,
            seed == 1,
            "what may be a FIFO is not read ahead"
        );
    }
}

#[test]
fn a_call_that_goes_wrong_or_comes_at_an_awkward_time_behaves_as_alone() {
    let (board, program) = (board(), Program::alone("cc -O1", "tests/layer/awkward.c", ""));
    for (case, signal) in [
        ("past-the-end", Some(11)),
        ("read-only", Some(11)),
        ("checked", Some(6)),
        ("no-device", None),
        ("own-fault", None),
        ("in-handler", None),
        ("cancelled", None),
        ("no-threads", None),
        ("fork-joins", None),
        ("vfork", None),
        ("bus-error", None),
        ("timeouts", None),
        ("main-ends", None),
        ("locked", None),
    ] {
        let outcome = |command| {
            let output = on(&board, command, &format!("dev/udmabuf0 {case}")).output().unwrap();
            (output.status.signal(), output.status.success(), stdout(&output))
        };
        let alone = outcome(program.command());
        assert_eq!((alone.0, alone.1), (signal, signal.is_none()), "{case}");
        assert_eq!(outcome(forced(under("boost", &program.path()))), alone, "{case}");
    }
}

#[test]
fn registers_and_short_calls_are_left_alone_with_the_reason() {
    let boost = |arguments| {
        report(&exits(&mut forced(on(&board(), under("boost", &USES.path()), arguments)), 0))
    };
    let report = boost("dev/mem 0xffd00000 sync rows");
    assert_eq!(
        fields(&report["passed_on"][0], "name count reason"),
        json!(["memcpy", 500, "That range holds registers."])
    );
    assert_eq!(
        (&site(&report, "memcpy")["boosted"], &report["saved_ns"]),
        (&json!(0), &Value::Null)
    );
    let report = boost("dev/udmabuf0 0 sync words");
    assert!(
        report["passed_on"][0]["reason"].as_str().unwrap().contains("under 256 bytes"),
        "{report}"
    );
}

#[test]
fn trace_advises_boost_only_for_calls_that_it_would_take() {
    let advice = |steps| {
        let report = report(&exits(
            &mut on(&board(), under("trace", &USES.path()), &format!("dev/uio0 0 plain {steps}")),
            0,
        ));
        finding(&report, "uncached-mapping").unwrap()["remedy"].as_str().unwrap().to_owned()
    };
    assert!(advice("frames").starts_with(&format!(
        "  socmem boost -- {} dev/uio0 0 plain frames\n",
        USES.path().display()
    )));
    assert!(!advice("words").contains("socmem boost"));
    assert!(
        advice("loop").contains("boost cannot help") && !advice("loop").contains("socmem boost")
    );
}

#[test]
fn a_service_is_boosted_by_the_printed_variables_alone() {
    let (board, program) = (board(), Program::alone("cc -O1", "tests/layer/random_copies.c", ""));
    let mut traced = under("boost", "env".as_ref());
    let variables = stdout(&exits(&mut traced, 0));
    let needed = |line: &&str| line.starts_with("LD_PRELOAD=") || line.starts_with("SOCMEM_BOOST=");
    let mut service = Command::new("strace");
    service
        .args(["-f", "-e", "trace=pwrite64,mmap", "-e", "raw=pwrite64", "-o", "calls", "env"])
        .args(variables.lines().filter(needed))
        .arg(program.path());
    exits(&mut forced(on(&board, service, "dev/udmabuf0 0 3")), 0);
    // A buffered call's bytes start in the first page of a buffer, so its addresses repeat.
    let calls = std::fs::read_to_string(board.path("calls")).unwrap();
    let pages = calls.lines().filter_map(|line| line.split_once("pwrite64(")?.1.split(", ").nth(1));
    let in_first_page =
        pages.filter(|address| u64::from_str_radix(&address[2..], 16).unwrap() % 4096 / 64 == 1);
    assert!(in_first_page.count() > 100);
}

#[test]
fn a_loop_is_still_seen_after_the_layer_has_started_its_threads() {
    let report = report(&exits(
        &mut forced(on(&board(), under("boost", &USES.path()), "dev/udmabuf0 0 sync frames loop")),
        0,
    ));
    assert_eq!(site(&report, "load")["function"], "loop");
}

#[test]
fn calls_are_still_seen_after_a_jump_out_of_one() {
    let program = Program::alone("cc -O1", "tests/layer/awkward.c", "");
    let report = report(&exits(
        &mut on(&board(), under("trace", &program.path()), "dev/udmabuf0 timeouts"),
        0,
    ));
    assert!(report["mappings"][0]["read_bytes"].as_u64() >= Some(300 << 21), "{report:#}");
}
