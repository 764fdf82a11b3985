//! Which UIO maps are safe to touch. The kernel gives a map out, so it needs no root. But the usual
//! driver maps whatever the tree says, and asks neither who uses it nor whether a design is loaded.

use super::error::Refusal;
use super::physical::{
    check_answers, check_confirmed, check_design, check_not_linuxs, check_set_aside, named_bridge,
};
use crate::config::Region;
use crate::system::{Claim, Doubt, Layout, MapOrigin, Owner, Span, System, UioDevice, UioMap};

/// `span` is the region's part of `map`, at the address that sysfs lists.
///
/// A program may share memory or registers with firmware or a driver on purpose. A benchmark never
/// does, so `scratch` is held to the rules for /dev/mem.
pub fn check(
    span: Span,
    (device, map): (&UioDevice, &UioMap),
    region: &Region,
    system: &System,
) -> Result<(), Refusal> {
    let (layout, chip) = (system.layout(), system.chip());
    let is_fixed = map.origin == MapOrigin::Fixed;
    let is_ddr = span.overlaps_any(&layout.ddr) || chip.is_some_and(|it| span.lies_in(&it.ddr));
    if is_fixed {
        check_not_linuxs(span, layout)?;
    } else if map.physical().is_some() {
        check_may_be_allocated(span, map, region, layout)?;
    }
    if is_fixed && is_ddr && layout.shown_by_hidden_iomem(span) == Some(false) {
        return Err(Refusal::InDoubt { span, doubt: Doubt::SomeNodeIgnored });
    }
    match chip {
        Some(chip) if region.bridge.is_some() || chip.bridge_at(span).is_some() => {
            check_answers(named_bridge(span, region, chip)?, region, system)?;
        }
        _ if is_ddr => {}
        Some(chip) if region.scratch => {
            return Err(Refusal::ChipsRegisters { span, chip: &chip.name });
        }
        // Such a chip has no registers up there, so this is the window that its row leaves out.
        Some(chip) if chip.unconfirmed.is_some() && span.start >= 1 << 32 => {
            check_design(region, system)?;
        }
        _ => {}
    }
    if !region.scratch || layout.ddr.is_empty() && !is_ddr {
        return Ok(());
    }
    if let Some(claim) = layout.claims_on(span).find(|it| !is_its_own(it, device, map, layout)) {
        return Err(Refusal::UioOwned { span, claim: claim.clone() });
    }
    if !(is_fixed && is_ddr) {
        return Ok(());
    }
    check_set_aside(span, layout)?;
    match layout.shown_by_hidden_iomem(span) {
        Some(true) => Ok(()),
        _ => check_confirmed(span, layout),
    }
}

/// A driver's map in Linux's RAM is either memory that it allocated, or an address that it has built
/// in. No allocator gives out the kernel's own image, and only a pool shows that one gave out the rest.
fn check_may_be_allocated(
    span: Span,
    map: &UioMap,
    region: &Region,
    layout: &Layout,
) -> Result<(), Refusal> {
    if let Some(&ram) = layout.loaded_at_boot.iter().find(|it| it.overlaps(span)) {
        return Err(Refusal::InSystemRam { span, ram });
    }
    let pools = [layout.reserved_spans(|node| node.reusable), layout.reserved_at_boot.clone()];
    let is_unproven = map.origin == MapOrigin::Unknown
        && !span.lies_in(&pools.concat())
        && check_not_linuxs(span, layout).is_err();
    if region.scratch && is_unproven { Err(Refusal::MayBeLinuxs(span)) } else { Ok(()) }
}

fn is_its_own(claim: &Claim, device: &UioDevice, map: &UioMap, layout: &Layout) -> bool {
    match &claim.owner {
        Owner::Reserved { node, .. } => {
            let mut nodes = layout.reserved_at(claim.span).filter(|it| it.name == *node);
            // A driver that allocates its map may take it from a pool that many share.
            nodes.all(|node| match node.reusable {
                true => map.origin != MapOrigin::Fixed,
                false => node.owners.iter().all(|owner| device.is_made_from(&owner.name)),
            })
        }
        Owner::Device(node) => {
            let is_same_block = map.listed.is_some_and(|it| it.start == claim.span.start)
                && !claim.span.overlaps_any(&layout.ddr);
            layout.devices.iter().any(|range| range.node == *node && device.has_range(range))
                || is_same_block && !device.names_its_node()
        }
        // Outside the DDR, /proc/iomem also lists the buses that the map lies on.
        Owner::Resource(name) => !claim.span.overlaps_any(&layout.ddr) || device.has_resource(name),
        Owner::DmaBuffer(_) | Owner::Firmware | Owner::BootLoader => false,
    }
}
