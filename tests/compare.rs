//! `socmem compare`, on runs whose noise is drawn from a seed.

mod common;
#[path = "reports/records.rs"]
mod records;

use serde_json::{Value, json};

use common::{Sandbox, exits, stderr, stdout};
use records::{KIB, MIB, case, ns, record, socrates, with};

/// A run of 480 cases in which `factor` scales the rate of each sample, given its key and size.
fn run(mut factor: impl FnMut(&str, u64) -> f64) -> Value {
    let methods = ["libc", "u8", "u32", "vector", "tuned"].map(|method| ("copy", method));
    let calls =
        ["blocking", "nonblocking", "mapped", "pinned", "staged"].map(|it| ("transfer", it));
    let mut results = Vec::new();
    for (suite, method) in methods.into_iter().chain(calls) {
        for memory in ["heap", "memfd", "cl-shared"] {
            for (way, power) in
                ["write", "read"].into_iter().flat_map(|it| (0..8).map(move |n| (it, n)))
            {
                let (key, bytes) =
                    (format!("{suite} {way} {memory} {method}"), (4 * KIB) << (2 * power));
                let samples = [0; 9].map(|_| ns(bytes, 1000.0 * factor(&key, bytes)));
                results.push(with(case(&key, bytes, 1000.0), json!({"samples_ns": samples})));
            }
        }
    }
    record(results)
}

/// A copy's samples vary by up to 4%, and those of small transfers, which wake a thread, by up to 25%.
fn noisy_run(seed: u64, change: impl Fn(&str, u64) -> f64) -> Value {
    let mut state = seed;
    run(|key, bytes| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let draw = (state >> 40) as f64 / f64::from(1 << 23) - 1.0;
        let reach: f64 = if key.starts_with("transfer") && bytes <= 64 * KIB { 1.25 } else { 1.04 };
        change(key, bytes) * reach.powf(draw)
    })
}

#[track_caller]
fn compare(a: &Value, b: &Value, flags: &str, status: i32) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", a.to_string());
    sandbox.write("b.json", b.to_string());
    let output = exits(&mut sandbox.socmem(&format!("compare a.json b.json {flags}")), status);
    stdout(&output) + &stderr(&output)
}

#[test]
fn one_slower_case_does_not_make_the_whole_run_slower() {
    let opening = |change: fn(&str, u64) -> f64| compare(&run(|_, _| 1.0), &run(change), "", 0);
    let one = opening(
        |key, bytes| if key == "copy read heap u8" && bytes == 4 * KIB { 0.3 } else { 1.0 },
    );
    assert!(
        one.contains("1 case is slower in B than in A") && !one.contains("B is slower"),
        "{one}"
    );
    assert!(opening(|_, _| 0.3).contains("B is slower than A"));
}

/// How many cases fail `--fail-below 80`.
#[track_caller]
fn failures(a: &Value, b: &Value, status: i32) -> usize {
    let report: Value =
        serde_json::from_str(&compare(a, b, "--fail-below 80 --format json", status)).unwrap();
    report["cases"].as_array().unwrap().iter().filter(|case| case["fails"] == true).count()
}

fn only(wanted: &'static str, size: u64, factor: f64) -> impl Fn(&str, u64) -> f64 {
    move |key, bytes| if (key, bytes) == (wanted, size) { factor } else { 1.0 }
}

#[test]
fn noise_is_no_alarm_and_hides_no_steady_case() {
    for seed in 0..10 {
        let before = noisy_run(seed, |_, _| 1.0);
        assert_eq!(failures(&before, &noisy_run(seed + 100, |_, _| 1.0), 0), 0);
        let after = noisy_run(seed + 100, only("copy read memfd libc", 4 * MIB, 0.6));
        assert_eq!(failures(&before, &after, 1), 1);
    }
}

#[test]
fn a_change_to_many_cases_is_not_taken_for_noise() {
    type Hit = fn(&str, u64) -> bool;
    let changes: [(Hit, usize); 4] = [
        (|_, _| true, 300),
        (|key, _| key.contains("cl-shared"), 100),
        (|key, _| key.contains("tuned"), 48),
        (|_, bytes| bytes >= 16 * MIB, 120),
    ];
    for (is_hit, least) in changes {
        let after = noisy_run(2, |key, bytes| if is_hit(key, bytes) { 0.6 } else { 1.0 });
        let failures = failures(&noisy_run(1, |_, _| 1.0), &after, 1);
        assert!(failures >= least, "{failures} < {least}");
    }
}

