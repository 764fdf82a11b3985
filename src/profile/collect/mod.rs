//! From a capture to what the findings and the reports take.

mod calls;
mod mappings;
mod places;
mod rates;
mod sites;
mod syncs;

use std::sync::atomic::Ordering::Relaxed;

use crate::config::Config;
use crate::preload::capture::{Capture, Notice};
use crate::profile::observed::{Machine, Observed, Program};
use crate::system::{self, System};
use mappings::Mappings;
use syncs::SyncWatch;

const UNTIMED: &str = "Timing the device's commands would slow each call, so boost leaves that out. For \
                       those times and more advice, add --save FILE or use `socmem trace`.";

/// It is made before the program starts.
pub struct Collector {
    system: System,
    syncs: SyncWatch,
}

impl Collector {
    pub fn start() -> Self {
        let system = System::read(&system::root());
        Self { syncs: SyncWatch::start(&system), system }
    }

    pub fn observed(self, capture: &Capture, program: Program) -> Observed {
        let config = Config::load(None).unwrap_or_default();
        let mut observed = Observed { program: Some(program), ..Observed::default() };
        calls::add(capture, &mut observed);
        add_machine(capture, &self.system, &config, &mut observed);
        let mut mappings = Mappings::of(capture, &self.system, &config);
        sites::add(capture, &mut mappings, &mut observed);
        calls::add_gain(capture, &mut observed);
        rates::judge_types(&mut mappings, &observed.machine);
        self.syncs.judge(&mut mappings, capture, &self.system, &config);
        observed.mappings = mappings.into_listed();
        add_blind_spots(capture, &mut observed);
        observed
    }
}

fn add_blind_spots(capture: &Capture, observed: &mut Observed) {
    let is_sampled = capture.samples_threads.load(Relaxed) != 0;
    let has_mappings = observed.mappings.iter().any(|it| !it.is_unmapped);
    let blind_spots = [
        (
            capture.mappings.was_full(),
            "It made too many mappings to list, so the later ones of each device share a row.",
        ),
        (
            capture.sites.was_full(),
            "It made calls from too many places to list, so some have no place.",
        ),
        (
            capture.samples.was_full(),
            "It ran too much different code for every sample to be kept, so its loads and stores took longer than is shown.",
        ),
        (
            has_mappings && !is_sampled,
            "With --no-sampling, the program's own loads and stores are not seen.",
        ),
        (
            has_mappings && capture.unsampled_threads.load(Relaxed) != 0,
            "Some threads could not be sampled, so their own loads and stores are not seen.",
        ),
    ];
    observed.notes.extend(blind_spots.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
}

fn add_machine(capture: &Capture, system: &System, config: &Config, observed: &mut Observed) {
    let (board, host) = (&config.board, system.host());
    let by_profile = || system.profile(board.profile.as_deref()).map(|it| it.chip().id.clone());
    let ceiling = || system.memory_ceiling(board.profile.as_deref()).map(|it| it.0);
    let mut machine = Machine {
        soc: host.soc.or_else(by_profile),
        board: host.board,
        memory_bytes_per_s: board.ceiling.or_else(ceiling),
        emulated: host.emulated,
        ..Machine::default()
    };
    for notice in capture.notices.entries().filter_map(|it| toml::from_str(&it.1.text()).ok()) {
        match notice {
            Notice::Device { facts, .. } if machine.device.is_some() => {
                observed.notes.push(format!("The program also used the device {}. Its calls are counted with the first one's.", facts.name));
            }
            Notice::Device { facts, pci_address } => {
                let link = || system.link_ceiling(pci_address.as_deref()).map(|it| it.0);
                machine.link_bytes_per_s =
                    board.link_ceiling.or_else(link).filter(|_| !facts.shares_host_memory);
                machine.device = Some(facts);
            }
            Notice::NoView { since } => machine.view_obstacle = Some(since),
            Notice::NoSecondMapping { path, since } => {
                observed
                    .notes
                    .push(format!("socmem made no faster mapping of {path}, since {since}."));
            }
            Notice::TooManyLoaders {} => observed.notes.push(
                "It opened too many OpenCL loaders to follow, so some calls may be missing.".into(),
            ),
            Notice::Untimed {} => observed.notes.push(UNTIMED.to_owned()),
        }
    }
    observed.machine = machine;
}
