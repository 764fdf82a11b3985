//! `socmem fix-driver`: runs the script that the packages install as /usr/lib/socmem/fix-driver.
//!
//! The binary carries it, so that it is there after `cargo install` too.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::{Failure, Outcome};

const SCRIPT: &str = include_str!("../../board/fix-driver");
const AWK_PROGRAM: &str = include_str!("../../board/shared-mapping.awk");

#[derive(clap::Args)]
pub struct Args {
    /// The source of Altera's driver: the folder with aclsoc.c
    dir: PathBuf,
    /// The board's kernel tree, configured and built [default: $KDIR, or this machine's]
    #[arg(long, value_name = "KDIR")]
    kernel: Option<OsString>,
    /// The board whose running kernel the module must fit [default: this machine]
    #[arg(long, value_name = "USER@HOST")]
    host: Option<OsString>,
    /// Put the old source and module back
    #[arg(long)]
    undo: bool,
}

pub fn run(Args { dir, kernel, host, undo }: Args) -> Outcome {
    let mut shell = Command::new("/bin/sh");
    // The word after the script is its name for itself.
    shell.args(["-c", SCRIPT, "socmem fix-driver"]).env("SOCMEM_AWK_PROGRAM", AWK_PROGRAM);
    for (flag, value) in [("--kernel", kernel), ("--host", host)] {
        if let Some(value) = value {
            shell.arg(flag).arg(value);
        }
    }
    let cause = shell.args(undo.then_some("--undo")).arg(dir).exec();
    Err(Failure::unavailable(format!("cannot run /bin/sh: {cause}")))
}