#[test]
fn a_large_gain_hides_no_loss_beside_it() {
    let loss = only("copy write cl-shared u8", MIB, 0.6);
    let gain = |key: &str| key.starts_with("copy write cl-shared") && !key.ends_with("u8");
    let after = noisy_run(2, |key, bytes| if gain(key) { 9.0 } else { loss(key, bytes) });
    assert_eq!(failures(&noisy_run(1, |_, _| 1.0), &after, 1), 1);
}

fn one_case(samples: [u64; 5]) -> Value {
    record(vec![with(case("copy write heap libc", MIB, 1.0), json!({"samples_ns": samples}))])
}

#[track_caller]
fn report(a: &Value, b: &Value, flags: &str, status: i32) -> Value {
    serde_json::from_str(&compare(a, b, &format!("{flags} --format json"), status)).unwrap()
}

#[test]
fn each_case_is_judged_by_its_own_samples() {
    let steady = one_case([1000; 5]);
    for (after, verdict, status, strict_status) in [
        ([1400; 5], "slower", 1, 1),
        ([1200; 5], "slower", 0, 0),
        ([1050; 5], "same", 0, 0),
        ([1000, 1010, 990, 1000, 90_000], "same", 0, 0),
        ([500; 5], "faster", 0, 0),
        ([700, 800, 1400, 1900, 2500], "undecided", 0, 1),
        ([140_000, 160_000, 280_000, 380_000, 500_000], "slower", 1, 1),
    ] {
        let found = report(&steady, &one_case(after), "--fail-below 80", status);
        assert!(found["verdict"] == verdict && found["cases"][0]["verdict"] == verdict, "{found}");
        compare(&steady, &one_case(after), "--fail-below 80 --strict", strict_status);
    }
}

#[test]
fn the_noise_of_other_cases_hides_no_steady_one() {
    let mut after = noisy_run(2, only("copy read memfd libc", MIB, 0.33));
    for result in
        after["results"].as_array_mut().unwrap().iter_mut().filter(|it| it["suite"] == "transfer")
    {
        let bytes = result["bytes"].as_u64().unwrap();
        result["samples_ns"] = json!([100.0, 900.0, 8000.0].map(|rate| ns(bytes, rate)));
    }
    let found = report(&noisy_run(1, |_, _| 1.0), &after, "--fail-below 80", 1);
    assert!(found["cases"][0]["fails"] == true && found["cases"][0]["suite"] == "copy");
}

#[test]
fn an_undecided_case_is_named_with_what_would_settle_it() {
    let (spread, slower) = (one_case([700, 800, 1000, 1300, 1500]), one_case([1400; 5]));
    let text = compare(&spread, &slower, "--fail-below 80", 0).replace("\n  ", " ");
    assert!(text.contains("cannot tell") && text.contains("nothing else runs"), "{text}");
    assert!(!compare(&slower, &slower, "--fail-below 80", 0).contains("cannot tell"));
}

#[test]
fn a_control_that_moved_too_names_the_machine_or_leaves_that_case_undecided() {
    let slowed = |is_hit: fn(usize) -> bool| {
        let result = |index: usize| {
            let ns = [if is_hit(index) { 2000 } else { 1000 }; 5];
            let case = case("copy write heap libc", MIB << index, 1.0);
            with(case, json!({"samples_ns": ns, "control_ns": ns}))
        };
        record((0..5).map(result).collect())
    };
    let before = slowed(|_| false);
    let text = compare(&before, &slowed(|_| true), "--fail-below 80", 1);
    assert!(text.contains("The whole machine changed"), "{text}");
    let found = report(&before, &slowed(|index| index == 2), "--fail-below 80", 0);
    assert!(found["verdict"] == "undecided" && found["machine_changed"] == false, "{found}");
}

#[test]
fn a_case_that_was_skipped_changed_size_or_vanished_is_no_pass() {
    let launch = case("kernel launch cl-device global", 1, 1.0);
    let read = |bytes| case("kernel read cl-device global", bytes, 100.0);
    let before = record(vec![launch.clone(), read(16 * MIB)]);
    let skipped = with(read(16 * MIB), json!({"status": "skipped", "reason": "it takes too long"}));
    for (rest, cause) in [
        (Some(skipped), "it takes too long"),
        (Some(read(4 * MIB)), "4 MiB instead"),
        (None, "does not have it"),
    ] {
        let after = record([launch.clone()].into_iter().chain(rest).collect());
        let text = compare(&before, &after, "--fail-below 80", 1).replace("\n  ", " ");
        assert!(text.contains(cause) && text.contains("--like A"), "{text}");
        assert_eq!(report(&before, &after, "", 0)["verdict"], "undecided");
    }
}

