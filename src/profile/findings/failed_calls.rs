//! `failed-calls`: OpenCL calls returned errors, so the program may not have done its work.

use std::cmp::Reverse;

use opencl3::error_codes::error_text;

use crate::profile::observed::{CallTotal, Observed, Site};
use crate::report::{Finding, Id, Severity};

const MOST_NAMED: usize = 3;

pub fn finding(observed: &Observed) -> Option<Finding> {
    let failed = Vec::from_iter(observed.calls.iter().filter(|call| call.failed > 0));
    let first = failed.iter().min_by_key(|call| stage(&call.name))?;
    let count = observed.sum(|_| true, |call| call.failed);
    let mut sites = Vec::from_iter(observed.sites.iter().filter(|site| site.failed > 0));
    sites.sort_by_key(|site| (stage(&site.access), Reverse(site.failed)));

    let mut evidence = Vec::from_iter(sites.iter().take(MOST_NAMED).map(|site| describe(site)));
    if sites.is_empty() {
        evidence.push(format!("{} failed {}.", first.name, times(first.failed)));
    } else if sites.len() > MOST_NAMED {
        evidence.push(format!("Calls also failed in {} more places.", sites.len() - MOST_NAMED));
    }
    // A program may try a cached binary or a large buffer, and fall back. Had it used what it failed
    // to make, a later call would have failed too.
    let is_making = |call: &&CallTotal| stage(&call.name) < SETTING_ARGUMENTS;
    let has_recovered =
        failed.iter().all(is_making) && observed.program.as_ref().is_none_or(|it| it.exit == 0);
    let remedy = match has_recovered {
        true => "If the program only tries that call and then falls back, nothing needs to change.",
        false => {
            "Check the status of each call, and fix these first. A call that fails does no work, so the \
            results may be wrong and the run too short."
        }
    };
    Some(Finding {
        id: Id::FailedCalls,
        severity: if has_recovered { Severity::Info } else { Severity::Warning },
        summary: match count {
            1 => "an OpenCL call failed".to_owned(),
            _ => format!("{count} OpenCL calls failed"),
        },
        evidence: evidence.join(" "),
        remedy: remedy.to_owned(),
    })
}

const SETTING_ARGUMENTS: usize = 5;

/// The order in which a program makes its calls, since an early failure causes later ones.
fn stage(call: &str) -> usize {
    const STARTS: [&str; SETTING_ARGUMENTS + 2] =
        ["clCreateProgram", "clCompile", "clLink", "clBuild", "clCreate", "clSet", "clEnqueue"];
    STARTS.iter().position(|start| call.starts_with(start)).unwrap_or(STARTS.len())
}

fn describe(site: &Site) -> String {
    let error =
        site.error.map_or("an error".to_owned(), |code| format!("{} ({code})", error_text(code)));
    format!("{} returned {error} {} in {}.", site.access, times(site.failed), site.location())
}

fn times(count: u64) -> String {
    if count == 1 { "once".to_owned() } else { format!("{count} times") }
}
