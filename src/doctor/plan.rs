//! Chooses every address that the fixes name, all at once, so that they can be applied together.

use super::absent;
use super::room::Room;
use crate::config::{Config, Region};
use crate::memory::region::{self, Purpose, Refusal};
use crate::system::{
    Claim, Doubt, MapOrigin, NodeKind, Owner, PAGE_BLOCK, RESERVED_MEMORY_SINCE, Reserved, Span,
    Standing, System, WhyIgnored, span,
};
use crate::units::{KIB, MIB};

const DEFAULT_SIZE: u64 = 64 * MIB;
const PAGE: u64 = 4 * KIB;
/// The page block of multi_v7_defconfig, which a new pool suits too.
pub const LARGEST_USUAL_BLOCK: u64 = 8 * MIB;

pub struct Plan<'a> {
    pub system: &'a System,
    pub needs: Vec<Need<'a>>,
    /// Where `mem=` is to end Linux's RAM.
    pub cut: Option<u64>,
    /// Each pool that needs repair, and where it is to lie.
    pub pools: Vec<(&'a Reserved, Option<Span>)>,
    /// Each u-dma-buf that a region names and nothing makes, and the pool that it is to get.
    pub new_buffers: Vec<NewBuffer<'a>>,
}

pub struct NewBuffer<'a> {
    pub name: &'a str,
    pub size: u64,
    pub pool: Option<Span>,
}

/// A range that has to be kept from Linux, and is not.
pub struct Need<'a> {
    pub subject: Subject<'a>,
    /// Where it lies today. The first region of a configuration lies nowhere yet.
    pub now: Option<Span>,
    pub fix: Fix,
}

pub enum Subject<'a> {
    Node(&'a Reserved),
    UioMap,
    Region(Region),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fix {
    /// The region can have this part of a node that was made for socmem.
    InOurNode {
        free: Span,
        part: Span,
    },
    /// The region can have this part of what Linux was not given.
    InSpareDdr {
        free: Span,
        part: Span,
    },
    Reserve(Span),
    CutOff(Span),
    /// Firmware or a driver expects it at its address, or the tree itself is at fault.
    ByHand,
    NoRoom,
}

impl<'a> Plan<'a> {
    pub fn new(system: &'a System, config: &'a Config) -> Self {
        let dev_mem =
            config.regions.iter().filter(|it| system.node(&it.path).kind == NodeKind::DevMem);
        let regions = Vec::from_iter(dev_mem.filter(|it| it.bridge.is_none()));
        let mut room = Room::new(system, regions.iter().filter_map(|it| span_of(it)).collect());
        let mut needs = needs(system, &regions);
        if config.regions.is_empty() && system.dma_buffers().is_empty() {
            let (name, path) = ("ddr-share".into(), "/dev/mem".into());
            let first = Region { name, path, scratch: true, ..Region::default() };
            needs.push(Need { subject: Subject::Region(first), now: None, fix: Fix::NoRoom });
        }
        let by_mem = why_not_a_node(system).is_some();
        for need in &mut needs {
            need.fix = need.choose(system, &room, by_mem);
            room.take(need.fix.span());
        }
        let cut_off = needs.iter().filter(|it| matches!(it.fix, Fix::CutOff(_)));
        let cut =
            cut_off.filter_map(|it| Some(it.fix.span()?.rounded_out(PAGE_BLOCK)?.start)).min();
        room.take(cut.map(|start| Span { start, end: u64::MAX }));

        let mut plan = Self { system, needs, cut, pools: Vec::new(), new_buffers: Vec::new() };
        plan.place_pools(config, room);
        plan
    }

    fn place_pools(&mut self, config: &'a Config, mut room: Room) {
        let system = self.system;
        let needs_repair =
            |pool: &&Reserved| system.pool_fault(pool).is_some() || pool.lacks_sync();
        for pool in system.layout().reserved.iter().filter(needs_repair) {
            let place = room.for_pool(pool);
            room.take(place);
            self.pools.push((pool, place));
        }
        for region in &config.regions {
            let Some(name) = absent::unmade_buffer(region, system) else { continue };
            let size = region.address.saturating_add(region.size.unwrap_or(DEFAULT_SIZE));
            match self.new_buffers.iter_mut().find(|it| it.name == name) {
                Some(shared) => shared.size = shared.size.max(size),
                None => self.new_buffers.push(NewBuffer { name, size, pool: None }),
            }
        }
        for buffer in &mut self.new_buffers {
            buffer.pool =
                room.for_new_pool(buffer.size, system.page_block().max(LARGEST_USUAL_BLOCK));
            room.take(buffer.pool);
        }
    }

    /// The need that this /dev/mem region is, or lies in.
    pub fn of_region(&self, region: &Region) -> Option<&Need<'a>> {
        let is_itself =
            |it: &&Need| matches!(&it.subject, Subject::Region(its) if its.name == region.name);
        self.needs.iter().find(is_itself).or_else(|| self.at(span_of(region)?))
    }

    /// The node or the UIO map that has to be fixed for `span` to be safe.
    pub fn at(&self, span: Span) -> Option<&Need<'a>> {
        let others = || self.needs.iter().filter(|it| !matches!(it.subject, Subject::Region(_)));
        let holding = others().find(|it| span.lies_in(it.now.as_slice()));
        holding.or_else(|| others().find(|it| span.overlaps_any(it.now.as_slice())))
    }

    pub fn first_region(&self) -> Option<&Need<'a>> {
        self.needs.iter().find(|it| it.now.is_none())
    }
}

