//! `zero-copy`, the answer that a run opens with.

use serde_json::{Value, json};

use crate::records::{Findings, KIB, MIB, both, case, on_soc, record, with};

fn race(job: &str, bytes: u64, zero_copy: f64, memcpy: f64) -> Vec<Value> {
    let path = |method, rate| case(&format!("paths {job} {method}"), bytes, rate);
    vec![path("zero-copy", zero_copy), path("memcpy", memcpy)]
}

fn says(record: Value, phrases: &[&str]) {
    Findings::of(&record).says("zero-copy", phrases);
}

#[test]
fn gives_the_ratio_the_size_the_memory_and_what_to_do() {
    let of = |zero_copy| {
        let small = race("handoff memfd", 4 * KIB, 100.0, 900.0);
        record([small, race("handoff memfd", 64 * MIB, zero_copy, 1000.0)].concat())
    };
    says(of(1800.0), &["is zero-copy in memfd (1.8x as fast as memcpy at 64 MiB", "with no copy"]);
    says(of(500.0), &["is memcpy in memfd", "Zero-copy is 2.0x slower", "memcpy each block"]);
    for level in [960.0, 1040.0] {
        says(of(level), &["a tie with", "would gain nothing"]);
    }
}

#[test]
fn a_lead_within_the_noise_is_a_tie_but_one_outlier_is_not() {
    let of = |zero_copy: [u64; 3], memcpy: [u64; 3]| {
        let paths = race("handoff memfd", MIB, 1.0, 1.0).into_iter().zip([zero_copy, memcpy]);
        record(paths.map(|(path, ns)| with(path, json!({"samples_ns": ns}))).collect())
    };
    says(of([700, 1000, 1500], [800, 1200, 1400]), &["tie"]);
    says(of([990, 1000, 9000], [3900, 4000, 4100]), &["4.0x as fast"]);
}

#[test]
fn speaks_of_the_memory_that_the_device_shares() {
    let memfd = race("handoff memfd", 64 * MIB, 900.0, 450.0);
    let regions =
        [race("handoff ddr/plain", MIB, 800.0, 400.0), race("handoff ddr/sync", MIB, 20.0, 60.0)];
    let own_logic = [memfd, regions.concat()].concat();
    says(record(own_logic.clone()), &["memcpy in region ddr with O_SYNC", "3.0x slower"]);

    let shared = race("handoff cl-shared", 4 * MIB, 10.0, 19.0);
    let slow = both("copy cl-shared libc", 4 * MIB, 40.0, 40.0);
    let phrases = ["memcpy in the shared buffer", "1.9x slower", "not cached"];
    says(on_soc([own_logic, shared, slow].concat()), &phrases);
}

#[test]
fn never_advises_a_mapping_that_the_fpga_sees_stale() {
    says(record(race("handoff ddr/plain", MIB, 800.0, 400.0)), &["Do not share data this way"]);
}

#[test]
fn on_a_board_does_not_answer_about_ordinary_memory_unless_asked() {
    let of = |memory: &[&str]| {
        let mut record = record(race("handoff memfd", MIB, 900.0, 450.0));
        record["host"]["soc"] = json!("zynq-7000");
        Findings::of(&with(record, json!({"request": {"memory": memory}})))
    };
    of(&[]).says("zero-copy", &["no memory that the FPGA shares was measured", "socmem doctor"]);
    assert!(!json!(of(&[]).0).to_string().contains("memfd"));
    of(&["memfd"]).says("zero-copy", &["zero-copy in memfd"]);
}

#[test]
fn is_given_whenever_paths_ran_and_only_then() {
    says(record(vec![case("paths divide heap cpu", MIB, 60.0)]), &["was not measured"]);
    assert!(!Findings::of(&record(both("copy heap libc", MIB, 900.0, 900.0))).has("zero-copy"));
}

#[test]
fn two_banks_are_named_and_get_no_change_to_the_driver() {
    let results = [
        both("transfer cl-device blocking", 4 * MIB, 12.0, 8.0),
        both("transfer cl-shared blocking", 4 * MIB, 60.0, 40.0),
        both("copy cl-shared libc", 4 * MIB, 60.0, 40.0),
    ];
    let device = json!({"name": "c5soc", "vendor_runtime": true, "shares_host_memory": true,
                        "two_banks": true});
    let findings = Findings::of(&with(record(results.concat()), json!({"device": device})));
    findings.says("two-banks", &["CL_MEM_ALLOC_HOST_PTR", "12.0 MB/s", "60.0 MB/s"]);
    assert!(findings.warnings().contains(&"two-banks"));
    assert!(!json!(findings.0).to_string().contains("fix-driver"));
}
