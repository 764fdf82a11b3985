//! A baseline that stays: labels, `previous`, pins and `--like`.

use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::{self, Sandbox, exits, stderr, stdout};
use crate::harness::{Daemon, QUICK_ARGUMENTS, long_run, occupy_machine, quick_run, wait_until};

fn client(sandbox: &Sandbox, arguments: &str) -> Command {
    sandbox.socmem(&format!("{arguments} --socket socmem.sock"))
}

fn labelled(mut request: Value, label: &str) -> Value {
    request["label"] = label.into();
    request
}

fn run_as(daemon: &Daemon, label: &str) {
    daemon.follow(labelled(quick_run(), label)).1.last_reply();
}

fn shown_id(sandbox: &Sandbox, run: &str) -> Value {
    common::json(&mut client(sandbox, &format!("show {run}")), 0)["id"].clone()
}

#[test]
fn a_label_names_the_newest_run_that_has_it_and_has_ended() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    exits(&mut client(&sandbox, &format!("run {QUICK_ARGUMENTS} --label baseline")), 0);
    run_as(&daemon, "baseline");
    run_as(&daemon, "other");
    daemon.run();
    let _machine = occupy_machine(&sandbox);
    daemon.call("Run", labelled(quick_run(), "baseline"));
    assert_eq!(["baseline", "previous", "latest"].map(|run| shown_id(&sandbox, run)), [2, 3, 4]);
    exits(&mut client(&sandbox, "compare baseline previous"), 0);
    let older = &common::json(&mut client(&sandbox, "history --before baseline"), 0)["runs"];
    assert!(older[0]["id"] == 1 && older[0]["label"] == "baseline", "{older}");
}

#[test]
fn a_label_keeps_naming_its_pinned_run_until_a_newer_one_is_pinned() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    run_as(&daemon, "baseline");
    exits(&mut client(&sandbox, "pin baseline"), 0);
    run_as(&daemon, "baseline");
    assert_eq!(shown_id(&sandbox, "baseline"), 1);
    exits(&mut client(&sandbox, "pin baseline"), 0);
    assert_eq!(shown_id(&sandbox, "baseline"), 2);
    exits(&mut client(&sandbox, "unpin baseline"), 0);
    assert_eq!(shown_id(&sandbox, "baseline"), 1);
}

#[test]
fn a_file_comes_before_a_label_or_previous_but_a_folder_does_not() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    run_as(&daemon, "baseline");
    run_as(&daemon, "nightly");
    for name in ["baseline", "previous", "nightly/notes"] {
        sandbox.write(name, r#"{"format": 1, "id": 70, "results": []}"#);
    }
    assert_eq!(["baseline", "previous", "nightly"].map(|run| shown_id(&sandbox, run)), [70, 70, 2]);
}

#[test]
fn a_label_survives_the_queue_a_cancel_and_a_crash() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    let machine = occupy_machine(&sandbox);
    daemon.call("Run", labelled(long_run(), "crashed"));
    let mut request = labelled(quick_run(), "dropped");
    (request["needs"], request["read_only"]) = (json!(["read=8MiB@60"]), json!(true));
    let (_, mut follower) = daemon.follow(request);
    let queued = &daemon.call("List", json!({}))["runs"][0];
    assert!(queued["queued"] == true && queued["label"] == "dropped", "{queued}");
    assert!(stderr(&exits(&mut client(&sandbox, "cancel dropped"), 0)).contains("run 2 "));
    drop(machine);
    follower.last_reply();
    wait_until("the run has results", || daemon.get(1)["results"] != json!([]));
    daemon.stop(Signal::SIGKILL);

    let daemon = Daemon::start(&sandbox);
    let [crashed, dropped] = ["crashed", "dropped"]
        .map(|name| daemon.call("Get", json!({ "name": name }))["run"].clone());
    assert_eq!([&crashed["state"], &dropped["state"]], ["interrupted", "cancelled"]);
    let asked = &dropped["request"];
    assert!(asked["needs"][0]["bytes"] == 8 << 20 && asked["read_only"] == true, "{asked}");
}

#[test]
fn cancel_by_name_takes_a_run_that_has_not_ended() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    run_as(&daemon, "nightly");
    let _machine = occupy_machine(&sandbox);
    for label in ["first", "nightly", "last"] {
        daemon.call("Run", labelled(quick_run(), label));
    }
    let cancel = |name| daemon.try_call("Cancel", json!({ "name": name }))["parameters"].clone();
    assert_eq!(["nightly", "latest"].map(|name| cancel(name)["id"].clone()), [3, 4]);
    assert_eq!(cancel("nightly")["message"], "run 1 has already ended");
}

