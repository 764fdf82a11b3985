//! `socmem manual`: the binary carries its manual, so that a board needs no other file.

use std::io::{self, Write};

use super::{Failure, Outcome};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Page {
    /// What socmem is
    Readme,
    /// Finding and fixing a slow transfer, or a SIGBUS
    Fixing,
    /// Installing, setting memory aside, and Altera's OpenCL runtime
    Board,
    /// C, Rust and Python
    Library,
    /// The daemon, and a nightly check
    Daemon,
    /// Five worked questions
    Questions,
    /// Findings, keys, formats and limits
    Reference,
    /// What has been measured
    Performance,
    /// Three commands that would confirm socmem on a real board
    FirstBoard,
    /// What changed, and how to upgrade
    Changelog,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value = "readme")]
    page: Page,
}

pub fn run(args: Args) -> Outcome {
    let text = match args.page {
        Page::Readme => include_str!("../../README.md"),
        Page::Fixing => include_str!("../../docs/fixing.md"),
        Page::Board => include_str!("../../docs/board.md"),
        Page::Library => include_str!("../../docs/library.md"),
        Page::Daemon => include_str!("../../docs/daemon.md"),
        Page::Questions => include_str!("../../docs/questions.md"),
        Page::Reference => include_str!("../../docs/reference.md"),
        Page::Performance => include_str!("../../docs/performance.md"),
        Page::Changelog => include_str!("../../CHANGELOG.md"),
        Page::FirstBoard => include_str!("../../docs/first-board.md"),
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::unavailable(error)),
        _ => Ok(true),
    }
}
