//! Which kind of command a name stands for.

use super::{CallKind, words};
use crate::profile::timeline::EventKind::{self, Kernel, Other, Read, Write};

const VERBS: [(EventKind, &[&str]); 4] = [
    (Kernel, &["kernel", "ndrange", "task", "native", "compute", "exec", "execute"]),
    (Write, &["write", "upload", "send"]),
    (Read, &["read", "download", "recv", "receive"]),
    (
        Other,
        &[
            "map", "unmap", "copy", "fill", "marker", "barrier", "migrate", "svm", "memcpy",
            "transfer", "dma",
        ],
    ),
];

/// Words beside a verb that leave no doubt about it.
const OBJECTS: [&str; 9] =
    ["buffer", "buf", "image", "rect", "mem", "object", "data", "chunk", "back"];

const DIRECTIONS: [(EventKind, &[&str]); 2] = [
    (Write, &["h2d", "m2d", "todevice", "tofpga", "togpu", "fromhost"]),
    (Read, &["d2h", "d2m", "tohost", "fromdevice", "fromfpga", "fromgpu"]),
];

/// `M` is memory from `malloc`. The same letters lie inside names such as `add_to_matrix`.
const SHORT_DIRECTIONS: [(EventKind, &[&str]); 2] =
    [(Write, &["htod", "mtod"]), (Read, &["dtoh", "dtom"])];

/// A copy that crosses no link.
const WITHIN_ONE_SIDE: [&str; 4] = ["devicetodevice", "hosttohost", "gputogpu", "memcpydtod"];

const HOST_CALLS: [(&str, CallKind); 9] = [
    ("clFinish", CallKind::Wait),
    ("clWaitForEvents", CallKind::Wait),
    ("xrt::run::wait", CallKind::Wait),
    ("xrtRunWait", CallKind::Wait),
    ("xrtRunWaitFor", CallKind::Wait),
    ("clBuildProgram", CallKind::Build),
    ("clCompileProgram", CallKind::Build),
    ("clLinkProgram", CallKind::Build),
    ("clCreateProgramWithBinary", CallKind::Build),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Named {
    Surely(EventKind),
    /// `read_filter` may be a read, or a kernel of that name.
    Perhaps(EventKind),
}

/// In the Intercept Layer's output a kernel has its own name, even if that is `write`.
pub fn of_intercepted(name: &str) -> EventKind {
    match is_enqueue(name).then(|| of_label(name)) {
        None => Kernel,
        Some(Some(Named::Surely(kind))) => kind,
        Some(_) => Other,
    }
}

pub fn is_enqueue(name: &str) -> bool {
    name.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("clEnqueue"))
}

/// A call that waits or builds, as OpenCL or XRT spells it.
pub fn of_host_call(name: &str) -> Option<(&'static str, CallKind)> {
    HOST_CALLS.into_iter().find(|(call, _)| call.eq_ignore_ascii_case(name))
}

/// Tells maps and unmaps from the other commands that are neither transfers nor kernels.
pub fn of_command(kind: EventKind, name: &str) -> CallKind {
    match (kind, name.to_ascii_lowercase()) {
        (Other, name) if name.contains("unmap") => CallKind::Unmap,
        (Other, name) if name.contains("map") => CallKind::Map,
        _ => kind.into(),
    }
}

/// The name and the bytes in the Intercept Layer's `clEnqueueReadBuffer( 4096 bytes )`.
pub fn split_intercepted(text: &str) -> (&str, u64) {
    let (name, details) = text.split_once(['(', ' ']).unwrap_or((text, ""));
    let before_unit = details.split_once(" bytes").or_else(|| details.split_once(" BYTES"));
    let bytes = before_unit.and_then(|(before, _)| before.rsplit([' ', '(']).next()?.parse().ok());
    (name, bytes.unwrap_or(0))
}

/// `2. Write:` and `scale(float*) [21]` without what tells one row from the next.
pub fn without_numbering(label: &str) -> &str {
    let is_numbering = |word: &str| !word.contains(char::is_alphabetic);
    let mut name = label.trim_end_matches(':');
    name = name.split_once(' ').filter(|(first, _)| is_numbering(first)).map_or(name, |it| it.1);
    name = name.rsplit_once(' ').filter(|(_, last)| is_numbering(last)).map_or(name, |it| it.0);
    name.trim()
}

/// `None` for a name that is none of OpenCL's, and so probably a kernel's own.
pub fn of_label(label: &str) -> Option<Named> {
    let label = label.trim_start_matches(|c: char| !c.is_alphabetic());
    let mut letters = label.to_ascii_lowercase();
    letters.retain(char::is_alphanumeric);
    let prefixes = ["clenqueue", "clcommand", "enqueue"];
    let call = prefixes.iter().find_map(|prefix| letters.strip_prefix(prefix));
    let name = call.unwrap_or(&letters).trim_end_matches(char::is_numeric);
    let is_bare = |verb: &str| {
        let rest = name.strip_prefix(verb);
        rest.is_some_and(|rest| call.is_some() || rest.is_empty() || OBJECTS.contains(&rest))
    };
    let sure = match name {
        "w" | "wr" | "copyin" => Some(Write),
        "r" | "rd" | "copyout" | "copyback" => Some(Read),
        _ if name == "k" || name.ends_with("kernel") => Some(Kernel),
        _ => match find(&VERBS, is_bare) {
            None | Some(Other) if WITHIN_ONE_SIDE.iter().any(|it| name.contains(it)) => Some(Other),
            vague @ (None | Some(Other)) => direction(label, name).or(vague),
            known => known,
        },
    };
    sure.map(Named::Surely).or_else(|| by_words(label, name))
}

fn direction(label: &str, letters: &str) -> Option<EventKind> {
    let is_meant = |short: &str| {
        let is_word =
            label.split(|c: char| !c.is_alphabetic()).any(|it| it.eq_ignore_ascii_case(short));
        let is_of_copy =
            ["cpy", "copy"].iter().any(|verb| letters.contains(&format!("{verb}{short}")));
        is_word || is_of_copy || letters.starts_with(short) || letters.ends_with(short)
    };
    find(&DIRECTIONS, |word| letters.contains(word))
        .or_else(|| find(&SHORT_DIRECTIONS, |short| letters.contains(short) && is_meant(short)))
}

fn by_words(label: &str, letters: &str) -> Option<Named> {
    // Most names of kernels end here, at little cost.
    find(&VERBS, |verb| letters.contains(verb))?;
    let words = words(label);
    let words = Vec::from_iter(words.iter().map(|word| word.trim_end_matches(char::is_numeric)));
    // `Read kernel output` is a read, and `kernel that reads` is not.
    let first = words.iter().find_map(|word| find(&VERBS, |verb| verb == *word))?;
    let kind = find(&VERBS[usize::from(first != Kernel)..], |verb| words.contains(&verb))?;
    let others = words.iter().filter(|word| word.len() > 1 && !OBJECTS.contains(word));
    // No kernel has a space in its name.
    let is_sure = kind == Kernel || others.count() == 1 || label.trim_end().contains(' ');
    if is_sure {
        Some(Named::Surely(kind))
    } else {
        (kind != Other).then_some(Named::Perhaps(kind))
    }
}

fn find(table: &[(EventKind, &[&str])], matches: impl Fn(&str) -> bool) -> Option<EventKind> {
    table.iter().find(|(_, words)| words.iter().any(|word| matches(word))).map(|row| row.0)
}
