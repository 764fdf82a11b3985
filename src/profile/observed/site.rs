//! The places in a program that use device memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DeviceMapping, Gain, Observed};
use crate::copy::MappingType;
use crate::preload::capture::Mending;
use crate::profile::code::Place;
use crate::report::printable;

/// One kind of access, from one place, to one mapping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    #[serde(flatten)]
    pub place: Place,
    /// The library's function that made the access for the program, such as `memcmp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inside: Option<String>,
    /// An index into `Observed::mappings`. An OpenCL call has none.
    pub mapping: Option<u32>,
    /// The call's name, or `load` or `store`.
    pub access: String,
    /// It writes the mapping, and reads none.
    pub is_write: bool,
    /// It reads one address again and again, as a wait for a flag does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_polling: bool,
    pub count: Option<u64>,
    pub bytes: Option<u64>,
    pub wall_ns: u64,
    /// The part of that in which a system call waited for a disk or a peer.
    pub waiting_ns: u64,
    pub boosted: u64,
    /// By the layer's own timings of both ways.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_ns: Option<u64>,
    /// Why `boost` leaves these calls as they are, or would. It is a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed_on: Option<String>,
    /// How many alignment faults `boost` has mended here.
    #[serde(skip_serializing_if = "is_zero")]
    pub mended: u64,
    /// The part of `wall_ns` that they took, by estimate.
    #[serde(skip_serializing_if = "is_zero")]
    pub mending_ns: u64,
    pub failed: u64,
    /// OpenCL's code for the last failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<i32>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// One call, by the host's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostCall {
    /// An index into `Observed::sites`.
    pub site: u32,
    pub thread: u32,
    pub bytes: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

/// The SIGBUS on a device mapping that ended the program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fault {
    /// It has no counts or times.
    pub site: Site,
    /// From the start of the mapping.
    pub offset: u64,
    pub is_unaligned: bool,
    /// What the address had to be a multiple of.
    pub access_bytes: Option<u32>,
    pub instruction: Option<String>,
    pub mending: Mending,
}

impl Site {
    pub fn is_call(&self) -> bool {
        self.count.is_some()
    }

    pub fn is_mostly_boosted(&self) -> bool {
        self.boosted > 0 && self.boosted >= self.count.unwrap_or(0).div_ceil(2)
    }

    /// The time in which the CPU worked.
    pub fn busy_ns(&self) -> u64 {
        self.wall_ns.saturating_sub(self.waiting_ns)
    }

    /// `grab_frame (grab.c:31)`, or as much of that as is known.
    pub fn location(&self) -> String {
        let Place { function, file, line, object, address } = &self.place;
        let object = object.rsplit('/').next().unwrap_or_default();
        printable(&match (function, file.as_ref().zip(*line)) {
            (Some(function), Some((file, line))) => format!("{function} ({file}:{line})"),
            (Some(function), None) => format!("{function} ({object})"),
            (None, Some((file, line))) => format!("{file}:{line}"),
            (None, None) if object.is_empty() => "an unknown place".to_owned(),
            (None, None) => format!("{object}+{address:#x}"),
        })
    }
}

/// Calls that `boost` left as they were.
#[derive(Serialize)]
pub struct PassedOn<'a> {
    pub name: &'a str,
    pub count: u64,
    pub wall_ns: u64,
    pub reason: &'a str,
}

impl Observed {
    /// `None` if no call was boosted whose own way was timed too.
    pub fn gain(&self) -> Option<Gain> {
        let of_sites = self
            .sites
            .iter()
            .filter_map(|it| Some(Gain { saved_ns: it.saved_ns?, taken_ns: it.busy_ns() }));
        of_sites.chain(self.opencl_gain).reduce(|a, b| Gain {
            saved_ns: a.saved_ns.saturating_add(b.saved_ns),
            taken_ns: a.taken_ns.saturating_add(b.taken_ns),
        })
    }

    /// By name and reason, the costliest first.
    pub fn passed_on(&self) -> Vec<PassedOn<'_>> {
        let mut sums = BTreeMap::<(&str, &str), (u64, u64)>::new();
        for site in self.sites.iter().filter(|_| self.is_boosted) {
            let (Some(reason), Some(count @ 1..)) = (&site.passed_on, site.count) else { continue };
            let left = count.saturating_sub(site.boosted).saturating_sub(site.failed);
            let ns = (site.wall_ns as f64 * left as f64 / count as f64) as u64;
            let sum = sums.entry((&site.access, reason)).or_default();
            *sum = (sum.0.saturating_add(left), sum.1.saturating_add(ns));
        }
        let all = sums.into_iter().map(|((name, reason), (count, wall_ns))| PassedOn {
            name,
            count,
            wall_ns,
            reason,
        });
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|it| Reverse(it.wall_ns));
        all
    }

    pub fn mapping_of(&self, site: &Site) -> Option<&DeviceMapping> {
        self.mappings.get(site.mapping? as usize)
    }

    /// Whether the site waits for memory that is not cached, where a faster way could exist.
    pub fn is_slow(&self, site: &Site) -> bool {
        let is_data =
            |it: &&DeviceMapping| !site.is_polling && !it.is_likely_registers(&self.machine);
        match self.mapping_of(site).filter(is_data).and_then(|it| it.likely_type) {
            Some(MappingType::StronglyOrdered) => true,
            Some(MappingType::WriteCombined) => !site.is_write,
            Some(MappingType::Cached) | None => false,
        }
    }

    /// Threads work side by side, so a share is of the run or of all that was seen, whichever is longer.
    pub fn share_of_run(&self, ns: u64) -> f64 {
        let on_mappings = self.sites.iter().filter(|it| it.mapping.is_some()).map(|it| it.wall_ns);
        let run_ns = self.program.as_ref().map_or(0, |it| it.wall_ns);
        ns as f64 / on_mappings.fold(0, u64::saturating_add).max(run_ns).max(ns).max(1) as f64
    }
}
