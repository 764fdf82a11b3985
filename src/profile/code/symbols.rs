//! Names the function, file and line at a place in a program or a library.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use addr2line::Context;
use flate2::read::ZlibDecoder;
use gimli::{Dwarf, EndianRcSlice, LittleEndian, SectionId};
use object::{
    Architecture, CompressionFormat, Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache,
    SymbolKind,
};
use serde::{Deserialize, Serialize};

use super::elf::{self, Elf};

/// The debug information of all objects together. A board often has 1 GB of memory.
const MOST_DEBUG_BYTES: u64 = 256 << 20;
/// How many aliases and inner symbols may lie between an address and the start of its function.
const MOST_NESTED: usize = 16;
/// Parts of the paths of code that the user did not write: headers, intrinsics and Rust's library.
const SYSTEM_SOURCES: [&str; 8] = [
    "/usr/include/",
    "-linux-gnu/include/",
    "-linux-gnueabihf/include/",
    "/lib/gcc/",
    "/lib/gcc-cross/",
    "/lib/clang/",
    "/rustc/",
    "/lib/rustlib/",
];

type Reader = EndianRcSlice<LittleEndian>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub function: Option<String>,
    /// Without its directory.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The path of the program or the library.
    pub object: String,
    /// As addr2line(1) takes it. If the object cannot be read, this is the offset in its file.
    pub address: u64,
}

/// Opens each object once.
#[derive(Default)]
pub struct Symbols {
    objects: BTreeMap<(PathBuf, i64), Tables>,
    debug_bytes: u64,
}

impl Symbols {
    /// `modified_s` is the time that the object had when the program ran.
    pub fn place(&mut self, object: &Path, modified_s: i64, file_offset: u64) -> Place {
        let tables = self.objects.entry((object.into(), modified_s)).or_insert_with(|| {
            let has_file = !matches!(object.as_os_str().as_encoded_bytes(), [] | [b'[', .., b']']);
            let read = has_file.then(|| Tables::read(object, modified_s, &mut self.debug_bytes));
            read.flatten().unwrap_or(Tables { is_broken: has_file, ..Tables::default() })
        });
        Place { object: object.to_string_lossy().into(), ..tables.place(file_offset) }
    }

    /// The objects whose symbols or debug information were broken or too large, or that have changed.
    pub fn unreadable(&self) -> Vec<String> {
        let broken = self.objects.iter().filter(|(_, tables)| tables.is_broken);
        let mut paths = Vec::from_iter(broken.map(|((path, _), _)| path.to_string_lossy().into()));
        paths.dedup();
        paths
    }
}

#[derive(Default)]
struct Tables {
    /// Offsets in the file, and the address of the first.
    segments: Vec<(Range<u64>, u64)>,
    /// By address. Of several names for one function, the best comes last.
    functions: Vec<(Range<u64>, String)>,
    lines: Option<Context<Reader>>,
    /// On 32-bit ARM, the lowest bit of an address says that the code is Thumb.
    thumb_bit: u64,
    is_broken: bool,
}

impl Tables {
    fn read(path: &Path, modified_s: i64, debug_bytes: &mut u64) -> Option<Self> {
        let file = elf::open(path)?;
        let is_same = file.metadata().ok()?.mtime() == modified_s;
        let cache = ReadCache::new(is_same.then_some(file)?);
        let elf = Elf::parse(&cache).ok()?;
        let segments = elf.segments().map(|it| {
            let (offset, bytes) = it.file_range();
            (offset..offset.saturating_add(bytes), it.address())
        });
        let thumb_bit = u64::from(elf.architecture() == Architecture::Arm);
        let mut tables = Self { segments: segments.collect(), thumb_bit, ..Self::default() };
        tables.read_functions(&elf);
        if elf.has_debug_symbols() {
            let (lines, is_whole) = guarded(|| read_lines(&elf, debug_bytes)).unzip();
            tables.lines = lines;
            tables.is_broken |= is_whole != Some(true);
        }
        Some(tables)
    }

