//! How much of a trace is read.

use crate::units::{GIB, KIB};

/// Room for ten million commands, each with its host call.
pub const LARGEST_FILE: u64 = 4 * GIB;

/// Of a line, or of one object in a JSON trace.
pub const LONGEST_LINE: usize = 256 * KIB as usize;

/// A 32-bit board has a gigabyte of memory at most.
pub const MOST_COMMANDS: usize = if usize::BITS < 64 { 2_000_000 } else { 20_000_000 };

/// Further names are summed as one, as where each row of a table has its own.
pub const MOST_NAMES: usize = 1000;

/// In characters. A longer name is cut.
pub const LONGEST_NAME: usize = 200;

/// Anything longer is a time stamp that was never set, or that wrapped.
pub const LONGEST_COMMAND_DAYS: u64 = 30;
