//! Every routine copies the span, and nothing but the span.

use proptest::prelude::*;

use super::DIRECTIONS;
use crate::copy::{Copier, Direction, MappingType, Routine, arch};

const GUARD: usize = 256;
const MAPPINGS: [MappingType; 3] =
    [MappingType::Cached, MappingType::WriteCombined, MappingType::StronglyOrdered];

/// Where a span lies past a 128-byte boundary, on each side, and its length.
#[derive(Clone, Copy, Debug)]
struct Span {
    dst_offset: usize,
    src_offset: usize,
    len: usize,
}

/// The source's bytes are under 251, so the guard's value is never one of them.
fn copies_exactly(span: Span, copy: impl FnOnce(*mut u8, *const u8, usize)) -> bool {
    let room = span.len + 2 * GUARD + 256;
    let source: Vec<u8> = (0..room).map(|index| ((index + index / 251) % 251) as u8).collect();
    let mut destination = vec![0xff; room];
    let from = source.as_ptr().align_offset(128) + GUARD + span.src_offset;
    let to = destination.as_ptr().align_offset(128) + GUARD + span.dst_offset;
    let mut expected = destination.clone();
    expected[to..][..span.len].copy_from_slice(&source[from..][..span.len]);
    copy(destination[to..].as_mut_ptr(), source[from..].as_ptr(), span.len);
    destination == expected
}

fn check_every_routine(span: Span) {
    for routine in Routine::allowed(MappingType::Cached) {
        for direction in DIRECTIONS {
            // SAFETY: the spans lie in two vectors.
            let copy = |dst, src, len| unsafe {
                routine.copy(MappingType::StronglyOrdered, direction, dst, src, len)
            };
            assert!(copies_exactly(span, copy), "{} {direction:?} {span:?}", routine.name);
        }
    }
}

fn check_copier(copier: &Copier, span: Span) {
    for direction in DIRECTIONS {
        // SAFETY: the spans lie in two vectors.
        let copy = |dst, src, len| unsafe { _ = copier.copy(direction, dst, src, len) };
        assert!(copies_exactly(span, copy), "{direction:?} {span:?}");
    }
}

fn spans(lens: impl Strategy<Value = usize>) -> impl Strategy<Value = Span> {
    (0..128usize, 0..128usize, lens).prop_map(|(dst_offset, src_offset, len)| Span {
        dst_offset,
        src_offset,
        len,
    })
}

proptest! {
    #![proptest_config(crate::seeded_cases(400))]

    #[test]
    fn every_routine_copies_any_span(span in spans(prop_oneof![4 => 0..700usize, 4 => 0..13_000usize, 1 => 32_000..100_000usize])) {
        check_every_routine(span);
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(8))]

    #[test]
    fn threads_share_any_span(
        span in spans(2 * arch::BYTES_PER_THREAD - 1..5 * arch::BYTES_PER_THREAD),
        threads in 2..6usize,
        mapping in proptest::sample::select(&MAPPINGS[..]),
    ) {
        let mut copier = Copier::new(mapping);
        copier.set_threads(threads);
        (0..4).for_each(|_| check_copier(&copier, span));
    }
}

#[test]
fn every_routine_copies_a_long_span_at_every_shift() {
    for (dst_offset, src_offset) in (0..64).map(|shift| (shift, 0)).chain([(0, 5)]) {
        check_every_routine(Span { dst_offset, src_offset, len: 33_000 + dst_offset });
    }
}

#[test]
fn every_routine_copies_every_short_length() {
    for len in 0..=400 {
        for (dst_offset, src_offset) in [(0, 0), (1, 1), (0, 63), (32, 0), (4, 8)] {
            check_every_routine(Span { dst_offset, src_offset, len });
        }
    }
}

#[test]
fn names_are_unique() {
    let names = std::collections::BTreeSet::from_iter(arch::ROUTINES.map(|each| each.name));
    assert_eq!(names.len(), arch::ROUTINES.len());
}

#[test]
fn every_first_guess_is_a_routine_that_is_raced_there() {
    for (mapping, direction) in MAPPINGS.into_iter().flat_map(|it| DIRECTIONS.map(|way| (it, way)))
    {
        for len in (0..usize::BITS).map(|power| 1 << power).chain([0, usize::MAX]) {
            let guess = arch::first_guess(mapping, direction, len);
            assert!(guess.is_raced(mapping, direction), "{} at {len}", guess.name);
        }
    }
}

#[test]
fn every_copy_of_a_race_is_right_whatever_pieces_it_is_cut_into() {
    for (mapping, len) in
        MAPPINGS.into_iter().flat_map(|it| [300, 9001, 70_001].map(|len| (it, len)))
    {
        let copier = Copier::new(mapping);
        (0..110).for_each(|_| check_copier(&copier, Span { dst_offset: 5, src_offset: 70, len }));
    }
}

#[test]
fn a_named_routine_serves_one_direction_at_every_size() {
    let mut copier = Copier::new(MappingType::StronglyOrdered);
    copier.use_routine(Direction::Read, "u32").unwrap();
    assert_eq!([1, 1 << 30].map(|len| copier.routine_name(Direction::Read, len)), ["u32"; 2]);
    assert_ne!(copier.routine_name(Direction::Write, 1), "u32");
}

#[test]
fn libc_cannot_be_named_for_a_device_mapping() {
    let name_libc = |mapping| Copier::new(mapping).use_routine(Direction::Write, "libc");
    name_libc(MappingType::Cached).unwrap();
    let message = name_libc(MappingType::WriteCombined).unwrap_err().to_string();
    assert!(message.contains("\"libc\"") && message.contains("u64-32, u32, u8"), "{message}");
}

#[test]
fn a_tuned_copier_still_copies() {
    let span = Span { dst_offset: 3, src_offset: 9, len: 5000 };
    let (mut mapped, mut heap) = (vec![1; span.len], vec![2; span.len]);
    for mapping in MAPPINGS {
        let mut copier = Copier::new(mapping);
        for (direction, len) in DIRECTIONS.into_iter().flat_map(|d| [(d, 0), (d, span.len)]) {
            let budget = std::time::Duration::from_millis(5);
            // SAFETY: both vectors hold `len` bytes.
            unsafe {
                copier.tune(direction, (mapped.as_mut_ptr(), heap.as_mut_ptr()), (len, len), budget)
            };
        }
        check_copier(&copier, span);
    }
}
