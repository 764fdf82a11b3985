//! `socmem trace` and `socmem boost`, on real programs.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../src/library/system/made_up.rs"]
mod made_up;
#[path = "../common/socrates.rs"]
mod socrates;
#[path = "../stand_in/mod.rs"]
mod stand_in;

mod as_alone;
mod boosting;
mod devices;
mod launching;
mod opencl;
mod second_mapping;
mod service_layer;
mod staging;
mod unchanged;
mod vendor;

use std::path::Path;
use std::process::{Command, Output};

use common::program::Program;
use serde_json::Value;

fn build(source: &str) -> Program {
    Program::alone("cc -O1", &format!("tests/layer/{source}.c"), "-lOpenCL")
}

/// `socmem MODE` on a program, with its report as JSON on stderr.
fn under(mode: &str, program: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_socmem"));
    command.args(mode.split(' ')).args(["--format", "json", "--"]).arg(program);
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

#[track_caller]
fn report(output: &Output) -> Value {
    serde_json::from_slice(&output.stderr).unwrap_or_else(|_| panic!("{}", common::stderr(output)))
}

/// The sum of a field over the calls of one kind.
fn total(report: &Value, kind: &str, field: &str) -> u64 {
    let calls = report["calls"].as_array().unwrap().iter().filter(|call| call["kind"] == kind);
    calls.map(|call| call[field].as_u64().unwrap()).sum()
}

fn finding<'a>(report: &'a Value, id: &str) -> Option<&'a Value> {
    report["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == id)
}
