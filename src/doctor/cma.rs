//! `cma-too-small`: Altera's driver takes every shared buffer from the kernel's CMA pool.

use crate::installed::BOARD_MANUAL;
use crate::report::{Finding, Id, Severity};
use crate::system::{DmaBuffer, Fix, Span, System, span};
use crate::units::{self, MIB};

/// A job's input and output of 16 MiB each, and room to spare, do not fit under this.
const SMALLEST_USEFUL: u64 = 64 * MIB;
const USUAL_ADVICE: u64 = 256 * MIB;
/// A case holds up to two buffers, and an allocation can fail with more than its size free.
const ROOM_PER_BYTE: u64 = 4;

pub fn of_system(system: &System) -> Option<Finding> {
    let total = system.default_cma_bytes();
    // A u-dma-buf with a pool of its own takes nothing from the default one.
    let has_pool = |buffer: &DmaBuffer| {
        buffer
            .span
            .is_some_and(|span| system.layout().reserved_at(span).any(|it| !it.is_default_cma))
    };
    let is_needed =
        system.has_fix(Fix::PatchedDriver) || !system.dma_buffers().iter().all(has_pool);
    if let Some(asked) = system.cma_asked_bytes().filter(|&asked| asked > 0 && total == Some(0)) {
        let summary = format!(
            "Linux has no default pool for shared buffers (CMA), since it could not reserve the {} \
             that cma= asks for",
            units::size(asked)
        );
        return Some(finding(system, Severity::Warning, summary, asked));
    }
    let severity = match total {
        _ if is_needed && system.lacks_dma_cma() => Severity::Warning,
        Some(SMALLEST_USEFUL..) => return None,
        Some(_) if is_needed => Severity::Warning,
        Some(1..) => Severity::Info,
        _ => return None,
    };
    let summary = match total {
        Some(total @ 1..) => {
            format!(
                "Linux's pool for shared buffers (CMA) holds only {} in all",
                units::size(total)
            )
        }
        _ => "Linux has no default pool for shared buffers (CMA), so each gets a few MiB at most"
            .to_owned(),
    };
    Some(finding(system, severity, summary, USUAL_ADVICE.min(largest_pool(system))))
}

pub fn of_run(system: &System, bytes: u64) -> Finding {
    let summary = format!(
        "Linux's pool for shared buffers (CMA) has no room for cases of {}",
        units::size(bytes)
    );
    let wanted = bytes.saturating_mul(ROOM_PER_BYTE).max(SMALLEST_USEFUL);
    finding(system, Severity::Warning, summary, wanted.min(largest_pool(system)))
}

fn finding(system: &System, severity: Severity, summary: String, wanted: u64) -> Finding {
    let figure = |name| system.meminfo(name).map_or("unknown".to_owned(), units::size);
    let mut evidence = format!(
        "In /proc/meminfo, CmaTotal is {} and CmaFree is {}.",
        figure("CmaTotal"),
        figure("CmaFree")
    );
    if let (Some(total), Some(default)) = (system.meminfo("CmaTotal"), system.default_cma_bytes()) {
        if default < total {
            evidence += &format!(
                " Of that, {} is in pools that drivers have to themselves.",
                units::size(total - default)
            );
        }
    }
    if system.lacks_dma_cma() {
        evidence += " /proc/config.gz does not set CONFIG_DMA_CMA.";
    }
    if system.has_fix(Fix::PatchedDriver) {
        evidence += " This is the real limit, whatever size OpenCL reports for the device.";
    }
    Finding { id: Id::CmaTooSmall, severity, summary, evidence, remedy: remedy(system, wanted) }
}

fn remedy(system: &System, wanted: u64) -> String {
    let mib = wanted.div_ceil(4 * MIB) * 4;
    if system.lacks_dma_cma() {
        return format!(
            "No boot argument helps this kernel. Rebuild it with:\n  \
             CONFIG_CMA=y\n  CONFIG_DMA_CMA=y\n  CONFIG_CMA_SIZE_MBYTES={mib}"
        );
    }
    let total = system.default_cma_bytes();
    if total.is_some_and(|total| total >= wanted) {
        return "The pool is as large as is useful here. Use a smaller size, or end the programs \
                that hold shared buffers."
            .to_owned();
    }
    let default_pool = system.layout().reserved.iter().find(|node| node.is_default_cma);
    let node = default_pool.map(|node| {
        format!(" On older kernels the device tree's {} decides instead: enlarge that.", node.name)
    });
    let caveat = match system.kernel_config() {
        None if total.is_none_or(|total| total == 0) => " This needs a kernel with CONFIG_DMA_CMA.",
        _ => "",
    };
    let advice = match system.cma_asked_bytes() {
        Some(asked) if asked >= wanted => format!(
            "The command line asks for {} already, and the kernel did not reserve it: the pool must \
             be one free stretch of low memory (dmesg | grep -i cma has the kernel's words). Boot \
             with cma={}M in its place ({}).",
            units::size(asked),
            (asked / 2).min(surely_fits(system)).div_ceil(4 * MIB) * 4,
            BOARD_MANUAL
        ),
        _ => format!("Boot with cma={mib}M on the kernel's command line ({}).", BOARD_MANUAL),
    };
    format!("{advice}{caveat}{}", node.unwrap_or_default())
}

/// The kernel needs the other half for itself.
fn largest_pool(system: &System) -> u64 {
    system.meminfo("MemTotal").map_or(u64::MAX, |total| total / 2 / (16 * MIB) * (16 * MIB))
}

/// Half of the longest stretch of low memory that no node splits. The kernel and what the boot loader
/// left take some of the rest.
fn surely_fits(system: &System) -> u64 {
    let (layout, zones) = (system.layout(), system.zones());
    let ram = layout.unreserved(&layout.linux());
    let low = zones.iter().map(|&zone| span::intersect(&ram, &[zone])).find(|it| !it.is_empty());
    let longest = low.into_iter().flatten().map(Span::size).max();
    longest.map_or(u64::MAX, |size| size / 2 / (16 * MIB) * (16 * MIB)).min(largest_pool(system))
}
