//! `blocking-enqueue`, `cpu-bound-transfer` and `transfer-dominates`.

use super::baseline::{CopyRate, PUBLISHED_COPY};
use super::mapping::Inferred;
use super::series::Run;
use super::timed::{Timed, fastest};
use super::two_banks::USE_SHARED_BUFFERS;
use super::ways::Race;
use super::{finding, percent, times};
use crate::bench::record::MappingType;
use crate::bench::suites::transfer::{self, Case, Method};
use crate::bench::suites::{kernel, paths};
use crate::report::fix::COPY_CALLS;
use crate::report::{Finding, Id, sentence};
use crate::units::{self, KIB, nanoseconds};

/// A call or a core that is taken for this share of a transfer is taken for all of it.
const NEARLY_ALL: f64 = 0.7;

/// Below this size, a transfer is mostly the cost of a call.
const SMALLEST_BYTES: u64 = 256 * KIB;

/// A method that is this many times as fast is worth a change of code.
const WORTHWHILE: f64 = 1.5;

const STAGED_CALLS: &str = "socmem_staged_write and socmem_staged_read";

pub fn findings(run: &Run, mappings: &[Inferred], races: &[Race]) -> Vec<Finding> {
    // On two banks the slowest transfers cross the bridge, and no mapping is to blame for them.
    let is_uncached = !run.has_two_banks()
        && mappings
            .iter()
            .any(|it| it.memory.kind.is_opencl() && it.acts_as != MappingType::Cached);
    let race = races.iter().find(|race| run.memory(&race.best).kind.is_opencl());
    let rules = [blocking_enqueue, cpu_bound, dominates];
    rules.into_iter().filter_map(|rule| rule(run, is_uncached, race)).collect()
}

/// Plain enqueues, the slowest first.
fn enqueues<'a>(run: &Run<'a>) -> Vec<Timed<'a>> {
    let is_enqueue =
        |case: &Timed| case.key.is(Method::Blocking) || case.key.is(Method::Nonblocking);
    let mut cases: Vec<Timed> = run.suite(&transfer::NAMES).filter(is_enqueue).collect();
    cases.sort_by(|a, b| a.rate.total_cmp(&b.rate));
    cases
}

/// Far slower than the heap, and than any link or any cached memory.
fn is_very_slow(run: &Run, access: &CopyRate) -> bool {
    let least_bytes = if run.platform().is_soc() { 0 } else { SMALLEST_BYTES };
    access.bytes >= least_bytes
        && access.fastest_rate < PUBLISHED_COPY
        && run.baseline.is_slow(access)
}

fn share(ns: Option<u64>, case: &Timed) -> Option<f64> {
    ns.map(|ns| ns as f64 / case.median_ns)
}

/// `None` for a call that is meant to block, or that was not timed.
fn blocks(case: &Timed) -> Option<bool> {
    let call = share(case.result.call_ns, case).filter(|_| case.key.is(Method::Nonblocking))?;
    Some(call >= NEARLY_ALL)
}

/// A runtime on the CPU wakes a thread that can take the caller's core, which is no blocking call.
fn blocking_enqueue(run: &Run, is_uncached: bool, race: Option<&Race>) -> Option<Finding> {
    let is_slow = |case: &Timed| is_very_slow(run, &CopyRate::of(case));
    let can_tell = |case: &Timed| case.key.bytes >= SMALLEST_BYTES && !run.device_is_cpu();
    let mut cases = enqueues(run).into_iter();
    let case =
        cases.find(|case| blocks(case) == Some(true) && (is_slow(case) || can_tell(case)))?;
    let evidence = format!(
        "A {} takes {}, and the call returns only after {}.",
        case.key.in_words(),
        nanoseconds(case.median_ns),
        nanoseconds(case.result.call_ns? as f64)
    );
    let remedy = if !run.shares_memory() {
        let gain = better(run, &case, &[Method::Pinned, Method::Staged]);
        if gain.is_none() && run.suite(&transfer::NAMES).any(|it| it.key.is(Method::Pinned)) {
            "pinned memory is no faster here, so transfer from a thread of its own".to_owned()
        } else {
            let gain = gain.unwrap_or_default();
            format!(
                "transfer from pinned memory (a mapped CL_MEM_ALLOC_HOST_PTR buffer), or with \
                 {STAGED_CALLS}{gain}"
            )
        }
    } else if is_uncached {
        "the runtime copies inside the call. Start the kernel first, and fill the next buffer \
         while it runs"
            .to_owned()
    } else {
        map_instead(run, &case, race)
    };
    let summary = "enqueue calls wait for their transfer, even with CL_FALSE".to_owned();
    Some(finding(Id::BlockingEnqueue, is_slow(&case), summary, evidence, sentence(&remedy)))
}

/// A driver that spins while DMA runs also keeps a core busy, but its calls return early or its
/// rate is the link's.
fn cpu_bound(run: &Run, is_uncached: bool, race: Option<&Race>) -> Option<Finding> {
    let cases = enqueues(run);
    let returns_early = cases.iter().filter_map(blocks).reduce(|a, b| a || b) == Some(false);
    let is_gpu = run.record.device.as_ref().is_some_and(|device| device.kind == "gpu");
    if is_gpu || returns_early && !run.shares_memory() {
        return None;
    }
    let link = run.record.ceilings.link_bytes_per_s.unwrap_or(f64::INFINITY);
    let (case, busy) = cases.iter().find_map(|case| {
        let busy = share(case.result.cpu_ns, case)?;
        let is_bound = busy >= NEARLY_ALL && case.rate < link / 2.0;
        (is_bound && is_very_slow(run, &CopyRate::of(case))).then_some((case, busy))
    })?;
    let evidence = format!(
        "A {} runs at {}, against {}. It takes {} of a core.",
        case.key.in_words(),
        units::rate(case.rate),
        run.baseline.reference(&CopyRate::of(case)).text,
        percent(busy)
    );
    let remedy = if is_uncached {
        "that copy is slow because the buffer is not cached, so fix that first".to_owned()
    } else {
        map_instead(run, case, race)
    };
    let summary =
        "the CPU copies each transfer itself, with no DMA (inferred from timing)".to_owned();
    Some(finding(Id::CpuBoundTransfer, true, summary, evidence, sentence(&remedy)))
}

