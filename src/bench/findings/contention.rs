//! `contention`: what the CPU and the device each lose while the other streams.

use super::series::Run;
use super::timed::Timed;
use super::{finding as make, percent};
use crate::bench::record::{MemoryKind, Param};
use crate::bench::suites::contention::{self, Case};
use crate::report::{Finding, Id, sentence};
use crate::units;

struct Side<'a> {
    name: &'static str,
    alone: Timed<'a>,
    loaded: Timed<'a>,
}

impl Side<'_> {
    fn loses(&self) -> bool {
        self.alone.beats(&self.loaded)
    }

    fn loss(&self) -> String {
        match self.loses() {
            true => percent(1.0 - self.loaded.rate / self.alone.rate) + " of its speed",
            false => "nothing measurable".to_owned(),
        }
    }
}

/// The sides that were timed both ways, at one size, while the device streamed in `memory`.
fn sides<'a>(run: &Run<'a>, memory: MemoryKind) -> Vec<Side<'a>> {
    let side = |(case, name)| {
        let under = |load| {
            run.suite(&contention::NAMES).find(|it| {
                it.key.is(case)
                    && it.key.param(Param::Load) == Some(load)
                    && run.memory(it).kind == memory
            })
        };
        let (alone, loaded) = (under(0)?, under(1)?);
        (alone.key.bytes == loaded.key.bytes).then_some(Side { name, alone, loaded })
    };
    [(Case::Cpu, "the CPU"), (Case::Device, "the device")].into_iter().filter_map(side).collect()
}

fn losses(sides: &[Side]) -> String {
    let each = sides.iter().map(|side| format!("{} loses {}", side.name, side.loss()));
    Vec::from_iter(each).join(", and ")
}

pub fn finding(run: &Run) -> Option<Finding> {
    let (shared, plain) = (sides(run, MemoryKind::ClShared), sides(run, MemoryKind::ClDevice));
    let (sides, buffers) = if shared.is_empty() { (&plain, "plain") } else { (&shared, "shared") };
    let first = sides.first()?.alone;
    let rates = sides.iter().map(|Side { name, alone, loaded }| {
        let [alone, loaded] = [alone.rate, loaded.rate].map(units::rate);
        format!("{name} copies at {alone} alone, and at {loaded} while the other is busy")
    });
    let mut evidence = format!(
        "{}. The CPU copies {} of ordinary memory, and the device as much between {buffers} \
         OpenCL buffers",
        Vec::from_iter(rates).join("; "),
        units::size(first.key.bytes),
    );
    if !shared.is_empty() && !plain.is_empty() {
        evidence += &format!(". With the device in its own memory, {}", losses(&plain));
    }
    let remedy = if run.is_emulated() {
        "these are an emulator's times; measure on the real machine"
    } else if run.device_is_cpu() {
        "this device is the CPU itself, so the two compete for cores as well as for memory. \
         Measure on the real device to see what sharing the memory costs"
    } else if first.result.in_cache
        || run.record.host.cache_bytes.is_some_and(|cache| 2 * first.key.bytes <= cache)
    {
        "buffers of this size fit in a cache; give a larger --size to load the memory itself"
    } else if sides.iter().any(Side::loses) {
        "plan with the lower rates wherever both work at once. To lose less, make fewer copies \
         on the CPU, or let the two take turns"
    } else {
        "nothing needs to change: both can work at once"
    };
    let summary = format!("when both are busy, {}", losses(sides));
    Some(make(Id::Contention, false, summary, sentence(&evidence), sentence(remedy)))
}
