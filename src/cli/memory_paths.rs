//! `bench --memory PATH`: each path becomes a region of this run's configuration.

use std::path::Path;

use super::Failure;
use crate::bench::plan::Request;
use crate::bench::record::{Access, MemoryKind};
use crate::config::Config;
use crate::memory::region::Purpose;
use crate::memory::region::by_path::{self, PathError};
use crate::report::measure;
use crate::system::{self, System};

/// Without `scratch`, a run that names a path only reads.
pub fn add_regions_for_paths(
    request: &mut Request,
    config: &mut Config,
    scratch: bool,
) -> Result<(), Failure> {
    let earlier = request.like.iter().flat_map(|it| &it.request).flat_map(|it| &it.memory);
    let mut paths = Vec::from_iter(request.selection.memory.iter().chain(earlier).cloned());
    paths.retain(|name| {
        let is_named =
            MemoryKind::named(name) != MemoryKind::Unknown || config.region(name).is_some();
        !is_named && (by_path::is_path(name) || Path::new(name).is_file())
    });
    if paths.is_empty() && scratch {
        return Err(Failure::bad_input(
            "--scratch is for a path in --memory; a [[region]] has its own key, scratch = true",
        ));
    }
    if paths.is_empty() {
        return Ok(());
    }
    if !scratch && asks_for_writes(request) {
        return Err(Failure::bad_input(format!(
            "that measurement writes to {}; add --scratch if it may be overwritten",
            paths[0]
        )));
    }
    request.selection.read_only |= !scratch;
    let system = System::read(&system::root());
    for path in paths {
        let region = by_path::at_path(path.as_ref(), Purpose::of_run(!scratch), &system);
        let region = region.map_err(|cause| refusal(&path, &cause, &system))?;
        if config.region(&region.name).is_none() {
            config.regions.push(region);
        }
    }
    Ok(())
}

fn asks_for_writes(request: &Request) -> bool {
    let selection = &request.selection;
    let earlier = request.like.iter().flat_map(|it| &it.request);
    !selection.read_only
        && (selection.needs.iter().any(|need| need.access == Access::Write)
            || selection.suites == ["paths"]
            || earlier.into_iter().any(|it| !it.read_only))
}

fn refusal(path: &str, cause: &PathError, system: &System) -> Failure {
    let other = by_path::known_memory(system);
    let other = other.as_ref().map_or_else(|| measure::command("memfd"), measure::command_for);
    let message = format!("cannot measure {path}: {cause}. This works here: {other}");
    match cause {
        PathError::Misspelled(_) => Failure::bad_input(message),
        PathError::Unsafe(_) => Failure::unavailable(message),
    }
}
