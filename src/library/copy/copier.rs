//! Copies to and from one mapping, each by the way that has been fastest for its direction and size.

use std::ops::Range;
use std::time::Duration;

use super::learner::{Copied, Learner, Task};
use super::pool::{cores, on_threads};
use super::race::{Field, Way};
use super::{Direction, MappingType, Routine, arch, clock, ordering};

/// A shorter copy has one whole cache line at most, so the routine makes no difference.
pub const LEAST_LEARNED: usize = 128;
/// One for each power of two from there up to 1 GiB.
const SIZE_CLASSES: usize = 24;

#[derive(Debug, thiserror::Error)]
#[error("no copy routine {name:?} suits this CPU and mapping; choose one of {}", known.join(", "))]
pub struct UnknownRoutine {
    name: String,
    known: Vec<&'static str>,
}

/// What has been learned of one mapping: for each direction, for ends that are aligned alike and ends
/// that are not, and for each size.
pub struct Learners<T = [OfOneSize; SIZE_CLASSES]>(T);

type OfOneSize = [[Learner; 2]; 2];

const fn of_one_size() -> OfOneSize {
    [const { [const { Learner::new() }; 2] }; 2]
}

#[inline(always)]
fn size_class(len: usize) -> usize {
    (((len / LEAST_LEARNED) | 1).ilog2() as usize).min(SIZE_CLASSES - 1)
}

impl Learners {
    pub const fn new() -> Self {
        Self([const { of_one_size() }; SIZE_CLASSES])
    }
}

impl<T: AsRef<[OfOneSize]>> Learners<T> {
    pub fn forget(&self) {
        self.0.as_ref().as_flattened().as_flattened().iter().for_each(Learner::forget);
    }

    #[inline(always)]
    fn of(&self, direction: Direction, is_shifted: bool, len: usize) -> &Learner {
        let sizes = self.0.as_ref();
        &sizes[size_class(len).min(sizes.len() - 1)][direction as usize][usize::from(is_shifted)]
    }

    #[inline(always)]
    fn of_copy(&self, copy: &MappedCopy) -> &Learner {
        self.of(copy.direction, (copy.dst.addr() ^ copy.src.addr()) % 64 != 0, copy.len)
    }

    /// The routine, if this copy needs nothing but a call to it.
    #[inline(always)]
    pub fn settled_routine(&self, copy: &MappedCopy) -> Option<&'static Routine> {
        let routine = self.of_copy(copy).settled_routine(copy.len)?;
        arch::ROUTINES.get(usize::from(routine)).copied()
    }

    pub fn copy(&self, copy: &MappedCopy) -> (&'static Routine, bool) {
        let Copied { way, has_memory_changed } = self.of_copy(copy).copy(copy);
        (arch::ROUTINES[usize::from(way.routine)], has_memory_changed)
    }
}

pub struct Copier {
    mapping: MappingType,
    threads: u8,
    /// For each direction, the routine that the user has named for every size.
    named: [Option<&'static Routine>; 2],
    /// For each direction, the routine for copies that are too short to learn from.
    short: [&'static Routine; 2],
    learners: Learners<Box<[OfOneSize]>>,
}

impl Copier {
    /// It uses one thread.
    pub fn new(mapping: MappingType) -> Self {
        Self::up_to(mapping, usize::MAX)
    }

    /// For copies of at most `len` bytes, so that a small buffer takes little memory.
    pub fn up_to(mapping: MappingType, len: usize) -> Self {
        let learners = Learners((0..=size_class(len)).map(|_| of_one_size()).collect());
        let short = [Direction::Write, Direction::Read].map(|it| arch::first_guess(mapping, it, 0));
        Self { mapping, threads: 1, named: [None; 2], short, learners }
    }

    pub fn on_all_cores(mapping: MappingType) -> Self {
        let mut copier = Self::new(mapping);
        copier.set_threads(cores());
        copier
    }

    /// A copy uses fewer threads where that is faster.
    pub fn set_threads(&mut self, threads: usize) {
        let threads = threads.clamp(1, u8::MAX.into()) as u8;
        if std::mem::replace(&mut self.threads, threads) != threads {
            self.learners.forget();
        }
    }

    /// As it stands now. Later copies may find a faster one.
    pub fn routine_name(&self, direction: Direction, len: usize) -> &'static str {
        let learned =
            [false, true].into_iter().find_map(|it| self.learners.of(direction, it, len).choice());
        let learned = learned
            .filter(|_| len >= LEAST_LEARNED)
            .map(|way| arch::ROUTINES[usize::from(way.routine)]);
        let routine = self.named[direction as usize].or(learned);
        routine.unwrap_or_else(|| arch::first_guess(self.mapping, direction, len)).name
    }

    /// How many threads a copy is first thought to be worth.
    pub fn threads_for(&self, len: usize) -> usize {
        guess_threads(len, self.threads).into()
    }

    /// Uses that routine at every size.
    pub fn use_routine(&mut self, direction: Direction, name: &str) -> Result<(), UnknownRoutine> {
        let Some(routine) = Routine::allowed(self.mapping).find(|routine| routine.name == name)
        else {
            let known = Routine::allowed(self.mapping).map(|routine| routine.name).collect();
            return Err(UnknownRoutine { name: name.to_owned(), known });
        };
        self.named[direction as usize] = Some(routine);
        self.short[direction as usize] = routine;
        Ok(())
    }

    /// Gives the name of the routine that it took.
    ///
    /// # Safety
    /// `src` must be readable and `dst` writable for `len` bytes, and the two must not overlap.
    #[inline(always)]
    pub unsafe fn copy(
        &self,
        direction: Direction,
        dst: *mut u8,
        src: *const u8,
        len: usize,
    ) -> &'static str {
        // SAFETY: the caller's duties are the same.
        let copy =
            unsafe { MappedCopy::new((self.mapping, self.threads), direction, dst, src, len) };
        let settled = |copy: &MappedCopy| match self.named[direction as usize] {
            _ if len < LEAST_LEARNED => Some(self.short[direction as usize]),
            None => self.learners.settled_routine(copy),
            named => named.filter(|_| self.threads == 1),
        };
        copy.make(settled, |copy| self.copy_otherwise(&copy)).name
    }

