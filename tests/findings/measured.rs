//! Findings from real runs, on PoCL and on a stand-in that is slow to order.

use crate::common::{Sandbox, json};
use crate::records::Findings;
use crate::stand_in::StandIn;

fn bench(runtime: StandIn, arguments: &str) -> Findings {
    let sandbox = Sandbox::new();
    let mut command = runtime.apply(sandbox.socmem(&format!("bench {arguments}")));
    Findings::in_report(&json(&mut command, 0))
}

/// With an empty design in the FPGA, as on a board that has no socmem image.
fn board() -> StandIn {
    StandIn::altera().with_design("kernel void theirs(global int *out) { *out = 1; }")
}

#[test]
fn a_slow_mapping_comes_first_and_its_effects_follow() {
    let expected =
        ["uncached-mapping", "blocking-enqueue", "cpu-bound-transfer", "transfer-dominates"];
    let runtime = board().set("ENQUEUE_RATE", 30e6).set("MAPPING_RATE", 30e6);
    let sandbox = Sandbox::new();
    let mut record = json(&mut runtime.apply(sandbox.socmem("bench --size 256K")), 0);
    // On a loaded machine the copying thread waits for its core, and that is no time of the copy's.
    for result in
        record["results"].as_array_mut().unwrap().iter_mut().filter(|it| it["suite"] == "transfer")
    {
        let Some(cpu_ns) = result["cpu_ns"].as_u64() else { continue };
        let copy_ns = result["bytes"].as_f64().unwrap() / 30e6 * 1e9;
        assert!(cpu_ns as f64 > 0.1 * copy_ns, "{result}");
        result["cpu_ns"] = result["samples_ns"]
            .as_array()
            .unwrap()
            .iter()
            .max_by_key(|it| it.as_u64())
            .unwrap()
            .clone();
    }
    let findings = Findings::of(&record);
    let warnings = findings.warnings().into_iter().filter(|id| expected.contains(id));
    assert_eq!(Vec::from_iter(warnings), expected);
    assert_eq!(findings.0[0]["id"], expected[0]);
}

#[test]
fn slow_enqueues_with_a_fast_mapping_get_no_mapping_finding() {
    for suites in ["copy,transfer", "transfer"] {
        let findings = bench(board().set("ENQUEUE_RATE", 30e6), &format!("{suites} --size 256K"));
        assert_eq!(findings.warnings()[0], "blocking-enqueue");
        assert!(!findings.has("uncached-mapping") && !findings.has("write-combined-mapping"));
    }
}

#[test]
fn events_that_claim_too_little_are_found_out() {
    let runtime = StandIn::generic().set("ENQUEUE_RATE", 760e6).set("EVENT_NS", 20_000);
    let findings = bench(runtime, "transfer --memory cl-device --size 8M");
    findings.says("clocks-disagree", &["the event says 20.0 us"]);
}

#[test]
fn a_healthy_runtime_gets_no_mapping_finding() {
    let findings = bench(StandIn::generic(), "copy --size 64K,256K");
    assert!(!findings.has("uncached-mapping") && !findings.has("write-combined-mapping"));
}
