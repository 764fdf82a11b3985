//! Decodes A64.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{
    InstDecoder, Instruction, Opcode, Operand, SIMDSizeCode, ShiftStyle, SizeCode,
};

use super::{Flow, Operation, Register, Source, Sum, Transfer, UNKNOWN, Width, bits};

const DC_ZVA: u32 = 0xd50b_7420;
/// In most operands, the stack pointer's number means zero.
const ZERO: u16 = 31;

pub fn decode(code: &[u8]) -> Option<Operation> {
    let word = u32::from_le_bytes(*code.first_chunk()?);
    let mut it = Operation { length: 4, ..Operation::default() };
    let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(code)) else {
        return Some(Operation { flow: Flow::Call, ..it });
    };
    it.flow = flow(&instruction, word);
    if word & !0x1f == DC_ZVA {
        // It faults in device memory at any address.
        let register = bits(word, 0, 5) as u16;
        let address = Sum::of(if register == ZERO { UNKNOWN } else { register as Register });
        it.transfers.push(Transfer { address, is_store: true, bytes: None });
        it.text = format!("dc zva, x{register}");
    } else if word & 0x0a00_0000 == 0x0800_0000 {
        add_transfer(&mut it, &instruction, word);
    } else if it.flow == Flow::Next && !only_reads(instruction.opcode) {
        let source = result(&instruction).unwrap_or(Source::Unknown);
        it.writes.extend(general(instruction.operands[0]).map(|register| (register, source)));
    }
    Some(it)
}

fn only_reads(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::CCMP | Opcode::CCMN | Opcode::SYS(_))
}

fn flow(instruction: &Instruction, word: u32) -> Flow {
    let offset = instruction.operands.iter().find_map(|it| match it {
        Operand::PCOffset(offset) => Some(*offset),
        _ => None,
    });
    let (is_by_register, is_exception) = (bits(word, 25, 7) == 0x6b, bits(word, 24, 8) == 0xd4);
    match (instruction.opcode, offset) {
        (Opcode::B, Some(offset)) => Flow::Jump(offset),
        (
            Opcode::Bcc(_)
            | Opcode::BCcc(_)
            | Opcode::CBZ
            | Opcode::CBNZ
            | Opcode::TBZ
            | Opcode::TBNZ,
            Some(offset),
        ) => Flow::Branch(offset),
        (Opcode::BL | Opcode::UDF | Opcode::Invalid, _) => Flow::Call,
        _ if is_exception || is_by_register && bits(word, 21, 1) == 1 => Flow::Call,
        _ if is_by_register => Flow::Leave,
        _ => Flow::Next,
    }
}

fn general(operand: Operand) -> Option<Register> {
    match operand {
        Operand::Register(_, ZERO) => None,
        Operand::Register(_, number) | Operand::RegisterOrSP(_, number) => Some(number as Register),
        _ => None,
    }
}

fn width(operand: Operand) -> Width {
    match operand {
        Operand::Register(SizeCode::W, _) | Operand::RegisterOrSP(SizeCode::W, _) => {
            Width::Unsigned32
        }
        _ => Width::Whole,
    }
}

fn shifted(register: u16, style: ShiftStyle, amount: u8) -> Sum {
    let (register, width) = match style {
        _ if register == ZERO => return Sum::default(),
        ShiftStyle::LSL | ShiftStyle::UXTX | ShiftStyle::SXTX => {
            (register as Register, Width::Whole)
        }
        ShiftStyle::UXTW => (register as Register, Width::Unsigned32),
        ShiftStyle::SXTW => (register as Register, Width::Signed32),
        _ => (UNKNOWN, Width::Whole),
    };
    Sum::scaled(register, width, 1 << (amount & 63))
}

/// The address, and what the base register becomes if it changes.
fn address(operand: Operand) -> Option<(Sum, Option<Sum>)> {
    let at = |base: u16| Sum::of(base as Register);
    Some(match operand {
        Operand::RegPreIndex(base, offset, writes_back) => {
            let address = at(base).plus(offset.into());
            (address, writes_back.then_some(address))
        }
        Operand::RegPostIndex(base, step) => (at(base), Some(at(base).plus(step.into()))),
        Operand::RegPostIndexReg(base, step) => {
            (at(base), Some(shifted(step, ShiftStyle::LSL, 0).onto(base as Register, true)))
        }
        Operand::RegRegOffset(base, index, _, style, amount) => {
            (shifted(index, style, amount).onto(base as Register, true), None)
        }
        Operand::PCOffset(_) => (Sum::of(UNKNOWN), None),
        _ => return None,
    })
}

