//! What `boost` has learned of one device's memory.

use std::sync::OnceLock;

use super::capture::LEAST_BOOSTED;
use super::contest::{Choices, Contest, WAYS, Way};
use super::second_mappings::{self, Borrowed};
use super::settings::SETTINGS;
use crate::copy::{Copier, Direction, MappingType, clock};
use crate::memory::{Classified, Contents};

/// One for each power of two up to 32 MiB.
const SIZE_CLASSES: usize = 18;
/// From here a trial of a slow call costs a millisecond or more.
const COSTLY_BYTES: usize = 64 << 10;

static BOOSTERS: [OnceLock<Box<Booster>>; 127] = [const { OnceLock::new() }; 127];

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Copy(Direction),
    Fill,
    /// Both ends are on devices.
    CopyWithin,
    SystemCall(Direction),
    Stream(Direction),
    /// A part of one of those others, which only socmem can make.
    Part(Direction),
}

/// Mappings that are alike in these share what is learned.
#[derive(PartialEq)]
struct Traits {
    path: String,
    bridge: Option<String>,
    declared_type: Option<MappingType>,
    is_memory: bool,
    faults_if_unaligned: bool,
    has_sync_files: bool,
}

pub struct Booster {
    traits: Traits,
    copier: Copier,
    /// For the write-combined second mapping and the cached one, if the device can have any.
    second_copiers: Option<[Copier; 2]>,
    contests: Vec<[Contest; SIZE_CLASSES]>,
}

impl Booster {
    /// Gives one more than its number, or 0 if such a mapping is to be left alone. Calls take turns.
    pub fn find_or_add(Classified { contents, memory, .. }: &Classified) -> u8 {
        if !SETTINGS.boosts || *contents == Contents::Registers {
            return 0;
        }
        let traits = || Traits {
            path: memory.name.clone(),
            bridge: memory.bridge.clone(),
            declared_type: memory.declared_type,
            is_memory: *contents == Contents::Memory,
            faults_if_unaligned: memory.faults_if_unaligned,
            has_sync_files: memory.kind.has_sync_files(),
        };
        let is_it = |place: &OnceLock<Box<Self>>| {
            place.get_or_init(|| Box::new(Self::new(traits()))).traits == traits()
        };
        BOOSTERS.iter().position(is_it).map_or(0, |number| number as u8 + 1)
    }

    fn new(traits: Traits) -> Self {
        // Neither type races libc's routine, for which the program's own call stands.
        let copier = match traits.is_memory {
            true => Copier::on_all_cores(MappingType::WriteCombined),
            false => Copier::new(MappingType::StronglyOrdered),
        };
        let contests = (0..10).map(|_| [const { Contest::new() }; SIZE_CLASSES]).collect();
        let types = [MappingType::WriteCombined, MappingType::Cached];
        let second_copiers = traits.has_sync_files.then(|| types.map(Copier::on_all_cores));
        Self { traits, copier, second_copiers, contests }
    }

