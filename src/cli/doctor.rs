//! `socmem doctor`: check the set-up of this machine, of a saved tree or of a daemon's machine.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::{fs, io};

use super::output::OutputArgs;
use super::remote::RemoteArgs;
use super::{Failure, Outcome};
use crate::bench::suites::probe::Question;
use crate::bench::worker::{Budget, Supervisor};
use crate::config::Config;
use crate::opencl::Settings;
use crate::report;
use crate::report::{Finding, Severity};
use crate::system::{self, Registers, System};

const CONFIG_IN_TREE: &str = "etc/socmem/socmem.toml";
const REMOTE_FLAGS: [&str; 2] = ["socket", "host"];

#[derive(clap::Args)]
pub struct Args {
    /// Check this saved tree, not the running machine
    #[arg(long, value_name = "DIR", conflicts_with_all = REMOTE_FLAGS)]
    root: Option<PathBuf>,
    /// Save what was read into this new directory, for --root
    #[arg(long, value_name = "DIR", conflicts_with_all = REMOTE_FLAGS)]
    snapshot: Option<PathBuf>,
    /// The configuration [default: etc/socmem/socmem.toml under / or --root]
    #[arg(long, value_name = "FILE", conflicts_with_all = REMOTE_FLAGS)]
    config: Option<PathBuf>,
    /// Also read a Cyclone V's own status registers; needs root, and never writes
    #[arg(long, conflicts_with_all = REMOTE_FLAGS)]
    registers: bool,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Outcome {
    args.output.check()?;
    let findings = if args.remote.is_given() { args.remote.doctor()? } else { check_here(&args)? };
    args.output.write(&report::render_findings(&findings, args.output.format))?;
    Ok(findings.iter().all(|finding| finding.severity != Severity::Error))
}

fn check_here(args: &Args) -> Result<Vec<Finding>, Failure> {
    let system = match &args.root {
        Some(root) => saved_system(root)?,
        None => System::read(&system::root()),
    };
    let saved_config = args.root.as_ref().map(|root| root.join(CONFIG_IN_TREE));
    let config = match (&args.config, saved_config) {
        (None, Some(file)) if !file.is_file() => Ok(Config::default()),
        (given, saved) => Config::load(given.as_deref().or(saved.as_deref())),
    };
    let config = config.map_err(Failure::bad_input)?;
    let registers = args.registers.then(|| system.registers(read_registers));
    let findings = crate::doctor::check(&system, &config, registers.as_ref());
    if let Some(folder) = &args.snapshot {
        snapshot(&system, &config, folder).map_err(|cause| {
            Failure::bad_input(format!("cannot save --snapshot {folder:?}: {cause}"))
        })?;
        log::info!("saved; socmem doctor --root {folder:?} gives the same findings anywhere");
    }
    Ok(findings)
}

fn saved_system(root: &Path) -> Result<System, Failure> {
    let not_a_tree = |cause| Failure::bad_input(format!("cannot read --root {root:?}: {cause}"));
    fs::read_dir(root).map_err(not_a_tree)?;
    let root = fs::canonicalize(root).map_err(not_a_tree)?;
    let system = if root == Path::new("/") { System::read(&root) } else { System::saved(&root) };
    if system.is_blank() {
        return Err(Failure::bad_input(format!(
            "--root {root:?} has nothing under proc or sys; \
             give a folder that socmem doctor --snapshot DIR saved"
        )));
    }
    Ok(system)
}

/// In a worker, since a load that the bus refuses raises SIGBUS.
fn read_registers() -> Result<Registers, String> {
    let (stop, budget) =
        (AtomicBool::new(false), Budget::start(None, crate::bench::plan::DEFAULT_TIME, true));
    let mut supervisor = Supervisor::new(Config::default(), Settings::default(), budget, &stop);
    let reading = supervisor.ask(Question::Registers);
    supervisor.finish();
    reading.map_err(|fault| fault.reason().to_owned())
}

fn snapshot(system: &System, config: &Config, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    if fs::read_dir(folder)?.next().is_some() {
        return Err(io::Error::other("it is not empty; name a new directory"));
    }
    system.save(folder)?;
    let file = folder.join(CONFIG_IN_TREE);
    fs::create_dir_all(file.parent().unwrap_or(folder))?;
    fs::write(file, toml::to_string(config).map_err(io::Error::other)?)
}
