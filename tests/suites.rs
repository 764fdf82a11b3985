//! The suites that run only when named, and the kernels under other runtimes.

mod common;
mod stand_in;

use common::{Sandbox, assert_reasons, distinct, exits, json, results, stderr};
use serde_json::{Value, json};
use stand_in::{StandIn, USERS_DESIGN};

#[test]
fn overlap_keeps_an_event_table_in_which_no_stage_runs_ahead_of_its_data() {
    let record = json(&mut Sandbox::new().socmem("bench overlap --size 1M"), 0);
    assert_eq!(distinct(&record, "status=ok", "method"), ["serial", "three-queues", "two-queues"]);
    for result in results(&record, "") {
        let events = result["events"].as_array().unwrap();
        assert_eq!(events.len(), 3 * 16);
        for chunk in events.chunks(3) {
            assert_eq!(
                chunk.iter().map(|event| &event["kind"]).collect::<Vec<_>>(),
                ["write", "kernel", "read"]
            );
            assert!(
                chunk
                    .windows(2)
                    .all(|pair| pair[0]["end_ns"].as_u64() <= pair[1]["start_ns"].as_u64())
            );
        }
    }
}

#[test]
fn local_checks_every_variant_and_counts_499_operations_a_float() {
    let runtime = StandIn::generic().set("FAULTS", "kernel drop name=constant_8");
    let sandbox = Sandbox::new();
    let record = json(&mut runtime.apply(sandbox.socmem("bench local --size 16K")), 1);
    assert_eq!(distinct(&record, "status=failed", "method params"), [r#"constant {"unroll":8}"#]);
    assert_eq!(results(&record, "status=ok").len(), 11);
    for result in results(&record, "status=ok") {
        let operations_per_byte =
            result["flops_per_s"].as_f64().unwrap() / result["bytes_per_s"].as_f64().unwrap();
        assert!((operations_per_byte - 499.0 / 4.0).abs() < 0.01);
    }
}

#[test]
fn a_device_without_channels_runs_merged_and_skips_the_rest() {
    let record = json(&mut Sandbox::new().socmem("bench channels --size 64K --time 20s"), 0);
    assert_eq!(distinct(&record, "", "method status"), ["channel skipped", "merged ok"]);
    assert_reasons(&record, "status=skipped", &["no channels"]);
}

#[test]
fn latency_gives_percentiles_and_no_rate_for_each_case_that_a_memory_has() {
    let sandbox = Sandbox::new();
    sandbox.write("frames.bin", vec![0; 64 << 10]);
    sandbox
        .write("socmem.toml", "[[region]]\nname = 'frames'\npath = 'frames.bin'\nscratch = true");
    let record = json(&mut sandbox.socmem("bench latency --size 64K --config socmem.toml"), 0);
    let cases = |memory| distinct(&record, &format!("memory={memory}"), "case method verified_by");
    let words = ["load word host", "store word host"];
    let syncs = ["sync for-cpu null", "sync for-device null"];
    let trips = ["round-trip enqueue device", "round-trip mapped device"];
    assert_eq!(cases("heap"), words);
    assert_eq!(cases("frames"), [words, syncs].concat());
    assert_eq!(cases("cl-device"), trips);
    assert_eq!(cases("cl-shared").len(), 6);
    for result in results(&record, "") {
        let times = ["p50_ns", "p99_ns", "max_ns"].map(|field| result[field].as_f64().unwrap());
        assert!(times[0] > 0.0 && times.is_sorted() && result["clock_ns"].is_f64(), "{result}");
        assert_eq!((&result["metric"], result.get("bytes_per_s")), (&json!("time"), None));
    }
}

#[test]
fn a_round_trip_whose_kernel_stops_working_fails() {
    let runtime = StandIn::generic().set("FAULTS", "kernel drop name=copy_4 from=20");
    let sandbox = Sandbox::new();
    let record = json(&mut runtime.apply(sandbox.socmem("bench latency --memory cl-device")), 1);
    assert_eq!(distinct(&record, "", "method status"), ["enqueue failed", "mapped failed"]);
    assert_reasons(&record, "", &["wrong data", "came back"]);
}

#[test]
fn without_an_image_only_the_cases_that_need_a_kernel_are_skipped() {
    let runtime = StandIn::altera().with_design(USERS_DESIGN).set("MAPPING_RATE", 4e6);
    let sandbox = Sandbox::new();
    let bench = sandbox.socmem("bench latency contention --memory cl-shared --size 256K");
    let record = json(&mut runtime.apply(bench), 0);
    assert_eq!(distinct(&record, "status=ok", "case"), ["load", "store", "sync"]);
    assert_eq!(distinct(&record, "status=skipped", "case"), ["cpu", "device", "round-trip"]);
    assert_reasons(&record, "status=skipped", &["image"]);
    // Most accesses pay 1 ms for their page, and a lucky one must not size the batch.
    for result in results(&record, "method=word") {
        assert!(result["batch"].as_u64().unwrap() <= 64, "{result}");
    }
}

fn contention_finding(record: &Value) -> [&str; 3] {
    let findings = record["findings"].as_array().unwrap();
    let finding = findings.iter().find(|finding| finding["id"] == "contention").unwrap();
    ["summary", "evidence", "remedy"].map(|field| finding[field].as_str().unwrap())
}

#[test]
fn contention_times_each_side_both_ways_and_says_that_a_cpu_device_shares_cores() {
    let record = json(&mut Sandbox::new().socmem("bench contention --size 256K"), 0);
    assert_eq!(
        distinct(&record, "", "case params status"),
        ["cpu", "device"].map(|it| [0, 1].map(|n| format!(r#"{it} {{"load":{n}}} ok"#))).concat()
    );
    assert!(contention_finding(&record)[2].contains("compete for cores"));
}

#[test]
fn a_load_that_fails_or_does_nothing_fails_its_case_and_stops() {
    for (fault, reason) in [("drop", "wrong data"), ("error", "clEnqueueNDRangeKernel")] {
        let runtime = StandIn::generic().set("FAULTS", format!("kernel {fault} name=copy_16"));
        let sandbox = Sandbox::new();
        let record = json(&mut runtime.apply(sandbox.socmem("bench contention --size 64K")), 1);
        assert_eq!(distinct(&record, "status=ok", "case params"), [r#"cpu {"load":0}"#]);
        assert_eq!(results(&record, "status=failed").len(), 3);
        assert_reasons(&record, "status=failed", &[reason]);
    }
}

#[test]
fn the_contention_finding_gives_each_sides_loss() {
    let result = |case, method, load, ns| {
        json!({"suite": "contention", "case": case, "memory": "cl-shared", "method": method,
            "params": {"load": load}, "bytes": 4_000_000, "status": "ok", "samples_ns": [ns, ns, ns]})
    };
    let results = [
        result("cpu", "memcpy", 0, 6_000_000),
        result("cpu", "memcpy", 1, 10_000_000),
        result("device", "global", 0, 5_000_000),
        result("device", "global", 1, 5_100_000),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("run.json", json!({"format": 1, "results": results}).to_string());
    let record = json(&mut sandbox.socmem("analyze run.json"), 0);
    let [summary, evidence, remedy] = contention_finding(&record);
    assert_eq!(
        summary,
        "when both are busy, the CPU loses 40% of its speed, and the device loses nothing measurable"
    );
    assert!(evidence.contains("The CPU copies at 667 MB/s alone, and at 400 MB/s"), "{evidence}");
    assert!(remedy.contains("Plan with the lower rates"), "{remedy}");
}

#[test]
fn a_size_that_a_kernel_cannot_take_is_skipped() {
    let record = json(&mut Sandbox::new().socmem("bench kernel --memory cl-device --size 4100"), 0);
    assert_eq!(distinct(&record, "status=ok bytes=4100", "params"), [r#"{"width":4}"#]);
    assert_reasons(&record, "status=skipped", &["a size that is a multiple of"]);
}

#[test]
fn kernels_whose_work_groups_the_device_cannot_take_are_skipped() {
    for (limit, measured) in [(12, &["transfer"][..]), (64, &["kernel", "transfer"])] {
        let (runtime, sandbox) = (StandIn::generic().set("WORK_GROUP", limit), Sandbox::new());
        let bench = sandbox.socmem("bench transfer kernel local --memory cl-device --size 4K");
        let record = json(&mut runtime.apply(bench), 0);
        assert_eq!(distinct(&record, "status=ok", "suite"), measured);
        assert_reasons(
            &record,
            "status=skipped",
            &["work-groups of", &format!("allows it {limit}")],
        );
    }
}

#[test]
fn a_registered_runtime_that_does_not_load_is_not_called_absent() {
    let sandbox = Sandbox::new();
    let reasons_say = |words: &[&str]| {
        let mut bench = sandbox.socmem("bench copy --size 4K");
        let record = json(bench.env("OCL_ICD_VENDORS", sandbox.path("vendors")), 0);
        assert_reasons(&record, "status=skipped", words);
    };
    sandbox.write("vendors/README", "");
    reasons_say(&["no OpenCL runtime"]);
    let library = sandbox.write("libbroken.so", "");
    sandbox.write("vendors/broken.icd", format!("{}\r\n", library.display()));
    reasons_say(&["broken.icd registers cannot be loaded", "libbroken.so: file too short"]);
}

#[test]
fn a_link_that_only_resident_buffers_cross_is_the_one_measured() {
    // With no kernel to make the buffer resident, a migration must.
    for faults in ["", "kernel error"] {
        let runtime = StandIn::generic().set("LINK_RATE", 100e6).set("FAULTS", faults);
        let sandbox = Sandbox::new();
        let record = json(
            &mut runtime.apply(sandbox.socmem("bench transfer --memory cl-device --size 1M")),
            0,
        );
        for result in results(&record, "") {
            assert!(result["bytes_per_s"].as_f64().unwrap() < 110e6, "{result}");
        }
    }
}

#[test]
fn every_kernel_is_clean_under_oclgrind() {
    let library = "/usr/lib/oclgrind/liboclgrind-rt.so";
    let sandbox = Sandbox::new();
    let arguments = format!(
        "bench kernel overlap local channels --memory cl-device --size 1K --time 10min --opencl-library {library} --output run.json"
    );
    let mut command = sandbox.socmem(&arguments);
    command.env("OCLGRIND_DATA_RACES", "1").env("OCLGRIND_CHECK_API", "1");
    assert_eq!(stderr(&exits(&mut command, 0)), "");
    let record: Value =
        serde_json::from_slice(&std::fs::read(sandbox.path("run.json")).unwrap()).unwrap();
    assert_eq!(distinct(&record, "status=skipped", "method"), ["channel"]);
    assert_eq!(record["device"]["emulated"], true);
}

#[test]
#[ignore = "needs Intel's FPGA emulator, which the emulator stage of tests/run installs"]
fn channels_of_every_width_and_depth_run_on_the_fpga_emulator() {
    let record = json(
        &mut Sandbox::new().socmem("bench channels --size 16K --device emulation --time 10min"),
        0,
    );
    assert_eq!(distinct(&record, "", "method status"), ["channel ok", "merged ok"]);
    assert_eq!(
        (results(&record, "method=channel").len(), &record["device"]["emulated"]),
        (15, &true.into())
    );
}