/// The nodes that Linux ignored, the UIO maps in its RAM, and the regions that lie in neither.
fn needs<'a>(system: &'a System, regions: &[&Region]) -> Vec<Need<'a>> {
    let layout = system.layout();
    let is_misplaced = |region: &&&Region| {
        use Refusal::{InSystemRam, NotInDdr, NotNoMap, NotSetAside, Owned};
        let refusal = first_refusal(region, system);
        may_hold_tree(region, system).is_some()
            || matches!(
                refusal,
                Some(
                    InSystemRam { .. }
                        | NotNoMap { .. }
                        | Owned { .. }
                        | NotInDdr { .. }
                        | NotSetAside(_)
                )
            )
    };
    let regions = Vec::from_iter(regions.iter().filter(is_misplaced));
    let maps = uio_maps_in_ram(system);
    let in_use =
        Vec::from_iter(regions.iter().filter_map(|it| span_of(it)).chain(maps.iter().copied()));
    let is_unproven = |node: &Reserved| {
        let is_plain = !node.no_map && !node.reusable && node.owners.is_empty();
        is_plain
            && node.standing == Standing::Unknown
            && in_use.iter().any(|it| it.lies_in(&node.spans))
    };
    let need = |subject, now| Need { subject, now, fix: Fix::NoRoom };
    let nodes = layout.reserved.iter().filter(|it| it.is_cause_for_alarm() || is_unproven(it));
    let mut needs = Vec::from_iter(
        nodes
            .filter(|it| !it.lacks_sync())
            .map(|it| need(Subject::Node(it), it.spans.first().copied())),
    );

    let of_nodes = Vec::from_iter(needs.iter().filter_map(|it| it.now));
    let in_a_node = |span: Span| of_nodes.iter().any(|&node| span.lies_in(&[node]));
    let bare_maps =
        maps.iter().filter(|&&map| !in_a_node(map)).filter_map(|it| it.rounded_out(PAGE));
    let bare_maps = span::join(&Vec::from_iter(bare_maps));
    needs.extend(bare_maps.into_iter().map(|map| need(Subject::UioMap, Some(map))));
    let has_no_user = |claim: &Claim| {
        matches!(claim.owner, Owner::Reserved { .. })
            && layout.reserved_at(claim.span).all(|node| node.owners.is_empty() && !node.reusable)
    };
    let moves_with_its_node =
        |span: Span| in_a_node(span) && layout.claims_on(span).all(has_no_user);
    let alone = regions.into_iter().filter(|it| !span_of(it).is_some_and(moves_with_its_node));
    needs.extend(alone.map(|&it| need(Subject::Region(it.clone()), span_of(it))));
    needs
}

/// The top of the bank that an otherwise safe region of /dev/mem reaches into, beyond `mem=`.
pub fn may_hold_tree(region: &Region, system: &System) -> Option<Span> {
    let (layout, span) = (system.layout(), span_of(region)?);
    let is_possible =
        system.kernel_version().is_none_or(|it| it >= region::live_tree::POSSIBLE_SINCE);
    let top = layout.bank_tops().into_iter().find(|top| top.overlaps(span))?;
    let is_at_risk = is_possible && span.overlaps_any(&layout.cut_off);
    (is_at_risk && first_refusal(region, system).is_none()).then_some(top)
}

pub fn uio_maps_in_ram(system: &System) -> Vec<Span> {
    let maps = system.uio_devices().into_iter().flat_map(|device| device.maps);
    let fixed = maps.filter(|map| map.origin == MapOrigin::Fixed).filter_map(|map| map.physical());
    fixed.filter(|&span| region::is_in_linuxs_ram(span, system)).collect()
}