/// Where the whole job was raced, its winner is the advice.
fn map_instead(run: &Run, case: &Timed, race: Option<&Race>) -> String {
    if let Some(race) = race {
        return race.advice.clone();
    }
    let gain = better(run, case, &[Method::Mapped, Method::Staged]).unwrap_or_default();
    format!("map a CL_MEM_ALLOC_HOST_PTR buffer, and copy with {COPY_CALLS}{gain}")
}

/// Like `. Here a mapped transfer runs at 1.20 GB/s, 40x as fast`.
fn better(run: &Run, slow: &Timed, methods: &[Method]) -> Option<String> {
    let rivals = run.suite(&transfer::NAMES).filter(|it| {
        (&it.key.case, it.key.bytes) == (&slow.key.case, slow.key.bytes)
            && methods.iter().any(|&method| it.key.is(method))
    });
    let best = fastest(rivals).filter(|best| best.rate >= WORTHWHILE * slow.rate)?;
    let (rate, gain) = (units::rate(best.rate), times(best.rate / slow.rate));
    Some(format!(". Here a {} transfer runs at {rate}, {gain} as fast", best.key.method_name()))
}

/// The time that a job's data spends in transit, against the time that is spent on it.
struct Split {
    /// The transfers, as one access.
    transfer: CopyRate,
    transfer_ns: f64,
    work_ns: f64,
    work: &'static str,
}

fn dominates(run: &Run, is_uncached: bool, race: Option<&Race>) -> Option<Finding> {
    let Split { transfer, transfer_ns, work_ns, work } =
        by_stages(run).or_else(|| by_rates(run))?;
    let is_slow = is_very_slow(run, &transfer);
    if transfer_ns <= work_ns
        || !is_slow && (run.device_is_cpu() || transfer.bytes < SMALLEST_BYTES)
    {
        return None;
    }
    let evidence = format!(
        "Moving {} to the device and back takes {}, and {work} takes {}.",
        units::size(transfer.bytes),
        nanoseconds(transfer_ns),
        nanoseconds(work_ns)
    );
    let first = match (is_uncached, run.shares_memory()) {
        (true, _) => "fix the uncached buffer first, since it slows zero-copy too".to_owned(),
        (false, true) => match race {
            Some(race) => race.advice.clone(),
            None if run.has_two_banks() => USE_SHARED_BUFFERS.to_owned(),
            None => "work in place in a mapped CL_MEM_ALLOC_HOST_PTR buffer".to_owned(),
        },
        (false, false) => format!("transfer with {STAGED_CALLS}"),
    };
    let remedy = format!("{first}. Keep data on the device between kernels");
    let summary =
        format!("transfers take {} as long as the work on the data", times(transfer_ns / work_ns));
    Some(finding(Id::TransferDominates, is_slow, summary, evidence, sentence(&remedy)))
}

/// From the division job with enqueued copies, which is how most programs start.
fn by_stages(run: &Run) -> Option<Split> {
    let jobs = run
        .suite(&paths::NAMES)
        .filter(|it| it.key.is(paths::Case::Divide) && it.key.is(paths::Method::Enqueue));
    let job = fastest(jobs)?;
    let stage = |name| job.result.stages_ns.get(name).map(|&ns| ns as f64);
    let transfer_ns = stage("to_device")? + stage("from_device")?;
    let work_ns =
        stage("compute")? + stage("produce").unwrap_or(0.0) + stage("consume").unwrap_or(0.0);
    let rate = 2.0 * job.key.bytes as f64 * 1e9 / transfer_ns;
    let fastest_rate = rate * job.median_ns / job.fastest_ns;
    let transfer = CopyRate { rate, fastest_rate, ..CopyRate::of(&job) };
    Some(Split { transfer, transfer_ns, work_ns: work_ns.max(1.0), work: "the rest of the job" })
}

/// From the separate rates. With no kernel to time, the CPU's own division is the time to beat.
fn by_rates(run: &Run) -> Option<Split> {
    let cases = enqueues(run);
    let [write, read] =
        [Case::Write, Case::Read].map(|way| cases.iter().rfind(|case| case.key.is(way)).copied());
    let (write, read) = (write.or(read)?, read.or(write)?);
    let kernel =
        fastest(run.suite(&kernel::NAMES).filter(|case| case.key.is(kernel::Case::Divide)));
    let on_cpu =
        || fastest(run.suite(&paths::NAMES).filter(|case| case.key.is(paths::Method::Cpu)));
    let (rate, work) = match kernel {
        Some(kernel) => (kernel.rate, "the division kernel"),
        None => (on_cpu()?.rate, "the whole division on the CPU"),
    };
    let ns = |rate: f64| write.key.bytes as f64 * 1e9 / rate;
    let transfer_ns = ns(write.rate) + ns(read.rate);
    Some(Split { transfer: CopyRate::of(&write), transfer_ns, work_ns: ns(rate), work })
}
