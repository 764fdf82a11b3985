//! From places in a program's files to its functions and instructions.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::preload::capture::Snapshot;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub object: String,
    pub address: u64,
}

#[derive(Default)]
pub struct Symbols {}

impl Symbols {
    pub fn place(&mut self, object: &Path, _modified_s: i64, file_offset: u64) -> Place {
        Place {
            object: object.to_string_lossy().into_owned(),
            address: file_offset,
            ..Place::default()
        }
    }
    pub fn unreadable(&self) -> Vec<String> {
        Vec::new()
    }
}

pub struct Access {
    pub mapping: u32,
    pub is_store: bool,
    pub distance: i64,
    pub is_polling: bool,
}
pub struct Instruction {
    pub is_store: bool,
    pub bytes: Option<u32>,
    pub text: String,
}
pub fn sampled_access(_: &Snapshot, _varying: u32, _count: u32) -> Option<Access> {
    None
}
pub fn faulting_instruction(_: &Snapshot) -> Option<Instruction> {
    None
}
pub fn has_cache_sync(_: &Path) -> Option<bool> {
    None
}
