//! `socmem build-aocx`: runs kernels/build-aocx on the kernels that the binary carries.

use std::ffi::OsString;
use std::process::Command;
use std::{fs, io};

use super::{Failure, Outcome};

const SCRIPT: &str = "build-aocx";
const FILES: [(&str, &str); 5] = [
    (SCRIPT, include_str!("../../kernels/build-aocx")),
    ("channels.cl", include_str!("../../kernels/channels.cl")),
    ("local.cl", include_str!("../../kernels/local.cl")),
    ("overlap.cl", include_str!("../../kernels/overlap.cl")),
    ("socmem.cl", include_str!("../../kernels/socmem.cl")),
];

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// --board NAME, and the images to build; --help lists them
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Outcome {
    let run_script = || -> io::Result<_> {
        let folder = tempfile::tempdir()?;
        for (name, text) in FILES {
            fs::write(folder.path().join(name), text)?;
        }
        let mut bash = Command::new("bash");
        bash.arg(folder.path().join(SCRIPT)).args(args.arguments);
        bash.env("SOCMEM_COMMAND", crate::installed::BUILD_AOCX).status()
    };
    let cannot_run =
        |cause| Failure::unavailable(format!("cannot run {SCRIPT} with bash: {cause}"));
    // The script has given the cause, and its status is this command's.
    match run_script().map_err(cannot_run)?.code() {
        Some(2) => std::process::exit(2),
        code => Ok(code == Some(0)),
    }
}
