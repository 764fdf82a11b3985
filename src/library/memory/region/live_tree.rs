//! Looks for the live device tree in a range of DDR, before anything is written there.
//!
//! Linux keeps using the flattened tree where the boot loader left it, even if `mem=` has cut that
//! memory off, and often nothing lists the place. Boot loaders leave other trees behind too, which
//! are dead, so a tree counts only if it is the one that the kernel booted with.

use std::collections::HashMap;

use crate::system::{Span, System, TREE_MAGIC};

/// Older kernels cannot boot with a tree outside their RAM.
pub const POSSIBLE_SINCE: (u32, u32) = (4, 2);
const WORD: usize = 4;
/// Boot loaders start a tree that they have moved on a page.
const PAGE: usize = 4096;
/// The most that a 64-bit ARM kernel accepts.
const LARGEST_TREE: usize = 2 << 20;
/// This many bytes of a tree, if they start with no zero word, match no other data by chance.
const SAMPLE: usize = 4 * WORD;

/// The offsets that the tree takes in `len` bytes of memory, whose aligned words `word_at` loads.
/// It loads only a few words a page, since such memory is slow.
pub fn find(len: usize, word_at: impl Fn(usize) -> [u8; WORD], system: &System) -> Option<Span> {
    let len = len - len % WORD;
    let found = match &system.layout().boot_tree {
        Some(tree) => by_content(len, word_at, &tree.bytes),
        None if system.kernel_version().is_some_and(|version| version < POSSIBLE_SINCE) => None,
        None => by_command_line(len, word_at, system.boot_arguments()),
    };
    found.map(|(start, end)| Span { start: start as u64, end: end as u64 })
}

/// Finds any part of `tree`, at any multiple of a word.
fn by_content(
    len: usize,
    word_at: impl Fn(usize) -> [u8; WORD],
    tree: &[u8],
) -> Option<(usize, usize)> {
    let used = tree.iter().rposition(|&byte| byte != 0)? + 1;
    let mut places: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for (place, sample) in tree.windows(SAMPLE).enumerate().step_by(WORD) {
        places.entry(sample).or_default().push(place);
    }
    let lies_at = |probe: usize, in_tree: usize| {
        let (start, skipped) = (probe.saturating_sub(in_tree), in_tree.saturating_sub(probe));
        let part = &tree[skipped..tree.len().min(skipped + len - start)];
        let mut words = part.chunks_exact(WORD).enumerate();
        let is_equal = words.all(|(index, word)| word_at(start + index * WORD) == word);
        is_equal.then_some((start, start + part.len()))
    };
    // At least sixteen probes land in a whole tree, so some miss its runs of zeros. A part that
    // reaches in at either end may be short.
    let stride = (used / 16 / WORD * WORD).clamp(WORD, PAGE);
    let ends = (0..stride.min(len)).chain(len.saturating_sub(stride)..len).step_by(WORD);
    let probes = (0..len).step_by(stride).chain(ends);
    probes.filter(|&at| at + SAMPLE <= len && word_at(at) != [0; WORD]).find_map(|probe| {
        let sample = [0, 1, 2, 3].map(|index| word_at(probe + index * WORD));
        places.get(sample.as_flattened())?.iter().find_map(|&in_tree| lies_at(probe, in_tree))
    })
}

/// Without root the tree's bytes are unknown. Only the live one has this boot's command line.
fn by_command_line(
    len: usize,
    word_at: impl Fn(usize) -> [u8; WORD],
    command_line: Option<String>,
) -> Option<(usize, usize)> {
    let wanted = command_line.unwrap_or_default() + "\0";
    let starts =
        (0..len.saturating_sub(WORD)).step_by(PAGE).filter(|&at| word_at(at) == TREE_MAGIC);
    starts.into_iter().find_map(|start| {
        let size = u32::from_be_bytes(word_at(start + WORD)) as usize;
        let end = len.min(start + Some(size).filter(|&size| size <= LARGEST_TREE)?);
        let bytes = Vec::from_iter((start..end).step_by(WORD).flat_map(&word_at));
        bytes.windows(wanted.len()).any(|it| it == wanted.as_bytes()).then_some((start, end))
    })
}
