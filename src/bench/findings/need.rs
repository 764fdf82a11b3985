//! `need-met` and `need-unmet`: whether each memory keeps up with what `--need` asks.

use super::timed::Timed;
use super::{InCache, finding, list, percent};
use crate::bench::plan::access_of;
use crate::bench::record::{Access, CaseKey, Memory, Need, Param, Record, Selection};
use crate::bench::suites::{copy, transfer};
use crate::report::{Finding, Id};
use crate::units::{rate, size, three_digits};

/// With less to spare than this, other work on the board would cost frames.
const THIN_MARGIN: f64 = 1.2;

/// One memory, with its best way for each need.
struct Candidate<'a> {
    memory: &'a Memory,
    ways: Vec<Result<Timed<'a>, String>>,
    /// The least of its rates, each over its need. 0 if one was not measured.
    margin: f64,
    counts: bool,
}

pub fn findings(record: &Record, in_cache: &InCache) -> Option<Finding> {
    let asked = record.request.as_ref().filter(|asked| !asked.needs.is_empty())?;
    let is_wanted =
        |memory: &&Memory| asked.memory.is_empty() || asked.memory.contains(&memory.name);
    let all =
        record.memories.iter().filter(is_wanted).map(|memory| candidate(record, asked, memory));
    let all = Vec::from_iter(all);
    let counting = || all.iter().filter(|it| it.counts && it.margin > 0.0);
    let best = counting().max_by(|a, b| a.margin.total_cmp(&b.margin));
    let job = list(&Vec::from_iter(asked.needs.iter().map(need_in_words)));
    let lines = all.iter().flat_map(|candidate| candidate.lines(&asked.needs, in_cache));
    let evidence = Vec::from_iter(lines).join("\n");
    let (is_met, summary, remedy) = match best {
        Some(best) if best.margin >= 1.0 => {
            let (name, margin) = (best.name(), three_digits(best.margin));
            (true, format!("Yes, you can {job}: {name} reaches {margin} times that"), best.advice(&asked.needs))
        }
        Some(best) => (
            false,
            format!("No, you cannot {job}: the best memory, {}, reaches {} of that", best.name(), percent(best.margin)),
            "Move less data, or work on it in place with no copy. If a warning here says that a \
             memory is not cached, fix that first."
                .to_owned(),
        ),
        None => (
            false,
            format!("No memory that a device can reach was measured, so nothing shows that you can {job}"),
            "Run `socmem doctor` to see what this machine lacks. To ask about ordinary memory, add \
             --memory heap."
                .to_owned(),
        ),
    };
    Some(finding(
        if is_met { Id::NeedMet } else { Id::NeedUnmet },
        !is_met,
        summary,
        evidence,
        remedy,
    ))
}

fn candidate<'a>(record: &'a Record, asked: &Selection, memory: &'a Memory) -> Candidate<'a> {
    let ways = Vec::from_iter(asked.needs.iter().map(|need| best_way(record, memory, need)));
    let margins = ways
        .iter()
        .zip(&asked.needs)
        .map(|(way, need)| way.as_ref().map_or(0.0, |way| way.rate / need.bytes_per_s));
    let margin = margins.fold(f64::INFINITY, f64::min);
    let is_for_devices = !memory.kind.is_host_only() || asked.memory.contains(&memory.name);
    Candidate { memory, ways, margin, counts: is_for_devices && !memory.stale_for_device }
}

/// The error says why there is none.
fn best_way<'a>(record: &'a Record, memory: &Memory, need: &Need) -> Result<Timed<'a>, String> {
    // Behind a link, a copy through a mapping never reaches the device.
    let must_transfer =
        memory.kind.is_opencl() && record.device.as_ref().is_some_and(|it| !it.shares_host_memory);
    let is_a_way = |key: &CaseKey| {
        (&key.memory, &key.mapping) == (&memory.name, &memory.mapping)
            && access_of(key) == Some(need.access)
            && !(must_transfer && key.suite == copy::NAMES.suite)
            && (!memory.faults_if_unaligned || key.is(copy::Method::Tuned))
            && need.bytes.is_none_or(|bytes| bytes == key.bytes)
    };
    let results = || record.results.iter().filter(|result| is_a_way(&result.key));
    let timed = || results().filter_map(Timed::of);
    let largest = timed().map(|way| way.key.bytes).max();
    // One thread is the simpler way, if it is enough.
    let rank = |way: &Timed| {
        (way.rate >= THIN_MARGIN * need.bytes_per_s && !is_threaded(way.key), way.rate)
    };
    let at_largest = timed().filter(|way| Some(way.key.bytes) == largest);
    let best = at_largest.reduce(|a, b| if rank(&b) > rank(&a) { b } else { a });
    best.ok_or_else(|| {
        results()
            .find_map(|result| result.reason.clone())
            .unwrap_or("the run has no case for it".into())
    })
}

