//! Finds the instructions by which an arm64 program can sync a cache without a driver.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::{
    Architecture, Object, ObjectSection, ObjectSegment, ReadCache, SectionKind, SegmentFlags,
};

use super::elf::{self, Elf};

/// `dc cvac`, `dc civac`, `dc cvap` and `dc ivac`. `dc cvau` serves only the instruction
/// cache, and `dc zva` is a store.
const SYNCS: [u32; 4] = [0xd50b_7a20, 0xd50b_7e20, 0xd50b_7c20, 0xd508_7620];
const REGISTER_BITS: u32 = 0x1f;
const CHUNK_BYTES: u64 = 1 << 16;

/// `None` if the file cannot be read. Code for another architecture has no such instruction.
pub fn has_cache_sync(object: &Path) -> Option<bool> {
    let cache = ReadCache::new(elf::open(object)?);
    let elf = Elf::parse(&cache).ok()?;
    if elf.architecture() != Architecture::Aarch64 {
        return Some(false);
    }
    let ranges = code_ranges(&elf);
    let file = cache.into_inner();
    ranges.into_iter().try_fold(false, |found, range| Some(found || scan(&file, range)?))
}

/// Offsets and sizes. Segments come second, because they hold constants as well as code.
fn code_ranges(elf: &Elf) -> Vec<(u64, u64)> {
    let sections = elf.sections().filter(|it| it.kind() == SectionKind::Text);
    let ranges = Vec::from_iter(sections.filter_map(|it| it.file_range()));
    if !ranges.is_empty() {
        return ranges;
    }
    let is_code =
        |it| matches!(it, SegmentFlags::Elf { p_flags } if p_flags & object::elf::PF_X != 0);
    elf.segments().filter(|it| is_code(it.flags())).map(|it| it.file_range()).collect()
}

fn scan(file: &File, (offset, bytes): (u64, u64)) -> Option<bool> {
    let (end, mut buffer) = (offset.checked_add(bytes)?, vec![0; CHUNK_BYTES as usize]);
    for start in (offset..end).step_by(buffer.len()) {
        let chunk = &mut buffer[..CHUNK_BYTES.min(end - start) as usize];
        file.read_exact_at(chunk, start).ok()?;
        let mut words = chunk.chunks_exact(4).flat_map(<[u8; 4]>::try_from).map(u32::from_le_bytes);
        if words.any(|word| SYNCS.contains(&(word & !REGISTER_BITS))) {
            return Some(true);
        }
    }
    Some(false)
}
