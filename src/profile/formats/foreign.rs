//! Other profilers' formats that are not read, so that the refusal can name them.

use memchr::memmem;

use super::error::TraceError;

/// The refusal for a file that opens like this, if it is one of them.
pub fn refusal(opening: &[u8]) -> Option<TraceError> {
    let has = |text: &str| memmem::find(opening, text.as_bytes()).is_some();
    // Its CSV has `Grid X` instead, and its summary has no starts in either form.
    if has("Grid Size") && has("Regs*") || is_nvprof(opening) && has("Time(%)") {
        return Some(TraceError::Nvprof);
    }
    let after_key = memmem::find(opening, b"\"traceEvents\"").map(|key| &opening[key + 13..]);
    let list = after_key?.iter().filter(|byte| !byte.is_ascii_whitespace());
    list.take(4).eq(b":[{}").then_some(TraceError::Rocprof)
}

pub fn is_nvprof(opening: &[u8]) -> bool {
    memmem::find(opening, b"== Profiling result:").is_some()
}
