//! A region that is named by its path alone, with no configuration: `PATH[:MAP][:OFFSET+SIZE]`.
//!
//! This only works out the [`Region`] that a user would have written. Every rule for regions holds.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Purpose, Refusal, describe};
use crate::config::{Region, RegionKind};
use crate::memory::contents::Contents;
pub use crate::memory::device::page_bytes;
use crate::system::{NodeKind, Span, System, UIO_BY_NAME, is_lightweight};
use crate::units;

/// A size for an example, where the user has given none.
const SOME_SIZE: &str = "1M";

/// Memory that a path names, and that this machine lets socmem read.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Readable {
    /// As `bench --memory` takes it.
    pub path: String,
    /// Otherwise it may be registers or a FIFO.
    pub is_memory: bool,
    pub needs_root: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("{0}")]
    Misspelled(String),
    #[error("{0}")]
    Unsafe(String),
}

/// Whether this is meant as a path, and not as the name of a memory.
pub fn is_path(text: &str) -> bool {
    text.contains('/') || text.starts_with(UIO_BY_NAME)
}

/// The region that `text` names, if at least one of its mappings is safe for `purpose`.
pub fn at_path(text: &OsStr, purpose: Purpose, system: &System) -> Result<Region, PathError> {
    let mut region = parse(text, system).map_err(PathError::Misspelled)?;
    region.scratch = purpose == Purpose::Benchmark;
    if contents(&region, system) == Contents::Registers && region.path != Path::new("/dev/mem") {
        let cause = "it holds the chip's own registers, where even a read can change something; \
                     a program that drives them can open them as a [[region]]";
        return Err(PathError::Unsafe(cause.to_owned()));
    }
    let verdicts = describe(&region, purpose, system).into_iter();
    match verdicts.map(|(_, verdict)| verdict.err()).collect::<Option<Vec<_>>>() {
        Some(errors) => Err(reworded(&errors[0].refusal, &region, system)),
        None => Ok(region),
    }
}

/// `path` as advice, unless `bench` would refuse it. Advice is often read without root, so a
/// refusal that root would not get does not count.
pub fn readable(path: String, system: &System) -> Option<Readable> {
    let region = parse(path.as_ref(), system).ok()?;
    let contents = contents(&region, system);
    let verdicts = describe(&region, Purpose::Reading, system);
    let is_for_registers = contents == Contents::Registers
        || verdicts[0].0.bridge.as_deref().is_some_and(is_lightweight);
    let errors = || verdicts.iter().map(|(_, verdict)| verdict.as_ref().err());
    let needs_root = errors().all(|it| it.is_some());
    let is_allowed = errors().any(|it| it.is_none_or(|it| it.refusal.is_for_lack_of_root()));
    (is_allowed && !is_for_registers && !path.contains(',')).then_some(Readable {
        path,
        is_memory: contents == Contents::Memory,
        needs_root,
    })
}

/// The buffers that this machine offers. Known memory comes first, and of that the drivers' largest.
pub fn on_this_machine(system: &System) -> Vec<Readable> {
    let buffers = system.buffers_with_sync_files().into_iter();
    let mut all =
        Vec::from_iter(buffers.map(|it| (format!("/dev/{}", it.name), it.span.map(Span::size))));
    for device in system.uio_devices() {
        let paths = device.maps.iter().map(|map| {
            (with_map(&format!("/dev/{}", device.node), map.index.into()), Some(map.len))
        });
        all.extend(paths);
    }
    // Any other node may be firmware's, where even a read can stop the board.
    let layout = system.layout();
    let mut ours = layout.reserved_spans(|node| node.name.starts_with("socmem"));
    ours.extend(layout.cut_off.iter().filter(|_| layout.is_cut_by_mem));
    all.extend(
        ours.iter().map(|it| (with_range("/dev/mem", it.start, it.size()), Some(it.size()))),
    );
    all.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    let mut all = Vec::from_iter(all.into_iter().filter_map(|(path, _)| readable(path, system)));
    all.sort_by_key(|it| (!it.is_memory, it.path.starts_with("/dev/mem")));
    all
}

/// What to offer in place of a path that was refused.
pub fn known_memory(system: &System) -> Option<Readable> {
    on_this_machine(system).into_iter().find(|it| it.is_memory)
}

pub fn with_map(device: &str, map: u64) -> String {
    if map == 0 { device.to_owned() } else { format!("{device}:{map}") }
}

/// The whole pages that hold `bytes` at `offset`.
pub fn with_range(device: &str, offset: u64, bytes: u64) -> String {
    let page = page_bytes();
    let before = offset % page;
    let size = bytes.saturating_add(before).div_ceil(page).saturating_mul(page);
    format!("{device}:{:#x}+{size:#x}", offset - before)
}

