//! The C `divide_before`, unchanged and linked to Altera's runtime.

use std::process::Output;

use serde_json::Value;

use crate::common::program::{C99, Program};
use crate::common::{exits, stdout};
use crate::opencl::line_of;
use crate::socrates::{OTHERS, Socrates};
use crate::stand_in::StandIn;
use crate::{finding, report, total, under};

fn socrates(runtime: StandIn) -> Socrates {
    let machine = Socrates::with(runtime.set("ENQUEUE_RATE", 30e6));
    machine.board.write("divide.aocx", include_str!("../../kernels/socmem.cl"));
    machine
}

fn divide(machine: &Socrates, mode: &str, variables: &[(&str, &str)]) -> Output {
    let program =
        Program::alone(C99, "examples/divide_before.c", &machine.runtime.link_arguments());
    let mut command = machine.apply(under(mode, &program.path()));
    let output = exits(command.arg("divide.aocx").envs(variables.iter().copied()), 0);
    assert!(stdout(&output).contains("quotients verified"));
    assert_eq!(machine.board.bytes("dev/mem", 0, OTHERS.len()), OTHERS);
    output
}

#[test]
fn trace_names_the_slow_transfer_and_its_saved_events_say_the_same() {
    let machine = socrates(StandIn::altera());
    let live = report(&divide(&machine, "trace --save events.json", &[]));
    assert_eq!(["count", "bytes"].map(|field| total(&live, "read", field)), [2, 4 << 20]);
    assert!(live["calls"].as_array().unwrap().iter().any(|it| it["name"] == "socmem_divide_4"));
    assert_eq!(live["findings"][0]["id"], "slow-transfer");
    let advice = live["findings"].to_string();
    assert!(advice.contains("socmem boost") && !advice.contains("pinned"), "{advice}");
    assert!(!machine.was_asked());
    assert_eq!(crate::common::json(&mut machine.socmem("analyze events.json"), 0), live);
}

#[test]
fn boost_takes_each_transfer_through_the_write_combined_mapping() {
    let machine = socrates(StandIn::intel());
    let boosted = report(&divide(&machine, "boost", &[]));
    assert_eq!(["write", "read"].map(|kind| total(&boosted, kind, "boosted")), [2, 2]);
    assert!(machine.was_asked() && finding(&boosted, "slow-transfer").is_none());
}

#[test]
fn with_a_wrong_address_or_two_banks_the_result_is_still_right() {
    divide(&socrates(StandIn::intel()), "boost", &[("ADDRESS_ERROR", "-4096")]);
    let two_banks = socrates(StandIn::intel().set("TWO_BANKS", 1));
    assert_eq!(total(&report(&divide(&two_banks, "boost", &[])), "write", "boosted"), 0);
    assert!(!two_banks.was_asked());
}

#[test]
fn a_map_gives_a_write_combined_pointer() {
    let machine = socrates(StandIn::intel());
    let libraries = machine.runtime.link_arguments();
    let program = Program::build(C99, "examples/divide_after.c", "libsocmem.so", &libraries);
    let boosted =
        report(&exits(machine.apply(under("boost", &program.path())).arg("divide.aocx"), 0));
    // The library's one look at the banks is a map too.
    assert_eq!(["count", "boosted"].map(|field| total(&boosted, "map", field)), [7, 7]);
}

#[test]
fn the_write_combined_mapping_lasts_exactly_until_the_runtime_frees_its_buffer() {
    let machine = Socrates::with(StandIn::intel());
    let program = Program::alone("cc", "tests/layer/releases.c", &machine.runtime.link_arguments());
    exits(&mut machine.apply(program.command()), 0);
    let boosted = report(&exits(&mut machine.apply(under("boost", &program.path())), 0));
    assert_eq!(total(&boosted, "map", "boosted"), 1);
}

#[test]
fn calls_work_on_a_small_stack_while_buffers_are_remapped() {
    let machine = Socrates::with(StandIn::intel());
    let libraries = machine.runtime.link_arguments();
    let program = Program::alone("cc", "tests/layer/small_stack.c", &libraries);
    for (mode, boosted) in [("trace", 0), ("boost", 1)] {
        let report = report(&exits(&mut machine.apply(under(mode, &program.path())), 0));
        assert_eq!(total(&report, "map", "boosted"), boosted);
    }
}

/// The report on styles.c, and its `slow-transfer` as text.
fn slow_in_style(machine: &Socrates, mode: &str, style: &str) -> (Value, String) {
    let program =
        Program::alone("cc -g", "tests/layer/styles.c", &machine.runtime.link_arguments());
    let report = report(&exits(machine.apply(under(mode, &program.path())).arg(style), 0));
    let slow =
        finding(&report, "slow-transfer").unwrap_or_else(|| panic!("{report:#}")).to_string();
    (report, slow)
}

#[track_caller]
fn says(text: &str, said: &[&str], unsaid: &[&str]) {
    assert!(
        said.iter().all(|it| text.contains(it)) && !unsaid.iter().any(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn boost_is_advised_for_every_style_and_then_takes_all_of_its_bytes() {
    let machine = socrates(StandIn::intel());
    let program = Program::alone("cc", "tests/layer/styles.c", &machine.runtime.link_arguments());
    for (style, said, unsaid) in [
        ("pieces", &["socmem boost -- ", "program pieces`"][..], &[][..]),
        ("crumbs", &["socmem boost"], &[]),
        ("created", &["5 writes", "socmem boost"], &[]),
        ("late", &["socmem boost"], &[]),
        ("reads", &["socmem boost"], &["fix-driver"]),
    ] {
        let (traced, slow) = slow_in_style(&machine, "trace", style);
        says(&slow, said, unsaid);
        let boosted = report(&exits(machine.apply(under("boost", &program.path())).arg(style), 0));
        for kind in ["write", "read"] {
            let sums =
                [total(&traced, kind, "boostable_bytes"), total(&boosted, kind, "boosted_bytes")];
            assert_eq!(sums, [total(&traced, kind, "bytes"); 2], "{style}");
        }
    }
}

#[test]
fn the_styles_of_alteras_examples_give_the_right_sums_and_a_gain_is_stated() {
    let machine = Socrates::with(StandIn::intel());
    let program =
        Program::alone("cc", "tests/layer/host_styles.c", &machine.runtime.link_arguments());
    for style in ["altera", "queues", "pipeline", "blocking", "map", "copyhost"] {
        let boosted = report(&exits(machine.apply(under("boost", &program.path())).arg(style), 0));
        let calls = ["write", "read", "map"].map(|kind| total(&boosted, kind, "boosted"));
        assert_eq!(calls, if style == "map" { [0, 0, 9] } else { [6, 3, 0] }, "{style}");
        assert!(
            boosted["saved_ns"].is_u64() && boosted["passed_on"] == Value::Array(vec![]),
            "{boosted:#}"
        );
    }
}

#[test]
fn a_slow_transfer_names_its_line() {
    let (_, slow) = slow_in_style(&socrates(StandIn::intel()), "trace", "blocking");
    says(&slow, &[&format!("from main (styles.c:{})", line_of("styles.c", "write"))], &[]);
}

#[test]
fn without_the_write_combined_mapping_the_report_says_why_and_what_to_do() {
    let machine = socrates(StandIn::intel());
    machine.board.write("etc/socmem/socmem.toml", "[opencl]\nremap = false");
    let (_, slow) = slow_in_style(&machine, "boost", "late");
    says(&slow, &["remap = false", "fix-driver"], &["went through socmem"]);
}
