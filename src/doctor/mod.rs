//! Findings on a machine's set-up. They measure nothing, and open no device.

mod absent;
mod cma;
mod fpga;
mod governor;
mod layout;
mod placement;
mod plan;
mod pools;
mod probe;
mod regions;
mod registers;
mod reservations;
mod room;
mod runtime;
mod snippets;
mod view;

use std::cmp::Reverse;

use self::plan::Plan;
use crate::config::{Config, Region};
use crate::memory::Memory;
use crate::memory::region::Purpose;
use crate::report::{Finding, Id, Severity};
use crate::system::{Registers, System};

/// All that `doctor` says, the gravest first. `reading` is there if registers were asked for.
pub fn check(
    system: &System,
    config: &Config,
    reading: Option<&Result<Registers, String>>,
) -> Vec<Finding> {
    let all_regions: Vec<&Region> = config.regions.iter().collect();
    let plan = Plan::new(system, config);
    let mut findings = vec![layout::in_full(&plan, config)];
    findings.extend(regions::problems(&plan, &all_regions, Purpose::Benchmark));
    findings
        .extend(reservations::in_linuxs_ram(&plan, &regions::fixed_with_regions(&plan, config)));
    findings.extend(regions::busy(system, config));
    findings.extend(regions::where_the_tree_may_lie(&plan, config));
    findings.extend(probe::failed(&plan));
    findings.extend(pools::rejected(&plan));
    findings.extend(pools::without_sync(&plan));
    findings.extend(cma::of_system(system));
    findings.extend(fpga::not_configured(system, config, reading.and_then(|it| it.as_ref().ok())));
    findings.extend(reading.into_iter().flat_map(|it| registers::findings(system, it)));
    findings.extend(runtime::problems(system, config));
    findings.extend(view::unavailable(system, config));
    findings.extend(runtime::image_missing(system, config));
    findings.extend(governor::varies(system));
    // Last, since it lists what the others tried to read.
    findings.extend(unread(system));
    ranked(findings)
}

/// What a run met that the set-up may explain.
pub struct RunFacts<'a> {
    pub memories: &'a [Memory],
    pub read_only: bool,
    pub lacks_device: bool,
    pub has_results: bool,
    /// The largest case that the CMA pool had no room for.
    pub beyond_cma_bytes: Option<u64>,
}

/// Only what bears on this run. Its skipped cases already give every other cause.
pub fn for_run(system: &System, config: &Config, run: &RunFacts) -> Vec<Finding> {
    let is_in_run = |region: &&Region| run.memories.iter().any(|it| it.name == region.name);
    let regions: Vec<&Region> = config.regions.iter().filter(is_in_run).collect();
    let plan = Plan::new(system, config);
    let mut findings = regions::problems(&plan, &regions, Purpose::of_run(run.read_only));
    findings.retain(|it| it.severity == Severity::Error || it.id == Id::BridgeDisabled);
    if regions.iter().any(|region| absent::has_failed(region, system)) {
        findings.extend(probe::failed(&plan));
    }
    findings.extend(run.beyond_cma_bytes.map(|bytes| cma::of_run(system, bytes)));
    if run.lacks_device || run.memories.iter().any(|memory| memory.bridge.is_some()) {
        findings.extend(fpga::not_configured(system, config, None));
    }
    if run.lacks_device {
        let problems = runtime::problems(system, config).into_iter();
        findings.extend(problems.filter(|it| it.severity > Severity::Info));
    }
    if run.has_results {
        findings.extend(governor::varies(system).filter(|it| it.severity > Severity::Info));
        findings.extend(layout::in_brief(system, config, !regions.is_empty()));
    }
    ranked(findings)
}

fn unread(system: &System) -> Option<Finding> {
    const MOST_LISTED: usize = 12;
    let unread = system.unread();
    let line = |(path, cause): (&String, &String)| format!("/{}: {cause}", path.escape_debug());
    let mut lines: Vec<String> = unread.iter().take(MOST_LISTED).map(line).collect();
    if unread.len() > MOST_LISTED {
        lines.push(format!("and {} more", unread.len() - MOST_LISTED));
    }
    (!lines.is_empty()).then(|| Finding {
        id: Id::Unreadable,
        severity: Severity::Info,
        summary: "some files could not be read, so what they hold is unknown".into(),
        evidence: lines.join("\n"),
        remedy: "Run socmem doctor as root on the machine itself; \
                 its --snapshot DIR saves all that it needs."
            .into(),
    })
}

fn ranked(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}

#[cfg(test)]
mod tests;
