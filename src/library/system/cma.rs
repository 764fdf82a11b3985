//! The kernel's contiguous pools (CMA): which ones it takes, and how large the default one is.

use super::device_tree::Reserved;
use super::span::{self, Span};
use super::{PAGE_BLOCK, System, parse};
use crate::units::{KIB, MIB};

const PAGE: u64 = 4 * KIB;
/// On 32-bit ARM lowmem ends this far into the RAM: at the second, or on some kernels the first.
const LOWMEM_END: [u64; 2] = [760 * MIB, 768 * MIB];
/// On a 64-bit kernel the DMA zone ends here.
const DMA_ZONE_END: u64 = 1 << 32;

/// Why the kernel rejects a `reusable` pool.
#[derive(Clone, Copy, PartialEq)]
pub enum PoolFault {
    OutsideRam,
    Misaligned,
}

impl System {
    /// The size of the pool that drivers with none of their own share. `CmaTotal` counts private
    /// pools too, and `CmaFree` is no limit, since the page cache is moved out of the way.
    pub fn default_cma_bytes(&self) -> Option<u64> {
        let total = self.meminfo("CmaTotal")?;
        // Pools that came by an overlay are in the tree, but not in the total.
        Some(total.checked_sub(self.private_cma_bytes()).unwrap_or(total))
    }

    /// The tree's pools that drivers have to themselves, less those that the kernel rejects.
    pub fn private_cma_bytes(&self) -> u64 {
        let pools = self.layout().reserved.iter().filter(|it| it.reusable && !it.is_default_cma);
        let taken = pools.filter(|pool| !pool.no_map && self.pool_fault(pool).is_none());
        taken.fold(0, |sum, pool| sum.saturating_add(pool.size))
    }

    /// The size that `cma=` asked for at boot.
    pub fn cma_asked_bytes(&self) -> Option<u64> {
        Some(parse::boot_sizes(&self.files.read("proc/cmdline")?, "cma").last()?.size)
    }

    /// Whether the kernel is known to be built with no CMA for drivers.
    pub fn lacks_dma_cma(&self) -> bool {
        self.kernel_config().is_some_and(|config| parse::field(&config, "CONFIG_DMA_CMA").is_none())
    }

    pub fn pool_fault(&self, pool: &Reserved) -> Option<PoolFault> {
        let layout = self.layout();
        if !pool.reusable {
            return None;
        }
        let ram = span::subtract(&layout.ddr, &layout.cut_off);
        if !ram.is_empty() && pool.spans.iter().any(|span| !span.lies_in(&ram)) {
            return Some(PoolFault::OutsideRam);
        }
        let block = self.page_block();
        let is_aligned =
            pool.size % block == 0 && pool.spans.iter().all(|it| it.start % block == 0);
        (!is_aligned).then_some(PoolFault::Misaligned)
    }

    /// What a pool's start and size must be multiples of.
    pub fn page_block(&self) -> u64 {
        let config = self.kernel_config().unwrap_or_default();
        // The option was renamed in Linux 6.1, and until 6.4 it counted one past the largest order.
        let names = ["CONFIG_ARCH_FORCE_MAX_ORDER", "CONFIG_FORCE_MAX_ZONEORDER"];
        let setting =
            names.into_iter().find_map(|name| parse::field(&config, name)?.parse::<u32>().ok());
        let is_inclusive = self.kernel_version().is_some_and(|version| version >= (6, 4));
        let order =
            setting.filter(|it| (1..20).contains(it)).map(|it| it - u32::from(!is_inclusive));
        order.map_or(PAGE_BLOCK, |order| PAGE << order)
    }

    /// Stretches of addresses that each lie in one of the kernel's zones, as a pool must.
    pub fn zones(&self) -> Vec<Span> {
        let frames = parse::zone_starts(&self.files.read("proc/zoneinfo").unwrap_or_default());
        let mut edges: Vec<u64> = frames.iter().map(|frame| frame.saturating_mul(PAGE)).collect();
        if edges.is_empty() {
            let start = self.layout().ddr.first().map_or(0, |bank| bank.start);
            edges = match self.is_64_bit_arm() {
                true => vec![DMA_ZONE_END],
                false => LOWMEM_END.map(|offset| start.saturating_add(offset)).to_vec(),
            };
        }
        edges.extend([0, u64::MAX]);
        edges.sort_by(Ord::cmp);
        edges.windows(2).filter_map(|pair| Span::new(pair[0], pair[1] - pair[0])).collect()
    }
}