fn add_transfer(it: &mut Operation, instruction: &Instruction, word: u32) {
    use Opcode::*;
    let (opcode, [first, second, ..]) = (instruction.opcode, instruction.operands);
    let Some((address, new_base)) = instruction.operands.into_iter().find_map(address) else {
        return;
    };
    if matches!(opcode, PRFM | PRFUM) {
        return;
    }
    it.text = instruction.to_string();
    // Hundreds of opcodes differ only in size and ordering, and their names tell them apart.
    let is_store = it.text.starts_with("st");
    let is_swap = it.text.starts_with("cas");
    let is_atomic = word & 0x3f20_0c00 == 0x3820_0000 && !matches!(opcode, LDAPR | LDAPRB | LDAPRH);
    let bytes = Some(access_bytes(instruction, word));
    if is_swap || is_atomic {
        it.transfers.extend([false, true].map(|is_store| Transfer { address, is_store, bytes }));
    } else {
        it.transfers.push(Transfer { address, is_store, bytes });
    }
    let loaded = |width| Source::Loaded(address, width);
    let written = match opcode {
        LDR | LDUR => vec![(first, loaded(width(first)))],
        LDRSW | LDURSW => vec![(first, loaded(Width::Signed32))],
        STXR | STXRB | STXRH | STXP | STLXR | STLXRB | STLXRH | STLXP => {
            vec![(first, Source::Unknown)]
        }
        _ if is_swap => vec![(first, Source::Unknown)],
        _ if is_atomic => vec![(second, Source::Unknown)],
        _ if is_store => vec![],
        _ => vec![(first, Source::Unknown), (second, Source::Unknown)],
    };
    it.writes.extend(written.into_iter().filter_map(|(to, source)| Some((general(to)?, source))));
    if let Operand::RegisterPair(_, number) = first {
        (number..ZERO.min(number + 2)).for_each(|number| it.overwrite(number as Register));
    }
    if let Some((base, sum)) = address.base.zip(new_base) {
        it.advance(base, sum);
    }
}

fn access_bytes(instruction: &Instruction, word: u32) -> u32 {
    let is_wide = bits(word, 30, 1);
    match (instruction.opcode, instruction.operands[0]) {
        (
            _,
            Operand::SIMDRegister(size, _)
            | Operand::SIMDRegisterGroup(_, _, size, _)
            | Operand::SIMDRegisterGroupLane(_, size, ..),
        ) => match size {
            SIMDSizeCode::B => 1,
            SIMDSizeCode::H => 2,
            SIMDSizeCode::S => 4,
            SIMDSizeCode::D => 8,
            SIMDSizeCode::Q => 16,
        },
        // An exclusive pair is one access, and any other pair is two.
        (Opcode::LDXP | Opcode::LDAXP | Opcode::STXP | Opcode::STLXP | Opcode::CASP(_), _) => {
            8 << is_wide
        }
        (Opcode::LDP | Opcode::LDPSW | Opcode::LDNP | Opcode::STP | Opcode::STNP, _) => {
            4 << bits(word, 31, 1)
        }
        _ if matches!(instruction.operands[1], Operand::PCOffset(_)) => 4 << is_wide,
        _ => 1 << bits(word, 30, 2),
    }
}

/// What an instruction leaves in its destination, if it is of a kind that computes addresses.
fn result(instruction: &Instruction) -> Option<Source> {
    let [to, first, second, third] = instruction.operands;
    let value = |operand| match operand {
        Operand::Immediate(value) => Some(Sum::constant(value.into())),
        Operand::ImmShift(value, shift) => Some(Sum::constant(i64::from(value) << (shift & 63))),
        Operand::RegShift(style, amount, _, register) => Some(shifted(register, style, amount)),
        _ => general(operand).map(|it| Sum::scaled(it, Width::Whole, 1)),
    };
    let sum = match (instruction.opcode, second, third) {
        (Opcode::ADD | Opcode::ADDS, ..) => value(second)?.onto(general(first)?, true),
        (Opcode::SUB | Opcode::SUBS, ..) => value(second)?.onto(general(first)?, false),
        (Opcode::MOVZ, ..) => value(first)?,
        (Opcode::ORR, Operand::RegShift(ShiftStyle::LSL, 0, _, from @ ..ZERO), _)
            if general(first).is_none() =>
        {
            Sum::of(from as Register)
        }
        (
            opcode @ (Opcode::UBFM | Opcode::SBFM),
            Operand::Immediate(rotation),
            Operand::Immediate(top),
        ) if width(to) == Width::Whole => {
            let shift = 64u32.wrapping_sub(rotation) % 64;
            let width = match top {
                _ if top + shift == 63 => Width::Whole,
                31 if shift < 32 && opcode == Opcode::SBFM => Width::Signed32,
                31 if shift < 32 => Width::Unsigned32,
                _ => return None,
            };
            Sum::scaled(general(first)?, width, 1 << shift)
        }
        _ => return None,
    };
    Some(Source::Sum(sum, width(to)))
}
