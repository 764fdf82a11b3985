//! Decodes the NEON and VFP instructions of 32-bit ARM, most of which yaxpeax lacks.
//!
//! With Thumb's first halfword on top, the two instruction sets differ only in the highest byte.

use super::{Operation, Register, Sum, Transfer, UNKNOWN, Width, bits};

pub const PC: Register = 15;

/// A read of the program counter gives a value that the snapshot does not hold.
pub fn readable(number: Register) -> Register {
    if number == PC { UNKNOWN } else { number }
}

/// Whether it was one of them, or another coprocessor's.
pub fn decode(it: &mut Operation, word: u32, is_thumb: bool) -> bool {
    let top = bits(word, 24, 8);
    let (structures, arithmetic) =
        if is_thumb { (0xf9, [0xef, 0xff]) } else { (0xf4, [0xf2, 0xf3]) };
    let register = |lowest| bits(word, lowest, 4) as Register;
    let is_load = bits(word, 20, 1) == 1;
    match top & 0xf {
        _ if top == structures && !is_load => add_structures(it, word),
        _ if arithmetic.contains(&top) => {}
        // A move between two core registers and the coprocessor's.
        0xc if bits(word, 21, 3) == 0b010 => {
            [12, 16].into_iter().filter(|_| is_load).for_each(|at| it.overwrite(register(at)));
        }
        0xc | 0xd if top < 0xf0 && bits(word, 9, 3) == 0b101 => add_registers(it, word),
        // The program counter's number here means the flags.
        0xe if is_load && bits(word, 4, 1) == 1 && register(12) != PC => it.overwrite(register(12)),
        0xc..=0xe => {}
        _ => return false,
    }
    true
}

/// `vldr`, `vstr`, `vldm` and `vstm`, which access words whatever the registers' size.
fn add_registers(it: &mut Operation, word: u32) {
    let [is_load, writes_back, goes_up, is_before] =
        [20, 21, 23, 24].map(|at| bits(word, at, 1) == 1);
    let (number, is_store) = (bits(word, 16, 4) as Register, !is_load);
    let (base, step) =
        (readable(number), i64::from(bits(word, 0, 8)) * if goes_up { 4 } else { -4 });
    let address = Sum::of(base).plus(if is_before { step } else { 0 });
    it.transfers.push(Transfer { address, is_store, bytes: Some(4) });
    let verb = if is_store { "vst" } else { "vld" };
    it.text = if is_before && !writes_back {
        format!("{verb}r [r{number}, {step}]")
    } else {
        format!("{verb}m r{number}{}", if writes_back { "!" } else { "" })
    };
    if writes_back {
        it.advance(base, Sum::of(base).plus(step));
    }
}

/// `vld1` to `vld4` and `vst1` to `vst4`.
fn add_structures(it: &mut Operation, word: u32) {
    let (number, is_store) = (bits(word, 16, 4) as Register, bits(word, 21, 1) == 0);
    let shape =
        if bits(word, 23, 1) == 0 { Shape::of_registers(word) } else { Shape::of_lanes(word) };
    let Some(Shape { members, element_bytes, total_bytes, alignment }) = shape else { return };
    let base = readable(number);
    it.transfers.push(Transfer {
        address: Sum::of(base),
        is_store,
        bytes: Some(element_bytes.max(alignment)),
    });
    let verb = if is_store { "vst" } else { "vld" };
    let promise = if alignment > 1 { format!(":{}", alignment * 8) } else { String::new() };
    it.text = format!("{verb}{members}.{} [r{number}{promise}]", element_bytes * 8);
    match bits(word, 0, 4) as Register {
        15 => {}
        13 => it.advance(base, Sum::of(base).plus(total_bytes.into())),
        step => it.advance(base, Sum::scaled(step, Width::Whole, 1).onto(base, true)),
    }
}

struct Shape {
    /// The digit in its name.
    members: u32,
    element_bytes: u32,
    total_bytes: u32,
    /// What the instruction itself asks for, or 1.
    alignment: u32,
}

impl Shape {
    fn of_registers(word: u32) -> Option<Self> {
        /// The members and the number of registers, by the type field.
        const TYPES: [(u32, u32); 11] = [
            (4, 4),
            (4, 4),
            (1, 4),
            (2, 4),
            (3, 3),
            (3, 3),
            (1, 3),
            (1, 1),
            (2, 2),
            (2, 2),
            (1, 2),
        ];
        let &(members, registers) = TYPES.get(bits(word, 8, 4) as usize)?;
        let alignment = [1, 8, 16, 32][bits(word, 4, 2) as usize];
        Some(Self {
            members,
            element_bytes: 1 << bits(word, 6, 2),
            total_bytes: registers * 8,
            alignment,
        })
    }

    fn of_lanes(word: u32) -> Option<Self> {
        let members = bits(word, 8, 2) + 1;
        let (element_bytes, is_aligned) = match bits(word, 10, 2) {
            // It loads all lanes alike, and has its size elsewhere.
            3 => (1 << bits(word, 6, 2).min(2), bits(word, 4, 1) == 1),
            2 => (4, bits(word, 4, 2) != 0),
            size => (1 << size, bits(word, 4, 1) == 1),
        };
        let total_bytes = members * element_bytes;
        // Four words may ask for 8 bytes or for 16. The lesser is true of both.
        let alignment = if is_aligned && members != 3 { total_bytes.min(8) } else { 1 };
        Some(Self { members, element_bytes, total_bytes, alignment })
    }
}
