//! `boost` behind a link: which way wins, and what the report says of that.

use serde_json::Value;

use crate::common::exits;
use crate::common::program::Program;
use crate::stand_in::StandIn;
use crate::{build, report, total, under};

fn boost_on(runtime: StandIn, arguments: &str) -> Value {
    let runtime = runtime.set("LINK_RATE", 1e12);
    let program =
        Program::alone("cc -O1", "tests/layer/frames.c", runtime.library().to_str().unwrap());
    report(&exits(runtime.apply(under("boost", &program.path())).args(arguments.split(' ')), 0))
}

fn boosted(report: &Value) -> [u64; 2] {
    ["write", "read"].map(|kind| total(report, kind, "boosted"))
}

#[test]
fn every_style_gives_the_right_frames_through_the_ring() {
    let (program, card) = (build("frames"), Program::preload("tests/capi/as_card.c"));
    for style in ["blocking", "queued", "rect", "image", "created"] {
        let mut command = under("boost", &program.path());
        command
            .args([style, "3", "1921", "1900"])
            .env("SOCMEM_BOOST_FROM", "1")
            .env("LD_PRELOAD", card.path());
        assert_eq!(boosted(&report(&exits(&mut command, 0))), [3, 3], "{style}");
    }
}

#[test]
fn staging_is_kept_where_it_is_far_faster_and_the_saving_is_stated() {
    for style in ["blocking", "queued"] {
        let report = boost_on(
            StandIn::generic().set("PAGEABLE_RATE", 60e6),
            &format!("{style} 30 1024 1024"),
        );
        let calls = boosted(&report);
        assert!(calls.iter().all(|&it| it >= 20), "{report:#}");
        // Each would have taken 70 ms.
        let most_ns = calls.iter().sum::<u64>() * 90_000_000;
        assert!(
            (most_ns / 3..most_ns).contains(&report["saved_ns"].as_u64().unwrap()),
            "{report:#}"
        );
    }
}

#[test]
fn a_few_transfers_pin_nothing_and_the_report_says_why() {
    let runtime = StandIn::generic().set("PAGEABLE_RATE", 1e9).set("FAULTS", "map abort");
    let report = boost_on(runtime, "blocking 1 1920 1080");
    assert_eq!((boosted(&report), &report["saved_ns"]), ([0, 0], &Value::Null));
    assert!(report["passed_on"][0]["reason"].as_str().unwrap().contains("pinning"), "{report:#}");
}

#[test]
fn the_runtime_keeps_its_own_way_where_staging_is_slower_or_fails() {
    for (faults, reason) in [
        ("write delay ms=40 size=1048576; read delay ms=40 size=1048576", "as fast as any other"),
        ("map error", "no pinned memory"),
        ("write error size=1048576", "refused its calls"),
    ] {
        for style in ["blocking", "queued"] {
            let report = boost_on(
                StandIn::generic().set("PAGEABLE_RATE", 1e9).set("FAULTS", faults),
                &format!("{style} 40 1024 1024"),
            );
            assert!(boosted(&report).iter().all(|&it| it <= 2), "{report:#}");
            assert!(report["passed_on"].to_string().contains(reason), "{report:#}");
        }
    }
}

#[test]
fn calls_that_are_queued_far_ahead_are_passed_on_until_staging_has_won() {
    let (program, card) = (build("queued_ahead"), Program::preload("tests/capi/as_card.c"));
    let mut command = under("boost", &program.path());
    let report = report(&exits(command.env("LD_PRELOAD", card.path()), 0));
    assert!(total(&report, "write", "boosted") <= 8, "{report:#}");
    let passed_on = report["passed_on"].to_string();
    assert!(passed_on.contains("queued before") && passed_on.contains("still have been running"));
}
