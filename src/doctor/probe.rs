//! `probe-failed`: u-dma-buf is loaded and was told to make a device, yet it made none.

use super::absent::nodes_without_device;
use super::plan::Plan;
use super::pools;
use crate::report::{Finding, Id, Severity};
use crate::system::{Consumer, PoolFault, System};
use crate::units;

/// The driver has a size parameter for each of udmabuf0 to udmabuf7.
const PARAMETERS: u32 = 8;
/// How many address bits the driver gives its device, unless the node says otherwise.
const USUAL_MASK: u64 = 32;
const LOG_WORDS: [&str; 5] = ["u-dma-buf", "udmabuf", "cma:", "reserved mem", "Reserved mem"];

pub fn failed(plan: &Plan) -> Vec<Finding> {
    let system = plan.system;
    let finding = |name: &str, cause: String, remedy| {
        let log = match &system.kernel_log(&LOG_WORDS)[..] {
            [] => format!(
                "For the driver's own words, run as root:\n  dmesg | grep -iE '{}'",
                LOG_WORDS[..4].join("|")
            ),
            lines => format!("The kernel's log has:\n  {}", lines.join("\n  ")),
        };
        Finding {
            id: Id::ProbeFailed,
            severity: Severity::Warning,
            summary: format!(
                "u-dma-buf is loaded, but it failed to make /dev/{}",
                name.escape_debug()
            ),
            evidence: format!("{cause} {log}"),
            remedy,
        }
    };
    let of_nodes = nodes_without_device(system).into_iter().map(|node| {
        let (cause, remedy) = cause_and_remedy(node, plan);
        let cause = format!("The device tree has its node, {}. {cause}", node.name);
        finding(node.device_name.as_ref().unwrap_or(&node.name), cause, remedy)
    });
    let of_parameters = parameters_without_device(system).into_iter().map(|(name, size)| {
        let (cause, remedy) = why_no_room(size, system);
        finding(
            &name,
            format!("Its parameter {name} asks for {}. {cause}", units::size(size)),
            remedy,
        )
    });
    of_nodes.chain(of_parameters).collect()
}

/// Each name and size that a parameter of the module asks for in vain.
fn parameters_without_device(system: &System) -> Vec<(String, u64)> {
    let made = system.dma_buffers();
    let names = (0..PARAMETERS).map(|number| format!("udmabuf{number}"));
    let unmade = names.filter(|name| made.iter().all(|buffer| buffer.name != *name));
    unmade.filter_map(|name| system.dma_buffer_parameter(&name).map(|size| (name, size))).collect()
}

/// For a buffer that was to come from the default pool.
fn why_no_room(size: u64, system: &System) -> (String, String) {
    if system.lacks_dma_cma() {
        return without_cma();
    }
    let asked = parameters_without_device(system).into_iter().map(|it| it.1);
    let made = system.dma_buffers().into_iter().filter_map(|it| Some(it.span?.size()));
    let remedy = pools::enlarge_default_pool(asked.chain(made).fold(0, u64::saturating_add));
    match (system.default_cma_bytes(), system.meminfo("CmaFree")) {
        (Some(total), Some(free)) if free.min(total) < size => (
            format!(
                "Linux's pool for shared buffers (CMA) has {} free of {}, which is too little.",
                units::size(free.min(total)),
                units::size(total)
            ),
            format!("Ask for less, or make the pool larger. {remedy}"),
        ),
        _ => (
            "The cause does not show in /proc/meminfo.".into(),
            format!("Error -12 means that no free stretch of the pool is that long. {remedy}"),
        ),
    }
}

fn without_cma() -> (String, String) {
    (
        "This kernel was built without CONFIG_DMA_CMA, so drivers get no CMA pool.".into(),
        "Rebuild the kernel with:\n  CONFIG_CMA=y\n  CONFIG_DMA_CMA=y".into(),
    )
}

fn cause_and_remedy(node: &Consumer, plan: &Plan) -> (String, String) {
    let system = plan.system;
    let mask = node.dma_mask.unwrap_or(USUAL_MASK);
    let is_out_of_reach = |end: u64| mask < 64 && end > 1 << mask;
    let path = node.pools.first();
    let pool = system.layout().reserved.iter().find(|pool| Some(&pool.path()) == path);
    let needs_cma = pool.is_none_or(|pool| pool.reusable);
    let (private, total) = (system.private_cma_bytes(), system.meminfo("CmaTotal"));
    match (path, pool, pool.and_then(|pool| system.pool_fault(pool))) {
        (Some(path), None, _) => (
            format!(
                "Its pool, {path}, is not an enabled node directly under /reserved-memory, the \
                 only place where the kernel looks."
            ),
            "Move the pool's node to /reserved-memory, at the root of the tree that the board \
             boots with, and reboot."
                .into(),
        ),
        _ if needs_cma && system.lacks_dma_cma() => without_cma(),
        (_, Some(pool), Some(fault)) => (
            match fault {
                PoolFault::OutsideRam => {
                    format!("Its pool, {}, is outside Linux's RAM.", pool.name)
                }
                PoolFault::Misaligned => format!("Its pool, {}, is not aligned.", pool.name),
            },
            pools::repair(pool, plan),
        ),
        (_, Some(pool), _) if pool.reusable && total.is_some_and(|total| total < private) => (
            format!(
                "CmaTotal is {}, less than the {} of the tree's pools, so the kernel did not \
                 reserve them at boot. It never does for a pool that an overlay adds.",
                units::size(total.unwrap_or(0)),
                units::size(private)
            ),
            "Put the pools in the tree that the board boots with, not in an overlay, and reboot."
                .into(),
        ),
        (_, Some(pool), _) if pool.spans.iter().any(|span| is_out_of_reach(span.end)) => (
            format!(
                "Its pool, {}, ends above {}, which is beyond the device's DMA mask of {mask} bits.",
                pool.name,
                units::size(1 << mask)
            ),
            format!(
                "If your design has 64-bit addresses, add this line to the node {}. Otherwise move \
                 the pool down.\n  dma-mask = <64>;",
                node.name
            ),
        ),
        _ => (
            "The cause does not show in the device tree.".into(),
            "Correct what the kernel's log names. Error -12 means that the buffer does not fit \
             its pool, and -22 that the kernel rejected the pool."
                .into(),
        ),
    }
}
