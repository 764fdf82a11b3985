//! `best-path`, and `transfer-dominates` from a job's stages.

use serde_json::{Value, json};

use crate::records::{Findings, KIB, MIB, case, on_soc, record, with};

fn sizes(path: &str, rates: [f64; 3]) -> Vec<Value> {
    let sizes = [16 * KIB, 256 * KIB, 4 * MIB].into_iter().zip(rates);
    sizes.map(|(bytes, rate)| case(&format!("paths {path}"), bytes, rate)).collect()
}

#[test]
fn gives_the_crossover_and_the_lead_over_memcpy_and_asks_for_no_routine() {
    let tuned =
        with(case("copy write cl-shared tuned", 4 * MIB, 900.0), json!({"routine": "neon-64"}));
    let results = [
        sizes("divide heap cpu", [60.0, 60.0, 60.0]),
        sizes("divide cl-shared memcpy", [10.0, 18.0, 19.0]),
        sizes("divide cl-shared tuned", [30.0, 70.0, 76.0]),
        vec![tuned],
    ];
    let findings = Findings::of(&on_soc(results.concat()));
    let summary = "the CPU alone below 256 KiB, then the tuned copy in the shared buffer";
    findings.says("best-path", &[summary, "From 256 KiB up", "socmem_copy_to"]);
    findings
        .says("zero-copy", &["tuned copy in the shared buffer (4.0x as fast as memcpy at 4 MiB)"]);
    assert!(!json!(findings.0).to_string().contains("routine"));
}

#[test]
fn a_tie_makes_no_crossover() {
    let results = [
        sizes("handoff memfd tuned", [99.0, 101.0, 99.0]),
        sizes("handoff memfd zero-copy", [100.0, 100.0, 100.0]),
    ];
    Findings::of(&record(results.concat()))
        .says("best-path", &["zero-copy in memfd at every size"]);
}

#[test]
fn never_recommends_cached_dev_mem_nor_memory_that_no_fpga_reaches() {
    let results = [
        sizes("handoff memfd zero-copy", [950.0; 3]),
        sizes("handoff ddr/plain zero-copy", [900.0; 3]),
        sizes("handoff ddr/sync tuned", [200.0; 3]),
    ];
    let findings = Findings::of(&on_soc(results.concat()));
    let best = "the tuned copy in region ddr with O_SYNC at every size";
    findings.says("best-path", &[best, "leaves out region ddr without O_SYNC"]);
    let limit = "An OpenCL kernel cannot use region ddr, and no device checked its data";
    findings.says("zero-copy", &[limit]);
}

#[test]
fn names_the_best_path_with_the_device_where_the_cpu_wins() {
    let results = [
        sizes("divide heap cpu", [60.0; 3]),
        sizes("divide cl-shared memcpy", [20.0; 3]),
        sizes("divide cl-shared zero-copy", [30.0; 3]),
    ];
    let findings = Findings::of(&on_soc(results.concat()));
    findings.says("best-path", &["the CPU alone at every size"]);
    let answer =
        "to use the device is zero-copy in the shared buffer (1.5x as fast as memcpy at 4 MiB)";
    findings.says("zero-copy", &[answer]);
}

#[test]
fn transfers_dominate_only_where_they_outlast_the_rest() {
    let dominates = |transfer_ns: u64, compute_ns: u64| {
        let stages =
            json!({"to_device": transfer_ns, "compute": compute_ns, "from_device": transfer_ns});
        let fields =
            json!({"stages_ns": stages, "samples_ns": vec![2 * transfer_ns + compute_ns; 5]});
        let job = with(case("paths divide cl-device copy", 4 * MIB, 1.0), fields);
        Findings::of(&on_soc(vec![job])).has("transfer-dominates")
    };
    assert!(dominates(140_000_000, 3_000_000));
    assert!(!dominates(140_000_000, 900_000_000));
}

#[test]
fn of_paths_that_tie_the_one_that_leads_throughout_is_named_and_the_tie_is_said() {
    let results = [
        sizes("handoff cl-shared copy", [14.8, 14.8, 14.86]),
        sizes("handoff cl-shared tuned", [4.0, 12.5, 14.89]),
        sizes("handoff cl-shared memcpy", [9.3, 14.0, 14.6]),
    ];
    let findings = Findings::of(&on_soc(results.concat()));
    findings.says("best-path", &["enqueue in the shared buffer at every size"]);
    findings.says("zero-copy", &["a tie with memcpy and the tuned copy at 4 MiB"]);
}

#[test]
fn the_cpu_wins_no_size_at_which_it_ran_alone() {
    let mut results = sizes("divide heap cpu", [60.0; 3]);
    results.extend(sizes("divide cl-shared tuned", [90.0; 3]).into_iter().take(2));
    Findings::of(&on_soc(results))
        .says("best-path", &["tuned copy in the shared buffer at every size"]);
}