impl Need<'_> {
    fn choose(&self, system: &System, room: &Room, by_mem: bool) -> Fix {
        let (node, size) = match &self.subject {
            Subject::Region(region) => match already_set_aside(region, system, room) {
                Some(fix) => return fix,
                None => (
                    None,
                    region
                        .size
                        .unwrap_or(DEFAULT_SIZE)
                        .div_ceil(PAGE_BLOCK)
                        .saturating_mul(PAGE_BLOCK),
                ),
            },
            Subject::Node(node) => (Some(*node), node.size),
            Subject::UioMap => (None, self.now.map_or(0, Span::size)),
        };
        let why = node.and_then(Reserved::why_ignored);
        if why == Some(WhyIgnored::BadParent) || node.is_some_and(|it| it.spans.len() > 1) {
            return Fix::ByHand;
        }
        // The FPGA design may have the address built in, so it stays if it can.
        let in_place = match (&self.subject, self.now) {
            (Subject::Region(_), Some(now)) => {
                now.rounded_out(PAGE_BLOCK).filter(|&it| room.is_free(it, now))
            }
            (_, now) => now.filter(|&now| room.can_stay(now, node)),
        };
        let was_rejected = matches!(why, Some(WhyIgnored::Overlaps(_) | WhyIgnored::Unexplained));
        let in_place = match by_mem {
            true => in_place.filter(|&it| room.costs_little_to_cut(it)),
            false => in_place.filter(|_| !was_rejected),
        };
        if in_place.is_none() && !self.can_move(system) {
            return Fix::ByHand;
        }
        // A first region is only a suggestion, so it shrinks to fit a small board.
        let mut sizes = (0..if self.now.is_none() { 4 } else { 1 }).map(|halved| size >> halved);
        let place = |size| if by_mem { room.highest(size) } else { room.for_node(size) };
        let fix = if by_mem { Fix::CutOff } else { Fix::Reserve };
        in_place.or_else(|| sizes.find_map(place)).map_or(Fix::NoRoom, fix)
    }

    fn can_move(&self, system: &System) -> bool {
        let (Subject::Node(node), Some(now)) = (&self.subject, self.now) else { return true };
        let is_uio = |range: Span| uio_maps_in_ram(system).contains(&range);
        let mut inside = system.layout().devices.iter().filter(|it| it.span.overlaps(now));
        node.owners.is_empty() && inside.all(|it| it.is_passive || is_uio(it.span))
    }
}

impl Fix {
    pub fn span(self) -> Option<Span> {
        match self {
            Self::InOurNode { part, .. } | Self::InSpareDdr { part, .. } => Some(part),
            Self::Reserve(span) | Self::CutOff(span) => Some(span),
            Self::ByHand | Self::NoRoom => None,
        }
    }
}

/// Only a node made for socmem is known to be unused. Another may be firmware's.
fn already_set_aside(region: &Region, system: &System, room: &Room) -> Option<Fix> {
    let layout = system.layout();
    let usable = |free: Span| {
        let start = free.start.checked_next_multiple_of(PAGE)?;
        let most = free.end.checked_sub(start)? / PAGE * PAGE;
        let part = Span::new(start, region.size.unwrap_or(most.min(DEFAULT_SIZE)))?;
        let moved = Region { address: start, size: Some(part.size()), ..region.clone() };
        // These say only that this user lacks rights.
        let is_safe = first_refusal(&moved, system).is_none_or(|refusal| {
            matches!(
                refusal,
                Refusal::InDoubt { doubt: Doubt::HiddenAddresses, .. } | Refusal::Open { .. }
            )
        });
        (part.size() <= most && is_safe).then_some((free, part))
    };
    let first_in = |spans: &[Span]| room.untaken(spans).into_iter().find_map(usable);
    let spare = span::subtract(&layout.unreserved(&layout.cut_off), &layout.bank_tops());
    let ours = first_in(&layout.ours()).map(|(free, part)| Fix::InOurNode { free, part });
    ours.or_else(|| first_in(&spare).map(|(free, part)| Fix::InSpareDdr { free, part }))
}

/// Why only `mem=` can keep a range from this kernel. That costs Linux all the RAM above the range,
/// so it is the last resort, and never for a board with a second bank.
pub fn why_not_a_node(system: &System) -> Option<String> {
    let layout = system.layout();
    if let Some((major, minor)) = system.kernel_version().filter(|&it| it < RESERVED_MEMORY_SINCE) {
        return Some(format!("Linux {major}.{minor} ignores reserved-memory in the device tree."));
    }
    let in_ram =
        |node: &&Reserved| node.spans.iter().any(|it| it.overlaps_any(&layout.given_at_boot()));
    let nodes = || layout.reserved.iter().filter(|node| node.no_map).filter(in_ram);
    let has_no_cause = |node: &&Reserved| {
        matches!(node.why_ignored(), Some(WhyIgnored::ListedAsRam | WhyIgnored::Unexplained))
    };
    let honours_none = nodes().all(|node| node.standing != Standing::Honoured);
    let node = nodes().find(has_no_cause)?;
    (honours_none && layout.ddr.len() == 1 && !system.is_64_bit_arm()).then(|| {
        format!(
            "This kernel lists every no-map node as System RAM, such as {}, so no node can be \
             shown to work here.",
            node.name
        )
    })
}

fn first_refusal(region: &Region, system: &System) -> Option<Refusal> {
    let (_, verdict) = region::describe(region, Purpose::Benchmark, system).into_iter().next()?;
    verdict.err().map(|error| error.refusal)
}

fn span_of(region: &Region) -> Option<Span> {
    Span::new(region.address, region.size?)
}
