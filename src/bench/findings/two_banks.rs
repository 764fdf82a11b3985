//! `two-banks`: a plain `cl_mem` lies in the FPGA's own DDR, which the CPU cannot map.

use super::finding as make;
use super::series::Run;
use super::timed::fastest;
use super::ways::Race;
use crate::bench::record::MemoryKind;
use crate::bench::suites::transfer::{self, Case, Method};
use crate::report::{Finding, Id, sentence};
use crate::units;

pub const USE_SHARED_BUFFERS: &str = "create the buffers that the CPU reads or writes with \
    CL_MEM_ALLOC_HOST_PTR, and map them";

pub fn finding(run: &Run, races: &[Race]) -> Option<Finding> {
    if !run.has_two_banks() {
        return None;
    }
    let mut evidence = "The driver copies such a buffer word by word over the bridge, and mapping \
                        any part of it copies all of it."
        .to_owned();
    let write_to = |kind| {
        let on_memory = run.suite(&transfer::NAMES).filter(|it| run.memory(it).kind == kind);
        fastest(on_memory.filter(|it| it.key.is(Case::Write) && it.key.is(Method::Blocking)))
    };
    let rates = write_to(MemoryKind::ClDevice)
        .zip(write_to(MemoryKind::ClShared))
        .filter(|_| !run.is_emulated());
    if let Some((plain, shared)) = rates {
        evidence += &format!(
            " A write runs at {} to it, and at {} to a shared buffer.",
            units::rate(plain.rate),
            units::rate(shared.rate)
        );
    }
    let summary = "a plain OpenCL buffer lies in the FPGA's own DDR, not in shared memory";
    let advice = match races.iter().find(|race| run.memory(&race.best).kind.is_opencl()) {
        Some(race) if run.memory(&race.best).kind == MemoryKind::ClDevice => {
            "in this run a shared buffer was no faster for a whole job".to_owned()
        }
        _ => format!("{USE_SHARED_BUFFERS}. Keep plain buffers for data that stays on the FPGA"),
    };
    let remedy = sentence(&format!(
        "{advice}. In a design compiled for a board whose name ends in sharedonly, every buffer is shared"
    ));
    let costs_time = rates.is_some_and(|(plain, shared)| shared.beats(&plain));
    Some(make(Id::TwoBanks, costs_time, summary.to_owned(), evidence, remedy))
}
