//! `memory-layout`: one DDR or two, and who owns which range.

use super::plan::Plan;
use crate::config::Config;
use crate::memory::region;
use crate::memory::region::by_path::{self, Readable};
use crate::report::{Finding, Id, Severity, measure};
use crate::system::{Layout, Owner, Reserved, Span, System, span};
use crate::units;

const MOST_RANGES: usize = 40;

pub fn in_full(plan: &Plan, config: &Config) -> Finding {
    let system = plan.system;
    let mut lines = vec![machine(system, config)];
    let ranges = ranges(system, config);
    let width = ranges.iter().map(|(span, _)| span.to_string().len()).max().unwrap_or(0);
    let row = |(span, owner): &(Span, String)| {
        format!("  {:width$} {:>10}  {owner}", span.to_string(), units::size(span.size()))
    };
    lines.extend(ranges.iter().take(MOST_RANGES).map(row));
    if ranges.len() > MOST_RANGES {
        lines.push(format!("And {} more ranges.", ranges.len() - MOST_RANGES));
    }
    let placed = system.layout().reserved.iter().filter(|it| it.spans.is_empty() && it.size > 0);
    lines.extend(placed.take(MOST_RANGES).map(|node| {
        format!(
            "Linux picks the address of another {} at boot ({}).",
            units::size(node.size),
            reservation(node)
        )
    }));
    lines.extend([cma(system), fpga(system)].into_iter().flatten());
    lines.extend(system.chip().and_then(|chip| chip.unconfirmed.clone()));
    lines.extend(system.chip().map(|chip| {
        format!("The FPGA sees the CPU's caches only if it goes through {}.", chip.coherent_port)
    }));
    let uio = system.uio_devices().into_iter().take(MOST_RANGES);
    lines.extend(uio.map(|device| format!("UIO has {device}.")));
    let remedies = [how_to_set_the_ceiling(system, config), Some(&next_step(plan, config))]
        .into_iter()
        .flatten()
        .collect::<Vec<&str>>()
        .join("\n");
    finding(system, config, lines.join("\n"), remedies)
}

/// For a run on a board with an FPGA, whose user may suspect a second memory. A run that had no
/// region also learns which buffers it could have measured.
pub fn in_brief(system: &System, config: &Config, has_region: bool) -> Option<Finding> {
    let buffers = if has_region { Vec::new() } else { unconfigured_buffers(system, config) };
    let is_board = system.chip().is_some() && !system.layout().ddr.is_empty();
    let remedy = measure::advice(&buffers)
        .or(is_board.then(|| "socmem doctor shows who owns each range.".to_owned()))?;
    Some(finding(system, config, machine(system, config), remedy))
}

fn finding(system: &System, config: &Config, evidence: String, remedy: String) -> Finding {
    let Layout { ddr, given, .. } = system.layout();
    let (whole, given) = (span::total_size(ddr), span::total_size(&span::intersect(given, ddr)));
    let mut size = units::size(whole);
    if given < whole {
        size += &format!(", of which the device tree gives Linux {}", units::size(given));
    }
    let has_fpga = system.chip().is_some();
    let behind_bridge = config.regions.iter().any(|it| region::is_behind_bridge(it, system));
    let summary = match (ddr.is_empty(), has_fpga, behind_bridge) {
        (true, ..) => "no device tree describes the DDR here, so its layout is unknown".to_owned(),
        (_, false, _) => format!("this machine has one DDR of {size}"),
        (_, true, false) => format!("the ARM and the FPGA share one DDR of {size}"),
        (_, true, true) => {
            format!(
                "there are two memories: a shared DDR of {size}, and the FPGA's own behind a bridge"
            )
        }
    };
    Finding { id: Id::MemoryLayout, severity: Severity::Info, summary, evidence, remedy }
}

fn machine(system: &System, config: &Config) -> String {
    let profile = system.profile(config.board.profile.as_deref());
    let model = system.model().map_or("unknown".to_owned(), |model| format!("{model:?}"));
    let board = match profile {
        Some(profile) => format!("{} (profile {}, model {model})", profile.name, profile.id),
        None => model,
    };
    let chip = system.chip().map_or("unknown", |chip| &chip.name);
    let peak = config
        .board
        .ceiling
        .or_else(|| system.memory_ceiling(config.board.profile.as_deref()).map(|(peak, _)| peak));
    let peak = peak.map_or("unknown".to_owned(), units::rate);
    let kernel = system.kernel().unwrap_or_else(|| "of unknown version".into());
    format!("Board: {board}; chip: {chip}; DDR peak {peak}; Linux {kernel}.")
}

/// For a board that has no profile, and whose kernel does not show the DDR's clock.
fn how_to_set_the_ceiling(system: &System, config: &Config) -> Option<&'static str> {
    let is_known = config.board.ceiling.is_some()
        || system.memory_ceiling(config.board.profile.as_deref()).is_some();
    (system.chip().is_some() && !is_known).then_some(
        "To see rates as a share of the DDR's peak, set ceiling under [board] to its clock x 2 x \
         its width in bytes. For 400 MHz and 32 bits, that is ceiling = \"3.2 GB/s\".",
    )
}