    #[inline(never)]
    fn copy_otherwise(&self, copy: &MappedCopy) -> &'static Routine {
        let Some(named) = self.named[copy.direction as usize] else {
            return self.learners.copy(copy).0;
        };
        copy.in_shares(named, self.threads_for(copy.len), 0..copy.len);
        named
    }

    /// Learns for about `budget` from copies of `len` bytes, as it would from the caller's own, and
    /// so overwrites some or all of the destination. A named routine stays in use.
    ///
    /// # Safety
    /// `mapped` and `heap` must be valid for `reach` bytes, and must not overlap.
    pub unsafe fn tune(
        &mut self,
        direction: Direction,
        (mapped, heap): (*mut u8, *mut u8),
        (reach, len): (usize, usize),
        budget: Duration,
    ) {
        if len < LEAST_LEARNED || self.named[direction as usize].is_some() {
            return;
        }
        let (dst, src) =
            if direction == Direction::Write { (mapped, heap) } else { (heap, mapped) };
        // SAFETY: practice stays within `reach`, for which the caller vouches.
        let copy =
            unsafe { MappedCopy::new((self.mapping, self.threads), direction, dst, src, len) };
        let deadline_ns =
            clock::now_ns().saturating_add(budget.as_nanos().try_into().unwrap_or(u64::MAX));
        self.learners.of_copy(&copy).practise(&copy, reach, deadline_ns);
    }
}

fn guess_threads(len: usize, most: u8) -> u8 {
    (len / arch::BYTES_PER_THREAD).clamp(1, most.into()) as u8
}

/// One copy between the heap and a mapping.
#[derive(Clone, Copy)]
pub struct MappedCopy {
    mapping: MappingType,
    most_threads: u8,
    direction: Direction,
    dst: *mut u8,
    src: *const u8,
    len: usize,
}

// SAFETY: each thread touches only its own share of the two spans.
unsafe impl Sync for MappedCopy {}

impl MappedCopy {
    /// # Safety
    /// While it lives, `src` must be readable and `dst` writable for `len` bytes, without overlap.
    #[inline(always)]
    pub unsafe fn new(
        (mapping, most_threads): (MappingType, u8),
        direction: Direction,
        dst: *mut u8,
        src: *const u8,
        len: usize,
    ) -> Self {
        Self { mapping, most_threads, direction, dst, src, len }
    }

    /// Makes all of it by the routine that `settled` gives, or else has `otherwise` make it.
    #[inline(always)]
    pub fn make(
        self,
        settled: impl FnOnce(&Self) -> Option<&'static Routine>,
        otherwise: impl FnOnce(Self) -> &'static Routine,
    ) -> &'static Routine {
        // A barrier waits for all that comes before it, so finding the routine comes after it.
        ordering::before(self.mapping, self.direction);
        let Some(routine) = settled(&self) else { return otherwise(self) };
        // SAFETY: these are the spans that `new` was given.
        unsafe { routine.function(self.mapping, self.direction)(self.dst, self.src, self.len) };
        ordering::after(self.mapping, self.direction);
        routine
    }

    #[inline(always)]
    fn piece_by(&self, routine: &Routine, Range { start, end }: Range<usize>) {
        let (dst, src) = (self.dst.wrapping_add(start), self.src.wrapping_add(start));
        // SAFETY: the piece lies in the spans that `new` was given.
        unsafe { routine.copy(self.mapping, self.direction, dst, src, end - start) }
    }

    /// Shares meet on a page boundary of the device's side, so that no burst is cut in two.
    fn in_shares(&self, routine: &Routine, threads: usize, piece: Range<usize>) {
        const PAGE: usize = 4096;
        let threads = threads.min(piece.len() / PAGE);
        if threads <= 1 {
            return self.piece_by(routine, piece);
        }
        let start = |index: usize| match piece.start + piece.len() / threads * index {
            _ if index == 0 => piece.start,
            _ if index == threads => piece.end,
            even => even - (self.device_address() + even) % PAGE,
        };
        on_threads(threads, &|index| self.piece_by(routine, start(index)..start(index + 1)));
    }
}

impl Task for MappedCopy {
    fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn device_address(&self) -> usize {
        if self.direction == Direction::Write { self.dst.addr() } else { self.src.addr() }
    }

    fn field(&self) -> Field {
        let guess = arch::first_guess(self.mapping, self.direction, self.len);
        let (mut routines, mut routine) = (0, 0);
        for (index, &each) in arch::ROUTINES.iter().enumerate() {
            routines |= u32::from(each.is_raced(self.mapping, self.direction)) << index;
            routine = if std::ptr::eq(each, guess) { index as u8 } else { routine };
        }
        Field {
            routines,
            first_guess: Way { routine, threads: guess_threads(self.len, self.most_threads) },
            most_threads: self.most_threads,
            grain_ns: clock::grain_ns() as f32,
            clock_cost_ns: 2.0 * clock::cost_ns() as f32,
        }
    }

    /// Streaming stores are still on their way when a routine returns, and the next copy would pay.
    fn now_ns(&self) -> u64 {
        arch::barrier();
        clock::now_ns()
    }

    fn copy(&self, way: Way, piece: Range<usize>) {
        self.in_shares(arch::ROUTINES[usize::from(way.routine)], way.threads.into(), piece);
    }
}