    fn read_functions(&mut self, elf: &Elf) {
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        for symbol in symbols.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0) {
            let start = symbol.address() & !self.thumb_bit;
            match symbol.name_bytes() {
                Ok(name) if name.is_empty() || symbol.is_undefined() => {}
                Ok(name) => self.functions.push((
                    start..start.saturating_add(symbol.size()),
                    String::from_utf8_lossy(name).into(),
                )),
                Err(_) => self.is_broken = true,
            }
        }
        self.functions.sort_by_key(|(range, name)| (range.start, std::cmp::Reverse(name.len())));
        self.functions.dedup();
    }

    fn place(&mut self, file_offset: u64) -> Place {
        let Some((offsets, start)) = self.segments.iter().find(|it| it.0.contains(&file_offset))
        else {
            return Place { address: file_offset, ..Place::default() };
        };
        let address = start.wrapping_add(file_offset - offsets.start) & !self.thumb_bit;
        let found = self.lines.as_ref().map(|lines| guarded(|| source_of(lines, address).ok()));
        self.is_broken |= found == Some(None);
        let place = found.flatten().unwrap_or_default();
        Place { function: place.function.or_else(|| self.function_at(address)), address, ..place }
    }

    fn function_at(&self, address: u64) -> Option<String> {
        let before = &self.functions[..self.functions.partition_point(|it| it.0.start <= address)];
        let (_, name) = before.iter().rev().take(MOST_NESTED).find(|it| it.0.contains(&address))?;
        Some(addr2line::demangle_auto(name.into(), None).into())
    }
}

/// A fault in the reader of debug information must not cost the user the report of a whole run.
fn guarded<T>(read: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(read)).ok()?
}

/// Also says whether every unit is sound, because addr2line passes over a broken one in silence.
fn read_lines(elf: &Elf, debug_bytes: &mut u64) -> Option<(Context<Reader>, bool)> {
    let mut total = *debug_bytes;
    let dwarf = Dwarf::load(|id| {
        let bytes = read_section(elf, id, &mut total).ok_or(())?;
        Ok::<_, ()>(Reader::new(bytes.into(), LittleEndian))
    });
    let dwarf = dwarf.ok()?;
    let (mut headers, mut is_whole) = (dwarf.units(), true);
    while let Some(header) = headers.next().ok()? {
        is_whole &= dwarf.unit(header).is_ok();
    }
    let lines = Context::from_dwarf(dwarf).ok()?;
    *debug_bytes = total;
    Some((lines, is_whole))
}

fn read_section(elf: &Elf, id: SectionId, total: &mut u64) -> Option<Vec<u8>> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    let is_needed =
        !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes);
    let Some(section) = elf.section_by_name(id.name()).filter(|_| is_needed) else {
        return Some(Vec::new());
    };
    let range = section.compressed_file_range().ok()?;
    let size = range.uncompressed_size.max(range.compressed_size);
    *total = total.checked_add(size).filter(|&it| it <= MOST_DEBUG_BYTES)?;
    let stored = section.compressed_data().ok()?;
    match stored.format {
        CompressionFormat::None => Some(stored.data.into()),
        CompressionFormat::Zlib => {
            let mut bytes = Vec::new();
            ZlibDecoder::new(stored.data).take(size).read_to_end(&mut bytes).ok().map(|_| bytes)
        }
        _ => None,
    }
}

/// The innermost of the inlined functions that is the user's own, or else the outermost.
fn source_of(lines: &Context<Reader>, address: u64) -> Result<Place, gimli::Error> {
    let mut frames = lines.find_frames(address).skip_all_loads()?;
    let mut place = Place::default();
    while let Some(frame) = frames.next()? {
        let (path, line) = frame.location.map_or((None, None), |it| (it.file, it.line));
        place = Place {
            function: frame.function.map(|it| it.demangle().map(String::from)).transpose()?,
            file: path.and_then(|it| it.rsplit('/').next()).map(String::from),
            line: line.filter(|&it| it != 0),
            ..Place::default()
        };
        if path.is_some_and(|path| !SYSTEM_SOURCES.iter().any(|it| path.contains(it))) {
            break;
        }
    }
    Ok(place)
}
