//! Reserved pools for DMA: those that the kernel rejects, those that cannot be synced, and new ones.

use super::plan::{LARGEST_USUAL_BLOCK, NewBuffer, Plan};
use super::{placement, snippets};
use crate::installed::BOARD_MANUAL;
use crate::report::{Finding, Id, Severity};
use crate::system::{PoolFault, Reserved, System};
use crate::units::{self, MIB};

/// The first kernel on which u-dma-buf reads `memory-region`.
const POOLS_SINCE: (u32, u32) = (4, 1);
/// The default pool must hold other drivers' buffers as well.
const SPARE_CMA: u64 = 16 * MIB;

pub fn rejected(plan: &Plan) -> Vec<Finding> {
    let system = plan.system;
    let finding = |pool: &Reserved| {
        let (id, why, rule) = match system.pool_fault(pool)? {
            PoolFault::OutsideRam => (
                Id::PoolOutsideDdr,
                "is outside Linux's RAM",
                "A reusable pool must lie where a memory node does, and not past mem=.".to_owned(),
            ),
            PoolFault::Misaligned => (
                Id::PoolMisaligned,
                "is not aligned",
                format!(
                    "A reusable pool's base and size must be multiples of the largest page \
                     block: {}, or more on some kernels.",
                    units::size(system.page_block())
                ),
            ),
        };
        let place = pool.spans.first().map(|span| format!(" at {:#x}", span.start));
        Some(Finding {
            id,
            severity: Severity::Warning,
            summary: format!(
                "the kernel rejects the reserved memory pool {}, which {why}",
                pool.name
            ),
            evidence: format!(
                "It has {}{}. {rule} u-dma-buf then fails with error -22.",
                units::size(pool.size),
                place.unwrap_or_default()
            ),
            remedy: repair(pool, plan),
        })
    };
    system.layout().reserved.iter().filter_map(finding).collect()
}

pub fn without_sync(plan: &Plan) -> Vec<Finding> {
    let finding = |pool: &Reserved| Finding {
        id: Id::PoolNoMap,
        severity: Severity::Warning,
        summary: format!("a cache sync of the u-dma-buf in {} would crash the kernel", pool.name),
        evidence: format!(
            "The device tree marks that pool of {} no-map, which is right only for /dev/mem. \
             socmem skips the cached mapping there.",
            units::size(pool.size)
        ),
        remedy: repair(pool, plan),
    };
    plan.system.layout().reserved.iter().filter(|pool| pool.lacks_sync()).map(finding).collect()
}

/// The change that makes `pool` a reusable one that this kernel takes.
pub fn repair(pool: &Reserved, plan: &Plan) -> String {
    let (system, layout) = (plan.system, plan.system.layout());
    if let Some(advice) = without_pools(plan) {
        return format!("Remove the pool. {advice}");
    }
    if let Some(device) = layout.device_in(pool).filter(|_| pool.no_map) {
        return format!(
            "The pool has to stay no-map, since {} has its range there. Use the buffer through an \
             uncached mapping, or give it a pool of its own.",
            device.node
        );
    }
    // A reusable pool is Linux's RAM. If it is an alias of another pool, that one's user would
    // overwrite whatever Linux put there.
    let is_outside = |it: &Reserved| it.spans.iter().any(|span| !span.lies_in(&layout.ddr));
    let may_be_aliased =
        is_outside(pool) || layout.reserved.iter().any(|it| it.lacks_sync() && is_outside(it));
    if system.chip().is_none() && may_be_aliased {
        return "socmem does not know this chip, so it offers no change. This tree has a pool outside \
                Linux's memory, so its pools may be aliases of one memory, whose address picks the \
                type of mapping, or be built into the design. Leave them, and use the buffer through \
                an uncached mapping."
            .into();
    }
    let planned = plan.pools.iter().find(|it| it.0.name == pool.name).and_then(|it| it.1);
    let place = match (planned, pool.spans.first()) {
        (Some(span), _) => snippets::reg(span, layout.cells),
        (None, None) => {
            let size = pool.size.div_ceil(system.page_block()).saturating_mul(system.page_block());
            format!("size = <{}>;", snippets::number(size, layout.cells.size))
        }
        (None, Some(_)) => return NO_ROOM.into(),
    };
    let mut properties = vec![place];
    if pool.no_map {
        properties.splice(..0, snippets::DMA_POOL.map(String::from));
        properties.push("/delete-property/ no-map;".to_owned());
    }
    apply(
        &snippets::source(&snippets::reserved_memory(&pool.name, &properties, layout.cells)),
        system,
    )
}

/// How to make a device for which the tree has no node.
pub fn new_dma_buffer(buffer: &NewBuffer, plan: &Plan) -> String {
    let Some(advice) = without_pools(plan) else {
        let nodes =
            |pool| snippets::dma_buffer_nodes(buffer.name, pool, plan.system.layout().cells);
        return buffer.pool.map_or(NO_ROOM.into(), |pool| apply(&nodes(pool), plan.system));
    };
    // The module's parameters give only these names.
    let is_taken = |name: &String| plan.new_buffers.iter().any(|it| it.name == name);
    let mut spare_names = (0..).map(|number| format!("udmabuf{number}")).filter(|it| !is_taken(it));
    let (mut parameters, mut path) = (String::new(), String::new());
    for NewBuffer { name, size, .. } in &plan.new_buffers {
        let is_parameter = name.strip_prefix("udmabuf").is_some_and(|it| it.parse::<u8>().is_ok());
        let given =
            if is_parameter { (*name).to_owned() } else { spare_names.next().unwrap_or_default() };
        parameters += &format!(" {given}={size}");
        if !is_parameter && *name == buffer.name {
            path = format!(", and set path = \"/dev/{given}\"");
        }
    }
    format!("{advice} Then load the driver as follows{path}:\n  modprobe u-dma-buf{parameters}")
}

const NO_ROOM: &str = "No free part of Linux's RAM holds a pool of that size. Make it smaller.";

fn apply(source: &str, system: &System) -> String {
    let rebuild = "First rebuild the kernel with CONFIG_DMA_CMA=y, which such a pool needs. ";
    format!("{}{}", if system.lacks_dma_cma() { rebuild } else { "" }, placement::apply(source))
}

/// What to do in place of all the pools, on a kernel that is too old for them.
fn without_pools(plan: &Plan) -> Option<String> {
    let (major, minor) = plan.system.kernel_version().filter(|&version| version < POOLS_SINCE)?;
    let sizes =
        plan.pools.iter().map(|it| it.0.size).chain(plan.new_buffers.iter().map(|it| it.size));
    Some(format!(
        "On Linux {major}.{minor} u-dma-buf can use only the default pool. {}",
        enlarge_default_pool(sizes.fold(0, u64::saturating_add))
    ))
}

pub fn enlarge_default_pool(buffers: u64) -> String {
    let blocks = buffers.saturating_add(SPARE_CMA).div_ceil(LARGEST_USUAL_BLOCK);
    format!(
        "Boot with at least cma={}M on the kernel's command line ({BOARD_MANUAL}).",
        blocks * (LARGEST_USUAL_BLOCK / MIB)
    )
}
