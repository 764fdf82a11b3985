//! `best-path`: the fastest way at each size, on the memory that the report's answer is about.

use super::answer::{cpu_wins, subject};
use super::finding as make;
use super::mapping::{self, Inferred};
use super::series::Run;
use super::timed::Timed;
use super::ways::{Race, is_same, name, way_in_words};
use crate::bench::suites::paths;
use crate::report::{Finding, Id, sentence};
use crate::units;

pub fn finding(run: &Run, races: &[Race], mappings: &[Inferred]) -> Option<Finding> {
    let race = subject(run, races)?;
    let winner = race.winners.last()?;
    let sizes = match race.winners.len() {
        1 => format!("at {}", units::size(winner.key.bytes)),
        _ => "by size".to_owned(),
    };
    let mut summary = format!("{sizes}, the best is {}", ranges(&race.winners));
    let mut remedy = vec![race.advice.clone()];
    if cpu_wins(race) {
        summary += &format!(" ({})", race.lead(winner));
        remedy[0].insert_str(0, "a job this light is best left on the CPU. For a heavier one, ");
    } else if !is_same(&race.winners[0], winner) {
        let from = race.winners.chunk_by(is_same).last()?[0].key.bytes;
        remedy[0].insert_str(0, &format!("from {} up, ", units::size(from)));
    }
    let stale = run.suite(&paths::NAMES).find(|job| mapping::is_stale(run.memory(job), mappings));
    remedy.extend(stale.map(|job| {
        let memory = job.key.memory_in_words();
        format!("This leaves out {memory}, where the FPGA could see old bytes")
    }));
    let remedy = Vec::from_iter(remedy.iter().map(|it| sentence(it))).join(" ");
    Some(make(Id::BestPath, false, summary, sentence(&figures(&race.winners)), remedy))
}

/// Like `the CPU alone below 256 KiB, then zero-copy in the shared buffer`.
fn ranges(winners: &[Timed]) -> String {
    let spells: Vec<&[Timed]> = winners.chunk_by(is_same).collect();
    let parts = spells.iter().enumerate().map(|(index, spell)| match spells.get(index + 1) {
        Some(next) => format!("{} below {}", name(&spell[0]), units::size(next[0].key.bytes)),
        None if index > 0 => format!("then {}", name(&spell[0])),
        None if spell.len() > 1 => format!("{} at every size", name(&spell[0])),
        None => name(&spell[0]),
    });
    parts.collect::<Vec<_>>().join(", ")
}

/// Each winner's rate at the ends of its range of sizes.
fn figures(winners: &[Timed]) -> String {
    let at = |it: &Timed| format!("{} at {}", units::rate(it.rate), units::size(it.key.bytes));
    let spells = winners.chunk_by(is_same).map(|spell| match spell {
        [first, .., last] => {
            format!("{} runs from {} to {}", way_in_words(first), at(first), at(last))
        }
        _ => format!("{} reaches {}", way_in_words(&spell[0]), at(&spell[0])),
    });
    let job = match winners[0].key.get() {
        Some(paths::Case::Handoff) => "in a hand-over with no kernel",
        _ => "in a whole job that divides numbers",
    };
    format!("{job}, {}", spells.collect::<Vec<_>>().join("; "))
}
