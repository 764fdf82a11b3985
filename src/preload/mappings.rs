//! The table of a process's live device mappings, by address.
//!
//! A lookup takes no lock and allocates nothing, so `memcpy` and signal handlers can make one. It
//! reads the table again if a change came between. Changes are rare, and take turns.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicUsize, fence};

use super::lock;

#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub addresses: Range<usize>,
    /// Whatever its owner wants to know of it. Each part of a mapping that is split keeps it.
    pub tag: usize,
}

struct Entry([AtomicUsize; 3]);

/// A new one is all zeros, so a static one takes up memory only as it fills.
pub struct Mappings<const MOST: usize> {
    /// Odd while a change is under way.
    version: AtomicUsize,
    len: AtomicUsize,
    /// The highest address first. Linux maps downwards, so a new entry is usually the last.
    entries: [Entry; MOST],
}

impl<const MOST: usize> Mappings<MOST> {
    pub const fn new() -> Self {
        let entries = [const { Entry([const { AtomicUsize::new(0) }; 3]) }; MOST];
        Self { version: AtomicUsize::new(0), len: AtomicUsize::new(0), entries }
    }

    #[inline(always)]
    pub fn at(&self, address: usize) -> Option<Live> {
        self.within(&(address..address.wrapping_add(1)))
    }

    /// It differs after any change.
    #[inline(always)]
    pub fn version(&self) -> usize {
        self.version.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.len.load(Relaxed) == 0
    }

    /// The highest mapping that overlaps `addresses`.
    #[inline(always)]
    pub fn within(&self, addresses: &Range<usize>) -> Option<Live> {
        loop {
            let version = self.version.load(Acquire);
            let found = self.search(addresses);
            fence(Acquire);
            if version % 2 == 0 && self.version.load(Relaxed) == version {
                return found.map(|(_, live)| live);
            }
            lock::pause();
        }
    }

    /// Replaces whatever lay there. Gives false if the table is full.
    pub fn insert(&self, live: &Live) -> bool {
        self.change(|| {
            self.cut(&live.addresses, |_| {});
            self.put(self.first_below(live.addresses.end), live)
        })
    }

    /// Shows `removed` each part that it takes out, which must not look at the table.
    pub fn remove(&self, addresses: &Range<usize>, removed: impl FnMut(Live)) {
        self.change(|| self.cut(addresses, removed));
    }

    fn change<T>(&self, work: impl FnOnce() -> T) -> T {
        lock::locked(|| {
            self.version.fetch_add(1, Relaxed);
            fence(Release);
            let outcome = work();
            self.version.fetch_add(1, Release);
            outcome
        })
    }

    fn cut(&self, addresses: &Range<usize>, mut removed: impl FnMut(Live)) {
        while let Some((place, Live { addresses: old, tag })) = self.search(addresses) {
            let len = self.len.load(Relaxed) - 1;
            (place..len).for_each(|place| self.set(place, &self.get(place + 1)));
            self.len.store(len, Relaxed);
            let (below, above) = (old.start..addresses.start, addresses.end..old.end);
            for rest in [below, above].into_iter().filter(|rest| !rest.is_empty()) {
                self.put(place, &Live { addresses: rest, tag });
            }
            removed(Live {
                addresses: old.start.max(addresses.start)..old.end.min(addresses.end),
                tag,
            });
        }
    }

    fn put(&self, place: usize, live: &Live) -> bool {
        let len = self.len.load(Relaxed);
        if len < MOST {
            (place..len).rev().for_each(|place| self.set(place + 1, &self.get(place)));
            self.set(place, live);
            self.len.store(len + 1, Relaxed);
        }
        len < MOST
    }

    #[inline(always)]
    fn search(&self, addresses: &Range<usize>) -> Option<(usize, Live)> {
        let place =
            Some(self.first_below(addresses.end)).filter(|&it| it < self.len.load(Relaxed))?;
        let live = self.get(place);
        (live.addresses.end > addresses.start && !addresses.is_empty()).then_some((place, live))
    }

    /// The place of the first entry that starts below `address`.
    fn first_below(&self, address: usize) -> usize {
        self.entries[..self.len.load(Relaxed)]
            .partition_point(|it| it.0[0].load(Relaxed) >= address)
    }

    fn get(&self, place: usize) -> Live {
        let [start, end, tag] = self.entries[place].0.each_ref().map(|it| it.load(Relaxed));
        Live { addresses: start..end, tag }
    }

    fn set(&self, place: usize, Live { addresses, tag }: &Live) {
        let words = [addresses.start, addresses.end, *tag];
        self.entries[place].0.iter().zip(words).for_each(|(to, word)| to.store(word, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MOST: usize = 1024;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]

        #[test]
        fn every_address_has_the_tag_of_the_last_mapping_over_it(
            changes in prop::collection::vec((0..60usize, 1..20usize, any::<bool>()), 1..40),
        ) {
            static TABLE: Mappings<MOST> = Mappings::new();
            TABLE.remove(&(0..usize::MAX), |_| {});
            let mut model = [None; 80];
            for (tag, (start, len, is_mapped)) in changes.into_iter().enumerate() {
                let (addresses, mut gone) = (start..start + len, [None; 80]);
                if is_mapped {
                    let live = Live { addresses: addresses.clone(), tag };
                    prop_assert!(TABLE.insert(&live));
                } else {
                    TABLE.remove(&addresses, |part| gone[part.addresses].fill(Some(part.tag)));
                    prop_assert_eq!(&gone[addresses.clone()], &model[addresses.clone()]);
                }
                model[addresses].fill(is_mapped.then_some(tag));
                let found = Vec::from_iter((0..80).map(|at| Some(TABLE.within(&(at..at + 1))?.tag)));
                prop_assert_eq!(found, model);
            }
        }
    }

    #[test]
    fn a_mapping_that_stays_is_always_found_while_others_come_and_go() {
        static TABLE: Mappings<MOST> = Mappings::new();
        let staying = Live { addresses: 1000..2000, tag: 7 };
        TABLE.insert(&staying);
        std::thread::scope(|scope| {
            let writers = [5000, 9000].map(|start| {
                scope.spawn(move || {
                    for round in 0..20_000 {
                        TABLE.insert(&Live { addresses: start..start + 100, tag: round });
                        TABLE.remove(&(start..start + 100), |_| {});
                    }
                })
            });
            while !writers.iter().all(|it| it.is_finished()) {
                assert_eq!(TABLE.within(&(1500..1501)).as_ref(), Some(&staying));
            }
        });
    }

    #[test]
    fn a_full_table_refuses_more_and_keeps_what_it_has() {
        static TABLE: Mappings<MOST> = Mappings::new();
        let nth = |tag: usize| Live { addresses: 2 * (MOST - tag)..2 * (MOST - tag) + 1, tag };
        assert_eq!((0..=MOST).filter(|&tag| TABLE.insert(&nth(tag))).count(), MOST);
        assert_eq!(TABLE.within(&nth(9).addresses), Some(nth(9)));
    }
}