#[test]
fn a_gross_loss_fails_among_many_cases_despite_an_outlier() {
    let (mut before, mut after) = (run(|_, _| 1.0), run(|_, _| 1.0));
    before["results"][0]["samples_ns"] = json!([1000, 1100, 6000]);
    after["results"][0]["samples_ns"] = json!([20_000, 21_000, 90_000]);
    assert_eq!(failures(&before, &after, 1), 1);
    compare(&one_case([1000; 5]), &one_case([2000; 5]), "--strict", 1);
}

#[test]
fn a_case_that_failed_in_b_is_no_pass_though_a_lacks_it() {
    let failed = with(case("copy read heap libc", MIB, 1.0), json!({"status": "failed"}));
    let mut after = one_case([1000; 5]);
    after["results"].as_array_mut().unwrap().push(failed);
    assert!(
        compare(&one_case([1000; 5]), &after, "--fail-below 80", 1).contains("has lost 1 case")
    );
}

#[test]
fn what_the_request_left_out_is_not_missed() {
    let read = |memory: &str| case(&format!("copy read {memory} libc"), MIB, 100.0);
    let before = record(vec![read("heap"), read("memfd")]);
    let after = |request| with(record(vec![read("heap")]), json!({ "request": request }));
    compare(&before, &after(json!({"memory": ["heap"]})), "--fail-below 80 --strict", 0);
    compare(&before, &after(json!({"suites": ["copy"]})), "--fail-below 80", 1);
    let job = case("paths handoff memfd memcpy", MIB, 100.0);
    let skipped = with(job.clone(), json!({"status": "skipped"}));
    let reads = with(record(vec![read("heap"), skipped]), json!({"request": {"read_only": true}}));
    compare(&record(vec![read("heap"), job]), &reads, "--fail-below 80", 0);
}

#[test]
fn only_fail_below_fails_and_it_can_ask_for_a_gain() {
    let (slow, fast) = (one_case([2000; 5]), one_case([1000; 5]));
    assert!(compare(&fast, &slow, "", 0).contains("0.50x slower"));
    compare(&slow, &fast, "--fail-below 150%", 0);
    compare(&slow, &fast, "--fail-below 300", 1);
}

#[test]
fn names_what_differs_between_the_systems_and_what_b_lacks() {
    let warning = json!({"findings": [{"id": "uncached-mapping", "severity": "warning"}]});
    let mut after = socrates();
    after["host"]["kernel"] = json!("6.12.0");
    after["results"][0]["status"] = json!("failed");
    after["results"].as_array_mut().unwrap().pop();
    let text = compare(&with(socrates(), warning), &after, "--fail-below 80", 1);
    let phrases = [
        "kernel: 3.13.0 -> 6.12.0",
        "warnings: uncached-mapping -> none",
        "Failed in B: 1 case, such as memcpy write of 4 MiB",
        "Measured only in A: 1 case, such as kernel divide",
    ];
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
}

#[test]
fn a_memory_that_b_has_lost_and_a_run_that_was_cut_short_fail() {
    let (mut skipped, mut cut) = (socrates(), with(socrates(), json!({"state": "interrupted"})));
    for result in skipped["results"].as_array_mut().unwrap() {
        if result["memory"] == "cl-shared" {
            result["status"] = json!("skipped");
        }
    }
    cut["results"].as_array_mut().unwrap().truncate(3);
    for after in [skipped, cut] {
        assert!(compare(&socrates(), &after, "--fail-below 80", 1).contains("Failed in B"));
    }
}

#[test]
fn a_great_change_at_some_sizes_is_no_scatter() {
    let is_hit = |key: &str, bytes| key.contains("cl-shared") && bytes >= 256 * KIB;
    let after = noisy_run(2, |key, bytes| if is_hit(key, bytes) { 0.01 } else { 1.0 });
    assert_eq!(failures(&noisy_run(1, |_, _| 1.0), &after, 1), 100);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let other_size = record(vec![case("copy write heap libc", KIB, 1.0)]);
    assert!(compare(&socrates(), &other_size, "--fail-below 80", 2).contains("in common"));
    assert!(compare(&socrates(), &json!({"format": 2}), "", 2).contains("format 2"));
    for percent in ["0.8", "nan", "most"] {
        let flags = format!("--fail-below {percent}");
        assert!(compare(&socrates(), &socrates(), &flags, 2).contains("like 80"));
    }
}
