//! `memcpy-faults`: memory on which an unaligned access ends the user's own program.

use super::ways::{Race, best_for};
use super::{finding as make, list};
use crate::bench::record::words::MEMCPY_FAULTS;
use crate::bench::record::{CaseResult, Record, Status};
use crate::report::fix::COPY_CALLS;
use crate::report::{Finding, Id};

pub fn finding(record: &Record, races: &[Race]) -> Option<Finding> {
    let was_refused = |result: &CaseResult| result.reason.as_deref() == Some(MEMCPY_FAULTS);
    let is_device_memory = |result: &CaseResult| {
        let memory = (&result.key.memory, &result.key.mapping);
        record.memories.iter().any(|it| it.faults_if_unaligned && (&it.name, &it.mapping) == memory)
    };
    let shows_it =
        |it: &&CaseResult| was_refused(it) || it.status == Status::Ok && is_device_memory(it);
    let mut names = Vec::new();
    for name in record.results.iter().filter(shows_it).map(|it| it.key.memory_in_words()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let evidence = match record.results.iter().filter(|it| was_refused(it)).count() {
        0 => "On 64-bit ARM this is Device memory, which takes only aligned accesses. This run's \
              sizes and addresses were all aligned, so its memcpy got through."
            .to_owned(),
        skipped => format!(
            "This memory takes only aligned accesses, so {skipped} of this run's cases of memcpy \
             could not be measured."
        ),
    };
    let mut faulting = record.memories.iter().filter(|it| it.faults_if_unaligned);
    let best = faulting.find_map(|memory| best_for(memory, races));
    let fix = match best.filter(|race| !is_device_memory(race.best.result)) {
        Some(race) => format!("Use {}, which takes any access.", race.best.key.memory_in_words()),
        None => format!(
            "Copy with {COPY_CALLS}, which take any length and address. Or use a cached or \
             write-combined u-dma-buf, which takes any access."
        ),
    };
    let remedy = format!(
        "Your own program can get that signal at an odd length or address. So can memset, \
         numpy, and loops that the compiler has vectorised. `socmem boost -- PROGRAM` mends that. {fix}"
    );
    let summary = format!("memcpy can end a program with SIGBUS in {}", list(&names));
    (!names.is_empty()).then(|| make(Id::MemcpyFaults, true, summary, evidence, remedy))
}
