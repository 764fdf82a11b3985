//! The write-combined mapping: when it is taken, and that a wrong address does no harm.

use std::fs;

use crate::common::program::{C99, Program};
use crate::common::{distinct, exits, json, stdout};
use crate::socrates::{OTHERS, Socrates};
use crate::stand_in::{StandIn, USERS_DESIGN};

fn socrates() -> Socrates {
    Socrates::with(StandIn::intel().with_design(USERS_DESIGN))
}

fn mappings(machine: &Socrates, variables: &[(&str, &str)], arguments: &[&str]) -> String {
    let libraries = machine.runtime.link_arguments();
    let program = Program::build(C99, "tests/capi/view.c", "libsocmem.so", &libraries);
    let mut command = machine.apply(program.command());
    let said = stdout(&exits(command.envs(variables.iter().copied()).args(arguments), 0));
    assert_eq!(machine.board.bytes("dev/mem", 0, OTHERS.len()), OTHERS);
    said
}

#[test]
fn the_library_takes_it_by_itself_and_gives_it_back() {
    let machine = socrates();
    assert_eq!(mappings(&machine, &[], &["200"]), "view\nview\n");
    // The last is the staged write.
    assert_eq!(fs::read_to_string(machine.board.path("asked")).unwrap().lines().count(), 201 + 3);
}

#[test]
fn an_address_that_is_wrong_or_missing_keeps_the_drivers_mapping() {
    for error in ["-4096", "-65536", "4", "0x40000000"] {
        assert_eq!(mappings(&socrates(), &[("ADDRESS_ERROR", error)], &[]), "driver\ndriver\n");
    }
    assert_eq!(mappings(&socrates(), &[("NO_ADDRESS", "1")], &[]), "driver\ndriver\n");
}

#[test]
fn in_any_doubt_the_driver_is_not_asked_and_the_report_says_why() {
    type Change = fn(&Socrates) -> &crate::made_up::Board;
    let doubts: [(Change, &str); 5] = [
        (|it| it.board.write("etc/socmem/socmem.toml", "[opencl]\nremap = false"), "remap = false"),
        (|it| it.board.named("Zybo", "xlnx,zynq-7000"), "Cyclone V"),
        (|it| it.board.write("proc/modules", "aclpci_drv 1 0\n"), "aclsoc_drv"),
        (|it| it.board.hide_iomem(), "takes root"),
        (|it| it.board.cma(0, 0), "no CMA"),
    ];
    for (change, cause) in doubts {
        let machine = socrates();
        change(&machine);
        assert_eq!(mappings(&machine, &[], &[]), "driver\ndriver\n");
        let report =
            machine.socmem("bench copy --memory cl-shared,heap --size 4K").output().unwrap();
        let words = Vec::from_iter(stdout(&report).split_whitespace().map(String::from)).join(" ");
        assert!(words.contains("no write-combined mapping") && words.contains(cause), "{words}");
        assert!(!machine.was_asked());
    }
    let two_banks = Socrates::with(StandIn::intel().set("TWO_BANKS", 1));
    assert_eq!(mappings(&two_banks, &[], &[]), "driver\ndriver\n");
    assert!(!two_banks.was_asked());
}

#[test]
fn doctor_names_a_kernel_that_forbids_it() {
    let machine = socrates();
    let evidence = || {
        let report = machine.socmem("doctor --format json").output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&report.stdout).unwrap();
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.find(|it| it["id"] == "view-unavailable").map(|it| it["evidence"].to_string())
    };
    assert_eq!(evidence(), None);
    machine.board.kernel_config("CONFIG_DEVMEM=y\nCONFIG_STRICT_DEVMEM=y\n");
    assert!(evidence().unwrap().contains("STRICT_DEVMEM"));
}

#[test]
fn bench_measures_it_beside_the_drivers_mapping() {
    let record = json(&mut socrates().socmem("bench --memory cl-shared --size 64K"), 0);
    assert_eq!(
        distinct(&record, "memory=cl-shared status=ok", "suite mapping"),
        ["copy null", "copy write-combined", "paths null", "paths write-combined", "transfer null"]
    );
}
