//! A mapping's type and its fix. Rates are MB/s, as their sources publish them.

use serde_json::{Value, json};

use crate::records::{Findings, KIB, MIB, both, case, on_soc, record, timed, with};

const UNCACHED: &[&str] = &["uncached-mapping"];
const COMBINED: &[&str] = &["write-combined-mapping"];
const NONE: &[&str] = &[];

/// The answer must not depend on the baseline: the source's own, another board's, or none.
#[track_caller]
fn acts_as(results: Vec<Value>, cached: Vec<Value>, expected: &[&str]) {
    let heap = |bytes, rate| both("copy heap libc", bytes, rate, rate);
    for baseline in [cached, heap(4 * MIB, 1500.0), heap(MIB, 437.9), Vec::new()] {
        let record = on_soc([results.clone(), baseline].concat());
        assert_eq!(Findings::of(&record).warnings(), expected, "{record}");
    }
}

fn writes(memory: &str, rows: &[(&str, u64)], rates: &[f64]) -> Vec<Value> {
    let write =
        |(&(method, bytes), &rate)| case(&format!("copy write {memory} {method}"), bytes, rate);
    rows.iter().zip(rates).map(write).collect()
}

/// gmcnaught/solarus-mister, docs/superpowers/data/ddr-write-bench-2026-08-07.md.
#[test]
fn de10_nano_writes_by_width() {
    let rows = [("u8", 64 * KIB), ("u32", 64 * KIB), ("libc", 154_000), ("libc", 1_300_000)];
    let cached = writes("heap", &rows, &[241.8, 695.9, 827.2, 437.9]);
    acts_as(writes("ddr/sync", &rows, &[14.0, 55.7, 91.2, 73.9]), cached.clone(), UNCACHED);
    acts_as(writes("ddr/sync", &rows, &[249.4, 865.9, 852.8, 719.7]), cached.clone(), NONE);
    acts_as(writes("ddr/plain", &rows, &[241.8, 695.9, 827.2, 437.9]), cached, NONE);
}

/// gmcnaught/mamester, docs/bench-results.md.
#[test]
fn de10_nano_writes_of_a_frame() {
    let rows = ["libc", "vector", "u32"].map(|method| (method, 384 * KIB));
    let cached = writes("heap", &rows, &[540.5]);
    acts_as(writes("ddr/sync", &rows, &[89.5, 79.4, 47.8]), cached.clone(), UNCACHED);
    acts_as(writes("ddr/sync", &rows, &[858.5, 566.6]), cached, NONE);
}

/// thinkoco/c5soc_opencl_rte, README.md.
#[test]
fn boardtest_enqueues() {
    let rows = [(32 * KIB, 59.3, 41.6), (8 * MIB, 111.6, 56.8), (128 * MIB, 105.2, 64.1)];
    for key in ["transfer cl-device blocking", "transfer cl-shared blocking", "copy cl-shared libc"]
    {
        let results = rows.map(|(bytes, write, read)| both(key, bytes, write, read)).concat();
        acts_as(results, Vec::new(), UNCACHED);
    }
}

/// UviDTE-FPSoC/CycloneVSoC-time-measurements.
#[test]
fn de1_soc_bridges() {
    for (write, read) in [(21.7, 26.2), (42.0, 50.7), (44.5, 54.4)] {
        acts_as(both("copy ocram/sync libc", 2 * MIB, write, read), Vec::new(), UNCACHED);
    }
}

/// Koheron/koheron-sdk, examples/red-pitaya/tests/bram/report.md.
#[test]
fn zynq_block_ram() {
    for read_by in ["u32", "libc"] {
        let results = |word, memcpy, read| {
            let mut results = writes("bram/sync", &[("u32", MIB), ("libc", MIB)], &[word, memcpy]);
            results.push(case(&format!("copy read bram/sync {read_by}"), MIB, read));
            results
        };
        acts_as(results(16.4, 31.8, 30.2), Vec::new(), UNCACHED);
        acts_as(results(464.1, 593.4, 104.5), Vec::new(), COMBINED);
    }
}

/// ikwzm/udmabuf, Readme.md.
#[test]
fn u_dma_buf_modes() {
    let results = |memory: &str, memset, bytewise| {
        let write = case(&format!("copy write {memory} libc"), 10 * MIB, memset);
        vec![write, case(&format!("copy read {memory} u8"), 10 * MIB, bytewise)]
    };
    let cached = results("heap", 1450.0, 21.8);
    acts_as(results("buf/sync", 114.0, 4.1), cached.clone(), UNCACHED);
    acts_as(results("buf/sync", 1670.0, 5.7), cached.clone(), COMBINED);
    acts_as(results("buf/cached", 1450.0, 21.8), cached, NONE);
}

