//! Over many made-up runs, a report opens with the fastest safe way, and no later line advises
//! another.

use serde_json::{Value, json};

use crate::common::{Sandbox, exits, stdout};
use crate::records::{Findings, KIB, MIB, both, case, on_soc, record, timed, with};

const RUNS: u64 = 300;
const SIZES: [u64; 3] = [16 * KIB, 256 * KIB, 4 * MIB];

/// Each method, its name in a report, and words that advise it.
const WAYS: [(&str, &str, &[&str]); 4] = [
    ("copy", "enqueue", &["keep to clenqueuewritebuffer"]),
    ("memcpy", "memcpy", &["memcpy each block", "keep to memcpy"]),
    ("tuned", "the tuned copy", &["socmem_copy_to", "socmem_write"]),
    ("zero-copy", "zero-copy", &["right in the mapped memory", "work in place"]),
];

/// One memory that a device shares, with the rate of each way at the largest size.
struct MadeUp {
    record: Value,
    rates: Vec<(&'static str, f64)>,
    faults: bool,
    is_cached: bool,
}

fn made_up(seed: u64) -> MadeUp {
    let mut random = fastrand::Rng::with_seed(seed);
    let (is_opencl, is_cached) = (random.bool(), random.bool());
    let faults = !is_opencl && !is_cached && random.bool();
    let (memory, job) = if is_opencl { ("cl-shared", "divide") } else { ("ddr/sync", "handoff") };
    let usual = if is_cached { 900.0 } else { 30.0 };
    let mut results = both("copy heap libc", 4 * MIB, 1500.0, 1500.0);
    results.extend(both(&format!("copy {memory} libc"), 4 * MIB, usual, usual));
    results.extend(both(&format!("copy {memory} tuned"), 4 * MIB, 2.0 * usual, 2.0 * usual));
    let mut rates = Vec::new();
    for &(method, ..) in &WAYS[usize::from(!is_opencl)..] {
        let mut rate = 0.0;
        for bytes in SIZES {
            rate = usual * [0.3, 0.8, 1.0, 1.03, 1.2, 4.0][random.usize(..6)];
            results.push(case(&format!("paths {job} {memory} {method}"), bytes, rate));
            let ordinary = 500.0 + 2000.0 * random.f64();
            if method != "copy" {
                results.push(case(&format!("paths handoff memfd {method}"), bytes, ordinary));
            }
        }
        rates.push((method, rate));
    }
    results.iter_mut().for_each(|result| result["in_cache"] = json!(true));
    if is_opencl {
        results.push(case("kernel divide cl-shared global", 4 * MIB, 5000.0));
        results.extend(timed(
            both("transfer cl-shared nonblocking", 4 * MIB, 30.0, 30.0),
            1.0,
            1.0,
        ));
    }
    let region = json!({"name": "ddr", "mapping": "sync", "faults_if_unaligned": faults});
    let record = match is_opencl {
        true => on_soc(results),
        false => with(record(results), json!({"memories": [region]})),
    };
    MadeUp { record, rates, faults, is_cached }
}

#[test]
fn a_report_opens_with_the_fastest_safe_way_and_advises_no_other() {
    let sandbox = Sandbox::new();
    for seed in 0..RUNS {
        let MadeUp { record, mut rates, faults, is_cached } = made_up(seed);
        sandbox.write("run.json", record.to_string());
        let json = crate::common::json(&mut sandbox.socmem("analyze run.json"), 0);
        sandbox.write("run.json", with(record, json!({"findings": json["findings"]})).to_string());
        let table = stdout(&exits(&mut sandbox.socmem("show run.json --format table"), 0));
        let in_one_line = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        let opening = in_one_line(table.split("\n\n").nth(1).unwrap());
        let context = format!("seed {seed}, {rates:?}:\n{table}");

        rates.retain(|&(method, _)| !faults || method == "tuned");
        let best = rates.iter().map(|it| it.1).fold(0.0, f64::max);
        let is_near_best = |method| rates.iter().any(|it| it.0 == method && 1.08 * it.1 > best);
        let named = WAYS.iter().find(|(_, name, _)| opening.contains(&format!("way is {name} in")));
        assert!(opening.starts_with("The fastest") && !opening.contains("memfd"), "{context}");
        let named = named.expect(&context).0;
        assert!(is_near_best(named), "{context}");

        let all = format!("{} {}", in_one_line(&table), json["findings"]).to_lowercase();
        let advised = WAYS.iter().filter(|way| way.2.iter().any(|words| all.contains(words)));
        let [(advised, ..)] = Vec::from_iter(advised)[..] else { panic!("{context}") };
        assert_eq!(*advised, named, "{context}");

        let note = table.split_once("counts each byte once.").expect(&context).1;
        let note = in_one_line(note.split_once("fits").expect(&context).0);
        let names_it = note.contains("region ddr") || note.contains("the shared buffer");
        assert_eq!(names_it, is_cached, "{context}");
    }
}

/// A u-dma-buf on 64-bit ARM, with the rates of the three ways under each of its three mappings.
fn with_three_mappings(rates: [[f64; 3]; 3]) -> Value {
    let mappings = [
        ("uncached", "strongly-ordered"),
        ("write-combined", "write-combined"),
        ("cached", "cached"),
    ];
    let mut results = both("copy heap libc", 4 * MIB, 2500.0, 2500.0);
    let mut memories = Vec::new();
    for (((mapping, declared), rates), copies) in
        mappings.into_iter().zip(rates).zip([(90.0, 90.0), (2000.0, 150.0), (2000.0, 2000.0)])
    {
        results.extend(both(&format!("copy buf/{mapping} libc"), 4 * MIB, copies.0, copies.1));
        for ((method, ..), rate) in WAYS[1..].iter().zip(rates) {
            results.push(case(&format!("paths handoff buf/{mapping} {method}"), 4 * MIB, rate));
        }
        memories.push(json!({"name": "buf", "mapping": mapping, "declared_type": declared,
                             "faults_if_unaligned": mapping == "uncached"}));
    }
    with(record(results), json!({"memories": memories}))
}

#[test]
fn of_several_mappings_the_answer_names_the_fastest_and_its_syncs() {
    for seed in 0..RUNS / 3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut usual = [60.0, 200.0, 700.0];
        random.shuffle(&mut usual);
        let rates =
            usual.map(|usual| [0; 3].map(|_| usual * [0.8, 1.0, 1.03, 1.3][random.usize(..4)]));
        let fastest = ["uncached", "write-combined", "cached"]
            [usual.iter().position(|&it| it == 700.0).unwrap()];
        let findings = Findings::of(&with_three_mappings(rates));
        findings.says("zero-copy", &[&format!("the mapping \"{fastest}\"")]);
        assert_eq!(findings.text("zero-copy").contains("socmem_sync_for_cpu"), fastest == "cached");

        let all = json!(findings.0).to_string().to_lowercase();
        let advised = WAYS.iter().filter(|way| way.2.iter().any(|words| all.contains(words)));
        assert_eq!(advised.count(), 1, "seed {seed}: {all}");
        assert!(!all.contains("gain nothing"), "seed {seed}: {all}");
        assert_eq!(
            all.contains("use the cached mapping"),
            fastest == "cached",
            "seed {seed}: {all}"
        );
    }
}
