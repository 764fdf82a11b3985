//! Plans for machines that exist only as numbers.

use super::*;
use crate::bench::measure::Fault;
use crate::bench::record::{DeviceFacts, Memory, ProbeRates, Selection, Status};
use crate::bench::suites::Speeds;
use crate::bench::suites::probe::{HostRates, KernelRates, TwoWay};
use crate::units::{GIB, KIB, MIB};

/// A host that copies at `heap`, whose OpenCL memories run at `shared`, in bytes per second.
fn machine(heap: f64, shared: f64) -> Survey {
    let surveyed = |(name, kind): (&str, _)| {
        let memory = Memory { name: name.into(), kind, ..Memory::default() };
        let rate = if kind.is_opencl() { shared } else { heap };
        let speeds = Speeds {
            host: HostRates { allocate: heap / 4.0, pattern: heap / 2.0, divide: heap / 8.0 },
            mapped: ProbeRates {
                bytes: MIB,
                write: rate,
                read: rate,
                write_u8: rate / 6.0,
                read_u8: rate / 6.0,
            },
            enqueued: TwoWay { write: rate, read: rate },
            kernel: KernelRates { pattern: heap / 2.0, divide: heap / 2.0 },
        };
        Surveyed { memory, speeds, fault: None }
    };
    Survey {
        threads: 2,
        cache_bytes: 512 * KIB,
        available_bytes: Some(16 * GIB),
        device: Some(DeviceFacts {
            vendor_runtime: true,
            shares_host_memory: true,
            memory_bytes: 512 * MIB,
            max_buffer_bytes: 128 * MIB,
            ..DeviceFacts::default()
        }),
        device_checks: true,
        memories: crate::bench::record::MemoryKind::built_in().map(surveyed).collect(),
        ..Survey::default()
    }
}

fn request(suite: &str, sizes: &[u64]) -> Request {
    Request {
        selection: Selection {
            suites: vec![suite.into()],
            sizes: sizes.into(),
            ..Selection::default()
        },
        ..Request::default()
    }
}

fn default_plan(survey: &Survey) -> Plan {
    plan(&Request::default(), survey, DEFAULT_TIME)
}

fn largest(plan: &Plan, memory: &str) -> u64 {
    let batches = plan.batches.iter().filter(|batch| batch.memory.name == memory);
    batches.map(|batch| batch.bytes).max().unwrap()
}

fn reasons(plan: &Plan, memory: &str) -> Vec<String> {
    let settled = plan.settled.iter().filter(|result| result.key.memory == memory);
    let mut reasons: Vec<_> = settled.filter_map(|result| result.reason.clone()).collect();
    reasons.dedup();
    reasons
}

fn keys(plan: &Plan) -> Vec<String> {
    let cases = plan.batches.iter().flat_map(|batch| &batch.cases);
    cases.map(|case| case.key.to_string()).collect()
}

fn with_cache(cache_bytes: u64, survey: Survey) -> Survey {
    Survey { cache_bytes, ..survey }
}

#[test]
fn paths_goes_beyond_the_cache_or_says_why_not_and_the_run_ends_in_time() {
    let too_slow =
        "Sizes stop at 4 MiB, inside the CPU's cache of 32 MiB, because the memory is too slow";
    for (cache, heap, shared, top, note) in [
        (32 * MIB, 10e9, 10e9, 64 * MIB, ""),
        (105 * MIB, 10e9, 10e9, 128 * MIB, ""),
        (32 * MIB, 10e9, 30e6, 4 * MIB, too_slow),
        (32 * MIB, 1e9, 1e9, 4 * MIB, &too_slow.replace("memory", "CPU")),
        (512 * KIB, 1.5e9, 700e6, 4 * MIB, ""),
        (512 * KIB, 1.5e9, 30e6, 4 * MIB, ""),
        (512 * KIB, 1.5e9, 4e6, MIB, "Sizes stop at 1 MiB because the memory is too slow"),
    ] {
        let plan = default_plan(&with_cache(cache, machine(heap, shared)));
        assert_eq!((largest(&plan, "memfd"), largest(&plan, "cl-shared")), (top, top), "{shared}");
        assert!(least_s(&plan.batches) <= plan.aim.as_secs_f64() && plan.aim < DEFAULT_TIME);
        let said = plan.notes.concat();
        assert!(said.starts_with(note) && said.is_empty() == note.is_empty(), "{said}");
    }
}

#[test]
fn one_machine_gets_the_same_cases_however_its_probe_varies() {
    for (cache, heap, shared) in [(32 * MIB, 10e9, 10e9), (512 * KIB, 1.5e9, 40e6)] {
        let probed = |speed: f64, probe_s: u64| {
            let survey = with_cache(cache, machine(heap * speed, shared * speed));
            keys(&plan(&Request::default(), &survey, DEFAULT_TIME - Duration::from_secs(probe_s)))
        };
        for (speed, probe_s) in [(0.6, 4), (0.8, 0), (1.3, 2), (3.0, 1)] {
            assert_eq!(probed(speed, probe_s), probed(1.0, 1), "{speed} times {shared}");
        }
    }
}

