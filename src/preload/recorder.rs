//! Writes what the layer has seen into the capture. It takes no lock, so any thread and any signal
//! handler may count a call.

use std::sync::atomic::Ordering::Relaxed;

use super::capture::{CallKind, Capture, Notice, Timed};

#[derive(Clone, Copy)]
pub struct Recorder(&'static Capture);

impl Recorder {
    pub fn new(capture: &'static Capture) -> Self {
        Self(capture)
    }

    /// Adds one call to the totals of its kind and name. What it gives can be passed to `command`.
    pub fn call(self, kind: CallKind, name: &[u8], bytes: u64, call_ns: u64) -> Timed {
        let row = self.0.row_of(kind, name);
        let totals = self.0.row(row);
        totals.count.fetch_add(1, Relaxed);
        totals.bytes.fetch_add(bytes, Relaxed);
        totals.wall_ns.fetch_add(call_ns, Relaxed);
        Timed { row, queue: 0, bytes, call_ns, start_ns: 0, end_ns: 0 }
    }

    pub fn boosted(self, kind: CallKind, name: &[u8]) {
        self.0.row(self.0.row_of(kind, name)).boosted.fetch_add(1, Relaxed);
    }

    /// Adds the time that a call's command took on the device.
    pub fn command(self, call: Timed, queue: u32, (start_ns, end_ns): (u64, u64)) {
        self.0.add_command(Timed { queue, start_ns, end_ns, ..call });
    }

    pub fn notice(self, notice: &Notice) {
        self.0.add_notice(notice);
    }

    pub fn times_only_fpgas(self) -> bool {
        self.0.times_only_fpgas.load(Relaxed) != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::preload::capture::{COMMANDS, Row};

    fn capture() -> &'static Capture {
        Capture::of(&crate::memory::unnamed_file(Capture::BYTES).unwrap()).unwrap()
    }

    #[test]
    fn totals_stay_exact_on_many_threads_when_names_and_commands_no_longer_fit() {
        let (capture, each) = (capture(), COMMANDS as u64 / 4 + 7);
        let (recorder, calls) = (Recorder::new(capture), 4 * each);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for call in 0..each {
                        let name = format!("k{}", call % 9000);
                        recorder.command(
                            recorder.call(CallKind::Kernel, name.as_bytes(), 10, 1),
                            3,
                            (5, 7),
                        );
                        recorder.boosted(CallKind::Kernel, name.as_bytes());
                    }
                });
            }
        });
        let total = |field: fn(&Row) -> &std::sync::atomic::AtomicU64| -> u64 {
            capture.names().map(|(index, _)| field(capture.row(index)).load(Relaxed)).sum()
        };
        assert_eq!([total(|it| &it.count), total(|it| &it.boosted)], [calls; 2]);
        assert_eq!([total(|it| &it.bytes), total(|it| &it.device_ns)], [10 * calls, 2 * calls]);
        let (kept, seen) = capture.commands();
        assert_eq!((kept.len(), seen, kept[9].bytes, kept[9].queue), (COMMANDS, calls, 10, 3));
        assert!(!recorder.times_only_fpgas());
    }

    #[test]
    fn a_notice_is_kept_once() {
        let capture = capture();
        (0..2).for_each(|_| {
            Recorder::new(capture).notice(&Notice::NoView { since: "a\n\"b\"".into() })
        });
        assert!(
            matches!(&capture.notices().0[..], [Notice::NoView { since }] if since == "a\n\"b\"")
        );
    }
}
