//! A program and its parent see the same signals, descriptors and ending as without socmem.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use nix::libc::{self, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::common::program::Program;
use crate::common::{eventually, exits, stderr, stdout};
use crate::{build, report, total, under};

const REAL_TIME: i32 = 40;
/// Pending signals are taken in order of their numbers, so this one comes last.
const MARKER: i32 = 60;

/// signals.c under `trace`, in a process group of their own.
struct Job {
    socmem: Child,
    program: i32,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Job {
    fn start(program: &Program, arguments: &[&str]) -> Self {
        let mut command = under("trace", &program.path());
        command.args(arguments).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut socmem = command.spawn().unwrap();
        let mut lines = BufReader::new(socmem.stdout.take().unwrap()).lines();
        Self { program: lines.next().unwrap().unwrap().parse().unwrap(), socmem, lines }
    }

    fn pid(&self) -> i32 {
        self.socmem.id() as i32
    }

    fn next_line(&mut self) -> String {
        self.lines.next().unwrap().unwrap()
    }

    #[track_caller]
    fn assert_gets_once(&mut self, signal: i32) {
        assert_eq!(self.next_line(), format!("{signal} 0"));
        send(MARKER, &[self.pid()]);
        assert_eq!(self.next_line(), format!("{MARKER} 0"), "after signal {signal}");
    }

    fn next_change(&self, kind: WaitPidFlag) -> WaitStatus {
        let change = || waitpid(Pid::from_raw(self.pid()), Some(kind | WaitPidFlag::WNOHANG)).ok();
        eventually(|| change().filter(|it| *it != WaitStatus::StillAlive))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.socmem.kill();
        let _ = self.socmem.wait();
    }
}

fn signals() -> Program {
    Program::alone("cc", "tests/layer/signals.c", "")
}

/// Through a shell, since nix cannot name real-time signals. A negative id is a group.
fn send(signal: i32, to: &[i32]) {
    let mut kill = Command::new("bash");
    kill.args(["-c", &format!("kill -n {signal} -- \"$@\""), "-"]);
    exits(kill.args(to.iter().map(i32::to_string)), 0);
}

/// The fields of /proc/PID/stat from the state on. Empty once the process is gone.
fn stat(pid: i32) -> Vec<String> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    line.rsplit(')').next().unwrap().split_whitespace().map(str::to_owned).collect()
}

fn members_of(group: i32) -> Vec<i32> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| stat(pid).get(2) == Some(&group.to_string())).collect()
}

/// Runs `script` in bash, where `"$@"` is the program, or socmem with the program.
fn in_shell(script: &str, is_traced: bool, program: &[&str]) -> Output {
    let traced = under("trace", program[0].as_ref());
    let mut shell = Command::new("bash");
    shell.args(["-c", script, "-"]).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    match is_traced {
        true => shell.arg(traced.get_program()).args(traced.get_args()).args(&program[1..]),
        false => shell.args(program),
    };
    shell.output().unwrap()
}

#[track_caller]
fn assert_as_alone(script: &str, program: &[&str]) -> Output {
    let [alone, traced] = [false, true].map(|is_traced| in_shell(script, is_traced, program));
    let seen = |it: &Output| (it.status.code(), it.status.signal(), stdout(it));
    assert_eq!(seen(&traced), seen(&alone), "{script} {program:?}: {}", stderr(&traced));
    traced
}

#[test]
fn every_signal_arrives_once_whether_it_is_sent_to_socmem_or_to_its_group() {
    let mut job = Job::start(&signals(), &[]);
    // The C library keeps 32 and 33 for itself.
    for signal in (1..MARKER).filter(|it| ![SIGKILL, SIGSTOP, SIGTSTP, 32, 33].contains(it)) {
        for to in [job.pid(), -job.pid()] {
            send(signal, &[to]);
            job.assert_gets_once(signal);
        }
    }
}

#[test]
fn a_signal_to_the_group_arrives_once_200_times_of_200() {
    let program = signals();
    for _ in 0..200 {
        let mut job = Job::start(&program, &[]);
        // A second copy of a real-time signal cannot hide by merging with the first.
        for signal in [REAL_TIME, SIGINT] {
            send(signal, &[-job.pid()]);
            job.assert_gets_once(signal);
        }
    }
}