    #[inline(always)]
    pub fn numbered(number: u8) -> Option<&'static Self> {
        BOOSTERS.get(usize::from(number).checked_sub(1)?)?.get().map(|it| &**it)
    }

    pub fn may_map_again(&self) -> bool {
        self.second_copiers.is_some() && self.traits.declared_type != Some(MappingType::Cached)
    }

    /// Otherwise it may be a FIFO: each byte is to be touched once, in ascending order.
    pub fn is_memory(&self) -> bool {
        self.traits.is_memory
    }

    #[inline(always)]
    pub fn contest(&self, job: Job, len: usize) -> &Contest {
        let row = match job {
            Job::Copy(direction) => direction as usize,
            Job::SystemCall(direction) => 2 + direction as usize,
            Job::Stream(direction) => 4 + direction as usize,
            Job::Fill => 6,
            Job::CopyWithin => 7,
            Job::Part(direction) => 8 + direction as usize,
        };
        &self.contests[row][(((len / LEAST_BOOSTED) | 1).ilog2() as usize).min(SIZE_CLASSES - 1)]
    }

    /// `address` is where the call starts on this device.
    pub fn choices(&self, job: Job, address: usize, len: usize) -> Choices {
        let is_forced = SETTINGS.boost_from.is_some_and(|least| len >= least);
        // The kernel's own copy takes any alignment.
        let would_fault = self.traits.faults_if_unaligned && !matches!(job, Job::SystemCall(_));
        let is_whole = !matches!(job, Job::Copy(_) | Job::Fill);
        let is_likely_slow = match (self.traits.declared_type, job) {
            (Some(MappingType::Cached), _) => false,
            (declared, Job::SystemCall(Direction::Write) | Job::Stream(Direction::Write)) => {
                declared == Some(MappingType::StronglyOrdered)
            }
            _ => true,
        };
        let mut is_allowed = WAYS.map(|way| match (way, job) {
            (Way::Own, _) => !is_forced && !would_fault && !matches!(job, Job::Part(_)),
            (Way::Direct, _) => true,
            (_, Job::Copy(direction) | Job::Part(direction)) => {
                self.second(way, direction, address, len).is_some()
            }
            _ => false,
        });
        if let Some(last) = is_allowed.iter().rposition(|&it| it).filter(|_| is_forced) {
            is_allowed[..last].fill(false);
        }
        Choices { is_allowed, is_own_costly: is_whole && is_likely_slow && len >= COSTLY_BYTES }
    }

    fn second(
        &self,
        way: Way,
        direction: Direction,
        address: usize,
        len: usize,
    ) -> Option<(Borrowed, &Copier)> {
        let copier = self
            .second_copiers
            .as_ref()?
            .get((way as usize).checked_sub(Way::WriteCombined as usize)?)?;
        Some((
            second_mappings::borrow(way == Way::Cached, direction, address..address + len)?,
            copier,
        ))
    }

    /// Where that way's second mapping has gone, it takes the program's own.
    ///
    /// # Safety
    /// As for `memcpy`, with this device on the side that `direction` names.
    #[inline(always)]
    pub unsafe fn copy_by(
        &self,
        way: Way,
        direction: Direction,
        to: *mut u8,
        from: *const u8,
        len: usize,
    ) {
        let address = on_device(direction, to, from);
        // SAFETY: the caller's duties are the same.
        unsafe {
            match (way != Way::Direct).then(|| self.second(way, direction, address, len)).flatten()
            {
                Some((second, copier)) => second.copy(copier, to, from, len),
                None => _ = self.copier.copy(direction, to, from, len),
            }
        }
    }

    /// By the fastest of socmem's own ways.
    ///
    /// # Safety
    /// As for `copy_by`.
    pub unsafe fn copy(&self, direction: Direction, to: *mut u8, from: *const u8, len: usize) {
        // SAFETY: the caller's duties are the same.
        let by = |way| unsafe { self.copy_by(way, direction, to, from, len) };
        let (job, address) = (Job::Part(direction), on_device(direction, to, from));
        let contest = self.contest(job, len);
        match if self.second_copiers.is_some() { contest.settled(len) } else { Some(Way::Direct) } {
            Some(way) => by(way),
            None => {
                let way = contest.turn(self.choices(job, address, len)).way;
                timed(contest, way, len, || by(way));
            }
        }
    }
}

#[inline(always)]
fn on_device(direction: Direction, to: *mut u8, from: *const u8) -> usize {
    if direction == Direction::Read { from.addr() } else { to.addr() }
}

/// Makes a call, and gives its time to the contest. That is the time for which the program waits, so
/// no barrier is added for the stores that its own call leaves on their way.
pub fn timed(contest: &Contest, way: Way, len: usize, make: impl FnOnce()) {
    let start_ns = clock::now_ns();
    make();
    contest.record(
        way,
        len,
        clock::now_ns().saturating_sub(start_ns) as f32,
        2.0 * clock::cost_ns() as f32,
    );
}
