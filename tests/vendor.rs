//! Altera's runtime, as a stand-in plays it.

mod common;
mod stand_in;

use std::process::Command;

use common::{Sandbox, assert_reasons, distinct, exits, json, results};
use serde_json::Value;
use stand_in::{StandIn, USERS_DESIGN};

const SOCMEM_DESIGN: &str = include_str!("../kernels/socmem.cl");

const OVERLAP_DESIGN: &str = include_str!("../kernels/overlap.cl");

fn run(runtime: &StandIn, arguments: &str, status: i32) -> Value {
    let sandbox = board();
    json(&mut runtime.apply(sandbox.socmem(arguments)), status)
}

/// It has images, a configuration that allows reprogramming, and a kernel that can do that.
fn board() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("dev/fpga0", "");
    // A compiled image spells out its kernels' names, which the source leaves to macros.
    sandbox.write("socmem.aocx", format!("{SOCMEM_DESIGN}// socmem_divide_4\n"));
    sandbox.write("overlap.aocx", OVERLAP_DESIGN);
    sandbox.write("reprogram.toml", "[opencl]\nreprogram = true\n");
    sandbox
}

fn finding<'a>(record: &'a Value, id: &str) -> Option<&'a Value> {
    record["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == id)
}

#[test]
fn either_sdk_is_found_and_runs_the_kernels_of_a_loaded_socmem_image() {
    for runtime in [StandIn::altera(), StandIn::intel()] {
        let runtime = runtime.with_design(SOCMEM_DESIGN);
        let record = run(&runtime, "bench --size 64K --image socmem.aocx", 0);
        assert_eq!(record["device"]["vendor_runtime"], true);
        assert_eq!(
            distinct(&record, "memory=cl-shared status=ok", "suite verified_by"),
            ["copy device", "kernel device", "paths device", "transfer device"]
        );
        assert_eq!(
            distinct(&record, "status=skipped", "params"),
            [r#"{"width":16}"#, r#"{"width":64}"#]
        );
        assert_reasons(&record, "status=skipped", &["the image leaves out"]);
        assert_eq!(
            [runtime.logged("reprogram"), runtime.logged("source"), runtime.logged("misaligned")]
                .concat(),
            [""; 0]
        );
    }
}

#[test]
fn the_users_own_design_is_left_alone_and_the_host_half_is_measured() {
    for (image, missing) in [
        ("", "no socmem image"),
        ("--image socmem.aocx", "the design in the FPGA has no socmem kernels"),
    ] {
        let runtime = StandIn::intel().with_design(USERS_DESIGN);
        let record = run(&runtime, &format!("bench --size 64K --memory cl-shared {image}"), 0);
        let measured =
            ["copy read", "copy write", "paths handoff", "transfer read", "transfer write"];
        assert_eq!(distinct(&record, "status=ok memory=cl-shared", "suite case"), measured);
        assert_eq!(distinct(&record, "status=ok", "verified_by"), ["host"]);
        assert_reasons(&record, "status=skipped", &[missing]);
        assert_eq!([runtime.logged("reprogram"), runtime.logged("launch")].concat(), [""; 0]);
    }
}

#[test]
fn with_leave_to_reprogram_each_image_serves_its_suites_and_the_way_back_is_given() {
    let runtime = StandIn::altera().with_design(USERS_DESIGN);
    let arguments = "bench paths overlap --size 64K --config reprogram.toml --image overlap.aocx --image socmem.aocx";
    let record = run(&runtime, arguments, 0);
    assert_eq!(distinct(&record, "memory=cl-device", "case status"), ["divide ok", "pipeline ok"]);
    assert_eq!(runtime.logged("reprogram").len(), 2);
    assert!(record["notes"].to_string().contains("aocl program /dev/acl0 YOUR.aocx"));
}

#[test]
fn a_refused_image_names_the_device_the_version_and_the_likely_cause() {
    let runtime = StandIn::altera().with_design(USERS_DESIGN).set("FAULTS", "image error code=-42");
    let record = run(&runtime, "bench --size 64K --image socmem.aocx", 0);
    assert_reasons(
        &record,
        "suite=kernel",
        &["de1soc_sharedonly", "16.0", "socmem.aocx", "CL_INVALID_BINARY", "another board or SDK"],
    );
    assert_eq!(distinct(&record, "suite=transfer", "status"), ["ok"]);
}

#[test]
fn with_no_design_loaded_the_rest_is_measured() {
    let record = run(&StandIn::intel().set("FAULTS", "context error"), "bench --size 64K", 0);
    assert_eq!(distinct(&record, "status=ok", "memory"), ["heap", "memfd"]);
    assert_reasons(&record, "status=skipped", &["Could not open devices", "an OpenCL design"]);
    assert!(!record.to_string().contains("aocl program"));
}

#[test]
fn a_device_that_does_not_open_for_its_name_gives_that_error() {
    let record = run(&StandIn::intel().set("FAULTS", "open error code=-2"), "bench --size 4K", 0);
    assert_reasons(&record, "status=skipped", &["clGetDeviceInfo", "CL_DEVICE_NOT_AVAILABLE"]);

    let record = run(&StandIn::intel().set("FAULTS", "open abort"), "bench --size 4K", 1);
    assert_reasons(&record, "status=failed", &["cannot open the OpenCL device", "Assertion"]);
    assert_eq!(distinct(&record, "status=ok", "memory"), ["heap", "memfd"]);
}

#[test]
fn a_driver_of_another_version_is_named() {
    let with_driver =
        |version| run(&StandIn::altera().set("DRIVER_VERSION", version), "bench copy --size 4K", 0);
    let record = with_driver("14.0");
    let evidence = finding(&record, "driver-version").unwrap()["evidence"].to_string();
    assert!(evidence.contains("is 14.0") && evidence.contains("Expected version 16.0"));
    assert_eq!(distinct(&record, "memory=cl-shared", "status"), ["skipped"]);
    assert_eq!(finding(&with_driver("16.0"), "driver-version"), None);
}

#[test]
fn a_companion_that_needs_the_runtime_is_loaded_after_it() {
    let sandbox = board();
    let source = sandbox.write("hal.c", "int clFinish(void *); void *needs = clFinish;");
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o"]).arg(sandbox.path("libalterahalmmd.so")).arg(source);
    exits(&mut compile, 0);
    let mut bench =
        StandIn::altera().apply(sandbox.socmem("bench copy --size 4K --memory cl-shared"));
    let record = json(bench.env("LD_LIBRARY_PATH", sandbox.path("")), 0);
    assert_eq!(distinct(&record, "", "status"), ["ok"]);
}

#[test]
fn a_kernel_that_cannot_load_a_design_is_not_asked_to() {
    let (runtime, sandbox) = (StandIn::intel().with_design(USERS_DESIGN), board());
    std::fs::remove_file(sandbox.path("dev/fpga0")).unwrap();
    for config in ["", "--config reprogram.toml"] {
        let arguments = format!("bench transfer kernel --size 4K --image socmem.aocx {config}");
        let record = json(&mut runtime.apply(sandbox.socmem(&arguments)), 0);
        assert_reasons(&record, "suite=kernel", &["no /dev/fpga0", "U-Boot"]);
        assert!(!record.to_string().contains("aocl program"));
    }
    assert_eq!([runtime.logged("reprogram"), runtime.logged("launch")].concat(), [""; 0]);
}

#[test]
fn a_failed_reprogram_is_not_blamed_on_the_image() {
    let runtime = StandIn::intel().set("FAULTS", "image error code=-2");
    let record = run(
        &runtime,
        "bench transfer kernel --size 4K --config reprogram.toml --image socmem.aocx",
        0,
    );
    assert_reasons(&record, "suite=kernel", &["failed to load", "Reprogram of device failed"]);
}

#[test]
fn each_image_of_local_is_loaded_once() {
    let (runtime, sandbox) = (StandIn::intel().with_design(USERS_DESIGN), board());
    for unroll in [1, 16] {
        let source = include_str!("../kernels/local.cl");
        let defines = format!("#define SOCMEM_AOC\n#define SOCMEM_UNROLL {unroll}");
        sandbox.write(
            &format!("{unroll}.aocx"),
            format!("{defines}\n{source}// socmem_global_{unroll}\n"),
        );
    }
    let arguments =
        "bench local --size 4K --time 5min --config reprogram.toml --image 1.aocx --image 16.aocx";
    let record = json(&mut runtime.apply(sandbox.socmem(arguments)), 0);
    assert_eq!(distinct(&record, "status=ok", "params"), [r#"{"unroll":16}"#, r#"{"unroll":1}"#]);
    assert_eq!((results(&record, "status=ok").len(), runtime.logged("reprogram").len()), (6, 2));
    assert_reasons(&record, r#"params={"unroll":8}"#, &["build-aocx --board NAME local-8"]);
}

#[test]
fn a_copy_overlaps_a_running_kernel_although_a_flush_would_block() {
    let runtime = StandIn::intel().with_design(OVERLAP_DESIGN).set("ENQUEUE_RATE", 30e6);
    let record = run(&runtime, "bench overlap --size 1M --time 2min --image overlap.aocx", 0);
    let copies_beside_a_kernel = |method: &str| {
        let events = results(&record, &format!("method={method}"))[0]["events"].as_array().unwrap();
        let (kernels, copies): (Vec<_>, Vec<_>) =
            events.iter().partition(|it| it["kind"] == "kernel");
        let starts_in_time = |a: &Value, b: &Value| a["start_ns"].as_u64() < b["end_ns"].as_u64();
        let meets = |copy: &&&Value| {
            kernels.iter().any(|it| starts_in_time(it, copy) && starts_in_time(copy, it))
        };
        copies.iter().filter(meets).count()
    };
    assert_eq!(copies_beside_a_kernel("serial"), 0);
    assert!(copies_beside_a_kernel("two-queues") > 0 && copies_beside_a_kernel("three-queues") > 0);
    assert_eq!(finding(&record, "no-overlap"), None);
}

#[test]
fn events_that_cannot_be_true_replace_the_verdict_on_overlap() {
    for (events, words) in
        [("zero", "48 of 48 events last 0 ns"), ("backwards", "before they start")]
    {
        let runtime = StandIn::intel().with_design(OVERLAP_DESIGN).set("EVENTS", events);
        let record = run(&runtime, "bench overlap transfer --size 64K --image overlap.aocx", 0);
        assert!(finding(&record, "events-unusable").unwrap().to_string().contains(words));
        assert_eq!(
            [finding(&record, "no-overlap"), finding(&record, "clocks-disagree")],
            [None; 2]
        );
        assert_eq!(distinct(&record, "", "status"), ["ok"]);
        assert!(
            finding(&run(&runtime, "bench transfer --size 4K", 0), "events-unusable").is_some()
        );
    }
}

#[test]
fn two_banks_are_told_from_one_and_only_shared_buffers_count_as_cma() {
    for two_banks in [false, true] {
        let sandbox = board();
        let runtime = StandIn::intel()
            .set("TWO_BANKS", u8::from(two_banks))
            .set("DRIVER", sandbox.write("driver", "").display())
            .set("CMA_BYTES", 512 << 10);
        let record = json(&mut runtime.apply(sandbox.socmem("bench transfer --size 64K,1M")), 0);
        assert_eq!(record["device"]["two_banks"], two_banks);
        assert_reasons(&record, "memory=cl-shared bytes=1048576", &["CMA has no room"]);
        let plain = distinct(&record, "memory=cl-device bytes=1048576", "status");
        assert_eq!(plain, [if two_banks { "ok" } else { "skipped" }]);
    }
}

#[test]
fn a_mapping_that_refuses_libc_skips_those_cases_alone() {
    let runtime =
        StandIn::intel().with_design(USERS_DESIGN).set("MAPPING_RATE", 1e9).set("LIBC_SIGBUS", 1);
    let record = run(&runtime, "bench copy --size 256K --memory cl-shared", 0);
    assert_eq!(distinct(&record, "status=skipped", "case method"), ["read libc", "write libc"]);
    assert_reasons(&record, "status=skipped", &["refuses libc's memcpy with SIGBUS"]);
    assert_eq!(distinct(&record, "status=ok", "method"), ["tuned", "u32", "u8", "vector"]);
}

#[test]
fn an_allocation_that_fails_is_skipped_as_a_lack_of_cma() {
    let runtime = StandIn::intel().with_design(USERS_DESIGN).set("CMA_BYTES", 1 << 20);
    let record = run(&runtime, "bench transfer --size 64K,4M", 0);
    assert_eq!(distinct(&record, "", "bytes status"), ["4194304 skipped", "65536 ok"]);
    assert_reasons(&record, "status=skipped", &["CMA has no room for 4 MiB"]);
}

#[test]
fn a_worker_lost_while_a_kernel_runs_ends_all_device_work() {
    let runtime =
        StandIn::intel().with_design(SOCMEM_DESIGN).set("FAULTS", "kernel abort name=copy_4");
    let record = run(&runtime, "bench kernel copy --size 64K,128K --image socmem.aocx", 1);
    assert_reasons(&record, "status=failed", &["in clEnqueueNDRangeKernel"]);
    assert_eq!((results(&record, "status=failed").len(), runtime.logged("context").len()), (1, 1));
    assert_reasons(&record, "memory=cl-shared bytes=131072", &["reboot"]);
    assert_eq!(distinct(&record, "memory=memfd", "status"), ["ok"]);
}

/// A busy machine can only make the stand-in slower than it was told to be.
#[test]
fn a_slow_runtime_is_never_reported_faster_than_it_is() {
    let runtime = StandIn::altera()
        .with_design(USERS_DESIGN)
        .set("MAPPING_RATE", 30e6)
        .set("ENQUEUE_RATE", 30e6);
    // The stand-in leaves a copy's last 8 pages open, which must be under a tenth of it.
    let record = run(&runtime, "bench copy transfer --memory cl-shared --size 512K", 0);
    assert_eq!(distinct(&record, "", "status"), ["ok"]);
    for result in results(&record, "") {
        assert!(result["bytes_per_s"].as_f64().unwrap() < 33e6, "{result}");
    }
}
