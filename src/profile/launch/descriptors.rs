//! Lets go of the program's descriptors, so that a pipe's other end sees the program close them.

use std::fs::{self, File};
use std::os::fd::RawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::{dup2_stdin, dup2_stdout};

use super::sys;

/// Keeps stderr, and any descriptor that a report goes to, as with `--output /dev/stdout`.
pub fn release_inherited(report_paths: &[&Path]) {
    let identity = |path: &Path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    let reports = Vec::from_iter(report_paths.iter().filter_map(|path| identity(path)));
    let takes_report = |descriptor| {
        identity(format!("/proc/self/fd/{descriptor}").as_ref())
            .is_some_and(|it| reports.contains(&it))
    };
    let null = || File::options().read(true).write(true).open("/dev/null");
    for descriptor in all_open().into_iter().filter(|&it| !takes_report(it)) {
        match descriptor {
            // These stay open, or the next file to be opened would take their number.
            0 => drop(null().map(dup2_stdin)),
            1 => drop(null().map(dup2_stdout)),
            3.. if sys::is_inherited(descriptor) => sys::close_unowned(descriptor),
            _ => {}
        }
    }
}

/// For a forked child that never returns to the code which owns them.
pub fn close_all_but(kept: RawFd) {
    all_open().into_iter().filter(|&it| it != kept).for_each(sys::close_unowned);
}

fn all_open() -> Vec<RawFd> {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}