#[test]
fn a_pinned_run_outlasts_keep_runs_and_a_crash_until_it_is_unpinned() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/socmem/socmem.toml", "[daemon]\nkeep_runs = 1");
    let daemon = Daemon::start(&sandbox);
    run_as(&daemon, "baseline");
    exits(&mut client(&sandbox, "pin baseline"), 0);
    daemon.stop(Signal::SIGKILL);

    let daemon = Daemon::start(&sandbox);
    let pruned = daemon.run()["id"].as_u64().unwrap();
    run_as(&daemon, "baseline");
    assert_eq!(daemon.listed(json!({})), [pruned + 1, 1]);
    let history = stdout(&exits(&mut client(&sandbox, "history"), 0));
    let ends = ["pinned label    suites", "       baseline copy", "yes    baseline copy"];
    assert!(history.lines().zip(ends).all(|(line, end)| line.ends_with(end)), "{history}");
    let gone = stderr(&exits(&mut client(&sandbox, &format!("pin {pruned}")), 2));
    assert!(gone.contains("any more") && gone.contains("newest 1 (keep_runs)"), "{gone}");

    assert!(stderr(&exits(&mut client(&sandbox, "unpin baseline"), 0)).contains("run 1 "));
    daemon.run();
    assert_eq!(daemon.listed(json!({})), [pruned + 2]);
    assert_eq!(fs::read_dir(sandbox.path("state/runs")).unwrap().count(), 1);
}

#[test]
fn a_damaged_run_can_be_unpinned_and_not_pinned() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    daemon.run();
    assert_eq!(daemon.call("Pin", json!({"id": 1})), json!({"id": 1}));
    sandbox.write("state/runs/1.json", "{");
    daemon.call("Unpin", json!({"id": 1}));
    assert!(stderr(&exits(&mut client(&sandbox, "pin 1"), 2)).contains("cut short"));
    assert!(!sandbox.path("state/runs/1.pinned").exists());
}

#[test]
fn a_run_like_another_takes_its_cases_and_not_its_label() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    run_as(&daemon, "baseline");
    let run = common::json(&mut client(&sandbox, "run --like baseline"), 0);
    let cases = |run| common::distinct(run, "status=ok", "suite case memory method params bytes");
    let baseline = common::json(&mut client(&sandbox, "show baseline"), 0);
    assert_eq!(cases(&run), cases(&baseline));
    assert!(run["id"] == 2 && run["label"].is_null(), "{run}");
    assert_eq!(shown_id(&sandbox, "baseline"), 1);
}

#[test]
fn a_gate_refuses_two_names_of_one_run() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    run_as(&daemon, "baseline");
    let output = common::exits(&mut client(&sandbox, "compare baseline latest --strict"), 2);
    assert!(common::stderr(&output).contains("both mean run"));
}

#[test]
fn a_name_that_cannot_be_used_gets_its_cause() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox);
    daemon.run();
    let _machine = occupy_machine(&sandbox);
    daemon.call("Run", quick_run());
    for (arguments, status, cause) in [
        ("bench --label 42", 2, "looks like a run's id"),
        ("bench --label \x1b[31m", 2, "value '\\u{1b}[31m'"),
        ("bench --like none.json", 2, "none.json: No such file"),
        ("run --label latest --socket socmem.sock", 2, "cannot be a label"),
        ("run --like run.json --socket socmem.sock", 2, "taken for a file"),
        ("run --like baseline --socket socmem.sock", 2, "no run has the label \"baseline\""),
        ("run --like 2 --socket socmem.sock", 2, "run 2 has not ended"),
        ("show previous --socket socmem.sock", 2, "no previous run"),
        ("show baseline --socket socmem.sock", 2, "no run has the label"),
        ("show baseline --socket none.sock", 1, "cannot reach the daemon"),
        ("show baseline", 2, "baseline: No such file"),
        ("pin 2 --socket socmem.sock", 2, "run 2 has not ended"),
        ("unpin 9 --socket socmem.sock", 2, "no run 9"),
    ] {
        let mut command = sandbox.socmem(arguments);
        let message =
            stderr(&exits(command.env("XDG_RUNTIME_DIR", sandbox.path("runtime")), status));
        assert!(message.contains(cause) && message.lines().count() == 1, "{arguments}: {message}");
    }
    for (method, parameters, cause) in [
        ("Run", json!({"label": "42"}), "looks like a run's id"),
        ("Run", json!({"label": "a\nb"}), "control character"),
        ("Run", json!({"needs": ["8,3MB@30"]}), "write=8MiB@60"),
        ("Run", json!({"like": 9}), "no run 9"),
        ("Pin", json!({"id": 1, "name": "latest"}), "not both"),
    ] {
        let reply = daemon.try_call(method, parameters);
        assert!(reply["parameters"]["message"].as_str().unwrap().contains(cause), "{reply}");
    }
    assert_eq!(daemon.listed(json!({})), [2, 1]);
}
