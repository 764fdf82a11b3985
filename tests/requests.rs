//! `--like`, `--need` and `--read-only`, through `socmem bench`.

mod common;
mod stand_in;

use std::fs;
use std::process::Command;

use common::{Sandbox, assert_reasons, distinct, exits, json, results, stderr};
use serde_json::Value;
use stand_in::StandIn;

const KEY: &str = "suite case memory mapping method params bytes";

fn need_finding(record: &Value) -> &Value {
    let mut findings = record["findings"].as_array().unwrap().iter();
    findings.find(|it| it["id"].as_str().unwrap().starts_with("need-")).unwrap()
}

#[test]
fn samples_come_in_three_rounds_beside_the_control() {
    let record = json(&mut Sandbox::new().socmem("bench copy --memory heap --size 4K,64K"), 0);
    for result in results(&record, "") {
        let counts = ["samples_ns", "control_ns"].map(|it| result[it].as_array().unwrap().len());
        assert_eq!((counts, result["metric"].as_str()), ([9, 9], Some("rate")));
    }
}

#[test]
fn wrong_data_in_a_later_round_fails_the_case() {
    // The first round has fewer writes of this size, even with its batches.
    let runtime = StandIn::altera().set("ENQUEUE_RATE", 30e6);
    let runtime = runtime.set("FAULTS", "write corrupt size=300000 nonblocking from=6");
    let sandbox = Sandbox::new();
    let bench = sandbox.socmem("bench transfer --memory cl-device --size 300000");
    let record = json(&mut runtime.apply(bench), 1);
    assert_reasons(&record, "case=write method=nonblocking status=failed", &["wrong data"]);
}

#[test]
fn like_fails_when_a_region_of_the_run_has_left_the_configuration() {
    let sandbox = Sandbox::new();
    sandbox.write("frames.bin", vec![0; 64 << 10]);
    sandbox.write("c.toml", "[[region]]\nname = 'frames'\npath = 'frames.bin'\nscratch = true\n");
    let mut first = sandbox.socmem("bench copy --config c.toml --size 4K --time 3s");
    let before = json(first.env("OCL_ICD_VENDORS", sandbox.path("none")), 0);
    sandbox.write("a.json", before.to_string());
    let output = exits(&mut sandbox.socmem("bench --like a.json --time 3s --format json"), 1);
    assert!(stderr(&output).contains("cannot measure frames"), "{}", stderr(&output));
    let after = serde_json::from_slice(&output.stdout).unwrap();
    assert!(!results(&after, "memory=heap status=ok").is_empty());
}

#[test]
fn an_error_spells_out_the_control_characters_of_a_path() {
    let sandbox = Sandbox::new();
    for command in ["bench --like", "analyze", "show", "check-config --config"] {
        let error = stderr(&exits(sandbox.socmem(command).arg("a\u{1b}[2J\nb.json"), 2));
        assert!(error.contains("a\\u{1b}[2J\\nb") && error.lines().count() == 1, "{error:?}");
    }
}

#[test]
fn like_repeats_exactly_the_cases_of_a_run_on_this_machine() {
    let sandbox = Sandbox::new();
    let mut before = json(&mut sandbox.socmem("bench paths copy --memory memfd --size 4K,48K"), 0);
    before["results"].as_array_mut().unwrap().retain(|it| it["method"] != "u8");
    before["results"][1]["method"] = "of-a-later-version".into();
    for is_earliest_format in [false, true] {
        if is_earliest_format {
            before.as_object_mut().unwrap().remove("request");
            before["results"][1]["status"] = "skipped".into();
            before["results"][1]["memory"] = "cl-shared".into();
        }
        sandbox.write("a.json", before.to_string());
        let mut like = sandbox.socmem("bench --like a.json");
        let after = json(like.env("OCL_ICD_VENDORS", sandbox.path("none")), 0);
        assert_eq!(distinct(&after, "", KEY), distinct(&before, "", KEY));
        assert_eq!(distinct(&after, "status=skipped", "method"), ["of-a-later-version"]);
    }
    let refusal = |arguments| stderr(&exits(&mut sandbox.socmem(arguments), 2));
    assert!(refusal("bench --like a.json --size 4K").contains("takes no suite"));
    before["host"]["name"] = "lab-3".into();
    sandbox.write("a.json", before.to_string());
    assert!(refusal("bench --like a.json").contains("its host name is \"lab-3\""));
}

#[test]
fn a_need_is_met_only_by_a_memory_that_a_device_reaches_or_that_is_named() {
    let sandbox = Sandbox::new();
    let ask = |arguments: &str, status| {
        let mut command = sandbox.socmem(&format!("bench --need {arguments}"));
        json(command.env("OCL_ICD_VENDORS", sandbox.path("none")), status)
    };
    let met = ask("read=64K@2 --need write=4K@2 --memory memfd", 0);
    assert_eq!(need_finding(&met)["id"], "need-met");
    assert!(need_finding(&met)["evidence"].as_str().unwrap().contains("of a core"));
    let unmet = ask("read=64K@1000000000 --memory memfd", 1);
    assert_eq!(distinct(&unmet, "", "suite case bytes"), ["copy read 65536"]);
    assert_eq!(need_finding(&unmet)["id"], "need-unmet");
    let unreachable = ask("read=64K@2", 1);
    assert!(need_finding(&unreachable)["summary"].as_str().unwrap().starts_with("No memory"));
}

#[test]
fn behind_a_link_a_need_is_judged_by_what_crosses_it() {
    let (sandbox, runtime) = (Sandbox::new(), StandIn::generic().set("LINK_RATE", 20e6));
    let bench = sandbox.socmem("bench --need write=256K@400 --memory cl-shared");
    assert_eq!(need_finding(&json(&mut runtime.apply(bench), 1))["id"], "need-unmet");
}

#[test]
fn read_only_maps_a_live_region_so_that_it_cannot_be_written() {
    let sandbox = Sandbox::new();
    let data = Vec::from_iter((0..1u32 << 16).map(|byte| (byte % 251) as u8));
    let file = sandbox.write("frames.bin", &data);
    let region = format!("[[region]]\nname = 'frames'\npath = {file:?}\nsize = '64K'\n");
    let config = sandbox.write("etc/socmem/socmem.toml", region);
    let mut writer = socmem::Buffer::open_region(Some(&config), "frames", None).unwrap();

    let bench = sandbox.socmem("bench all --read-only --memory frames --size 64K");
    let mut strace = Command::new("strace");
    strace.args(["-f", "-o", "calls", "-e", "trace=openat,mmap", "-P"]).arg(&file);
    strace.arg(bench.get_program()).args(bench.get_args());
    let record = json(strace.env("SOCMEM_ROOT", sandbox.path("")).current_dir(sandbox.path("")), 0);
    assert_eq!(distinct(&record, "", "suite case status verified_by"), ["copy read ok null"]);
    let calls = fs::read_to_string(sandbox.path("calls")).unwrap();
    assert!(calls.contains("PROT_READ") && !calls.contains("PROT_WRITE"), "{calls}");
    assert!(!calls.contains("O_RDWR") && fs::read(file).unwrap() == data, "{calls}");
    writer.write(0, b"still ours").unwrap();

    let refusal = |arguments| stderr(&exits(&mut sandbox.socmem(arguments), 2));
    assert!(refusal("bench paths --read-only --memory frames").contains("only reads"));
    assert!(refusal("bench --read-only --need write=1M@1").contains("measures no writes"));
}