fn parse(text: &OsStr, system: &System) -> Result<Region, String> {
    let mut region = Region { name: text.to_string_lossy().into_owned(), ..Region::default() };
    let mut path = text;
    if let Some((before, range)) = last_number(path).filter(|(_, it)| it.contains('+')) {
        let (address, size) = range.split_once('+').unwrap_or_default();
        let example = format!("write it as in {}:{address}+{SOME_SIZE}", before.to_string_lossy());
        region.address = units::parse_address(address).map_err(|cause| cause.to_string())?;
        region.size = Some(match size.trim() {
            "" => Err(format!("the range has no size; {example}")),
            size => units::parse_size(size).map_err(|cause| format!("{cause}; {example}")),
        }?);
        path = before;
    }
    let mut number = None;
    if let Some((before, it)) = last_number(path) {
        (path, number) = (before, Some(it));
    }
    region.path = PathBuf::from(path);
    let kind = system.node(&region.path).kind;
    let is_uio = matches!(kind, NodeKind::Uio(_)) || region.names_uio();
    let shown = path.to_string_lossy();
    match number {
        Some(map) if is_uio => {
            let wrong = |_| format!("{map:?} is not the number of a UIO map; the first is 0");
            region.map = Some(map.parse().map_err(wrong)?);
        }
        Some(start) => {
            let is_aligned = units::parse_address(start).is_ok_and(|it| it % page_bytes() == 0);
            let start = if is_aligned { start } else { "0" };
            return Err(format!(
                "the range has no size; write it as in {shown}:{start}+{SOME_SIZE}"
            ));
        }
        None if shown.starts_with("/dev/uio") && shown.contains(':') => {
            return Err("give the map's number after the colon, as in /dev/uio0:1".to_owned());
        }
        None => {}
    }
    match (kind, region.size) {
        (NodeKind::DevMem, None) => {
            return Err("give the range too, as in /dev/mem:ADDRESS+SIZE".to_owned());
        }
        (NodeKind::OtherDevice, None) => {
            return Err(format!(
                "socmem cannot ask this driver for a size; if it maps memory, give the offset and \
                 the size that you would pass to mmap, as in {shown}:0+{SOME_SIZE}"
            ));
        }
        (NodeKind::OtherDevice, _) => region.kind = Some(RegionKind::Mmap),
        // A lightweight bridge is made for registers, so memory there needs a [[region]].
        (NodeKind::DevMem, Some(size)) => {
            let span = Span::new(region.address, size);
            let bridge = span.and_then(|span| system.chip()?.bridge_at(span));
            region.bridge = bridge.filter(|it| !is_lightweight(it)).map(str::to_owned);
        }
        _ => {}
    }
    Ok(region)
}

/// What follows the last colon, if that starts with a digit and is no part of a name.
fn last_number(text: &OsStr) -> Option<(&OsStr, &str)> {
    let bytes = text.as_bytes();
    let colon = bytes.iter().rposition(|&byte| byte == b':')?;
    let after = std::str::from_utf8(&bytes[colon + 1..]).ok()?;
    let is_number = after.starts_with(|it: char| it.is_ascii_digit()) && !after.contains('/');
    let is_name = &bytes[..=colon] == UIO_BY_NAME.as_bytes() || Path::new(text).exists();
    (is_number && !is_name).then(|| (OsStr::from_bytes(&bytes[..colon]), after))
}

fn contents(region: &Region, system: &System) -> Contents {
    let memory = super::Target::find(region, system).memory(None);
    Contents::of(&memory, memory.size_bytes.unwrap_or(1), system)
}

/// A refusal's own words name the keys of a `[[region]]`, which this user has not written.
fn reworded(refusal: &Refusal, region: &Region, system: &System) -> PathError {
    let is_dev_mem = system.node(&region.path).kind == NodeKind::DevMem;
    let path = region.path.to_string_lossy();
    PathError::Unsafe(match refusal {
        Refusal::Unaligned { span, .. } => {
            let pages = with_range(&path, span.start, span.size());
            return PathError::Misspelled(format!("the range is not whole pages, as {pages} is"));
        }
        Refusal::PastTheEnd { len, .. } => {
            let cause = format!("it has only {}; name a range within that", units::size(*len));
            return PathError::Misspelled(cause);
        }
        Refusal::Open { path, cause, .. } if refusal.is_for_lack_of_root() => {
            format!("cannot open {path:?}: {cause}; run as root, or let your group use it")
        }
        Refusal::NoSuchMap { .. } | Refusal::Foreign { .. } | Refusal::SharedUioName { .. } => {
            return PathError::Misspelled(refusal.to_string());
        }
        Refusal::NotInDdr { span, .. }
            if is_dev_mem && contents(region, system) == Contents::Registers =>
        {
            format!("{span} is neither DDR nor FPGA, so it can only be the chip's own registers")
        }
        Refusal::Owned { span, claim } => {
            format!("{span} overlaps {}, which belongs to {}", claim.span, claim.owner)
        }
        Refusal::BehindBridge { span, bridge } => format!(
            "{span} lies behind the bridge {bridge}, which is made for registers; if it is memory, \
             give it a [[region]] in /etc/socmem/socmem.toml, with bridge = {bridge:?}"
        ),
        Refusal::MayBeLinuxs(_) | Refusal::UioOwned { .. } => {
            let text = refusal.to_string();
            let cause = text.split(';').next().unwrap_or_default();
            format!("{cause}; without --scratch it is only read")
        }
        Refusal::FpgaUnknown | Refusal::BridgeUnknown(_) => {
            format!("{refusal} in a [[region]] of /etc/socmem/socmem.toml, and give its name")
        }
        _ => refusal.to_string(),
    })
}
