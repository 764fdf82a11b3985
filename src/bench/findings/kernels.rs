//! `local-memory` and `channel-stall`: which way of writing a kernel wins on this device.

use super::ceiling::TOLERANCE;
use super::series::Run;
use super::timed::{Timed, fastest};
use super::{finding, percent, times};
use crate::bench::record::{CaseResult, Param};
use crate::bench::suites::{Name, channels, local};
use crate::report::{Finding, Id, sentence};
use crate::units::{self, three_digits};

/// The `local` suite multiplies each float 499 times.
const FLOPS_PER_BYTE: f64 = 499.0 / 4.0;

/// Variants this close are level, and the one that takes less of the FPGA is advised.
const LEVEL: f64 = 0.95;

/// A channel under this share of the best variant's rate holds its kernels up.
const STALLED: f64 = 0.75;

/// With no merged kernel to hold it against, so does one under this share of the ceiling.
const STALLED_SHARE: f64 = 0.5;

pub fn findings(run: &Run) -> Vec<Finding> {
    let findings = [local_memory, channel_stall].into_iter().filter_map(|rule| rule(run));
    let caveat =
        if run.is_emulated() { " (on an emulator, which says nothing of hardware)" } else { "" };
    findings.map(|found| Finding { summary: found.summary + caveat, ..found }).collect()
}

/// A suite's cases at the largest size of any, since only equal sizes compare.
fn variants<'a, M: Name>(run: &Run<'a>, method: M) -> Vec<Timed<'a>> {
    let suite = run.largest.iter().copied().filter(|case| case.key.suite == M::SUITE);
    let bytes = suite.clone().map(|case| case.key.bytes).max();
    suite.filter(|it| it.key.is(method) && Some(it.key.bytes) == bytes).collect()
}

/// From the samples, with the record's own count of operations if it has one.
pub fn gflops(result: &CaseResult) -> Option<f64> {
    let counted = result.flops_per_s.zip(result.bytes_per_s).map(|(flops, bytes)| flops / bytes);
    Some(result.rate()? * counted.unwrap_or(FLOPS_PER_BYTE) / 1e9)
}

fn param(case: &Timed, name: Param) -> u64 {
    case.key.param(name).unwrap_or(0)
}

fn local_memory(run: &Run) -> Option<Finding> {
    let mut bests: Vec<Timed> =
        local::Method::ALL.iter().filter_map(|&method| fastest(variants(run, method))).collect();
    bests.sort_by(|a, b| b.rate.total_cmp(&a.rate));
    let [winner, .., loser] = bests[..] else { return None };
    let unrolled = |case: &Timed| match case.key.param(Param::Unroll) {
        Some(factor) => format!(", unrolled by {factor}"),
        None => String::new(),
    };
    let figure = |case: &Timed| {
        let gflops = three_digits(gflops(case.result).unwrap_or(0.0));
        sentence(&format!("{} gives {gflops} GFLOPS{}", case.key.method_name(), unrolled(case)))
    };
    let rival = bests[1..].iter().find(|case| case.key.is(local::Method::Local)).unwrap_or(&loser);
    let summary = format!(
        "{} memory is fastest for a kernel's coefficients, {} as fast as {} memory",
        winner.key.method,
        times(winner.rate / rival.rate),
        rival.key.method
    );
    let how = match winner.key.get() {
        _ if loser.rate >= LEVEL * winner.rate => "All are about as fast, so keep the simplest.".to_owned(),
        Some(local::Method::Local) => {
            "Copy them to local memory with async_work_group_copy, with the same arguments in every \
            work-item of a group."
                .to_owned()
        }
        _ => format!("Read them straight from {} memory, with no local copy.", winner.key.method),
    };
    let remedy = match winner.key.param(Param::Unroll) {
        Some(factor) if factor > 1 => format!("{how} Also unroll the loop by {factor}."),
        _ => how,
    };
    let mut evidence = bests.iter().map(figure).collect::<Vec<_>>().join(" ");
    if run.record.device.as_ref().is_some_and(|device| device.vendor_runtime) {
        evidence +=
            " Altera's compiler may give global memory a cache, unless the pointer is volatile.";
    }
    Some(finding(Id::LocalMemory, false, summary, evidence, remedy))
}

fn channel_stall(run: &Run) -> Option<Finding> {
    let channels = variants(run, channels::Method::Channel);
    let top = fastest(channels.iter().copied())?;
    let level = channels.iter().filter(|case| case.rate >= LEVEL * top.rate);
    let advised =
        level.min_by_key(|case| (param(case, Param::Width), param(case, Param::Depth)))?;
    let (width, depth) = (param(advised, Param::Width), param(advised, Param::Depth));
    let as_wide = channels.iter().filter(|case| param(case, Param::Width) == width);
    let shallow =
        as_wide.min_by_key(|case| param(case, Param::Depth)).filter(|it| it.key != advised.key);
    let merged = fastest(variants(run, channels::Method::Merged));

    let share = |case: &Timed| Some(2.0 * case.rate / run.record.ceilings.memory_bytes_per_s?);
    let figure = |case: &Timed| match (units::rate(case.rate), share(case)) {
        (rate, None) => rate,
        (rate, Some(TOLERANCE..)) => {
            format!("{rate} (above the peak given, which may be another memory's)")
        }
        (rate, Some(share)) => format!("{rate} ({} of the memory's peak)", percent(share)),
    };
    let mut evidence = vec![format!(
        "A channel of width {width} bytes and depth {depth} runs at {}.",
        figure(advised)
    )];
    evidence.extend(
        shallow
            .map(|it| format!("At depth {} it runs at {}.", param(it, Param::Depth), figure(it))),
    );
    evidence.extend(merged.map(|it| format!("One merged kernel runs at {}.", figure(&it))));
    if run.record.ceilings.memory_bytes_per_s.is_none() {
        evidence.push("To see these as a share of the memory's peak, give --ceiling.".to_owned());
    }

    let channel = format!("a width of {width} bytes and a depth of {depth}");
    let (stalls, summary, remedy) = match merged.filter(|it| top.rate < STALLED * it.rate) {
        Some(merged) => (
            true,
            format!(
                "the best channel reaches only {} of the rate of one merged kernel",
                percent(top.rate / merged.rate)
            ),
            format!(
                "merge the kernels, with {}-byte vectors. If they must stay apart, use {channel}",
                param(&merged, Param::Width)
            ),
        ),
        None if shallow.is_some_and(|it| it.rate < STALLED * top.rate) => {
            (true, "a shallow channel stalls its kernels".to_owned(), format!("use {channel}"))
        }
        None if merged.is_none() && share(&top).is_some_and(|share| share < STALLED_SHARE) => (
            true,
            "the best channel stays far below the memory's peak rate".to_owned(),
            "use vectors of 32 or 64 bytes and a depth of 16 or more, or merge the kernels. \
             `socmem bench channels` measures each"
                .to_owned(),
        ),
        None if merged.is_none() && share(&top).is_none() => (
            false,
            "whether the channel stalls is unknown, with no merged kernel or peak rate to compare"
                .to_owned(),
            format!("use {channel}"),
        ),
        None => (false, "the best channel does not stall".to_owned(), format!("use {channel}")),
    };
    let warns = stalls && !run.is_emulated();
    Some(finding(Id::ChannelStall, warns, summary, evidence.join(" "), sentence(&remedy)))
}
