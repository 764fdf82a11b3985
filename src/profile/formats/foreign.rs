//! Files that are not read, so that the refusal can name them and the way out.

use memchr::memmem;

use super::error::TraceError;

/// The refusal for a file that opens like this. Some of them would pass for a table or a record.
pub fn refusal(opening: &[u8]) -> Option<TraceError> {
    let has = |text: &str| memmem::find(opening, text.as_bytes()).is_some();
    let has_keys = |keys: &[&str]| keys.iter().all(|key| find_key(opening, key).is_some());
    let is_report = has_keys(&["calls", "timeline", "span_ns"])
        || has("<title>socmem ")
        || has("# TYPE socmem_")
        || has("overlap_fraction") && has("write_wall_ns");
    let is_vtf_of = |kind| has(&format!("VTF File Type,{kind}"));
    // Its CSV has `Grid X` instead, and its summary has no starts in either form.
    let is_nvprofs_other = has("Grid Size") && has("Regs*")
        || is_nvprof(opening) && (has("Time(%)") || has("cuDeviceGet") && !has("Grid X"));
    let after_key = find_key(opening, "traceEvents").map_or(&[][..], |at| &opening[at + 13..]);
    if is_report {
        Some(TraceError::OwnReport)
    } else if is_nvprofs_other {
        Some(TraceError::Nvprof)
    } else if has("Profile Summary") && has("Generated on") {
        Some(TraceError::OtherXrtFile("summary, which has only totals"))
    } else if has_keys(&["schema_version", "files"]) {
        Some(TraceError::OtherXrtFile("run summary, which only lists its other files"))
    } else if is_vtf_of(1) || is_vtf_of(2) {
        Some(TraceError::OtherXrtFile("trace from inside the device"))
    } else if has_keys(&["json_type", "boards"]) {
        Some(TraceError::IntelProfileJson)
    } else {
        let list = after_key.iter().filter(|byte| !byte.is_ascii_whitespace());
        list.take(4).eq(b":[{}").then_some(TraceError::Rocprof)
    }
}

/// The refusal for a file that opens like this, should it turn out to hold no commands.
pub fn without_commands(opening: &[u8]) -> TraceError {
    let has = |text: &str| memmem::find(opening, text.as_bytes()).is_some();
    if has("CLIntercept") || has("Total Enqueues:") {
        TraceError::InterceptWithoutTimes
    } else if is_nvprof(opening) {
        TraceError::Nvprof
    } else if has("Target device:") && has("timestamp") {
        TraceError::OtherXrtFile("log of power or of counters")
    } else {
        TraceError::NoCommands
    }
}

pub fn is_nvprof(opening: &[u8]) -> bool {
    memmem::find(opening, b"== Profiling result:").is_some()
}

/// Where the first JSON member of this name starts.
pub fn find_key(text: &[u8], name: &str) -> Option<usize> {
    let quoted = format!("\"{name}\"");
    let is_key = |&at: &usize| text[at + quoted.len()..].trim_ascii_start().starts_with(b":");
    memmem::find_iter(text, &quoted).find(is_key)
}
