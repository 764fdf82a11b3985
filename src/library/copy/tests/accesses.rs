//! What the compiled routines really do to the device side.

use super::DIRECTIONS;
use super::watch::{Access, accesses};
use crate::copy::{Copier, Direction, MappingType, Routine, U8, U32, arch, copy_bare};

#[derive(Clone, Copy, Debug)]
struct Span {
    direction: Direction,
    device_offset: usize,
    heap_offset: usize,
    len: usize,
}

impl Span {
    fn aligned(direction: Direction, len: usize) -> Self {
        Self { direction, device_offset: 0, heap_offset: 0, len }
    }

    fn watch(self, copy: impl FnOnce(*mut u8, *const u8)) -> Vec<Access> {
        let mut room = vec![0u8; self.len + 256];
        let start = room.as_ptr().align_offset(64) + self.heap_offset;
        let heap = room[start..].as_mut_ptr();
        accesses(|pages| {
            let device = pages.wrapping_add(self.device_offset);
            if self.direction == Direction::Write { copy(device, heap) } else { copy(heap, device) }
        })
    }

    fn accesses_of(self, routine: &Routine) -> Vec<Access> {
        // SAFETY: both sides have room for `len` bytes.
        self.watch(|dst, src| unsafe {
            routine.copy(MappingType::StronglyOrdered, self.direction, dst, src, self.len)
        })
    }

    /// The offset and width of each access. The copy is known to be right, so an access is at
    /// least as wide as the gap to the next one.
    fn widths(self, accesses: &[Access]) -> Vec<(usize, usize)> {
        let mut offsets: Vec<_> = accesses.iter().map(|access| access.offset).collect();
        offsets.sort_unstable();
        assert_eq!(offsets.first(), Some(&self.device_offset), "{self:?}");
        offsets.push(self.device_offset + self.len);
        offsets.windows(2).map(|pair| (pair[0], pair[1] - pair[0])).collect()
    }

    /// A repeated access has no width, and an overlapping one an odd width or address.
    fn is_aligned(self, accesses: &[Access]) -> bool {
        let is_natural =
            |&(at, width): &(usize, usize)| width.is_power_of_two() && at % width.min(64) == 0;
        self.widths(accesses).iter().all(is_natural)
    }
}

fn awkward_spans() -> impl Iterator<Item = Span> {
    let shapes =
        [(0, 0, 1), (1, 0, 2), (1, 2, 6), (3, 0, 45), (0, 1, 127), (1, 0, 446), (36, 7, 700)];
    DIRECTIONS.into_iter().flat_map(move |direction| {
        shapes.map(|(device_offset, heap_offset, len)| Span {
            direction,
            device_offset,
            heap_offset,
            len,
        })
    })
}

#[test]
fn routines_for_device_mappings_touch_each_byte_once_and_aligned() {
    for routine in Routine::allowed(MappingType::StronglyOrdered) {
        for span in awkward_spans() {
            let accesses = span.accesses_of(routine);
            assert!(span.is_aligned(&accesses), "{} {span:?}: {accesses:x?}", routine.name);
        }
    }
}

#[test]
fn a_copier_aligns_the_device_side_in_both_directions() {
    for mapping in [MappingType::WriteCombined, MappingType::StronglyOrdered] {
        let copier = Copier::new(mapping);
        let long = DIRECTIONS.map(|direction| Span {
            direction,
            device_offset: 5,
            heap_offset: 2,
            len: 5000,
        });
        for span in awkward_spans().chain(long) {
            // SAFETY: both sides have room for `len` bytes.
            let accesses = span
                .watch(|dst, src| unsafe { _ = copier.copy(span.direction, dst, src, span.len) });
            assert!(span.is_aligned(&accesses), "{mapping:?} {span:?}: {accesses:x?}");
        }
    }
}

#[test]
fn a_bare_pointer_gets_ascending_aligned_accesses_from_every_routine_that_is_raced() {
    let is_ascending = |accesses: &[Access]| accesses.is_sorted_by(|a, b| a.offset < b.offset);
    for direction in DIRECTIONS {
        let span = Span { direction, device_offset: 3, heap_offset: 8, len: 40_000 };
        for routine in
            arch::ROUTINES.iter().filter(|it| it.is_raced(MappingType::StronglyOrdered, direction))
        {
            assert!(is_ascending(&span.accesses_of(routine)), "{}", routine.name);
        }
        // The first copy is cut into a piece for each routine.
        // SAFETY: both sides have room for `len` bytes.
        let accesses =
            span.watch(|dst, src| unsafe { _ = copy_bare(direction, dst, src, span.len) });
        assert!(is_ascending(&accesses) && span.is_aligned(&accesses), "{direction:?}");
    }
}