/// Each range with its owner, by address.
fn ranges(system: &System, config: &Config) -> Vec<(Span, String)> {
    let layout = system.layout();
    let mut ranges = kernel_ranges(layout);
    for node in &layout.reserved {
        ranges.extend(node.spans.iter().map(|&span| (span, reservation(node))));
    }
    for claim in &layout.claims {
        let is_shown = match claim.owner {
            Owner::Reserved { .. } => false,
            Owner::DmaBuffer(_) | Owner::Firmware | Owner::BootLoader => true,
            Owner::Device(_) | Owner::Resource(_) => claim.span.overlaps_any(&layout.ddr),
        };
        ranges.extend(is_shown.then(|| (claim.span, claim.owner.to_string())));
    }
    for region in config.regions.iter().filter(|it| it.path.as_os_str() == "/dev/mem") {
        let Some(span) = Span::new(region.address, region.size.unwrap_or(0)) else { continue };
        let bridge = system.chip().and_then(|chip| chip.bridge_at(span));
        let behind = bridge.map(|bridge| format!(", behind {bridge}")).unwrap_or_default();
        ranges.push((span, format!("region {:?}{behind}", region.name)));
    }
    ranges.sort_by_key(|(span, _)| span.start);
    ranges
}

fn kernel_ranges(layout: &Layout) -> Vec<(Span, String)> {
    let ram = layout.linux();
    let label = match layout.system_ram().is_empty() {
        true => "Linux (inferred from the tree)",
        false => "Linux (System RAM)",
    };
    let cut_by = if layout.is_cut_by_mem { "cut off by mem=" } else { "not given to Linux" };
    let unexplained = span::subtract(&layout.ddr, &[ram.clone(), layout.set_aside()].concat());
    let cut_off = span::subtract(&layout.cut_off, &ram);
    let groups = [(ram, label), (cut_off, cut_by), (unexplained, "owner unknown")];
    let labelled = |(spans, label): (Vec<Span>, &'static str)| {
        spans.into_iter().map(move |span| (span, label.to_owned()))
    };
    groups.into_iter().flat_map(labelled).collect()
}

fn reservation(node: &Reserved) -> String {
    let flags = [("no-map", node.no_map), ("reusable", node.reusable)];
    let flags = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0.to_owned());
    let owners = node.owners.iter().map(|owner| format!("for {}", owner.name));
    let traits: Vec<String> = flags.chain(owners).collect();
    let traits = if traits.is_empty() { "reserved".to_owned() } else { traits.join(", ") };
    format!("{}: {traits}", node.name)
}

fn cma(system: &System) -> Option<String> {
    let (total, free) = (system.meminfo("CmaTotal")?, system.meminfo("CmaFree")?);
    Some(format!(
        "Linux's pool for shared buffers (CMA) has {} free of {}.",
        units::size(free),
        units::size(total)
    ))
}

fn fpga(system: &System) -> Option<String> {
    let state = system.fpga(false).map(|state| state.value);
    if state.is_none() && system.chip().is_none() {
        return None;
    }
    let windows = system.chip().into_iter().flat_map(|chip| &chip.bridges);
    let windows: String = windows
        .flat_map(|(name, spans)| spans.iter().map(move |it| format!("\n  {it}  {name}")))
        .collect();
    let bridges = system.bridges().into_iter();
    let bridges =
        bridges.map(|(name, it)| format!("{name} {}", if it.is_on { "on" } else { "off" }));
    let bridges = bridges.reduce(|all, next| format!("{all}, {next}"));
    let unlisted = match system.chip().is_some_and(|chip| chip.bridges_follow_fpga) {
        true => "on whenever a design is loaded",
        false => "unknown, since this kernel lists none",
    };
    Some(format!(
        "FPGA: {}. Bridges: {}. Linux cannot see whether the FPGA design has a memory of its own.{windows}",
        state.as_deref().unwrap_or("state unknown"),
        bridges.as_deref().unwrap_or(unlisted)
    ))
}

/// How to measure the shared memory, or else how to get some.
fn next_step(plan: &Plan, config: &Config) -> String {
    let system = plan.system;
    let mut steps = Vec::from_iter(measure::advice(&unconfigured_buffers(system, config)));
    match plan.first_region() {
        _ if !config.regions.is_empty() => steps.push(
            "Nothing needs to change here. A region that cannot be used has its own finding."
                .into(),
        ),
        Some(need) if !system.layout().ddr.is_empty() && system.dma_buffers().is_empty() => {
            steps.push(format!(
                "trace, boost and OpenCL need no more. The rest is only for a [[region]] in /dev/mem, \
                 of which the configuration has none. {}",
                plan.fix_in_words(need, None)
            ));
        }
        _ if steps.is_empty() => {
            steps.push("Nothing needs to change: socmem bench works without the layout.".into());
        }
        _ => {}
    }
    steps.join("\n")
}

/// What `bench --memory` could measure, and no region names.
fn unconfigured_buffers(system: &System, config: &Config) -> Vec<Readable> {
    let mut buffers = by_path::on_this_machine(system);
    let paths = config.regions.iter().map(|region| {
        if let (Some(size), Some("/dev/mem")) = (region.size, region.path.to_str()) {
            return by_path::with_range("/dev/mem", region.address, size);
        }
        let device = system.node(&region.path).path;
        let name = device.file_name().unwrap_or_default().to_string_lossy();
        by_path::with_map(&format!("/dev/{name}"), region.map.unwrap_or(0).into())
    });
    let configured = Vec::from_iter(paths);
    buffers.retain(|it| !configured.contains(&it.path));
    buffers
}
