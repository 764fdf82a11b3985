//! `socmem bench` as a user runs it.

mod common;
mod stand_in;

use std::path::Path;
use std::process::{Child, Stdio};

use common::{Sandbox, assert_reasons, distinct, eventually, exits, json, results, stderr, stdout};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use stand_in::StandIn;

#[test]
fn the_default_run_verifies_every_default_suite() {
    let record = json(&mut Sandbox::new().socmem("bench"), 0);
    assert_eq!(distinct(&record, "", "status"), ["ok"]);
    assert_eq!(distinct(&record, "", "suite"), ["copy", "kernel", "paths", "transfer"]);
    assert_eq!(distinct(&record, "suite=copy", "method"), ["libc", "tuned", "u32", "u8", "vector"]);
    assert_eq!(
        distinct(&record, "case=divide suite=paths", "method"),
        ["copy", "cpu", "memcpy", "tuned", "zero-copy"]
    );
    assert_eq!(
        distinct(&record, "suite=kernel", "case"),
        ["copy", "divide", "launch", "read", "read-write", "write"]
    );
    assert_eq!(distinct(&record, "memory=cl-shared", "verified_by"), ["device"]);
    assert_eq!(distinct(&record, "memory=memfd", "verified_by"), ["host"]);
    assert_eq!(distinct(&record, "case=launch", "bytes bytes_per_s"), ["0 null"]);
    assert_eq!(
        distinct(&record, "", "suite case memory method params bytes").len(),
        results(&record, "").len()
    );
    for transfer in results(&record, "suite=transfer") {
        let times = ["first_ns", "event_ns", "call_ns", "cpu_ns"];
        assert!(times.iter().all(|time| transfer[time].is_u64()), "{transfer}");
    }
    assert!(
        record["findings"].as_array().unwrap().iter().any(|finding| finding["id"] == "best-path")
    );
}

#[test]
fn on_a_slow_board_with_no_image_the_cause_follows_the_answer() {
    let runtime = StandIn::altera().with_design("kernel void theirs(global int *o) { *o = 1; }");
    let runtime = runtime.set("ENQUEUE_RATE", 30e6).set("MAPPING_RATE", 30e6);
    let sandbox = Sandbox::new();
    let report = stdout(&exits(&mut runtime.apply(sandbox.socmem("bench paths --size 256K")), 0));
    let blocks: Vec<&str> = report.split("\n\n").collect();
    assert!(
        blocks[1].starts_with("The fastest way") && blocks[1].contains("shared buffer"),
        "{report}"
    );
    assert!(blocks[2].contains("[uncached-mapping]"), "{report}");
}

#[test]
fn a_rate_is_the_payload_over_the_median_sample_even_at_an_odd_size() {
    let record = json(&mut Sandbox::new().socmem("bench copy transfer --size 1,4099"), 0);
    assert_eq!(distinct(&record, "", "status bytes"), ["ok 1", "ok 4099"]);
    for result in results(&record, "") {
        let mut samples: Vec<f64> = serde_json::from_value(result["samples_ns"].clone()).unwrap();
        samples.sort_by(f64::total_cmp);
        let median = (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.0;
        let rate = result["bytes"].as_f64().unwrap() * 1e9 / median;
        assert_eq!(result["bytes_per_s"], rate.round(), "{result}");
    }
}

#[test]
fn without_opencl_the_rest_is_measured_and_the_fix_is_given() {
    let sandbox = Sandbox::new();
    let without_opencl = |arguments| {
        let mut command = sandbox.socmem(arguments);
        command.env("OCL_ICD_VENDORS", sandbox.path("none.icd"));
        command
    };
    let record = json(&mut without_opencl("bench --size 64K"), 0);
    assert_eq!(distinct(&record, "status=ok", "memory"), ["heap", "memfd"]);
    assert_reasons(&record, "status=skipped", &["no OpenCL runtime", "apt install"]);

    let report = stdout(&exits(&mut without_opencl("bench paths --size 64K"), 0));
    let answer = report.split("\n\n").nth(1).unwrap();
    assert!(answer.starts_with("The fastest way") && answer.contains("memcpy"), "{report}");

    let by_name = exits(&mut without_opencl("bench --memory cl-shared"), 1);
    assert!(stderr(&by_name).starts_with("socmem: cannot measure cl-shared: no OpenCL runtime"));
}

#[test]
fn bad_input_gets_one_line_that_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.toml", "[opencl]\nlibary = 1\n");
    for (arguments, cause) in [
        ("--size 0", "a size of 0"),
        ("--size 4Q", "\"4Q\" is not a size"),
        ("cpoy", "unknown suite \"cpoy\"; choose from paths, copy"),
        ("--memory ddr", "unknown memory \"ddr\"; choose from heap, memfd"),
        ("kernel --memory heap", "kernel has no case on heap"),
        ("--time 0", "not a duration"),
        ("--ceiling 3.2", "not a rate"),
        ("--opencl-library /nowhere/libcl.so", "/nowhere/libcl.so: No such file"),
        ("--opencl-library libm.so.6", "libm.so.6 is not an OpenCL library"),
        ("--device stratix", "no OpenCL device matches \"stratix\"; there are: 0 "),
        ("--image none.aocx", "cannot load none.aocx: No such file"),
        ("--config bad.toml", "libary"),
        ("--output none/report.txt", "none/report.txt"),
    ] {
        let output = exits(&mut sandbox.socmem(&format!("bench {arguments}")), 2);
        let message = stderr(&output);
        assert!(message.contains(cause) && message.lines().count() == 1, "{arguments}: {message}");
        assert_eq!(stdout(&output), "");
    }
}