impl Candidate<'_> {
    fn name(&self) -> String {
        self.memory.in_words()
    }

    fn lines(&self, needs: &[Need], in_cache: &InCache) -> Vec<String> {
        let aside = match self.counts {
            true => "",
            false if self.memory.stale_for_device => " A device would see stale data here.",
            false => " No device can reach it.",
        };
        let line = |(way, need): (&Result<Timed, String>, &Need)| {
            let (name, access) = (self.name(), need.access.name());
            let to = if need.access == Access::Read { "from" } else { "to" };
            let way = match way {
                Ok(way) => way,
                Err(reason) => {
                    return format!("To {access} {to} {name}: not measured, since {reason}.");
                }
            };
            let (margin, by) = (way.rate / need.bytes_per_s, way_in_words(way.key));
            let answer = if margin >= 1.0 { "yes" } else { "no" };
            let core = way
                .result
                .cpu_ns
                .map(|ns| ns as f64 / 1e9 * need.bytes_per_s / way.key.bytes as f64);
            let takes = if margin >= 1.0 { "takes" } else { "would take" };
            let core = core.map(|share| format!(" That {takes} {} of a core.", percent(share)));
            let cached = if in_cache.holds(way.result) {
                format!(" {} fits in the cache, so new data may be slower.", size(way.key.bytes))
            } else {
                String::new()
            };
            format!(
                "To {access} {to} {name}: {answer}, {} times the need ({} by {by}).{}{cached}{aside}",
                three_digits(margin),
                rate(way.rate),
                core.unwrap_or_default()
            )
        };
        self.ways.iter().zip(needs).map(line).collect()
    }

    fn advice(&self, needs: &[Need]) -> String {
        let ways = || self.ways.iter().flatten().zip(needs);
        let steps = ways()
            .map(|(way, need)| format!("{} it by {}", need.access.name(), way_in_words(way.key)));
        let mut advice = format!("Use {}, and {}.", self.name(), list(&Vec::from_iter(steps)));
        let busy: f64 = ways().map(|(way, need)| need.bytes_per_s / way.rate).sum();
        if busy > 1.0 {
            advice += &format!(
                " Each need is met alone. One after the other they would take {} of the time, so \
                 they must run side by side, which was not measured.",
                percent(busy)
            );
        } else if self.margin < THIN_MARGIN {
            advice += " That leaves little for your own work; `socmem bench contention` shows what a busy device costs.";
        }
        advice
    }
}

fn need_in_words(need: &Need) -> String {
    let (access, total) = (need.access.name(), rate(need.bytes_per_s));
    match need.bytes {
        Some(bytes) => {
            let often = (1e3 * need.bytes_per_s / bytes as f64).round() / 1e3;
            format!("{access} {} {often} times a second ({total})", size(bytes))
        }
        None => format!("{access} {total}"),
    }
}

fn is_threaded(key: &CaseKey) -> bool {
    key.param(Param::Threads) > Some(1) || key.is(transfer::Method::Staged)
}

/// What the user's program would call.
fn way_in_words(key: &CaseKey) -> String {
    let (call, enqueue) = match access_of(key) {
        Some(Access::Read) => ("socmem_read", "clEnqueueReadBuffer"),
        _ => ("socmem_write", "clEnqueueWriteBuffer"),
    };
    match key.param(Param::Threads) {
        Some(threads @ 2..) => format!("{call} on {threads} threads"),
        _ if key.is(copy::Method::Tuned) => call.into(),
        _ if key.is(copy::Method::Libc) => "memcpy".into(),
        _ if key.suite == copy::NAMES.suite => "a plain loop".into(),
        _ if key.is(transfer::Method::Staged) => "socmem's stager".into(),
        _ if key.is(transfer::Method::Mapped) => "a map and memcpy".into(),
        _ if key.is(transfer::Method::Pinned) => format!("{enqueue} with pinned memory"),
        _ => enqueue.into(),
    }
}
