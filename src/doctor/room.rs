//! Finds room in the DDR for a node, a pool or `mem=`, and hands no byte out twice.

use crate::system::{Layout, Owner, PAGE_BLOCK, Reserved, Span, System, span};
use crate::units::MIB;

/// A 32-bit ARM kernel unpacks itself within this much of the start of RAM.
const BOOT_AREA: u64 = 128 * MIB;

pub struct Room<'a> {
    system: &'a System,
    layout: &'a Layout,
    /// The configured regions of /dev/mem.
    regions: Vec<Span>,
    /// What earlier fixes have been given.
    taken: Vec<Span>,
}

impl<'a> Room<'a> {
    pub fn new(system: &'a System, regions: Vec<Span>) -> Self {
        Self { system, layout: system.layout(), regions, taken: Vec::new() }
    }

    pub fn take(&mut self, span: Option<Span>) {
        self.taken.extend(span);
    }

    /// What no other fix has in `spans`, nor a region that lies wholly there.
    pub fn untaken(&self, spans: &[Span]) -> Vec<Span> {
        let staying = self.regions.iter().filter(|region| region.lies_in(spans));
        span::subtract(spans, &Vec::from_iter(staying.chain(&self.taken).copied()))
    }

    /// Whether a new node can have `blocks`, which hold the region that lies at `region`.
    pub fn is_free(&self, blocks: Span, region: Span) -> bool {
        blocks.lies_in(&self.free_but_for(region))
    }

    /// Whether `node`, or else a new node for a UIO map, can lie at `span`. The regions and the
    /// devices inside it are its own.
    pub fn can_stay(&self, span: Span, node: Option<&Reserved>) -> bool {
        let is_other = |other: &Reserved| node.is_none_or(|node| node.name != other.name);
        let mut others = [self.layout.reserved_spans(is_other), self.unsafe_at_boot()].concat();
        others.extend(self.boot_area().filter(|_| node.is_none()));
        let claims = self.layout.claims.iter().filter(|claim| match claim.owner {
            Owner::Reserved { .. } | Owner::Device(_) => !claim.span.lies_in(&[span]),
            _ => true,
        });
        others.extend(claims.map(|claim| claim.span).chain(self.taken.iter().copied()));
        span.lies_in(&self.layout.ddr) && !span.overlaps_any(&others)
    }

    pub fn for_node(&self, size: u64) -> Option<Span> {
        let blocks = self.near_last_quarter(&self.free(), size, PAGE_BLOCK)?;
        Span::new(blocks.start, size)
    }

    pub fn for_new_pool(&self, size: u64, alignment: u64) -> Option<Span> {
        self.near_last_quarter(&self.in_one_zone(&self.free()), size, alignment)
    }

    /// Whole blocks for a pool that is to be reusable, as near as may be to where it is. On an
    /// unknown chip an address outside the DDR may be an alias, so such a pool is not moved.
    pub fn for_pool(&self, pool: &Reserved) -> Option<Span> {
        let (now, block) = (*pool.spans.first()?, self.system.page_block());
        let wanted = now.rounded_out(block).filter(|_| self.may_move(pool))?;
        let nearest = |free: &Span| {
            let highest = free.end.checked_sub(wanted.size())?;
            let lowest = free.start.checked_next_multiple_of(block)?;
            let start = wanted.start.min(highest - highest % block).max(lowest);
            Span::new(start, wanted.size()).filter(|it| it.lies_in(&[*free]))
        };
        let honoured = if pool.why_ignored().is_none() { vec![wanted] } else { Vec::new() };
        let mut others = span::subtract(&self.layout.bank_tops(), &honoured);
        others.extend(self.layout.loaded_at_boot.iter().chain(&self.regions).chain(&self.taken));
        others.extend(self.boot_area());
        let rooms = self.in_one_zone(&span::subtract(&self.layout.room_for(pool), &others));
        rooms.iter().filter_map(nearest).min_by_key(|it| it.start.abs_diff(wanted.start))
    }

    fn may_move(&self, pool: &Reserved) -> bool {
        self.system.chip().is_some() || pool.spans.iter().all(|it| it.lies_in(&self.layout.ddr))
    }

    /// Whether `mem=` can cut off `span` and all above it.
    pub fn costs_little_to_cut(&self, span: Span) -> bool {
        self.cuttable().is_some_and(|ram| span.start >= ram.start.max(self.last_quarter_of_ram()))
    }

    /// The highest free range that `mem=` can cut off.
    pub fn highest(&self, size: u64) -> Option<Span> {
        let at_top = |free: &Span| {
            let start = free.end.checked_sub(size)?;
            Span::new(start - start % PAGE_BLOCK, size).filter(|it| it.start >= free.start)
        };
        span::intersect(&self.free(), &[self.cuttable()?]).iter().rev().find_map(at_top)
    }

    /// The end of Linux's RAM, above every pool that has to stay in it.
    fn cuttable(&self) -> Option<Span> {
        let ram = *self.layout.given_at_boot().first()?;
        let pools =
            self.layout.reserved_spans(|it| it.reusable && self.system.pool_fault(it).is_none());
        let start = pools.iter().map(|pool| pool.end).fold(ram.start, u64::max);
        Span::new(start, ram.end.checked_sub(start)?)
    }

    fn last_quarter_of_ram(&self) -> u64 {
        self.layout.given_at_boot().first().map_or(0, |&ram| last_quarter(ram))
    }

    fn near_last_quarter(&self, free: &[Span], size: u64, alignment: u64) -> Option<Span> {
        let aim = last_quarter(*self.layout.ddr.first()?);
        let size = size.checked_next_multiple_of(alignment)?;
        let fit = |free: &Span| {
            let lowest = free.start.checked_next_multiple_of(alignment)?;
            let highest = free.end.checked_sub(size)?.min(aim);
            Span::new(lowest.max(highest - highest % alignment), size)
                .filter(|it| it.lies_in(&[*free]))
        };
        free.iter().filter_map(fit).min_by_key(|it| it.start.abs_diff(aim))
    }

    /// The part of Linux's RAM that nothing has, or had at this boot.
    fn free(&self) -> Vec<Span> {
        let free = self.free_but_for(Span { start: 0, end: 0 });
        span::subtract(&free, &self.layout.reserved_at_boot)
    }

    fn free_but_for(&self, region: Span) -> Vec<Span> {
        let mut others = [self.unsafe_at_boot(), self.taken.clone()].concat();
        others.extend(
            self.regions.iter().copied().filter(|&it| it != region).chain(self.boot_area()),
        );
        let ram = span::intersect(&self.layout.linux(), &self.layout.ddr);
        self.layout.unreserved(&span::subtract(&ram, &others))
    }

    /// The kernel rejects a node that overlaps what the boot loader has left in memory.
    fn unsafe_at_boot(&self) -> Vec<Span> {
        [self.layout.bank_tops(), self.layout.loaded_at_boot.clone()].concat()
    }

    fn boot_area(&self) -> Option<Span> {
        Span::new(self.layout.ddr.first()?.start, BOOT_AREA)
    }

    /// `spans`, split wherever one of the kernel's zones ends.
    fn in_one_zone(&self, spans: &[Span]) -> Vec<Span> {
        self.system.zones().into_iter().flat_map(|zone| span::intersect(spans, &[zone])).collect()
    }
}

/// Where a span's last quarter starts.
fn last_quarter(span: Span) -> u64 {
    span.end - span.size() / 4
}
