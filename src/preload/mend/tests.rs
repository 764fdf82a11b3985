//! The CPU runs each instruction too, on ordinary memory, and must come to the same result.

use std::collections::HashSet;
use std::mem::discriminant;

use memmap2::MmapMut;

use super::decode::{Indexing, Instruction, LAST_REGISTER, Layout, Offset, decode, is_indivisible};
use super::execute::{General, Memory, Vectors};
use super::frame::{Frame, Records};
use super::pieces::{InPieces, pieces};

#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C)]
struct State(General, Vectors);

#[derive(Clone, Debug, PartialEq)]
#[repr(align(2048))]
struct Bytes([u8; 4096]);

/// The words that the assembler makes of these lines.
macro_rules! assembled {
    ($($line:literal),* $(,)?) => {{
        let (start, end): (*const u32, *const u32);
        // SAFETY: the lines are jumped over, and only read.
        unsafe {
            std::arch::asm!(".arch armv8.4-a", "adr {}, 2f", "adr {}, 3f", "b 3f", "2:", $($line,)* "3:",
                out(reg) start, out(reg) end);
            std::slice::from_raw_parts(start, end.offset_from(start) as usize)
        }
    }};
}

/// Runs `word` with the registers of `state`, all but the stack pointer.
fn on_cpu(word: u32, state: &mut State) {
    const NOP: u32 = 0xd503_201f;
    let function = assembled!(
        "sub sp, sp, #512; str x0, [sp]",
        ".irp n, 18,19,20,21,22,23,24,25,26,27,28,29,30; str x\\n, [sp, #8 * \\n]; .endr",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        "ldr q\\n, [x0, #256 + 16 * \\n]; .endr",
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,0",
        "ldr x\\n, [x0, #8 * \\n]; .endr",
        "nop",
        "str x0, [sp, #8]; ldr x0, [sp]",
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30",
        "str x\\n, [x0, #8 * \\n]; .endr",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        "str q\\n, [x0, #256 + 16 * \\n]; .endr",
        "ldr x1, [sp, #8]; str x1, [x0]",
        ".irp n, 18,19,20,21,22,23,24,25,26,27,28,29,30; ldr x\\n, [sp, #8 * \\n]; .endr",
        "add sp, sp, #512; ret",
    );
    let mut code = MmapMut::map_anon(4 * function.len()).unwrap();
    for (to, &from) in code.chunks_mut(4).zip(function) {
        to.copy_from_slice(&if from == NOP { word } else { from }.to_le_bytes());
    }
    let code = code.make_exec().unwrap();
    // SAFETY: the function keeps the integer registers that a call must, and the rest are named here.
    // The caller has aimed the instruction at its own memory.
    unsafe {
        std::arch::asm!("blr {}", in(reg) code.as_ptr(), in("x0") state, clobber_abi("C"));
    }
}

/// The architecture leaves the outcome open where one register has two roles.
fn is_defined(it: &Instruction) -> bool {
    let numbers = &it.registers[..it.count];
    let is_integer = matches!(it.layout, Layout::Unsigned | Layout::Signed { .. });
    let moves_its_base = is_integer && numbers.contains(&(it.base as u8));
    !(moves_its_base && it.indexing != Indexing::Plain
        || it.is_load && it.count == 2 && numbers[0] == numbers[1])
}

#[test]
fn random_loads_and_stores_give_the_cpus_own_registers_and_bytes() {
    // The bits that each class fixes, and their values.
    let classes = [
        (0x3b00_0000, 0x3900_0000),
        (0x3b00_0000, 0x3800_0000),
        (0x3b20_0c00, 0x3820_0800),
        (0x3a00_0000, 0x2800_0000),
        (0xbe80_0000, 0x0c80_0000),
        (0xbe9f_0000, 0x0c00_0000),
        (0xbe9f_0000, 0x0c9f_0000),
        (0xffff_ffe0, 0xd50b_7420),
    ];
    let (mut random, mut forms) = (fastrand::Rng::with_seed(64), HashSet::new());
    let mut memory = Box::new(Bytes([0; 4096]));
    for (fixed, value) in classes.into_iter().cycle().take(24_000) {
        let word = random.u32(..) & !fixed | value;
        let Some(it) = decode(word).filter(is_defined) else { continue };
        let is_own_index =
            matches!(it.offset, Offset::Register { number, .. } if number == it.base);
        if it.base == LAST_REGISTER || is_own_index && it.indexing == Indexing::Plain {
            continue;
        }
        let mut state = State::default();
        state.0.fill_with(|| random.u64(..));
        random.fill(state.1.as_flattened_mut());
        random.fill(&mut memory.0);
        state.0[it.base] = 0;
        let target = memory.0.as_mut_ptr() as usize + random.usize(..2048);
        state.0[it.base] = target.wrapping_sub(it.address(&state.0)) as u64;

        let (mut mended, before) = (state.clone(), memory.clone());
        on_cpu(word, &mut state);
        let expected = std::mem::replace(&mut *memory, *before);
        // SAFETY: the instruction is aimed at `memory`.
        it.execute(&mut mended.0, &mut mended.1, &mut unsafe { InPieces::new() }).unwrap();
        assert!(
            mended == state && *std::hint::black_box(&memory) == Box::new(expected),
            "{word:#010x}: {it:?}"
        );
        forms.insert((discriminant(&it.layout), it.is_load, it.count, it.bytes_each));
    }
    // Unsigned, signed, vectors, interleaved, lanes, replicated, and zeros.
    assert_eq!(forms.len(), 12 + 4 + 24 + 12 + 32 + 16 + 1);
}

