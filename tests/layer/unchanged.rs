//! A program gets the same bytes and answers alone, traced and boosted.

use std::process::Command;

use crate::common::program::Program;
use crate::common::{exits, stdout};
use crate::{build, report, total, under};

/// Runs it in each way, as on shared memory and as behind a link. Returns the calls that were boosted.
fn boosted_calls(program: &Program, arguments: &[&str]) -> [u64; 2] {
    let card = Program::preload("tests/capi/as_card.c");
    let run =
        |mut command: Command| exits(command.args(arguments).env("SOCMEM_BOOST_FROM", "1"), 0);
    let alone = stdout(&run(program.command()));
    assert_eq!(stdout(&run(under("trace", &program.path()))), alone);
    [None, Some(card.path())].map(|preload| {
        let mut boost = under("boost", &program.path());
        boost.envs(preload.map(|path| ("LD_PRELOAD", path)));
        let output = run(boost);
        assert_eq!(stdout(&output), alone, "{arguments:?}");
        ["write", "read"].map(|kind| total(&report(&output), kind, "boosted")).iter().sum()
    })
}

#[test]
fn random_commands_on_shared_queues_give_the_same_bytes_and_statuses() {
    let program = build("random");
    let runs = (1..=8).map(|seed| {
        boosted_calls(&program, &[&seed.to_string(), if seed == 8 { "2500000" } else { "65536" }])
    });
    let boosted = runs.fold([0, 0], |sums, run| [sums[0] + run[0], sums[1] + run[1]]);
    assert!(boosted.iter().all(|&calls| calls >= 20), "{boosted:?}");
}

#[test]
fn properties_events_references_and_order_stay_as_they_were() {
    assert_eq!(boosted_calls(&build("unseen"), &[]), [3, 3]);
}

#[test]
fn small_transfers_are_passed_on() {
    let output = exits(under("boost", &build("writes").path()).arg("5"), 3);
    assert_eq!(["count", "boosted"].map(|field| total(&report(&output), "write", field)), [5, 0]);
}

#[test]
fn boost_times_commands_only_for_a_timeline() {
    let program = build("writes");
    let is_timed = |mode: &str| {
        let mut command = under(mode, &program.path());
        let report = report(&exits(command.arg("5"), 3));
        let is_timed = total(&report, "write", "device_ns") > 0;
        assert_eq!(report["notes"].to_string().contains("boost leaves that out"), !is_timed);
        is_timed
    };
    assert_eq!(["trace", "boost", "boost --save /dev/null"].map(is_timed), [true, false, true]);
}

#[test]
fn threads_read_and_map_one_buffer_at_the_same_time() {
    let program = build("readers");
    for arguments in [&[][..], &["mapping"]] {
        let mut boost = under("boost", &program.path());
        let output = exits(boost.args(arguments).env("SOCMEM_BOOST_FROM", "1"), 0);
        assert!(total(&report(&output), "read", "boosted") > 100);
    }
}

#[test]
fn each_plug_in_keeps_the_runtime_that_it_is_linked_to() {
    let plug_in =
        |libraries| Program::alone("cc -O2 -shared -fPIC", "tests/layer/plug_in.c", libraries);
    let (loader, direct) = (
        plug_in("-lOpenCL"),
        plug_in("-L/usr/lib/oclgrind -Wl,-rpath,/usr/lib/oclgrind -loclgrind-rt"),
    );
    let host = Program::alone("cc", "tests/layer/plug_in_host.c", "-ldl");
    for order in [[&loader, &direct], [&direct, &loader]] {
        exits(host.command().args(order.map(Program::path)), 0);
        let output = exits(under("boost", &host.path()).args(order.map(Program::path)), 0);
        assert_eq!(["write", "read"].map(|kind| total(&report(&output), kind, "count")), [4, 4]);
    }
}

#[test]
fn valgrind_finds_no_bad_access_in_the_layer() {
    let (unseen, writes) = (build("unseen"), build("writes"));
    for (program, arguments, status) in [(&unseen, &[][..], 0), (&writes, &["20"], 3)] {
        let mut boost = under("boost --save /dev/null", "valgrind".as_ref());
        let log = tempfile::NamedTempFile::new().unwrap();
        boost
            .args(["-q", "--undef-value-errors=no", "--num-callers=4"])
            .arg(format!("--log-file={}", log.path().display()));
        let output = exits(
            boost
                .arg(program.path())
                .args(arguments)
                .env("SOCMEM_BOOST_FROM", "1")
                .env("HWLOC_HIDE_ERRORS", "2")
                .env("HWLOC_COMPONENTS", "-x86"),
            status,
        );
        assert!(total(&report(&output), "write", "boosted") > 0);
        let errors = std::fs::read_to_string(log.path()).unwrap();
        assert!(!errors.contains("/layer-"), "{errors}");
    }
}

#[test]
fn a_plug_in_that_is_closed_and_opened_again_runs_its_new_code() {
    let host = Program::alone("cc", "tests/layer/reopening_host.c", "-ldl");
    for (mode, scope) in [("trace", "local"), ("trace", "global"), ("boost", "local")] {
        let plug_ins = [1, 2].map(|version| {
            let compiler = format!("cc -shared -fPIC -DVERSION={version}");
            Program::alone(&compiler, "tests/layer/plug_in.c", "-lOpenCL")
        });
        let mut command = under(mode, &host.path());
        let output = exits(command.arg(scope).args(plug_ins.each_ref().map(Program::path)), 0);
        assert_eq!(stdout(&output), "version 1\nversion 2\n", "{mode} {scope}");
        assert_eq!(total(&report(&output), "write", "count"), 2);
    }
}

#[test]
fn calls_work_on_a_thread_with_16_kib_of_stack() {
    let (program, card) = (build("small_stack"), Program::preload("tests/capi/as_card.c"));
    exits(&mut program.command(), 0);
    assert_eq!(
        total(&report(&exits(&mut under("trace", &program.path()), 0)), "read", "failed"),
        1
    );
    for preload in [None, Some(card.path())] {
        let mut boost = under("boost", &program.path());
        boost.env("SOCMEM_BOOST_FROM", "1");
        let output = exits(boost.envs(preload.map(|path| ("LD_PRELOAD", path))), 0);
        assert_eq!(total(&report(&output), "read", "boosted"), 1);
    }
}

#[test]
fn other_queues_add_no_work_to_a_call_and_their_commands_are_all_timed() {
    let report = report(&exits(under("trace", &build("calls").path()).arg("keeps_many_queues"), 0));
    assert_eq!(report["timeline"]["commands"], 300);
}

#[test]
fn two_copies_of_the_layer_count_each_call_once() {
    let (program, folder) = (build("writes"), tempfile::tempdir().unwrap());
    let variables = stdout(&exits(under("trace", "env".as_ref()).arg("-0"), 0));
    let layer = variables.split('\0').find_map(|it| it.strip_prefix("OPENCL_LAYERS=")).unwrap();
    let copy = folder.path().join("layer.so");
    std::fs::copy(layer, &copy).unwrap();
    for names in [&["LD_PRELOAD"][..], &["OPENCL_LAYERS"], &["LD_PRELOAD", "OPENCL_LAYERS"]] {
        let mut trace = under("trace", &program.path());
        let output = exits(trace.arg("5").envs(names.iter().map(|name| (name, &copy))), 3);
        assert_eq!(total(&report(&output), "write", "count"), 5, "{names:?}");
    }
}
