//! One suite on one memory at one size: what runs, what does not, and how long it will take.

use super::{Survey, Surveyed};
use crate::bench::measure::{Fault, SAMPLES_A_ROUND};
use crate::bench::record::{CaseResult, Memory};
use crate::bench::suites::{Draft, Suite, Work};

/// Beyond any memory, and far enough from overflow for every footprint.
const ABSURD_SIZE: u64 = 1 << 56;

pub struct Batch {
    pub suite: &'static Suite,
    pub memory: Memory,
    pub bytes: u64,
    pub in_cache: bool,
    pub cases: Vec<Draft>,
    /// Why the buffers do not fit, if they do not.
    pub(super) lack_of_room: Option<String>,
    set_up_s: f64,
}

impl Batch {
    pub(super) fn new(
        survey: &Survey,
        suite: &'static Suite,
        surveyed: &Surveyed,
        (bytes, named): (u64, bool),
    ) -> Self {
        let scenario = survey.scenario(surveyed, bytes);
        let footprint = (suite.footprint)(&survey.scenario(surveyed, bytes.min(ABSURD_SIZE)));
        let mut cases = (suite.cases)(&scenario);
        cases.retain(|case| survey.asked.wants_case(&case.key));
        for case in &mut cases {
            case.unavailable = surveyed.fault.clone().or(case.unavailable.take());
        }
        // A card's own memory costs the host no page faults.
        let on_card = scenario.is_behind_a_link() && scenario.is_device_memory();
        let on_host =
            footprint.heap + footprint.pinned + if on_card { 0 } else { footprint.target };
        Self {
            suite,
            memory: surveyed.memory.clone(),
            bytes,
            in_cache: survey.is_in_cache(&scenario, suite.work == Work::Kernels),
            cases,
            lack_of_room: survey.lack_of_room(&scenario, &footprint, named),
            set_up_s: on_host as f64 / scenario.speeds.host.allocate,
        }
    }

    pub(super) fn can_run(&self) -> bool {
        self.lack_of_room.is_none() && self.cases.iter().any(|case| case.unavailable.is_none())
    }

    /// Seconds for one round: set-up, and for each case a cold pass and two checks too.
    pub fn least_s(&self) -> f64 {
        let runnable = self.cases.iter().filter(|case| case.unavailable.is_none());
        let case_s =
            |case: &Draft| f64::from(1 + SAMPLES_A_ROUND) * case.sample_s + 2.0 * case.check_s;
        if self.can_run() { self.set_up_s + runnable.map(case_s).sum::<f64>() } else { 0.0 }
    }

    /// Seconds for the longest step of the case with this index, or with `None` for the set-up.
    pub fn turn_s(&self, index: Option<usize>) -> f64 {
        self.set_up_s
            + index.map_or(0.0, |index| self.cases[index].sample_s + self.cases[index].check_s)
    }

    /// Takes out the cases that cannot run, as results.
    pub(super) fn settle(&mut self) -> Vec<CaseResult> {
        let no_room = self.lack_of_room.clone().map(Fault::Skip);
        let mut settled = Vec::new();
        self.cases.retain(|case| {
            let fault = case.unavailable.as_ref().or(no_room.as_ref());
            // A guest from another memory, as `cpu` is, still has its place there.
            let is_own = case.key.memory == self.memory.name;
            settled.extend(fault.filter(|_| is_own).map(|fault| fault.result(case.key.clone())));
            fault.is_none()
        });
        settled
    }
}