#[test]
fn the_check_catches_a_routine_that_aligns_the_wrong_side() {
    let swapped = Routine::new("swapped", U32.read, U32.write);
    for direction in DIRECTIONS {
        let span = Span { direction, device_offset: 1, heap_offset: 0, len: 64 };
        assert!(!span.is_aligned(&span.accesses_of(&swapped)));
    }
}

#[test]
fn u8_u32_and_vector_keep_their_width() {
    let vector_width = match arch::vector().name {
        "avx512-256" => 64,
        "avx2-128" | "neon-64" | "ldm-32-pld192" | "ldp-64" => 32,
        _ => 16,
    };
    for (routine, width) in [(&U8, 1), (&U32, 4), (arch::vector(), vector_width)] {
        for span in DIRECTIONS.map(|direction| Span::aligned(direction, 1024)) {
            let offsets: Vec<_> =
                span.accesses_of(routine).iter().map(|each| each.offset).collect();
            assert_eq!(offsets, Vec::from_iter((0..span.len).step_by(width)), "{}", routine.name);
        }
    }
}

/// Those that are written for this architecture, and that a device mapping may have.
fn own_routines() -> impl Iterator<Item = &'static Routine> {
    Routine::allowed(MappingType::StronglyOrdered).filter(|routine| !routine.name.starts_with('u'))
}

/// The family that an ARM load or store belongs to, from the architecture manual's encodings.
#[cfg(target_arch = "arm")]
fn family(code: u32) -> String {
    match code {
        _ if code >> 24 == 0xf4 => "neon-64".into(),
        _ if code & 0x0f20_0f00 == 0x0d00_0b00 => "vldr-64".into(),
        _ if code & 0x0e00_0f00 == 0x0c00_0b00 => format!("vldm-{}", 4 * (code & 0xff)),
        _ if code & 0x0e00_0000 == 0x0800_0000 => {
            format!("ldm-{}", 4 * (code & 0xffff).count_ones())
        }
        _ => format!("{code:#x}"),
    }
}

#[cfg(target_arch = "aarch64")]
fn family(code: u32) -> String {
    match code & 0xff80_0000 {
        0xad00_0000 => "ldp".into(),
        0xac00_0000 => "ldnp".into(),
        0x4c00_0000 => "ld1".into(),
        _ => format!("{code:#x}"),
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[test]
fn each_routine_uses_the_instruction_in_its_name() {
    for routine in own_routines() {
        for (direction, heap_offset) in DIRECTIONS.into_iter().flat_map(|d| [(d, 0), (d, 1)]) {
            let span = Span { heap_offset, ..Span::aligned(direction, 256) };
            let accesses = span.accesses_of(routine);
            assert!(!accesses.is_empty());
            for family in accesses.iter().map(|access| family(access.code)) {
                assert!(routine.name.starts_with(&family), "{} ran {family}", routine.name);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn each_routine_stores_by_the_instruction_in_its_name() {
    for routine in own_routines().filter(|routine| !routine.is_for_reads) {
        let first = Span::aligned(Direction::Write, 256).accesses_of(routine)[0];
        // The prefix gives the instruction set. EVEX puts the opcode out of sight.
        let (set, opcode) = match first.code.to_le_bytes() {
            [0xf3, 0x48, 0xa5, _] => ("rep-movsq", None),
            [0x66, 0x0f, opcode, _] => ("sse2", Some(opcode)),
            [0xc5, _, opcode, _] => ("avx2", Some(opcode)),
            [0x62, ..] => ("avx512", None),
            other => panic!("{} ran {other:x?}", routine.name),
        };
        assert!(routine.name.starts_with(set), "{} ran {set}", routine.name);
        let (movntdq, movdqa) = (0xe7, 0x7f);
        let named = if routine.name.contains("stream") { movntdq } else { movdqa };
        assert!(opcode.is_none_or(|opcode| opcode == named), "{} ran {opcode:x?}", routine.name);
    }
}
