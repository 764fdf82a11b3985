//! `socmem analyze`, as a user runs it.

mod common;

use std::fs::File;

use common::{Sandbox, exits, json, stderr, stdout};
use serde_json::json;

/// A Stratix V over PCIe: the times that its user posted, laid out as a forum shows them.
const PASTE: &str = "\
My steps:

1. Write the first buffer, then run the kernel

    Start[ns] End[ns] Duration[ns] Transfer rate [GB/s]

    1. Write: 0 391938194 391938194 1.28

    1. Kernel: 392105739 2001510415 1609404676 0.31

    1. Read: 2474213273 2768932996 294719723 1.70

    2. Write: 2001533350 2289509772 287976422 1.74

    2. Kernel: 2768969091 3323809512 554840421 0.90

    2. Read: 4051312696 4233617466 182304770 2.74

    3. Write: 2289595551 2474174001 184578450 2.71

    3. Kernel: 3323830854 4051289376 727458522 0.69

    3. Read: 4233661025 4415740370 182079345 2.75

Why does nothing overlap, with 2 queues?
";

#[test]
fn a_forum_paste_gets_its_answer() {
    let sandbox = Sandbox::new();
    sandbox.write("post.txt", PASTE);
    let analysis = json(&mut sandbox.socmem("analyze post.txt"), 0);
    let timeline = json!({
        "commands": 9,
        "span_ns": 4_415_740_370u64,
        "overlap_fraction": 0.0,
        "ideal_ns": 3_465_721_158u64,
    });
    assert_eq!(analysis["timeline"], timeline);
    let finding = &analysis["findings"][0];
    assert_eq!(finding["id"], "no-overlap");
    assert!(finding["summary"].as_str().unwrap().contains("the kernel is the larger cost"));
    let evidence = finding["evidence"].as_str().unwrap();
    assert!(evidence.contains("1.27x") && evidence.contains("65%"), "{evidence}");
}

#[test]
fn stdin_gives_a_timeline_that_fits_a_serial_console() {
    let sandbox = Sandbox::new();
    let post = File::open(sandbox.write("post.txt", PASTE)).unwrap();
    let report = stdout(&exits(sandbox.socmem("analyze -").stdin(post), 0));
    assert!(report.contains("no-overlap") && report.contains("####"), "{report}");
    assert!(report.lines().all(|line| line.is_ascii() && line.len() <= 80), "{report}");
}

#[test]
fn options_settle_what_a_table_leaves_open() {
    let sandbox = Sandbox::new();
    sandbox.write("times.csv", "command;start;end\nwrite;1.500;2.250\n");
    let mut command = sandbox.socmem("analyze times.csv --unit ms --decimal-mark point");
    assert_eq!(json(&mut command, 0)["timeline"]["span_ns"], 750_000);
}

#[test]
fn a_table_with_bytes_names_the_slow_transfer_and_its_boards_fix() {
    let sandbox = Sandbox::new();
    let rows = "write,0,100,3e6\nblur,100,130,\nwrite,130,230,3e6\nblur,230,260,\n";
    sandbox.write("frames.csv", format!("command,start_ms,end_ms,bytes\n{rows}"));
    let analysis = json(&mut sandbox.socmem("analyze frames.csv --board de10-nano"), 0);
    let writes = json!({"kind": "write", "name": "write", "count": 2, "bytes": 6_000_000,
        "wall_ns": 0, "device_ns": 200_000_000, "boosted": 0, "boosted_bytes": 0, "failed": 0});
    assert_eq!(analysis["calls"][0], writes);
    let findings = &analysis["findings"];
    assert_eq!([&findings[0]["id"], &findings[1]["id"]], ["slow-transfer", "no-overlap"]);
    let text = findings.to_string();
    assert!(
        text.contains("30.0 MB/s") && text.contains("socmem boost") && !text.contains("pinned")
    );

    let refusal = stderr(&exits(&mut sandbox.socmem("analyze frames.csv --board de99"), 2));
    assert!(refusal.contains("de99") && refusal.contains("de10-nano"), "{refusal}");
}

#[test]
fn a_record_gets_its_findings_afresh() {
    let events: Vec<_> = (0..12)
        .map(|nth| {
            let kind = ["write", "kernel", "read"][nth % 3];
            let start_ns = nth * 1_000_000;
            json!({"kind": kind, "start_ns": start_ns, "end_ns": start_ns + 1_000_000})
        })
        .collect();
    let record = json!({
        "format": 1,
        "results": [{
            "suite": "overlap", "case": "pipeline", "memory": "cl-device", "method": "three-queues",
            "bytes": 1 << 24, "status": "ok", "samples_ns": [12_000_000], "events": events,
        }],
        "findings": [{"id": "noisy", "severity": "warning", "summary": "no longer true"}],
    });
    let sandbox = Sandbox::new();
    sandbox.write("run.json", format!("\u{feff}{record:#}"));
    let analysis = json(&mut sandbox.socmem("analyze run.json"), 0);
    let findings = analysis["findings"].as_array().unwrap();
    let has = |id: &str| findings.iter().any(|finding| finding["id"] == id);
    assert!(has("no-overlap") && !has("noisy"), "{findings:?}");
}

