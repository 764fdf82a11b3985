//! The rules that hold on any machine. Whether a range is safe on this one is `memory`'s job.

use std::path::Path;

use super::{Config, Region};
use crate::system;

/// Never more than these, or a stored configuration could stop opening.
const BUILT_IN_MEMORIES: [&str; 4] = ["heap", "memfd", "cl-device", "cl-shared"];
const DEV_MEM_MAPPINGS: [&str; 2] = ["sync", "plain"];
const MAPPINGS: [&str; 5] = ["sync", "plain", "uncached", "write-combined", "cached"];
/// The smallest page of any supported machine.
const PAGE_BYTES: u64 = 4096;

/// A broken rule, and the key to point at.
pub struct BrokenRule {
    pub table: &'static str,
    /// Which of the tables, if there is a list of them.
    pub index: usize,
    pub key: &'static str,
    pub cause: String,
}

/// The key at fault, and the cause.
type Verdict = Result<(), (&'static str, String)>;

pub fn check(config: &Config) -> Result<(), BrokenRule> {
    let in_table = |table, index| move |(key, cause)| BrokenRule { table, index, key, cause };
    if let Some(profile) = &config.board.profile {
        one_of("profile", profile, &system::profile_names()).map_err(in_table("board", 0))?;
    }
    let opencl = &config.opencl;
    let library = opencl.library.iter().map(|path| ("library", path));
    for (key, path) in library.chain(opencl.images.iter().map(|path| ("images", path))) {
        names_a_file(key, path).map_err(in_table("opencl", 0))?;
    }
    for (index, region) in config.regions.iter().enumerate() {
        let earlier = &config.regions[..index];
        name(region, earlier)
            .and_then(|()| names_a_file("path", &region.path))
            .and_then(|()| kind(region))
            .and_then(|()| range(region))
            .and_then(|()| overlap(region, earlier))
            .and_then(|()| mappings(region))
            .and_then(|()| bridge(region))
            .map_err(in_table("region", index))?;
    }
    Ok(())
}

fn one_of(key: &'static str, value: &str, known: &[impl AsRef<str>]) -> Verdict {
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    if known.contains(&value) {
        return Ok(());
    }
    Err((key, format!("{value:?} is not one of {}", known.join(", "))))
}

fn names_a_file(key: &'static str, path: &Path) -> Verdict {
    if path.as_os_str().is_empty() {
        Err((key, "the path is empty; give a file or a device".to_owned()))
    } else if path.iter().any(|part| part == "~") {
        Err((key, "only a shell knows ~; give the whole path".to_owned()))
    } else {
        Ok(())
    }
}

fn is_dev_mem(region: &Region) -> bool {
    region.path == Path::new("/dev/mem")
}

fn name(Region { name, .. }: &Region, earlier: &[Region]) -> Verdict {
    let cause = if name.trim().is_empty() {
        "a region needs a name".to_owned()
    } else if name.contains(',') {
        format!("--memory would split {name:?} at its comma; leave that out")
    } else if BUILT_IN_MEMORIES.contains(&name.as_str()) {
        format!("{name:?} is a built-in memory; give the region another name")
    } else if earlier.iter().any(|other| other.name == *name) {
        format!("an earlier region is named {name:?} too; give each its own name")
    } else {
        return Ok(());
    };
    Err(("name", cause))
}

fn kind(region: &Region) -> Verdict {
    let (key, cause) = match (region.kind, region.map) {
        (Some(_), _) if is_dev_mem(region) || region.names_uio() => {
            ("kind", "socmem checks /dev/mem and UIO maps itself; remove this line")
        }
        (Some(_), _) if region.size.is_none() => {
            ("kind", "socmem cannot ask another driver for a size; set size too")
        }
        (_, Some(_)) if is_dev_mem(region) => {
            ("map", "only a UIO device has maps; remove this line, or correct the path")
        }
        _ => return Ok(()),
    };
    Err((key, cause.to_owned()))
}

fn range(region: &Region) -> Verdict {
    let Region { name, address, size, bridge, .. } = region;
    if is_dev_mem(region) && size.is_none() {
        return Err(("size", format!("region {name:?} needs a size, since /dev/mem has none")));
    }
    if is_dev_mem(region) && *address == 0 && bridge.is_some() {
        return Err(("address", format!("region {name:?} needs its address behind the bridge")));
    }
    if address % PAGE_BYTES != 0 {
        let fix = format!("give a multiple of {PAGE_BYTES:#x}, and start hex with 0x");
        return Err(("address", format!("{address:#x} is not aligned to a page; {fix}")));
    }
    if address.checked_add(size.unwrap_or(0)).is_none() {
        return Err(("size", format!("region {name:?} ends past the last 64-bit address")));
    }
    Ok(())
}

fn overlap(region: &Region, earlier: &[Region]) -> Verdict {
    let end = |region: &Region| region.size.map_or(u64::MAX, |size| region.address + size);
    let same_file = |a: &Path, b: &Path| {
        a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
    };
    let overlaps = |other: &&Region| {
        region.address < end(other)
            && other.address < end(region)
            && region.map.unwrap_or(0) == other.map.unwrap_or(0)
            && same_file(&region.path, &other.path)
    };
    let Some(other) = earlier.iter().find(overlaps) else { return Ok(()) };
    let cause = format!(
        "region {:?} overlaps {:?} from {:#x} in {}; give each a range of its own",
        region.name,
        other.name,
        region.address.max(other.address),
        region.path.display()
    );
    Err(("address", cause))
}

fn mappings(region: &Region) -> Verdict {
    let offered: &[&str] = if is_dev_mem(region) { &DEV_MEM_MAPPINGS } else { &MAPPINGS };
    for (index, mapping) in region.mappings.iter().enumerate() {
        one_of("mappings", mapping.name(), offered)?;
        if region.mappings[..index].contains(mapping) {
            return Err(("mappings", format!("\"{mapping}\" is listed twice")));
        }
    }
    Ok(())
}

fn bridge(region: &Region) -> Verdict {
    let unnamed = |key| Err((key, "name the bridge too; socmem doctor prints that line".into()));
    match &region.bridge {
        Some(bridge) => one_of("bridge", bridge, &system::bridge_names()),
        None if region.names_uio() || region.path.to_string_lossy().contains("uiomem") => Ok(()),
        None if region.assume_bridge_enabled => unnamed("assume_bridge_enabled"),
        None if region.assume_fpga_configured => unnamed("assume_fpga_configured"),
        None => Ok(()),
    }
}
