//! What a report says of a program's OpenCL calls, and where they were made.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::common::program::{Program, ROOT};
use crate::common::{exits, stdout};
use crate::{finding, report, total, under};

fn traced(way: &str) -> Value {
    let program = Program::alone("cc -g", "tests/layer/calls.c", "-lOpenCL");
    report(&exits(under("trace", &program.path()).arg(way), 0))
}

/// The number of the line that ends in that comment.
pub fn line_of(file: &str, comment: &str) -> usize {
    let source = fs::read_to_string(format!("{ROOT}/tests/layer/{file}")).unwrap();
    1 + source.lines().position(|line| line.ends_with(&format!("/* {comment} */"))).unwrap()
}

fn named<'a>(report: &'a Value, list: &str, field: &str, name: &str) -> Vec<&'a Value> {
    report[list].as_array().unwrap().iter().filter(|it| it[field] == name).collect()
}

#[test]
fn a_failed_call_is_named_with_its_error_and_its_line() {
    let report = traced("overruns");
    let totals = ["count", "failed", "bytes"].map(|field| total(&report, "write", field));
    assert_eq!(totals, [3, 2, 1 << 20]);
    let failed = finding(&report, "failed-calls").unwrap();
    assert_eq!(failed["severity"], "warning");
    let line = line_of("calls.c", "overrun");
    let expected = format!(
        "clEnqueueWriteBuffer returned CL_INVALID_VALUE (-30) 2 times in overruns (calls.c:{line})."
    );
    assert_eq!(failed["evidence"], expected);
}

#[test]
fn each_failure_has_its_error_even_if_the_program_did_not_ask_for_it() {
    let report = traced("fails");
    for (call, error) in [
        ("clCreateKernel", -46),
        ("clCreateBuffer", -61),
        ("clCreateSubBuffer", -30),
        ("clCreateImage", -39),
        ("clSetKernelArg", -49),
        ("clEnqueueNDRangeKernel", -52),
        ("clEnqueueMapBuffer", -30),
    ] {
        assert_eq!(named(&report, "calls", "name", call)[0]["failed"], 1, "{call}");
        assert_eq!(named(&report, "sites", "access", call)[0]["error"], error, "{call}");
    }
}

#[test]
fn a_query_that_fails_is_no_finding_and_a_fallback_is_no_warning() {
    assert_eq!(finding(&traced("asks"), "failed-calls"), None);
    assert_eq!(finding(&traced("falls_back"), "failed-calls").unwrap()["severity"], "info");
}

#[test]
fn many_small_writes_are_to_be_joined() {
    let report = traced("rows");
    let small = finding(&report, "small-transfers").unwrap();
    let evidence = small["evidence"].as_str().unwrap();
    assert!(evidence.contains("clEnqueueWriteBuffer 20000 times, for 500 B each"), "{evidence}");
    assert!(small["remedy"].as_str().unwrap().contains("clEnqueueWriteBufferRect"));
    assert_eq!(finding(&report, "slow-transfer"), None);
}

#[test]
fn migrations_and_buffers_created_with_data_are_transfers() {
    let report = traced("migrates");
    assert_eq!(
        ["write", "read"].map(|kind| total(&report, kind, "bytes")),
        [(1 << 20) + 2000, 1 << 20]
    );
}

fn through_loaders(loaders: &[PathBuf]) -> Value {
    let program = Program::alone("cc -g", "tests/layer/loaders.c", "-ldl");
    report(&exits(under("trace", &program.path()).args(loaders), 0))
}

fn copies_of_the_loader(folder: &tempfile::TempDir, count: usize) -> Vec<PathBuf> {
    let loader = stdout(&exits(Command::new("cc").arg("-print-file-name=libOpenCL.so"), 0));
    let copy = |index| {
        let path = folder.path().join(format!("libOpenCL-{index}.so"));
        fs::copy(loader.trim(), &path).map(|_| path).unwrap()
    };
    (0..count).map(copy).collect()
}

#[test]
fn each_of_several_loaders_is_seen_or_the_report_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let loaders = copies_of_the_loader(&folder, 5);
    for (count, seen) in [(2, 200), (5, 400)] {
        let report = through_loaders(&loaders[..count]);
        assert_eq!(total(&report, "write", "count"), seen);
        assert_eq!(report["notes"].to_string().contains("too many OpenCL loaders"), count == 5);
    }
}

#[test]
fn under_a_loaders_layer_each_line_gets_its_own_calls() {
    let folder = tempfile::tempdir().unwrap();
    let calling = Program::alone("cc -shared -fPIC", "tests/layer/calling_loader.c", "-ldl");
    let calling_path = folder.path().join("libOpenCL.so");
    fs::copy(calling.path(), &calling_path).unwrap();
    for loaders in [copies_of_the_loader(&folder, 1), vec![calling_path]] {
        let report = through_loaders(&loaders);
        let mut sites = named(&report, "sites", "access", "clEnqueueWriteBuffer");
        sites.sort_by_key(|site| site["bytes"].as_u64());
        assert_eq!(Vec::from_iter(sites.iter().map(|site| &site["bytes"])), [500, 50_000]);
        let lines = ["short", "long"].map(|comment| line_of("loaders.c", comment));
        assert_eq!(Vec::from_iter(sites.iter().map(|site| &site["line"])), lines);
    }
}
