//! The findings of `doctor` that bear on a run.

use crate::bench::record::{MemoryKind, Record, Status};
use crate::config::Config;
use crate::doctor::{self, RunFacts};
use crate::report::Finding;
use crate::system::System;

pub fn of_setup(system: &System, config: &Config, record: &Record) -> Vec<Finding> {
    let skipped = || record.results.iter().filter(|it| it.status == Status::Skipped);
    let beyond_cma =
        skipped().filter(|it| it.reason.as_ref().is_some_and(|it| it.starts_with("CMA")));
    let run = RunFacts {
        memories: &record.memories,
        read_only: record.request.as_ref().is_some_and(|request| request.read_only),
        lacks_device: record.device.is_none()
            && skipped().any(|it| MemoryKind::named(&it.key.memory).is_opencl()),
        has_results: record.count(Status::Ok) > 0,
        beyond_cma_bytes: beyond_cma.map(|result| result.key.bytes).max(),
    };
    doctor::for_run(system, config, &run)
}
