//! Which programs are reached, how they may end, and which are refused.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::common::program::Program;
use crate::common::{Sandbox, exits, stderr, stdout};
use crate::{build, report, total, under};

#[test]
fn each_call_is_counted_once_however_the_program_reaches_opencl() {
    let (linked, opened) =
        (build("writes"), Program::alone("cc -DOPENED -O1", "tests/layer/writes.c", "-ldl"));
    let script = format!("{} 3; {} 4", linked.path().display(), opened.path().display());
    let output = exits(under("trace", "sh".as_ref()).args(["-c", &script]), 3);
    assert_eq!(stdout(&output), "written\nwritten\n");
    let report = report(&output);
    assert_eq!(["count", "bytes"].map(|field| total(&report, "write", field)), [7, 7000]);
    assert_eq!(
        (&report["program"]["exit"], &report["timeline"]["commands"]),
        (&3.into(), &7.into())
    );
    assert!(total(&report, "write", "device_ns") > 0);
}

#[test]
fn a_program_that_crashes_or_is_killed_keeps_its_report_and_its_end() {
    let program = build("writes");
    for signal in [Signal::SIGSEGV as i32, Signal::SIGKILL as i32] {
        let output =
            under("trace", &program.path()).args(["9", &signal.to_string()]).output().unwrap();
        assert_eq!(output.status.signal(), Some(signal));
        assert_eq!(total(&report(&output), "write", "count"), 9);
        assert_eq!(report(&output)["program"]["exit"], 128 + signal);
    }
}

#[test]
fn a_signal_to_socmem_reaches_a_program_that_never_ends() {
    let program = build("writes");
    let mut command = under("boost", &program.path());
    let mut child =
        command.args(["2", "0"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(Signal::SIGTERM as i32));
    assert_eq!(total(&report(&output), "write", "count"), 2);
}

#[test]
fn a_full_disk_changes_nothing_for_the_program() {
    let output = exits(
        under("trace --output /dev/full --save /dev/full", &build("writes").path()).arg("1"),
        3,
    );
    let said = stderr(&output);
    assert!(
        said.contains("clEnqueueWriteBuffer") && said.contains("cannot write --save"),
        "{said}"
    );
}

#[test]
fn the_printed_variables_boost_a_service() {
    let sandbox = Sandbox::new();
    let mut print = sandbox.socmem("boost --print-env");
    let lines = stdout(&exits(print.env("XDG_CACHE_HOME", sandbox.path("cache")), 0));
    let card = crate::stand_in::StandIn::generic().set("LINK_RATE", 10e9);
    let program = Program::alone("cc", "tests/layer/writes.c", card.library().to_str().unwrap());
    let mut service = card.apply(program.command());
    service.envs(lines.lines().map(|line| line.split_once('=').unwrap())).arg("1");
    assert_eq!(stderr(&exits(&mut service, 3)), "");
    assert_eq!(card.peak_bytes(), 1000, "memory was pinned before it was needed");
    exits(service.env("SOCMEM_BOOST_FROM", "1"), 3);
    assert_eq!(card.peak_bytes(), 1000 + (4 << 20), "the stager needs one block");
}

#[track_caller]
fn assert_one_line(command: &mut Command, status: i32, cause: &str) {
    let output = exits(command, status);
    let said = stderr(&output);
    assert!(said.lines().count() == 1 && said.contains(cause), "{said}");
    assert_eq!(stdout(&output), "");
}

#[test]
fn what_cannot_be_traced_gets_one_line_with_the_cause() {
    let (sandbox, program) = (Sandbox::new(), build("writes"));
    let copy = |name: &str, mode: u32, change: fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(program.path()).unwrap();
        change(&mut bytes);
        fs::set_permissions(sandbox.write(name, bytes), Permissions::from_mode(mode)).unwrap();
        sandbox.path(name)
    };
    let fixed = Program::alone("cc -static", "tests/layer/uses.c", "");
    for (path, cause) in [
        (Path::new("no-such-program").to_owned(), "cannot find"),
        (fixed.path(), "linked statically"),
        (copy("setuid", 0o4755, |_| ()), "setuid"),
        (copy("foreign", 0o755, |elf| elf[18] ^= 1), "another architecture"),
        (copy("data", 0o644, |_| ()), "Permission denied"),
    ] {
        assert_one_line(under("trace", &path).arg("1"), 2, cause);
    }
    assert_one_line(&mut under("boost", "false".as_ref()), 1, "nothing was seen");
    for flag in ["--output", "--save"] {
        let mode = format!("trace {flag} /no/such/folder/file");
        assert_one_line(under(&mode, &program.path()).arg("1"), 2, flag);
    }
}