#[test]
fn a_store_by_the_stack_pointer_moves_it_and_stores_zero_for_register_31() {
    struct Stored(Vec<(usize, Vec<u8>)>);
    impl Memory for Stored {
        fn load(&mut self, _: usize, _: &mut [u8]) -> Option<()> {
            None
        }
        fn store(&mut self, address: usize, from: &[u8]) -> Option<()> {
            self.0.push((address, from.to_vec()));
            Some(())
        }
    }
    let words = assembled!("stp w1, wzr, [sp, #-16]!", "ldr x1, [sp], #16");
    let (State(mut general, mut vectors), mut stored) = (State::default(), Stored(Vec::new()));
    (general[1], general[LAST_REGISTER]) = (7, 0x1010);
    let outcomes =
        words.iter().map(|&it| decode(it)?.execute(&mut general, &mut vectors, &mut stored));
    assert_eq!(Vec::from_iter(outcomes), [Some(()), None]);
    assert_eq!(stored.0, [(0x1000, vec![7, 0, 0, 0, 0, 0, 0, 0])]);
    // The load has failed, and so has changed nothing.
    assert_eq!((general[1], general[LAST_REGISTER]), (7, 0x1000));
}

#[test]
fn what_must_be_one_access_is_never_split() {
    let indivisible = assembled!(
        "ldxr x0, [x1]; stxr w2, x0, [x1]; ldaxp x0, x2, [x1]; stlxrh w2, w0, [x1]",
        "ldar x0, [x1]; stlr w0, [x1]; ldapr x0, [x1]; ldapur x0, [x1, #1]; stlur w0, [x1, #1]",
        "cas x0, x2, [x1]; casp x2, x3, x4, x5, [x1]; ldaddal w0, w2, [x1]; swp x0, x2, [x1]",
    );
    assert!(indivisible.iter().all(|&it| is_indivisible(it) && decode(it).is_none()));
    let others = assembled!("prfm pldl1keep, [x0]; ldraa x0, [x1]; dc civac, x0; add x0, x0, #1");
    assert!(others.iter().all(|&it| !is_indivisible(it) && decode(it).is_none()));
    assert_eq!((indivisible.len(), others.len()), (13, 4));
}

#[test]
fn pieces_are_aligned_as_wide_as_can_be_and_cover_each_byte_once() {
    for (address, len) in (64..96).flat_map(|address| (1..=64).map(move |len| (address, len))) {
        let mut done = 0;
        for piece in pieces(address, len) {
            let fits = |bytes| bytes <= 16 && (address + done) % bytes == 0 && done + bytes <= len;
            assert!(piece.start == done && piece.len().is_power_of_two());
            assert!(fits(piece.len()) && !fits(2 * piece.len()));
            done = piece.end;
        }
        assert_eq!(done, len);
    }
}

#[test]
fn a_loaded_vector_reaches_its_sve_register_in_the_frames_extra_space() {
    const SVE_BYTES: usize = 16 + 32 * 32;
    let mut frame = Bytes([0; 4096]);
    let (fpsimd, sve, start) = (size_of::<Frame>(), 2048, frame.0.as_ptr() as u64);
    assert_eq!(fpsimd, 288);
    let records = [
        (fpsimd, 0x4650_8001, 528, 0),
        (fpsimd + 528, 0x4558_5401, 32, start + sve as u64),
        (sve, 0x5356_4501, SVE_BYTES as u64, 32),
    ];
    for (at, kind, bytes, detail) in records {
        let header = [kind | bytes << 32, detail].map(u64::to_le_bytes);
        frame.0[at..at + 16].copy_from_slice(header.as_flattened());
    }
    frame.0[sve + 16..sve + SVE_BYTES].fill(1);
    // SAFETY: the bytes are laid out as the kernel's are.
    let mut records = unsafe { Records::after(frame.0.as_mut_ptr().cast()) }.unwrap();
    records.vectors()[2] = [9; 16];
    records.widen(2);
    let frame = std::hint::black_box(&frame);
    assert_eq!(frame.0[fpsimd + 16 + 2 * 16..][..16], [9; 16]);
    assert_eq!(
        frame.0[sve + 16 + 48..][..64],
        *[[1; 16], [9; 16], [0; 16], [1; 16]].as_flattened()
    );
}
