//! Findings on a machine's set-up. They measure nothing, and open no device.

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
use crate::memory::region::Purpose;
use crate::order::Order;
use crate::record::{Finding, Record, Severity, Status};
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

/// Only what bears on this run. Its skipped cases already give every other cause.
pub fn for_run(system: &System, config: &Config, record: &Record) -> Vec<Finding> {
    let is_in_run = |region: &&Region| record.memories.iter().any(|it| it.name == region.name);
    let regions: Vec<&Region> = config.regions.iter().filter(is_in_run).collect();
    let only_reads = record.request.as_ref().is_some_and(|asked| asked.read_only);
    let purpose = Purpose::of_run(only_reads);
    let plan = Plan::new(system, config);
    let mut findings = regions::problems(&plan, &regions, purpose);
    findings.retain(|it| it.severity == Severity::Error || it.id == fpga::BRIDGE_DISABLED);
    if regions.iter().any(|region| probe::has_failed(region, system)) {
        findings.extend(probe::failed(&plan));
    }
    findings.extend(cma::of_run(system, record));

    let skipped = || record.results.iter().filter(|it| it.status == Status::Skipped);
    let lacks_device =
        record.device.is_none() && skipped().any(|it| it.key.memory.starts_with("cl-"));
    if lacks_device || record.memories.iter().any(|memory| memory.bridge.is_some()) {
        findings.extend(fpga::not_configured(system, config, None));
    }
    if lacks_device {
        let problems = runtime::problems(system, config).into_iter();
        findings.extend(problems.filter(|it| it.severity > Severity::Info));
    }
    if record.count(Status::Ok) > 0 {
        findings.extend(governor::varies(system).filter(|it| it.severity > Severity::Info));
        findings.extend(layout::in_brief(system, config));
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
        id: "unreadable".into(),
        severity: Severity::Info,
        summary: "some files could not be read, so what they hold is unknown".into(),
        evidence: lines.join("\n"),
        remedy: "Run socmem doctor as root on the machine itself; \
                 its --snapshot DIR saves all that it needs."
            .into(),
    })
}

fn ranked(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.order_by_key(|finding| Reverse(finding.severity));
    findings
}

#[cfg(test)]
mod tests;
