//! `--format` and `--output`: how a report is written, and where.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use tempfile::NamedTempFile;

use super::Failure;
use crate::bench::record::Record;
use crate::bench::{self};
use crate::report::Format;

#[derive(Args)]
#[group(skip)]
struct Flags {
    /// The report's format [default: by --output's extension, else table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the report to this file, which is replaced atomically
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub struct OutputArgs {
    pub format: Format,
    path: Option<PathBuf>,
}

impl OutputArgs {
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Whether the report can be written. Worth knowing before a long run.
    pub fn check(&self) -> Result<(), Failure> {
        self.path.as_deref().map_or(Ok(()), |path| check("--output", path))
    }

    pub fn write(&self, text: &str) -> Result<(), Failure> {
        self.write_or(("stdout", io::stdout()), text)
    }

    /// For `trace` and `boost`, whose stdout is their program's.
    pub fn write_beside_program(&self, text: &str) -> Result<(), Failure> {
        self.write_or(("stderr", io::stderr()), text)
    }

    /// If the file cannot be written, the report goes to `out`, so that no run is lost.
    fn write_or(&self, (name, out): (&str, impl Write), text: &str) -> Result<(), Failure> {
        let to_out = || {
            stream(out, text)
                .map_err(|error| Failure::unavailable(format!("cannot write to {name}: {error}")))
        };
        let Some(path) = &self.path else { return to_out() };
        write("--output", path, text).or_else(|Failure { message, .. }| {
            to_out()?;
            Err(Failure::unavailable(format!("{message}; the report went to {name} instead")))
        })
    }

    pub fn write_record(&self, record: &Record) -> Result<(), Failure> {
        self.write(&bench::report::render(record, self.format))
    }
}

pub fn check(flag: &str, path: &Path) -> Result<(), Failure> {
    let checked = Destination::of(path).and_then(|destination| match destination {
        Destination::File(file) => temporary_beside(&file).map(drop),
        Destination::Stdout | Destination::Stream => Ok(()),
    });
    checked.map_err(|error| Failure::bad_input(cannot_write(flag, path, &error)))
}

pub fn write(flag: &str, path: &Path, text: &str) -> Result<(), Failure> {
    let written = Destination::of(path).and_then(|destination| match destination {
        Destination::Stdout => stream(io::stdout().lock(), text),
        Destination::Stream => stream(fs::File::options().append(true).open(path)?, text),
        Destination::File(file) => replace(&file, text),
    });
    written.map_err(|error| Failure::unavailable(cannot_write(flag, path, &error)))
}

enum Destination {
    Stdout,
    /// A FIFO, a terminal or an open descriptor, which a rename would destroy or miss.
    Stream,
    /// A regular file or none yet, with symbolic links followed.
    File(PathBuf),
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let found = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::new_file(path),
            found => found?,
        };
        let same = |other: Metadata| (other.dev(), other.ino()) == (found.dev(), found.ino());
        let is_descriptor = ["/dev/fd", "/dev/stderr", "/proc"].iter().any(|d| path.starts_with(d));
        if found.is_dir() {
            Err(ErrorKind::IsADirectory.into())
        } else if found.file_type().is_block_device() {
            Err(io::Error::other("it is a disk"))
        } else if fs::metadata("/dev/stdout").is_ok_and(same) {
            Ok(Self::Stdout)
        } else if is_descriptor || !found.is_file() {
            Ok(Self::Stream)
        } else {
            fs::canonicalize(path).map(Self::File)
        }
    }

    fn new_file(path: &Path) -> io::Result<Self> {
        match fs::read_link(path) {
            Ok(target) => Self::of(&folder(path).join(target)),
            Err(_) if path.to_string_lossy().ends_with('/') => Err(ErrorKind::IsADirectory.into()),
            Err(_) => fs::metadata(folder(path)).map(|_| Self::File(path.to_owned())),
        }
    }
}

fn folder(file: &Path) -> &Path {
    file.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// A reader that has seen enough, like `head`, is no error.
fn stream(mut out: impl Write, text: &str) -> io::Result<()> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    let temporary = temporary_beside(file)?;
    if let Ok(old) = fs::metadata(file) {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().write_all(text.as_bytes())?;
    temporary.as_file().sync_all()?;
    temporary.persist(file)?;
    Ok(())
}

/// With the mode of any new file, since node_exporter reads it as another user.
fn temporary_beside(file: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder(file))
}

fn cannot_write(flag: &str, path: &Path, error: &io::Error) -> String {
    format!("cannot write {flag} {path:?}: {error}")
}

// By hand, since the format's default depends on the other flag.
impl FromArgMatches for OutputArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let Flags { format, output } = Flags::from_arg_matches(matches)?;
        let by_extension = || Format::from_str(output.as_ref()?.extension()?.to_str()?, true).ok();
        Ok(Self { format: format.or_else(by_extension).unwrap_or_default(), path: output })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl Args for OutputArgs {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}
