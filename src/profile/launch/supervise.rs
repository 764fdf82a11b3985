//! Stands between a program and whoever started socmem, so that both see what they would see
//! without it, and outlives the program to write the report.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Command, ExitStatus};
use std::sync::Arc;

use nix::errno::Errno;
use nix::libc::{self, SI_KERNEL, SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{Pid, getpgid, getpgrp, getpid, getppid};

use super::descriptors;
use super::sys::{self, Received};
use super::witness::Witness;

const CATCHABLE_STOPS: [c_int; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];

/// From here on no signal but SIGKILL ends socmem: not a second Ctrl-C while the report is written,
/// and not the SIGXFSZ of a file-size limit. Those that come early are forwarded once `run` can.
pub fn block_signals() {
    SigSet::all().thread_block().expect("the mask is valid");
}

/// Call `block_signals` first. The process must have one thread.
pub fn run(mut command: Command, report_paths: &[&Path]) -> io::Result<ExitStatus> {
    let witness = Witness::start().ok().map(Arc::new);
    let (launcher, witness_in_child) = (getpid(), witness.clone());
    sys::prepare_child(&mut command, move || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        if getppid() != launcher {
            return Err(Errno::ESRCH.into());
        }
        // What the group got before this child existed must still be forwarded to it.
        let _ = witness_in_child.as_deref().map(Witness::forget_signals);
        Ok(())
    });
    let program = Pid::from_raw(command.spawn()?.id() as i32);
    descriptors::release_inherited(report_paths);
    Supervisor { program, witness: witness.as_deref() }.wait()
}

/// Ends this process as the program ended, so that a shell sees the same.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A second core file would replace the program's. A crash handler ignores the limit.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = prctl::set_dumpable(false);
        sys::raise_with_default_action(signal);
    }
    process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}

struct Supervisor<'a> {
    program: Pid,
    /// `None` if a limit on processes or descriptors left no room for it.
    witness: Option<&'a Witness>,
}

impl Supervisor<'_> {
    fn wait(&self) -> io::Result<ExitStatus> {
        loop {
            match sys::poll_child(self.program)?.map(ExitStatus::from_raw) {
                None => self.pass_on(sys::wait_for_signal()),
                Some(status) => match status.stopped_signal() {
                    Some(signal) => self.stop_with_program(signal),
                    None => return Ok(status),
                },
            }
        }
    }

    fn pass_on(&self, received: Received) {
        let Received { signal, code, sender, .. } = received;
        if signal == SIGCHLD && code > 0 {
            return;
        }
        let went_to_group = self.went_to_group(received);
        let is_own = sender == getpid() || self.witness.is_some_and(|it| it.pid == sender);
        if is_own || sender == self.program || is_cancelled(signal) {
            return;
        }
        if !went_to_group {
            received.forward(self.program);
        } else if getpgrp() == getpid() && getpgid(Some(self.program)) == Ok(self.program) {
            // The program has made a group of its own, as `timeout` does. Alone it would have led
            // this group already, and so stayed in it.
            received.forward(Pid::from_raw(-self.program.as_raw()));
        }
    }

    fn went_to_group(&self, Received { signal, code, sender, .. }: Received) -> bool {
        let Some((witness, Ok(group_sender))) = self.witness.map(|it| (it, it.take_signal(signal)))
        else {
            // These are the ones that a terminal sends to its foreground group.
            let from_terminal = [libc::SIGINT, libc::SIGQUIT, libc::SIGWINCH];
            return code == SI_KERNEL
                && (from_terminal.contains(&signal) || CATCHABLE_STOPS.contains(&signal));
        };
        if group_sender != Some(sender) {
            return false;
        }
        // Standard signals do not queue, so the witness may have merged this one with the next.
        while signal < libc::SIGRTMIN() && sys::take_pending(signal).is_some() {
            let _ = witness.take_signal(signal);
        }
        true
    }

    /// A shell learns that its job has stopped only if socmem stops too.
    fn stop_with_program(&self, signal: c_int) {
        // Stopping would discard it.
        if sys::is_pending(SIGCONT) {
            return;
        }
        let stop = || sys::raise_with_default_action(signal);
        match self.witness {
            Some(witness) => drop(witness.watch_during(self.program, stop)),
            // A SIGSTOP is often followed by a SIGCONT to the program alone, which would not wake us.
            None if signal != SIGSTOP => stop(),
            None => {}
        }
    }
}

/// A stop signal and SIGCONT discard each other while pending, in the witness too.
fn is_cancelled(signal: c_int) -> bool {
    match signal {
        SIGCONT => CATCHABLE_STOPS.into_iter().any(sys::is_pending),
        _ => CATCHABLE_STOPS.contains(&signal) && sys::is_pending(SIGCONT),
    }
}