#[test]
fn a_size_beyond_memory_is_skipped_with_the_numbers() {
    let record = json(&mut Sandbox::new().socmem("bench copy --memory memfd --size 4K,500T"), 0);
    assert_eq!(distinct(&record, "status=ok", "bytes"), ["4096"]);
    assert_reasons(&record, "status=skipped", &["need 1000 TiB", "of what is free is"]);
}

/// A run that has measured the host's memories, and sits in a write that never returns.
fn stuck_run(sandbox: &Sandbox, runtime: &StandIn) -> (Child, String) {
    let mut command = runtime.apply(sandbox.socmem("bench copy transfer --size 64K --format json"));
    let bench = command.stdout(Stdio::piped()).spawn().unwrap();
    eventually(|| runtime.logged("fault").pop());
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", bench.id()));
    (bench, children.unwrap().trim().to_owned())
}

fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/status"))
        .is_ok_and(|status| !status.contains("zombie"))
}

#[test]
fn ctrl_c_or_a_hangup_keeps_the_results_so_far_and_leaves_no_worker() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let (sandbox, runtime) =
            (Sandbox::new(), StandIn::generic().set("FAULTS", "write hang size=65536"));
        let (bench, worker) = stuck_run(&sandbox, &runtime);
        assert!(is_running(&worker));
        kill(Pid::from_raw(bench.id() as i32), signal).unwrap();
        let output = bench.wait_with_output().unwrap();
        let record: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), record["state"].as_str()), (Some(1), Some("cancelled")));
        assert_eq!(distinct(&record, "memory=memfd", "status"), ["ok"]);
        assert!(!Path::new("/proc").join(worker).exists());
    }
}

#[test]
fn a_worker_dies_with_its_parent() {
    let (sandbox, runtime) =
        (Sandbox::new(), StandIn::generic().set("FAULTS", "write hang size=65536"));
    let (mut bench, worker) = stuck_run(&sandbox, &runtime);
    assert_eq!(std::fs::read_to_string(format!("/proc/{worker}/oom_score_adj")).unwrap(), "1000\n");
    bench.kill().and_then(|()| bench.wait()).unwrap();
    eventually(|| (!is_running(&worker)).then_some(()));
}

#[test]
fn a_second_run_waits_for_the_first() {
    let (sandbox, runtime) =
        (Sandbox::new(), StandIn::generic().set("FAULTS", "write hang size=65536"));
    let (mut first, _) = stuck_run(&sandbox, &runtime);
    let log = sandbox.write("second.log", "");
    let mut second = sandbox.socmem("bench copy --memory heap --size 4K --output second.json");
    let mut second = second.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
    eventually(|| {
        std::fs::read_to_string(&log).unwrap().contains("waiting for another").then_some(())
    });
    assert!(!sandbox.path("second.json").exists());
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(second.wait().unwrap().success());
}