#[test]
fn a_named_time_makes_the_sizes_smaller_or_larger() {
    let within = |seconds| {
        let time = Duration::from_secs(seconds);
        let request = Request { time: Some(time), ..Request::default() };
        let plan = plan(&request, &machine(1.5e9, 30e6), time);
        assert!(least_s(&plan.batches) < time.as_secs_f64());
        largest(&plan, "cl-shared")
    };
    assert!(within(5) < 4 * MIB && within(600) > 4 * MIB);
}

#[test]
fn a_cached_mapping_that_nothing_can_sync_goes_last() {
    let mut survey = machine(1.5e9, 1e9);
    survey.memories[1].memory.stale_for_device = true;
    let plan = plan(&request("all", &[KIB, MIB]), &survey, DEFAULT_TIME);
    let is_stale = Vec::from_iter(plan.batches.iter().map(|it| it.memory.stale_for_device));
    assert!(is_stale.is_sorted() && is_stale.contains(&true) && is_stale.contains(&false));
}

#[test]
fn default_sizes_fit_cma_and_half_of_the_free_memory() {
    let mut board = with_cache(32 * MIB, machine(40e9, 40e9));
    (board.cma_bytes, board.available_bytes) = (Some(16 * MIB), Some(200 * MIB));
    let plan = default_plan(&board);
    assert_eq!((largest(&plan, "cl-shared"), largest(&plan, "memfd")), (4 * MIB, 16 * MIB));
    assert!(plan.notes.iter().any(|note| {
        note.starts_with("cl-shared stops at 4 MiB: CMA holds 16 MiB for all drivers")
    }));
    assert!(plan.settled.is_empty());
}

#[test]
fn a_named_size_is_skipped_with_the_numbers_and_never_shrunk() {
    let mut board = machine(1.5e9, 30e6);
    board.cma_bytes = Some(16 * MIB);
    let plan = plan(&request("copy", &[64 * MIB, u64::MAX]), &board, DEFAULT_TIME);
    assert!(
        plan.batches.iter().all(|batch| batch.bytes == 64 * MIB && !batch.memory.kind.is_opencl())
    );
    assert!(
        reasons(&plan, "cl-shared")[0]
            .starts_with("CMA holds 16 MiB for all drivers, and the buffers need 64 MiB")
    );
    assert!(reasons(&plan, "heap")[0].ends_with("three quarters of what is free is 12 GiB"));
}

#[test]
fn cpu_runs_once_a_size_and_takes_turns_with_the_shared_paths() {
    let hosts = |survey: &Survey| {
        let plan = plan(&request("paths", &[MIB, MIB]), survey, DEFAULT_TIME);
        let has_cpu = |batch: &&Batch| batch.cases.iter().any(|case| case.key.method == "cpu");
        plan.batches
            .iter()
            .filter(has_cpu)
            .map(|batch| batch.memory.name.clone())
            .collect::<Vec<_>>()
    };
    let mut survey = machine(1.5e9, 1e9);
    assert_eq!(hosts(&survey), ["cl-shared"]);
    survey.memories[2..]
        .iter_mut()
        .for_each(|opencl| opencl.fault = Some(Fault::Skip("none".into())));
    assert_eq!(hosts(&survey), ["heap"]);
}

#[test]
fn without_kernels_handoff_runs_and_each_missing_case_is_said_once() {
    let survey =
        Survey { no_kernels: Some(Fault::Skip("no image".into())), ..machine(1.5e9, 30e6) };
    let plan = default_plan(&survey);
    let missing = plan
        .settled
        .iter()
        .filter(|result| result.key.suite == "paths" && result.key.memory == "cl-shared");
    let missing: Vec<_> =
        missing.map(|result| (&*result.key.case, &*result.key.method, result.status)).collect();
    assert_eq!(
        missing,
        ["copy", "memcpy", "tuned", "zero-copy"].map(|method| ("divide", method, Status::Skipped))
    );
    let mut planned = plan.batches.iter().flat_map(|batch| &batch.cases);
    assert!(planned.any(|case| case.key.case == "handoff" && case.key.memory == "cl-shared"));
}

#[test]
fn only_sizes_within_the_cache_are_marked() {
    let plan = plan(&request("copy", &[256 * KIB, MIB]), &machine(1.5e9, 1e9), DEFAULT_TIME);
    assert!(plan.batches.iter().all(|batch| batch.in_cache == (batch.bytes == 256 * KIB)));
}

#[test]
fn a_request_past_a_limit_is_refused() {
    let check = |request: Request| request.check(&Default::default()).unwrap_err().to_string();
    assert_eq!(check(request("copy", &[1; 65])), "a run takes at most 64 sizes, not 65");
    assert!(check(request("copy", &[0])).starts_with("a size of 0"));
    assert!(
        check(Request { time: Some(2 * LONGEST_RUN), ..Request::default() }).ends_with("not 7200s")
    );
}
