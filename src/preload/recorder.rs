//! Writes what the layer has seen into the capture. It takes no lock, so any thread and any signal
//! handler may count a call.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::capture::{
    CallKind, Capture, Frames, Mapped, Notice, Room, Row, Site, Snapshot, Text, Timed, hash,
};

#[derive(Clone, Copy)]
pub struct Recorder(pub &'static Capture);

impl Recorder {
    /// Adds one call to the totals of its kind and name. What it gives can be passed to `command`.
    pub fn call(
        self,
        kind: CallKind,
        name: &[u8],
        bytes: u64,
        (start_ns, end_ns): (u64, u64),
    ) -> Timed {
        let (row, call_ns) = (self.row(kind, name), end_ns.saturating_sub(start_ns));
        let totals = self.0.rows.counters(row);
        totals.count.fetch_add(1, Relaxed);
        totals.bytes.fetch_add(bytes, Relaxed);
        totals.wall_ns.fetch_add(call_ns, Relaxed);
        Timed { row, bytes, called_at_ns: start_ns, call_ns, ..Timed::default() }
    }

    pub fn boosted(self, kind: CallKind, name: &[u8], bytes: u64) {
        let totals = self.0.rows.counters(self.row(kind, name));
        totals.boosted.fetch_add(1, Relaxed);
        totals.boosted_bytes.fetch_add(bytes, Relaxed);
        totals.boostable_bytes.fetch_add(bytes, Relaxed);
    }

    /// `alone_ns` is 0 if the runtime's own way has not been timed.
    pub fn opencl_gain(self, alone_ns: f32, taken_ns: u64) {
        if alone_ns > 0.0 {
            self.0.opencl_alone_ns.fetch_add(alone_ns as u64, Relaxed);
            self.0.opencl_taken_ns.fetch_add(taken_ns, Relaxed);
        }
    }

    /// For a call that `boost` would have taken.
    pub fn boostable(self, kind: CallKind, name: &[u8], bytes: u64) {
        self.0.rows.counters(self.row(kind, name)).boostable_bytes.fetch_add(bytes, Relaxed);
    }

    /// For a call that has been counted, and that returned an error.
    pub fn failed(self, call: &Timed, site: Option<u32>, error: i32) {
        self.0.rows.counters(call.row).failed.fetch_add(1, Relaxed);
        if let Some(counters) = site.map(|site| self.0.sites.counters(site)) {
            counters.last_error.store(error, Relaxed);
            counters.failed.fetch_add(1, Relaxed);
        }
    }

    fn row(self, kind: CallKind, name: &[u8]) -> u32 {
        let claim = |name: &[u8], room| {
            let row = || Row { kind: kind as u32, name: Text::new(name) };
            self.0.rows.claim(hash(name, &[kind as u64]), room, row)
        };
        claim(name, Room::Usual).or_else(|| claim(b"", Room::Reserve)).unwrap_or(0)
    }

    /// Adds the time that a call's command took on the device.
    pub fn command(self, call: Timed, queue: u32, (start_ns, end_ns): (u64, u64)) {
        self.0
            .rows
            .counters(call.row)
            .device_ns
            .fetch_add(end_ns.saturating_sub(start_ns), Relaxed);
        self.0.commands.add(Timed { queue, start_ns, end_ns, ..call });
    }

    /// A command is queued during its call, so the largest lag that any shows is nearest the truth.
    pub fn queued(self, call: &Timed, queued_ns: u64) {
        let lag_ns = call.called_at_ns.wrapping_sub(queued_ns) as i64;
        let is_better = |known| (known == 0 || lag_ns > known).then_some(lag_ns);
        let _ = self.0.device_clock_lag_ns.fetch_update(Relaxed, Relaxed, is_better);
    }

    /// One that was given before is dropped.
    pub fn notice(self, notice: &Notice) {
        let text = toml::to_string(notice).unwrap_or_default().into_bytes();
        self.0.notices.claim(hash(&text, &[]), Room::Reserve, || Text::new(&text));
    }

    /// Gives one more than its number, or 0. Once the table is full, a device's mappings share an entry.
    pub fn mapping(self, mapped: &Mapped) -> u32 {
        let claim = |mapped: &Mapped, room| {
            let text = toml::to_string(mapped).ok()?.into_bytes();
            self.0.mappings.claim(hash(&text, &[]), room, || Text::new(&text))
        };
        let all_the_rest = || {
            let mut rest = Mapped { offset: 0, bytes: 0, ..mapped.clone() };
            (rest.device.memory.physical_address, rest.device.memory.size_bytes) = (None, None);
            claim(&rest, Room::Reserve)
        };
        claim(mapped, Room::Usual).or_else(all_the_rest).map_or(0, |number| number + 1)
    }

    /// Once the table is full, calls from new places are counted with no place.
    pub fn site(self, name: &str, frames: Frames, [read, written]: [u32; 2]) -> Option<u32> {
        let claim = |frames: Frames, room| {
            let place = hash(name.as_bytes(), &frames.map(|it| it.0));
            let site = || Site { frames, read, written, name: Text::new(name.as_bytes()) };
            self.0.sites.claim(hash(b"", &[place, read.into(), written.into()]), room, site)
        };
        claim(frames, Room::Usual).or_else(|| claim(Frames::default(), Room::Reserve))
    }

    /// Whether this thread is now the one that may count the site's calls without atomic operations.
    pub fn take_site(self, site: u32, thread: u32) -> bool {
        let owner = &self.0.sites.counters(site).owner;
        owner.compare_exchange(0, thread, Relaxed, Relaxed).err().unwrap_or(thread) == thread
    }

    #[inline(always)]
    pub fn count(self, site: u32, is_owner: bool, bytes: u64) {
        let tally = &self.0.sites.counters(site).tallies[usize::from(!is_owner)];
        let add = |to: &AtomicU64, more: u64| match is_owner {
            true => to.store(to.load(Relaxed).wrapping_add(more), Relaxed),
            false => drop(to.fetch_add(more, Relaxed)),
        };
        add(&tally.count, 1);
        add(&tally.bytes, bytes);
    }

    /// `own_cost` is in nanoseconds a byte, or 0 if the program's own way has not been timed.
    pub fn count_as_boosted(self, site: u32, bytes: u64, own_cost: f32) {
        let counters = self.0.sites.counters(site);
        counters.boosted.fetch_add(1, Relaxed);
        if own_cost > 0.0 {
            counters.compared_bytes.fetch_add(bytes, Relaxed);
            counters.alone_ns.fetch_add((own_cost * bytes as f32) as u64, Relaxed);
        }
    }

    /// Samples with one `hash` are alike in all that decides where their time belongs.
    pub fn sample(self, hash: u64, snapshot: &Snapshot, ns: u64) {
        let Some(number) = self.0.samples.claim(hash, Room::Reserve, || *snapshot) else { return };
        let pairs = self.0.samples.key(number).registers.iter().zip(&snapshot.registers);
        let varying = pairs.rev().fold(0, |bits, (first, now)| bits << 1 | u32::from(first != now));
        let counters = self.0.samples.counters(number);
        counters.ns.fetch_add(ns, Relaxed);
        counters.count.fetch_add(1, Relaxed);
        counters.varying.fetch_or(varying, Relaxed);
    }

    pub fn times_only_fpgas(self) -> bool {
        self.0.times_only_fpgas.load(Relaxed) != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Classified;
    use crate::preload::capture::{CodeAddress, RowCounters, TIMELINE_LENGTH};

    fn recorder() -> Recorder {
        Recorder(Capture::of(&crate::memory::unnamed_file(Capture::BYTES).unwrap()).unwrap())
    }

    fn on_four_threads(work: impl Fn(u32) + Sync) {
        let work = &work;
        std::thread::scope(|scope| {
            (1..=4).for_each(|thread| drop(scope.spawn(move || work(thread))))
        });
    }

    #[test]
    fn totals_stay_exact_on_many_threads_when_names_and_commands_no_longer_fit() {
        let (recorder, each) = (recorder(), TIMELINE_LENGTH as u64 / 4 + 7);
        on_four_threads(|_| {
            for call in 0..each {
                let name = format!("k{}", call % 9000);
                recorder.command(
                    recorder.call(CallKind::Kernel, name.as_bytes(), 10, (1, 2)),
                    3,
                    (5, 7),
                );
                recorder.boosted(CallKind::Kernel, name.as_bytes(), 10);
            }
        });
        let (capture, calls) = (recorder.0, 4 * each);
        let total = |field: fn(&RowCounters) -> &AtomicU64| -> u64 {
            capture.rows.entries().map(|it| field(it.2).load(Relaxed)).sum()
        };
        assert_eq!([total(|it| &it.count), total(|it| &it.boosted)], [calls; 2]);
        assert_eq!([total(|it| &it.bytes), total(|it| &it.device_ns)], [10 * calls, 2 * calls]);
        let kept = Vec::from_iter(capture.commands.kept());
        assert_eq!((kept.len(), capture.commands.seen()), (TIMELINE_LENGTH, calls));
        assert_eq!((kept[9].bytes, kept[9].queue), (10, 3));
    }

    #[test]
    fn calls_from_more_places_than_fit_are_all_counted() {
        let recorder = recorder();
        on_four_threads(|thread| {
            for place in 0..10_000 {
                let site =
                    recorder.site("memcpy", [CodeAddress::new(0, place); 6], [1, 0]).unwrap();
                recorder.count(site, recorder.take_site(site, thread), 3);
            }
        });
        let tallies = recorder.0.sites.entries().flat_map(|it| &it.2.tallies);
        assert_eq!(tallies.map(|it| it.bytes.load(Relaxed)).sum::<u64>(), 4 * 10_000 * 3);
        assert!(recorder.0.sites.was_full());
    }

    #[test]
    fn mappings_that_do_not_fit_share_one_entry() {
        let recorder = recorder();
        let number = |offset| {
            let device = Classified::default();
            recorder.mapping(&Mapped {
                offset,
                bytes: 1,
                o_sync: false,
                is_writable: true,
                is_mapped: true,
                is_runtimes: false,
                device,
            })
        };
        let numbers = Vec::from_iter((0..2000).map(number));
        assert_eq!((numbers[0], numbers[1], number(1)), (1, 2, 2));
        assert!(numbers[1999] != 0 && numbers[1999] == numbers[1500]);
    }

    #[test]
    fn a_notice_is_kept_once() {
        let recorder = recorder();
        (0..2).for_each(|_| recorder.notice(&Notice::Untimed {}));
        assert_eq!(recorder.0.notices.entries().count(), 1);
    }
}