fn beside_heap(results: Vec<Value>) -> Value {
    record([both("copy heap libc", 4 * MIB, 1500.0, 1500.0), results].concat())
}

#[test]
fn slow_reads_alone_are_fixed_by_a_cached_mapping_with_sync() {
    let findings = Findings::of(&beside_heap(both("copy dma/sync libc", 4 * MIB, 1500.0, 273.0)));
    assert_eq!(findings.warnings(), COMBINED);
    findings.says(
        COMBINED[0],
        &["273 MB/s", "cached mapping", "sync", "only if the FPGA goes through the ACP"],
    );
}

#[test]
fn slow_writes_alone_are_judged_alone() {
    let findings = Findings::of(&beside_heap(both("copy dma/sync libc", 4 * MIB, 90.0, 1400.0)));
    findings.says(UNCACHED[0], &["for writes alone"]);
}

#[test]
fn memory_cut_off_by_mem_gets_one_finding_and_no_advice_to_drop_o_sync() {
    let results =
        ["sync", "plain"].map(|it| both(&format!("copy ddr/{it} libc"), 4 * MIB, 74.0, 50.0));
    let memories = ["sync", "plain"]
        .map(|it| json!({"name": "ddr", "mapping": it, "kind": "dev-mem", "outside_ram": true}));
    let findings =
        Findings::of(&with(beside_heap(results.concat()), json!({"memories": memories})));
    assert_eq!(findings.warnings(), UNCACHED);
    findings.says(
        UNCACHED[0],
        &[
            "region ddr without O_SYNC and region ddr with O_SYNC",
            "with or without O_SYNC",
            "u-dma-buf",
        ],
    );
    assert!(!findings.text(UNCACHED[0]).contains("open it without"));
}

#[test]
fn gives_the_measured_worth_of_a_safe_mapping_only() {
    let of = |slow: &str, fast: &str| {
        let slow = both(&format!("copy buf/{slow} libc"), 4 * MIB, 100.0, 50.0);
        let fast = both(&format!("copy buf/{fast} libc"), 4 * MIB, 900.0, 1000.0);
        Findings::of(&beside_heap([slow, fast].concat())).text(UNCACHED[0])
    };
    assert!(of("uncached", "cached").contains("buf mapped cached wrote 9.0x and read 20x as fast"));
    assert!(!of("sync", "plain").contains("buf without O_SYNC"));
}

#[test]
fn gives_the_gain_of_the_copy_calls() {
    let tuned = case("copy write cl-shared tuned", 4 * MIB, 180.0);
    let mut results = both("copy cl-shared libc", 4 * MIB, 45.0, 40.0);
    results.push(with(tuned, json!({"routine": "neon-64"})));
    let phrases =
        ["socmem fix-driver", "socmem_copy_to", "they write at 180 MB/s, 4.0x as fast as memcpy"];
    Findings::of(&beside_heap(results)).says(UNCACHED[0], &phrases);
}

#[test]
fn the_cost_of_a_cache_sync_is_no_uncached_mapping() {
    let results = [
        both("copy heap u8", 4 * MIB, 300.0, 300.0),
        both("copy buf/cached u8", 4 * MIB, 220.0, 200.0),
        both("copy buf/cached libc", 4 * MIB, 400.0, 350.0),
        both("copy buf/cached libc", 4 * KIB, 40.0, 35.0),
    ];
    assert_eq!(Findings::of(&beside_heap(results.concat())).warnings(), NONE);
}

#[test]
fn a_baseline_in_cache_does_not_condemn_a_large_copy() {
    let probe =
        json!({"bytes": 65536, "write": 90e9, "read": 90e9, "write_u8": 3e9, "read_u8": 3e9});
    let of = |rate| {
        let record = record(both("copy memfd libc", 256 * MIB, rate, rate));
        Findings::of(&with(record, json!({"memories": [{"name": "heap", "probe": probe}]})))
    };
    assert_eq!(of(9000.0).warnings(), NONE);
    of(30.0).says(UNCACHED[0], &["90.0 GB/s in ordinary memory at 64 KiB"]);
}

