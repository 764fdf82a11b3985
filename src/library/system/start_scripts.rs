//! What root's shell scripts say of Altera's runtime. Users set it up there, where a daemon never looks.
//!
//! Such a script may also reprogram the FPGA, so it is never run. Only its plain assignments and the
//! path of its `insmod` are read.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

pub const ROOT_VARIABLES: [&str; 2] = ["INTELFPGAOCLSDKROOT", "ALTERAOCLSDKROOT"];
pub const PACKAGE_VARIABLE: &str = "AOCL_BOARD_PACKAGE_ROOT";

/// Linux's limit on a path. It also stops a value that doubles on each line.
const LONGEST_VALUE: usize = 4096;

/// A runtime's top folder, and what goes with it.
#[derive(Debug, Default, PartialEq)]
pub struct Setup {
    pub runtime: PathBuf,
    pub board_package: Option<PathBuf>,
    pub driver: Option<PathBuf>,
}

impl Setup {
    pub fn in_script(text: &str, home: &Path) -> Option<Self> {
        let mut variables = Variables([("HOME", home.to_str()?.to_owned())].into());
        let mut driver = None;
        for line in text.lines() {
            let comment = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
            let line = line[..comment.unwrap_or(line.len())].trim();
            let line = after_word(line, "export").or(after_word(line, "sudo")).unwrap_or(line);
            if let Some(module) = after_word(line, "insmod").filter(|it| it.contains("aclsoc_drv"))
            {
                driver = variables.value(module).or(driver);
            } else if let Some((name, word)) = line.split_once('=').filter(|it| is_name(it.0)) {
                variables.0.extend(variables.value(word).map(|value| (name, value)));
            }
        }
        let path = |name| variables.0.get(name).map(PathBuf::from).filter(|it| it.is_absolute());
        Some(Self {
            runtime: ROOT_VARIABLES.into_iter().find_map(path)?,
            board_package: path(PACKAGE_VARIABLE),
            driver: driver.map(PathBuf::from),
        })
    }
}

struct Variables<'a>(HashMap<&'a str, String>);

impl Variables<'_> {
    /// `None` unless it is one word, which could start no command.
    fn value(&self, word: &str) -> Option<String> {
        let quoted = |mark| {
            word.strip_prefix(mark)?.strip_suffix(mark).filter(|it: &&str| !it.contains(mark))
        };
        if word.contains(['`', '(', ';', '&', '|', '<', '>', '\\']) {
            None
        } else if let Some(text) = quoted('\'') {
            Some(text.to_owned())
        } else if let Some(text) = quoted('"') {
            self.expand(text)
        } else if word.contains([' ', '\t', '"', '\'']) {
            None
        } else if word == "~" || word.starts_with("~/") {
            self.expand(&format!("$HOME{}", &word[1..]))
        } else {
            self.expand(word)
        }
    }

    /// Knows `$NAME`, `${NAME}` and `${NAME:-default}`.
    fn expand(&self, mut text: &str) -> Option<String> {
        let mut value = String::new();
        while let Some((before, after)) = text.split_once('$') {
            let reference;
            (reference, text) = match after.strip_prefix('{') {
                Some(inside) => inside.split_once('}')?,
                None => after.split_at(after.find(|c| !is_in_name(c)).unwrap_or(after.len())),
            };
            let (name, default) = reference.split_once(":-").unwrap_or((reference, ""));
            let name = Some(name).filter(|name| is_name(name))?;
            let set = self.0.get(name).cloned().or_else(|| env::var(name).ok());
            value += before;
            value += &set.filter(|it| !it.is_empty()).or_else(|| self.expand(default))?;
            if value.len() > LONGEST_VALUE {
                return None;
            }
        }
        Some(value + text)
    }
}

fn after_word<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    line.strip_prefix(word).filter(|rest| rest.starts_with([' ', '\t'])).map(str::trim_start)
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(is_in_name)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<Setup> {
        Setup::in_script(text, Path::new("/root"))
    }

    #[test]
    fn takes_assignments_and_the_driver() {
        let script = "V='17.1'\nexport ALTERAOCLSDKROOT=\"$HOME/my rte/${V}\"  # mine\r\n\
            \tAOCL_BOARD_PACKAGE_ROOT=${NO_SUCH_VARIABLE:-$ALTERAOCLSDKROOT}/board/de10\n\
            sudo insmod ~/aclsoc_drv.ko\ninsmod ~/other.ko\n";
        let expected = Setup {
            runtime: "/root/my rte/17.1".into(),
            board_package: Some("/root/my rte/17.1/board/de10".into()),
            driver: Some("/root/aclsoc_drv.ko".into()),
        };
        assert_eq!(read(script), Some(expected));
    }

    #[test]
    fn skips_all_that_is_not_a_plain_path() {
        for value in
            ["$(pwd)", "/`pwd`", "/opt/rte; reboot", "/opt/rte make", "rte", "/${0%/*}", "/$1"]
        {
            assert_eq!(read(&format!("ALTERAOCLSDKROOT={value}")), None, "{value}");
        }
        assert_eq!(read("#ALTERAOCLSDKROOT=/opt/rte"), None);
    }
}