#[test]
fn a_queued_signal_keeps_its_value() {
    let mut job = Job::start(&signals(), &[]);
    exits(Command::new("kill").args(["-q", "77", "-s", "USR1", &job.pid().to_string()]), 0);
    assert_eq!(job.next_line(), format!("{} 77", libc::SIGUSR1));
}

#[test]
fn a_search_by_name_finds_only_the_socmem_that_forwards_signals() {
    let mut job = Job::start(&signals(), &[]);
    let looks_like_socmem = |pid: &i32| {
        let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
        let executable = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        (read("comm") + &read("cmdline")).contains("socmem") || executable.ends_with("socmem")
    };
    let mut others = members_of(job.pid());
    others.retain(|&pid| pid != job.program);
    eventually(|| others.iter().copied().filter(looks_like_socmem).eq([job.pid()]).then_some(()));
    send(SIGTERM, &[job.pid()]);
    job.assert_gets_once(SIGTERM);
}

#[test]
fn a_program_that_makes_its_own_group_still_gets_the_signals_of_its_job() {
    let mut job = Job::start(&signals(), &["own-group"]);
    for signal in [SIGINT, SIGHUP] {
        send(signal, &[-job.pid()]);
        job.assert_gets_once(signal);
    }
}

#[test]
fn killing_socmem_leaves_no_process_behind() {
    let mut job = Job::start(&signals(), &[]);
    let (members, _stdin) = (members_of(job.pid()), job.socmem.stdin.take());
    assert!(members.contains(&job.program));
    send(SIGKILL, &[job.pid()]);
    let has_ended = |&pid: &i32| {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().count();
        threads <= 1 && stat(pid).first().is_none_or(|state| state == "Z")
    };
    // A program that outlived socmem would report this.
    eventually(|| has_ended(&job.pid()).then_some(()));
    let _ = nix::sys::signal::kill(Pid::from_raw(job.program), nix::sys::signal::SIGUSR1);
    assert!(job.lines.next().is_none());
    eventually(|| members.iter().all(has_ended).then_some(()));
}

#[test]
fn the_parent_sees_each_stop_and_continue_whoever_gets_the_signal() {
    let mut job = Job::start(&signals(), &[]);
    let (socmem, group, program) = (job.pid(), -job.pid(), job.program);
    let stops = [(SIGTSTP, group), (SIGTSTP, socmem), (SIGSTOP, program)];
    let continues = [group, socmem, program];
    let pairs = stops.into_iter().flat_map(|stop| continues.map(|to| (stop, to)));
    for ((signal, stopped), continued) in pairs.chain([((SIGSTOP, group), group)]) {
        send(signal, &[stopped]);
        let change = job.next_change(WaitPidFlag::WUNTRACED);
        assert!(matches!(change, WaitStatus::Stopped(_, it) if it as i32 == signal), "{change:?}");
        eventually(|| (stat(program)[0] == "T").then_some(()));
        send(SIGCONT, &[continued]);
        assert!(matches!(job.next_change(WaitPidFlag::WCONTINUED), WaitStatus::Continued(_)));
        job.assert_gets_once(SIGCONT);
    }
    send(SIGSTOP, &[program]);
    job.next_change(WaitPidFlag::WUNTRACED);
    send(SIGKILL, &[program]);
    assert_eq!(eventually(|| job.socmem.try_wait().unwrap()).signal(), Some(SIGKILL));
}

#[test]
fn socmem_dies_of_the_signal_that_ended_the_program() {
    for signal in [libc::SIGPIPE, libc::SIGSTKFLT, libc::SIGXFSZ, libc::SIGPWR, REAL_TIME] {
        let program = ["sh", "-c", &format!("ulimit -c 0; kill -{signal} $$")];
        assert_eq!(assert_as_alone("exec \"$@\"", &program).status.signal(), Some(signal));
    }
}

#[test]
fn ignored_and_blocked_signals_are_inherited() {
    let program = ["grep", "-E", "SigIgn|SigBlk", "/proc/self/status"];
    let plain = assert_as_alone("exec \"$@\"", &program);
    let script = "exec env --ignore-signal=PIPE,CHLD,HUP,XFSZ,40 --block-signal=USR1 \"$@\"";
    assert_ne!(stdout(&assert_as_alone(script, &program)), stdout(&plain));
}

