//! Which physical ranges are safe to touch. Whatever cannot be shown to be safe is refused.

use super::error::Refusal;
use crate::config::Region;
use crate::system::{Chip, Layout, Span, Standing, System};

/// For /dev/mem, where the user's own program gets no more than a benchmark does.
pub fn check_ddr(span: Span, system: &System) -> Result<(), Refusal> {
    let layout = system.layout();
    check_reach(span, system)?;
    check_not_linuxs(span, layout)?;
    check_no_owner(span, layout)?;
    if let Some(bridge) = system.chip().and_then(|chip| chip.bridge_at(span)) {
        return Err(Refusal::BehindBridge { span, bridge });
    }
    check_set_aside(span, layout)?;
    check_confirmed(span, layout)
}

/// The rule for every kind of region that names a range: Linux must not hand out any of it.
pub fn check_not_linuxs(span: Span, layout: &Layout) -> Result<(), Refusal> {
    // With /proc/iomem hidden, only a whole tree and command line show what the kernel was given.
    let is_known = !layout.system_ram().is_empty() || layout.doubt.is_none();
    let used = if is_known { layout.used_by_linux() } else { Vec::new() };
    let Some(ram) = used.into_iter().find(|ram| ram.overlaps(span)) else { return Ok(()) };
    // A driver's pool is meant to be RAM: no-map there would be wrong advice.
    let lacks_only_no_map = layout.reserved_at(span).find(|node| {
        let is_plain = !node.no_map && !node.reusable && node.owners.is_empty();
        is_plain && node.standing == Standing::Unknown && span.lies_in(&node.spans)
    });
    Err(match lacks_only_no_map {
        Some(node) => Refusal::NotNoMap { span, node: node.name.clone() },
        None => Refusal::InSystemRam { span, ram },
    })
}

/// The range must be DDR that the tree or `mem=` keeps from Linux.
pub(super) fn check_set_aside(span: Span, layout: &Layout) -> Result<(), Refusal> {
    check_known(span, layout)?;
    if !span.lies_in(&layout.ddr) {
        return Err(Refusal::NotInDdr { span, ddr: listed(&layout.ddr) });
    }
    let kept = [layout.set_aside(), layout.reserved_but_mapped()].concat();
    if span.lies_in(&kept) { Ok(()) } else { Err(Refusal::NotSetAside(span)) }
}

pub fn check_bridge(span: Span, region: &Region, system: &System) -> Result<(), Refusal> {
    let layout = system.layout();
    check_reach(span, system)?;
    check_not_linuxs(span, layout)?;
    check_no_owner(span, layout)?;
    let chip = system.chip().ok_or(Refusal::UnknownChip)?;
    let bridge = named_bridge(span, region, chip)?;
    check_known(span, layout)?;
    check_answers(bridge, region, system)?;
    check_confirmed(span, layout)
}

/// The bridge that `span` lies behind, unless the region names another.
pub(super) fn named_bridge(
    span: Span,
    region: &Region,
    chip: &'static Chip,
) -> Result<&'static str, Refusal> {
    let outside = || Refusal::NotBehindBridge { span, chip: &chip.name, windows: windows(chip) };
    let bridge = chip.bridge_at(span).ok_or_else(outside)?;
    match region.bridge.clone().filter(|asked| asked != bridge) {
        None => Ok(bridge),
        Some(asked) if chip.bridges.contains_key(&asked) => {
            Err(Refusal::BehindBridge { span, bridge })
        }
        Some(asked) => Err(Refusal::OtherChipsBridge { span, chip: &chip.name, asked, bridge }),
    }
}

/// An access that nothing answers hangs the board, so the FPGA and this very bridge must be up.
pub(super) fn check_answers(
    bridge: &'static str,
    region: &Region,
    system: &System,
) -> Result<(), Refusal> {
    check_design(region, system)?;
    let is_taken_for_on =
        region.assume_bridge_enabled || system.chip().is_some_and(|chip| chip.bridges_follow_fpga);
    match system.bridges().into_iter().find(|(listed, _)| listed == bridge) {
        Some((_, state)) if !state.is_on => Err(Refusal::BridgeDisabled { bridge, state }),
        None if !is_taken_for_on => Err(Refusal::BridgeUnknown(bridge)),
        _ => Ok(()),
    }
}

pub(super) fn check_design(region: &Region, system: &System) -> Result<(), Refusal> {
    match system.fpga(region.assume_fpga_configured) {
        None => Err(Refusal::FpgaUnknown),
        Some(state) if !state.is_on => Err(Refusal::FpgaNotConfigured(state)),
        Some(_) => Ok(()),
    }
}

fn windows(chip: &Chip) -> String {
    let bridges = chip.bridges.iter().map(|(name, windows)| format!("{name}: {}", listed(windows)));
    bridges.collect::<Vec<_>>().join(", and ")
}

fn check_reach(span: Span, system: &System) -> Result<(), Refusal> {
    let Some(chip) = system.chip().filter(|chip| !chip.is_64_bit && span.start >= 1 << 32) else {
        return Ok(());
    };
    let ddr = Some(&system.layout().ddr).filter(|ddr| !ddr.is_empty()).unwrap_or(&chip.ddr);
    Err(Refusal::Above4Gib { span, chip: &chip.name, ddr: listed(ddr), windows: windows(chip) })
}

fn check_no_owner(span: Span, layout: &Layout) -> Result<(), Refusal> {
    let claim = layout.claims_on(span).next();
    claim.map_or(Ok(()), |it| Err(Refusal::Owned { span, claim: it.clone() }))
}

fn check_known(span: Span, layout: &Layout) -> Result<(), Refusal> {
    layout.doubt_on(span).map_or(Ok(()), |doubt| Err(Refusal::InDoubt { span, doubt }))
}

/// Last, so that a user who is not root still hears of every other fault.
pub(super) fn check_confirmed(span: Span, layout: &Layout) -> Result<(), Refusal> {
    layout.iomem_doubt.clone().map_or(Ok(()), |doubt| Err(Refusal::InDoubt { span, doubt }))
}

fn listed(spans: &[Span]) -> String {
    spans.iter().map(Span::to_string).collect::<Vec<_>>().join(", ")
}