#[test]
fn a_busy_core_is_no_slow_mapping() {
    let preempted =
        json!({"samples_ns": [3_000_000, 20_000_000, 21_000_000, 22_000_000, 23_000_000]});
    let results = both("copy memfd libc", 4 * MIB, 1.0, 1.0);
    let results = results.into_iter().map(|result| with(result, preempted.clone()));
    assert_eq!(Findings::of(&beside_heap(results.collect())).warnings(), NONE);
}

#[test]
fn an_emulator_gets_no_warning_from_its_timing() {
    let slow = timed(both("transfer cl-shared nonblocking", 4 * MIB, 30.0, 30.0), 1.0, 1.0);
    let mut record = beside_heap([slow, both("copy cl-shared libc", 4 * MIB, 30.0, 30.0)].concat());
    assert_eq!(Findings::of(&record).warnings().len(), 3);
    record["host"]["emulated"] = json!(true);
    assert_eq!(Findings::of(&record).warnings(), NONE);
}

#[test]
fn one_slow_method_does_not_make_a_fixed_mapping_uncached() {
    let rows = [("libc", 1500.0, 290.0), ("u32", 1500.0, 290.0), ("vector", 1500.0, 184.0)];
    let results = rows.map(|(method, heap, write)| {
        let heap = both(&format!("copy heap {method}"), MIB, heap, heap);
        [heap, both(&format!("copy cl-shared {method}"), MIB, write, 60.0)].concat()
    });
    let findings = Findings::of(&on_soc(results.concat()));
    assert_eq!(findings.warnings(), COMBINED);
    assert!(!findings.text(COMBINED[0]).contains("fix-driver"));
}

#[test]
fn the_fixed_cost_of_a_small_copy_is_no_slow_mapping() {
    for (bytes, heap, file) in [(4, 900.0, 100.0), (4 * KIB, 90e3, 20e3)] {
        let heap = both("copy heap libc", bytes, heap, heap);
        let results = [heap, both("copy file/sync libc", bytes, file, file)];
        assert_eq!(Findings::of(&record(results.concat())).warnings(), NONE);
    }
}

#[test]
fn alteras_driver_is_named_only_where_it_exists() {
    let advice = |host: Value, device: Value| {
        let slow = beside_heap(both("copy cl-shared libc", 4 * MIB, 30.0, 30.0));
        Findings::of(&with(slow, json!({"host": host, "device": device}))).text(UNCACHED[0])
    };
    let altera = json!({"name": "c5soc", "vendor_runtime": true, "shares_host_memory": true});
    assert!(advice(json!({"soc": "cyclone-v"}), altera).contains("fix-driver"));
    assert!(advice(json!({"board": "Terasic DE10-Nano"}), json!(null)).contains("fix-driver"));

    let xilinx = json!({"name": "edge", "platform": "Xilinx", "shares_host_memory": true});
    for (host, device) in [
        (json!({"soc": "zynqmp", "cores": 2}), xilinx.clone()),
        (json!({"board": "Zynq ZC702", "cores": 2}), xilinx),
        (json!({"board": "Zynq ZC702", "cores": 2}), json!(null)),
        (json!({"soc": "a-later-chip"}), json!(null)),
        (json!({}), json!({"name": "a10gx", "vendor_runtime": true, "kind": "accelerator"})),
    ] {
        let text = advice(host, device);
        assert!(!text.contains("fix-driver") && !text.contains("Altera"), "{text}");
    }
}

#[test]
fn each_chip_is_sent_to_its_own_coherent_port_and_its_own_page() {
    let advice = |soc: &str, kind: &str| {
        let slow = beside_heap(both("copy ddr/sync libc", 4 * MIB, 30.0, 30.0));
        let memories = [json!({"name": "ddr", "mapping": "sync", "kind": kind})];
        let machine = json!({"host": {"soc": soc}, "device": null, "memories": memories});
        Findings::of(&with(slow, machine))
    };
    advice("cyclone-v", "dev-mem").says(UNCACHED[0], &["the ACP", "socmem manual fixing"]);
    advice("zynq-7000", "uio")
        .says(UNCACHED[0], &["UIO maps", "AxUSER[0]", "socmem manual fixing"]);
    advice("zynqmp", "dev-mem").says(UNCACHED[0], &["HPC0", "socmem manual fixing"]);
    assert!(!advice("agilex-7", "mmap").text(UNCACHED[0]).contains("ACP"));
}
