//! Pure functions from the bytes of /proc files, sysfs attributes and device-tree properties.
//!
//! `None` means cut short or garbled. No input panics.

use super::span::Span;
use crate::units::KIB;

/// An attribute's first line.
pub fn line(bytes: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(bytes);
    Some(text.lines().next()?.trim().to_owned()).filter(|line| !line.is_empty())
}

/// An attribute in decimal, or in hex after `0x`.
pub fn number(bytes: &[u8]) -> Option<u64> {
    let line = line(bytes)?;
    line.strip_prefix("0x").map_or_else(|| line.parse().ok(), hex)
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// What follows `name` on its line, in a file of `name: value` or `name=value` lines.
pub fn field(bytes: &[u8], name: &str) -> Option<String> {
    String::from_utf8_lossy(bytes).lines().find_map(|line| {
        let (key, value) = line.split_once([':', '='])?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

/// A size in /proc/meminfo, in bytes. A line cut short has lost its unit, and gives none.
pub fn meminfo(bytes: &[u8], name: &str) -> Option<u64> {
    field(bytes, name)?.strip_suffix("kB")?.trim().parse::<u64>().ok()?.checked_mul(KIB)
}

/// A line of /proc/iomem.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub span: Span,
    pub name: String,
    /// It is indented, so it is a part of a line above.
    pub is_nested: bool,
}

impl Resource {
    /// `System RAM (boot alias)` is not more RAM.
    pub fn is_ram(&self) -> bool {
        self.name == "System RAM"
    }

    /// 64-bit kernels list `no-map` memory so, and inside their RAM whatever they set aside at boot.
    pub fn is_reserved(&self) -> bool {
        self.name.eq_ignore_ascii_case("reserved")
    }
}

/// All or nothing, since a line that is lost would make its range look free. The list is empty
/// if the kernel hid the addresses from this user.
pub fn iomem(bytes: &[u8]) -> Option<Vec<Resource>> {
    let resource = |line: &str| {
        let (range, name) = line.trim().split_once(" : ")?;
        let (first, last) = range.split_once('-')?;
        let span = Span { start: hex(first)?, end: hex(last)?.saturating_add(1) };
        Some(Resource { span, name: name.to_owned(), is_nested: line.starts_with(' ') })
    };
    let text = String::from_utf8_lossy(bytes.strip_suffix(b"\n")?);
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let mut resources: Vec<Resource> = lines.map(resource).collect::<Option<_>>()?;
    if resources.iter().find(|it| it.is_ram())?.span.end == 1 {
        return Some(Vec::new());
    }
    // A resource of size 0 is listed with its end before its start.
    resources.retain(|it| it.span.start < it.span.end);
    Some(resources)
}

/// How many ranges of RAM /proc/iomem lists. That shows even where their addresses are hidden.
pub fn ram_range_count(bytes: &[u8]) -> usize {
    let text = String::from_utf8_lossy(bytes);
    text.lines().filter(|line| line.trim_end().ends_with(" : System RAM")).count()
}

/// The ranges in a PCI device's `resource` file, whose lines give the first and the last address.
pub fn pci_ranges(bytes: &[u8]) -> Vec<Span> {
    let range = |line: &str| {
        let mut numbers = line.split_whitespace().map(|word| number(word.as_bytes()));
        let (first, last) = (numbers.next()??, numbers.next()??);
        Span::new(first, last.checked_sub(first)?.checked_add(1)?).filter(|_| last > 0)
    };
    String::from_utf8_lossy(bytes).lines().filter_map(range).collect()
}

/// The first page frame of each zone in /proc/zoneinfo.
pub fn zone_starts(bytes: &[u8]) -> Vec<u64> {
    let start = |line: &str| line.trim().strip_prefix("start_pfn:")?.trim().parse().ok();
    String::from_utf8_lossy(bytes).lines().filter_map(start).collect()
}

/// A clock's rate in clk_summary. The columns vary by version, but only counts come before it.
pub fn clock_hz(bytes: &[u8], name: &str) -> Option<u64> {
    const ABOVE_ANY_COUNT: u64 = 1_000_000;
    let text = String::from_utf8_lossy(bytes);
    let line = text.lines().find(|line| line.split_whitespace().next() == Some(name))?;
    line.split_whitespace().filter_map(|word| word.parse().ok()).find(|&hz| hz >= ABOVE_ANY_COUNT)
}

/// A `mem=` or `cma=` on the kernel's command line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BootSize {
    pub size: u64,
    pub start: Option<u64>,
}

/// Each `name=SIZE[@START[-END]]` in /proc/cmdline. What follows `--` is for init.
pub fn boot_sizes(cmdline: &[u8], name: &str) -> Vec<BootSize> {
    let argument = |word: &str| {
        let value = word.trim_matches('"').strip_prefix(name)?.strip_prefix('=')?;
        let mut parts = value.trim_matches('"').split(['@', '-']).map(kernel_size);
        Some(BootSize { size: parts.next()??, start: parts.next().flatten() })
    };
    let text = String::from_utf8_lossy(cmdline);
    text.split_whitespace().take_while(|&word| word != "--").filter_map(argument).collect()
}

/// A size as the kernel reads it: a C number, one binary suffix, and the rest ignored.
pub fn kernel_size(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let (radix, text) = match text.strip_prefix("0x") {
        Some(digits) => (16, digits),
        None if text.starts_with('0') => (8, text.as_str()),
        None => (10, text.as_str()),
    };
    let (digits, suffix) =
        text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
    let power = suffix.chars().next().and_then(|c| "kmgt".find(c)).map_or(0, |index| index + 1);
    u64::from_str_radix(digits, radix).ok()?.checked_mul(1 << (10 * power))
}

/// The major and minor version in a release such as `3.13.0-00298-g3c7cbb9`.
pub fn kernel_version(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// A file, as /proc names it: the device's major and minor number, and the inode.
pub type FileId = (u64, u64, u64);

/// A lock that a process holds, or a range that it maps.
#[derive(Debug, PartialEq)]
pub struct Hold {
    pub file: FileId,
    pub span: Span,
}

#[derive(Debug, PartialEq)]
pub struct Lock {
    /// `None` for a lock that belongs to an open file.
    pub pid: Option<u32>,
    /// A shared `flock`, which has no range.
    pub is_shared_flock: bool,
    pub hold: Hold,
}

/// The locks that are held in /proc/locks. Those waited for have an arrow, and are left out.
pub fn locks(bytes: &[u8]) -> Vec<Lock> {
    let lock = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [_, kind, _, access, pid, file, first, last] = words[..] else { return None };
        let (device, inode) = file.rsplit_once(':')?;
        let end =
            if last == "EOF" { u64::MAX } else { last.parse::<u64>().ok()?.checked_add(1)? };
        let span = Span { start: first.parse().ok()?, end };
        let hold = Hold { file: file_id(device, inode)?, span };
        let is_shared_flock = kind == "FLOCK" && access == "READ";
        let is_lock = ["FLOCK", "POSIX", "OFDLCK"].contains(&kind);
        is_lock.then(|| Lock { pid: pid.parse().ok(), is_shared_flock, hold })
    };
    String::from_utf8_lossy(bytes).lines().filter_map(lock).collect()
}

/// A line of /proc/PID/maps.
#[derive(Debug, PartialEq)]
pub struct Mapped {
    pub addresses: Span,
    /// The range of the file.
    pub hold: Hold,
    pub path: String,
    pub is_writable: bool,
    pub is_shared: bool,
}

pub fn maps(bytes: &[u8]) -> Vec<Mapped> {
    let mapping = |line: &str| {
        let words: Vec<&str> = line.splitn(6, ' ').collect();
        let [addresses, access, offset, device, inode, path] = words[..] else { return None };
        let (start, end) = addresses.split_once('-')?;
        let len = hex(end)?.checked_sub(hex(start)?)?;
        Some(Mapped {
            addresses: Span::new(hex(start)?, len)?,
            hold: Hold { file: file_id(device, inode)?, span: Span::new(hex(offset)?, len)? },
            path: path.trim_start().to_owned(),
            is_writable: access.contains('w'),
            is_shared: access.contains('s'),
        })
    };
    String::from_utf8_lossy(bytes).lines().filter_map(mapping).collect()
}

fn file_id(device: &str, inode: &str) -> Option<FileId> {
    let (major, minor) = device.split_once(':')?;
    Some((hex(major)?, hex(minor)?, inode.parse().ok()?))
}

/// A device-tree property's strings.
pub fn strings(bytes: &[u8]) -> Option<Vec<String>> {
    let text = String::from_utf8_lossy(bytes);
    let strings: Vec<String> = text.split_terminator('\0').map(str::to_owned).collect();
    (!strings.is_empty()).then_some(strings)
}

/// A device-tree property's numbers, each of `count` big-endian 32-bit cells.
pub fn cells(bytes: &[u8], count: u64) -> Option<Vec<u64>> {
    let width = cell_bytes(count)?;
    (!bytes.is_empty() && bytes.len() % width == 0)
        .then(|| bytes.chunks(width).map(big_endian).collect())
}

/// A `reg` property's ranges. An empty one, which a boot loader was to fill in, is left out.
pub fn reg(bytes: &[u8], address_cells: u64, size_cells: u64) -> Option<Vec<Span>> {
    let address_bytes = cell_bytes(address_cells)?;
    let width = address_bytes + cell_bytes(size_cells)?;
    if bytes.is_empty() || bytes.len() % width != 0 {
        return None;
    }
    let pairs = bytes.chunks(width).map(|pair| pair.split_at(address_bytes));
    let pairs = pairs.map(|(address, size)| (big_endian(address), big_endian(size)));
    pairs.filter(|&(_, size)| size > 0).map(|(address, size)| Span::new(address, size)).collect()
}

/// An entry of a bus's `ranges`: its addresses `inner` appear at `outer_start` on the bus above.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BusRange {
    pub inner: Span,
    pub outer_start: u64,
}

/// An entry of size 0 is kept, and holds no address. One that wraps makes all garbled.
pub fn ranges(bytes: &[u8], inner: u64, outer: u64, size: u64) -> Option<Vec<BusRange>> {
    let (inner, outer) = (cell_bytes(inner)?, cell_bytes(outer)?);
    let width = inner + outer + cell_bytes(size)?;
    let entry = |entry: &[u8]| {
        let [start, outer_start, size] =
            [&entry[..inner], &entry[inner..inner + outer], &entry[inner + outer..]]
                .map(big_endian);
        outer_start.checked_add(size)?;
        Some(BusRange { inner: Span { start, end: start.checked_add(size)? }, outer_start })
    };
    (bytes.len() % width == 0).then(|| bytes.chunks(width).map(entry).collect())?
}

fn cell_bytes(count: u64) -> Option<usize> {
    (1..=2).contains(&count).then(|| 4 * count as usize)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests;