#[test]
fn the_program_has_the_descriptors_that_it_would_have_alone() {
    for redirection in ["", "<&-", "2>&-", "7</dev/null"] {
        let output =
            assert_as_alone(&format!("exec \"$@\" {redirection}"), &["ls", "/proc/self/fd"]);
        assert!(output.status.success());
    }
    assert!(!assert_as_alone("exec \"$@\" >&-", &["echo", "lost"]).status.success());
}

#[test]
fn a_pipe_ends_when_the_program_closes_it() {
    let socmem = under("trace", "sh".as_ref());
    let mut shell = Command::new("sh");
    shell.args(["-c", "exec \"$@\" 7>&1", "-"]).arg(socmem.get_program()).args(socmem.get_args());
    shell.args(["-c", "echo said; exec >&- 7>&-; timeout 60 cat >/dev/null"]);
    shell.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (mut child, mut said) = (shell.spawn().unwrap(), String::new());
    child.stdout.take().unwrap().read_to_string(&mut said).unwrap();
    assert_eq!(said, "said\n");
    assert!(child.wait().unwrap().success(), "the pipe ended only when the program gave up");
}

#[test]
fn a_report_still_reaches_a_descriptor_that_it_was_sent_to() {
    let program = build("writes");
    let mut command = under("trace --output /dev/stdout", &program.path());
    let said = stdout(&exits(command.arg("2"), 3));
    let report = serde_json::from_str(said.strip_prefix("written\n").unwrap()).unwrap();
    assert_eq!(total(&report, "write", "count"), 2);
}

#[test]
fn a_script_without_an_interpreter_line_runs_in_the_shell() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("script").display().to_string();
    let make_and_run = format!("echo 'exit 3' >{script}; chmod +x {script}; exec env \"$@\"");
    assert_eq!(assert_as_alone(&make_and_run, &[&script]).status.code(), Some(3));
}

#[test]
fn a_program_runs_under_a_limit_that_leaves_no_room_for_a_report() {
    let output = assert_as_alone("ulimit -f 1; exec \"$@\"", &["sh", "-c", "echo ran; exit 4"]);
    let said = stderr(&output);
    assert_eq!(output.status.code(), Some(4));
    assert!(said.contains("there will be no report") && said.contains("ulimit -f"), "{said}");
}

#[test]
fn a_program_built_with_address_sanitizer_runs_with_its_own_options() {
    let program = Program::alone("gcc -fsanitize=address", "tests/layer/writes.c", "-lOpenCL");
    // The program releases nothing.
    let mut command = under("trace", &program.path());
    let output = exits(command.arg("2").env("ASAN_OPTIONS", "detect_leaks=0"), 3);
    assert_eq!(total(&report(&output), "write", "count"), 2);
    let mut command = under("trace", "printenv".as_ref());
    let output = exits(command.arg("ASAN_OPTIONS").env("ASAN_OPTIONS", "a=1:b='x::y'"), 0);
    assert_eq!(stdout(&output), "verify_asan_link_order=0:a=1:b='x::y'\n");
}

#[test]
fn a_program_that_goes_on_in_the_background_is_told_so() {
    // The process in the background lives until this test closes its stdin.
    let trace = |first: &str, last: &str| {
        let script = format!("{first}; exec 3<&0; cat <&3 >/dev/null 2>&1 {last}");
        let mut command = under("trace", "sh".as_ref());
        command.args(["-c", &script]).stdin(Stdio::piped());
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let _stdin = child.stdin.take().filter(|_| last == "&");
        child.wait_with_output().unwrap()
    };
    let said = stderr(&trace("true", "&"));
    assert!(said.contains("in the foreground") && !said.contains("no OpenCL call"), "{said}");
    let program = build("writes");
    for (last, has_note) in [("&", true), ("", false)] {
        let report = report(&trace(&format!("{} 2", program.path().display()), last));
        assert_eq!(report["notes"].to_string().contains("in the background"), has_note, "{report}");
    }
}
