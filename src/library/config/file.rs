//! From a file to a checked `Config`, with the line of whatever is wrong.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use toml::de::DeTable;

use super::Config;
use super::check::{BrokenRule, check};
use crate::{system, units};

const DEFAULT_FILE: &str = "etc/socmem/socmem.toml";
const LARGEST_FILE: u64 = 64 * units::KIB;
const LONGEST_QUOTE: usize = 60;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the configuration {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is over {}, too large for a configuration", .0.display(), units::size(LARGEST_FILE))]
    TooLarge(PathBuf),
    #[error("{}, line {line} (`{quote}`): {cause}", path.display())]
    Invalid { path: PathBuf, line: usize, quote: String, cause: String },
}

impl Config {
    /// With no path, the default file if there is one, and else the defaults.
    pub fn load(path: Option<&Path>) -> Result<Self, ConfigError> {
        let default = system::root().join(DEFAULT_FILE);
        let file = path.unwrap_or(&default);
        let mut bytes = Vec::new();
        let read = File::open(file)
            .and_then(|opened| opened.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
            .and_then(|_| std::path::absolute(file));
        match read {
            Err(cause) if path.is_none() && cause.kind() == io::ErrorKind::NotFound => {
                Ok(Self::default())
            }
            Err(cause) => Err(ConfigError::Read { path: file.to_owned(), cause }),
            Ok(_) if bytes.len() as u64 > LARGEST_FILE => Err(ConfigError::TooLarge(file.into())),
            Ok(absolute) => parse(&bytes, absolute.parent().unwrap_or(&absolute))
                .map_err(|(offset, cause)| invalid(file, &bytes, offset, &cause)),
        }
    }

    /// A daemon's working directory is not its user's, so relative paths start at the file.
    fn resolve_paths(&mut self, folder: &Path) {
        // A library's bare name is for the loader to find.
        let library = self.opencl.library.iter_mut().filter(|path| path.iter().count() > 1);
        let regions = self.regions.iter_mut().map(|region| &mut region.path);
        let regions = regions.filter(|path| system::uio_name(path).is_none());
        for path in library.chain(&mut self.opencl.images).chain(regions) {
            if !path.as_os_str().is_empty() {
                *path = folder.join(&path).components().collect();
            }
        }
    }
}

/// An error is the offset of the byte at fault, and the cause.
fn parse(bytes: &[u8], folder: &Path) -> Result<Config, (usize, String)> {
    let text = std::str::from_utf8(bytes)
        .map_err(|error| (error.valid_up_to(), "this is not UTF-8; save it as UTF-8".to_owned()))?;
    let located =
        |error: toml::de::Error| (error.span().unwrap_or(0..0).start, error.message().to_owned());
    let tables = DeTable::parse(text).map_err(|error| {
        let (offset, cause) = located(error);
        let in_value = bytes.iter().take(offset).rfind(|byte| b"=\n".contains(byte)) == Some(&b'=');
        let fix = if in_value { "; text goes in straight quotes, like size = \"64M\"" } else { "" };
        (offset, cause + fix)
    })?;
    let mut config: Config = toml::from_str(text).map_err(located)?;
    config.resolve_paths(folder);
    check(&config).map_err(|fault| (offset_of(&fault, tables.get_ref()), fault.cause))?;
    Ok(config)
}

/// Where the key at fault stands or, if it is missing, its table.
fn offset_of(fault: &BrokenRule, tables: &DeTable<'_>) -> usize {
    let Some(table) = tables.get(fault.table) else { return 0 };
    let table = table.get_ref().get(fault.index).unwrap_or(table);
    table.get_ref().get(fault.key).unwrap_or(table).span().start
}

fn invalid(path: &Path, bytes: &[u8], offset: usize, cause: &str) -> ConfigError {
    let line = bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count();
    let text = String::from_utf8_lossy(bytes);
    let quote = text.lines().nth(line).unwrap_or_default().trim_start_matches('\u{feff}').trim();
    let quote: String = quote.chars().take(LONGEST_QUOTE).collect();
    ConfigError::Invalid {
        path: path.to_owned(),
        line: line + 1,
        quote: visible(&quote),
        cause: visible(cause),
    }
}

/// Spells out what a terminal would obey or hide, such as a no-break space from a web page.
fn visible(text: &str) -> String {
    let spell = |letter: char| match letter {
        '"' | '\'' | '\\' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    };
    text.chars().map(spell).collect()
}
