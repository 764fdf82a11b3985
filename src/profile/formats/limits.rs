//! How much of a trace is read.

use crate::units::{GIB, KIB, MIB};

/// Room for ten million commands, each with its host call.
pub const LARGEST_FILE: u64 = 4 * GIB;

/// Of a line, or of one object in a JSON trace.
pub const LONGEST_LINE: usize = 256 * KIB as usize;

/// Of an event that socmem saved in parts. Linux gives a program 6 MiB of arguments at most, and
/// JSON may spend six bytes on each.
pub const LONGEST_JOINED_EVENT: usize = 64 * MIB as usize;

/// A 32-bit board has a gigabyte of memory at most.
pub const MOST_COMMANDS: usize = if usize::BITS < 64 { 2_000_000 } else { 20_000_000 };

/// Further names are summed as one, as where each row of a table has its own.
pub const MOST_NAMES: usize = 1000;

/// In characters. A longer name is cut.
const LONGEST_NAME: usize = 200;

/// Anything longer is a time stamp that was never set, or that wrapped.
pub const LONGEST_COMMAND_DAYS: u64 = 30;

pub fn cut_name(name: &str) -> &str {
    name.char_indices().nth(LONGEST_NAME).map_or(name, |(end, _)| &name[..end])
}