#[test]
fn bad_input_gets_one_line_with_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("empty", "");
    sandbox.write("binary", b"\x1f\x8b\x08\x00");
    sandbox.write("backwards", PASTE.replace("2001510415", "2001"));
    sandbox.write("escapes", "op,start_ns,end_ns\nread,1,\x1b]0;title\x07");
    sandbox.write("later", r#"{"format": 2}"#);
    sandbox.write("cut", r#"{"format": 1, "results": ["#);
    File::create(sandbox.path("huge")).unwrap().set_len(5 << 30).unwrap();
    for (file, cause) in [
        ("empty", "it is empty"),
        ("binary", "line 1: a NUL byte"),
        ("backwards", "line 9: the command ends at 2001 ns, before it starts"),
        ("escapes", r#"line 2: "\u{1b}]0;title\u{7}" is not a time"#),
        ("later", "format 2"),
        ("cut", "cut short"),
        ("huge", "over the limit of 4 GiB"),
        ("absent", "No such file"),
        (".", "Is a directory"),
    ] {
        let output = exits(&mut sandbox.socmem(&format!("analyze {file}")), 2);
        let message = stderr(&output);
        assert!(message.contains(file) && message.contains(cause), "{message}");
        assert_eq!((message.lines().count(), output.stdout.len()), (1, 0), "{message}");
    }
}

#[test]
fn a_report_on_a_trace_is_named_with_the_way_out() {
    let sandbox = Sandbox::new();
    sandbox.write("post.txt", PASTE);
    for format in ["json", "csv", "html", "prometheus"] {
        let report = exits(&mut sandbox.socmem(&format!("analyze post.txt --format {format}")), 0);
        sandbox.write("report", report.stdout);
        let message = stderr(&exits(&mut sandbox.socmem("analyze report"), 2));
        assert!(message.contains("a report by socmem") && message.contains("--save"), "{message}");
    }
}

#[test]
fn the_page_has_a_lane_for_each_queue_and_does_not_grow() {
    let sandbox = Sandbox::new();
    let page = |queues: usize, commands: usize| {
        let row = |nth| format!("blur,{},{nth},{}\n", nth % queues, nth + 1);
        let rows = String::from_iter((0..commands).map(row));
        sandbox.write("times.csv", format!("command,queue,start_us,end_us\n{rows}"));
        stdout(&exits(&mut sandbox.socmem("analyze times.csv --format html"), 0))
    };
    let few = page(2, 60);
    assert_eq!(few.matches("<svg").count(), 2);
    assert!(few.contains(">queue 1<") && few.contains("left:50.00%\">30.0 us<"), "{few}");
    let many = page(1000, 50_000);
    assert_eq!(many.matches("<svg").count(), 8);
    assert!(many.contains(">993 other queues<") && many.len() < 30_000, "{}", many.len());
}

#[test]
fn a_program_without_opencl_gets_the_hosts_lane() {
    let event = |phase, name, args| json!({"ph": phase, "name": name, "args": args});
    let call = json!({"site": 0, "thread": 1, "bytes": 64, "start_ns": 500, "end_ns": 900});
    let site = json!({"access": "memcpy", "mapping": 0, "count": 300, "wall_ns": 120_000});
    let trace = json!({"traceEvents": [
        event("M", "socmem_trace", json!({"format": 1, "program": {"name": "grab"}})),
        event("M", "socmem_mapping", json!({"path": "/dev/uio0"})),
        event("M", "socmem_site", site),
        event("B", "memcpy", call),
    ]});
    let sandbox = Sandbox::new();
    sandbox.write("saved.json", trace.to_string());
    let page = stdout(&exits(&mut sandbox.socmem("analyze saved.json --format html"), 0));
    assert!(page.contains(">host<") && page.contains("<g class=\"read\">"), "{page}");
    assert!(page.contains("shows 1 of 300 calls") && !page.contains("queue"), "{page}");
}

#[test]
fn the_docs_show_what_each_questions_record_gives() {
    let page = include_str!("../docs/questions.md");
    let records = [
        include_str!("../docs/questions/1.json"),
        include_str!("../docs/questions/4.json"),
        include_str!("../docs/questions/5.json"),
    ];
    for record in records {
        let sandbox = Sandbox::new();
        sandbox.write("record.json", record);
        let report = stdout(&exits(&mut sandbox.socmem("analyze record.json"), 0));
        let cause = report.split("\n\n").find(|block| block.starts_with("warning")).unwrap();
        assert!(page.contains(cause), "{cause}");
    }
}
