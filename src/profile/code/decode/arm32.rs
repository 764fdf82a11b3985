//! Decodes A32 and Thumb-2.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv7::{
    ConditionCode, InstDecoder, Instruction, Opcode, Operand, Reg, RegShift, RegShiftStyle,
    ShiftStyle,
};

use super::arm32_vector::{self, PC, readable};
use super::{Flow, Operation, Register, Source, Sum, Transfer, UNKNOWN, Width, bits};

const SP: Register = 13;

pub fn decode(code: &[u8], is_thumb: bool) -> Option<Operation> {
    let is_short = is_thumb && *code.get(1)? < 0xe8;
    let mut it = Operation { length: if is_short { 2 } else { 4 }, ..Operation::default() };
    if !is_short {
        let word = u32::from_le_bytes(*code.first_chunk()?);
        let word = if is_thumb { word.rotate_left(16) } else { word };
        if arm32_vector::decode(&mut it, word, is_thumb)
            || !is_thumb && decode_missing(&mut it, word)
        {
            return Some(it);
        }
    }
    let decoder = InstDecoder::default().with_thumb_mode(is_thumb);
    let Ok(instruction) = decoder.decode(&mut U8Reader::new(code)) else {
        return Some(Operation { flow: Flow::Call, ..it });
    };
    if let Some(flow) = flow(&instruction, it.length as i64) {
        it.flow = flow;
    } else if !add_multiple(&mut it, &instruction) && !add_single(&mut it, &instruction) {
        add_result(&mut it, &instruction);
    }
    if !it.transfers.is_empty() {
        it.text = instruction.to_string();
    }
    if it.writes.iter().any(|write| write.0 == PC) {
        it.flow = Flow::Leave;
    }
    if instruction.condition != ConditionCode::AL {
        match it.flow {
            Flow::Jump(offset) => it.flow = Flow::Branch(offset),
            Flow::Call | Flow::Leave => {
                it = Operation { length: it.length, flow: Flow::MayLeave, ..Operation::default() }
            }
            _ => {}
        }
    }
    Some(it)
}

/// The A32 instructions that yaxpeax lacks, none of which accesses memory.
fn decode_missing(it: &mut Operation, word: u32) -> bool {
    let is_hint = word & 0x0fff_ff00 == 0x0320_f000;
    let is_prefetch_or_barrier = bits(word, 26, 6) == 0b11_1101;
    if is_hint || is_prefetch_or_barrier {
        return true;
    }
    // yaxpeax panics at a pair of registers that starts with the last one, which is no instruction.
    let is_pair = word & 0x0e10_00d0 == 0xd0 || word & 0x0ff0_00f0 == 0x01b0_0090;
    if is_pair && bits(word, 12, 4) == 15 || word & 0x0ff0_00ff == 0x01a0_009f {
        it.flow = Flow::Call;
        return true;
    }
    let is_media = word & 0x0e00_0010 == 0x0600_0010 && bits(word, 20, 8) != 0x7f;
    if is_media {
        let multiplies = matches!(bits(word, 20, 8), 0x70..=0x78);
        it.overwrite(bits(word, if multiplies { 16 } else { 12 }, 4) as Register);
    }
    is_media
}

fn flow(instruction: &Instruction, length: i64) -> Option<Flow> {
    use Opcode::*;
    // yaxpeax counts from the next instruction, but for the short `b`, where it is one halfword off.
    let origin = if instruction.opcode == B && instruction.condition == ConditionCode::AL {
        4
    } else {
        length
    };
    let offset = instruction.operands.iter().find_map(|it| match *it {
        Operand::BranchOffset(words) => Some(i64::from(words) * 4),
        Operand::BranchThumbOffset(halfwords) => Some(i64::from(halfwords) * 2 + origin),
        _ => None,
    });
    Some(match (instruction.opcode, offset) {
        (B, Some(offset)) => Flow::Jump(offset),
        (CBZ | CBNZ, Some(offset)) => Flow::Branch(offset),
        (BX | BXJ | TBB | TBH | ERET | RFE(..), _) => Flow::Leave,
        (BL | BLX | SVC | UDF | BKPT | Invalid, _) => Flow::Call,
        (PLD | PLI | CMP | CMN | TST | TEQ, _) => Flow::Next,
        _ => return None,
    })
}

fn read(register: Reg) -> Register {
    readable(register.number())
}

fn plain(register: Reg) -> Sum {
    Sum::scaled(read(register), Width::Whole, 1)
}

fn shifted(shift: RegShift) -> Sum {
    match shift.into_shift() {
        RegShiftStyle::RegImm(it) if it.stype() == ShiftStyle::LSL => {
            Sum::scaled(read(it.shiftee()), Width::Whole, 1 << it.imm())
        }
        _ => Sum::scaled(UNKNOWN, Width::Whole, 1),
    }
}

/// The address, and what the base register becomes if it changes.
fn address(operand: Operand) -> Option<(Sum, Option<Sum>)> {
    let before = |base, step: Sum, is_added, writes_back: bool| {
        let address = step.onto(read(base), is_added);
        (address, writes_back.then_some(address))
    };
    let after =
        |base, step: Sum, is_added| (Sum::of(read(base)), Some(step.onto(read(base), is_added)));
    Some(match operand {
        Operand::RegDeref(base) => (Sum::of(read(base)), None),
        Operand::RegDerefPreindexOffset(base, by, add, back) => {
            before(base, Sum::constant(by.into()), add, back)
        }
        Operand::RegDerefPreindexReg(base, by, add, back) => before(base, plain(by), add, back),
        Operand::RegDerefPreindexRegShift(base, by, add, back) => {
            before(base, shifted(by), add, back)
        }
        Operand::RegDerefPostindexOffset(base, by, add, _) => {
            after(base, Sum::constant(by.into()), add)
        }
        Operand::RegDerefPostindexReg(base, by, add, _) => after(base, plain(by), add),
        Operand::RegDerefPostindexRegShift(base, by, add, _) => after(base, shifted(by), add),
        _ => return None,
    })
}

fn add_single(it: &mut Operation, instruction: &Instruction) -> bool {
    use Opcode::*;
    let Some((address, new_base)) = instruction.operands.into_iter().find_map(address) else {
        return false;
    };
    // The last is how many of the operands it writes. An exclusive store writes its status.
    let (is_store, bytes, written) = match instruction.opcode {
        LDRB | LDRSB | LDRBT | LDRSBT | LDREXB | LDAB | LDAEXB | SWPB => (false, 1, 1),
        LDRH | LDRSH | LDRHT | LDRSHT | LDREXH | LDAH | LDAEXH => (false, 2, 1),
        LDR | LDRT | LDREX | LDA | LDAEX | SWP => (false, 4, 1),
        LDRD => (false, 4, 2),
        LDREXD | LDAEXD => (false, 8, 2),
        STRB | STRBT | STLB => (true, 1, 0),
        STRH | STRHT | STLH => (true, 2, 0),
        STR | STRT | STL | STRD => (true, 4, 0),
        STREXB | STLEXB => (true, 1, 1),
        STREXH | STLEXH => (true, 2, 1),
        STREX | STLEX => (true, 4, 1),
        STREXD | STLEXD => (true, 8, 1),
        _ => return false,
    };
    it.transfers.push(Transfer { address, is_store, bytes: Some(bytes) });
    let source = if instruction.opcode == LDR {
        Source::Loaded(address, Width::Unsigned32)
    } else {
        Source::Unknown
    };
    for operand in &instruction.operands[..written] {
        if let Operand::Reg(register) = operand {
            it.writes.push((register.number(), source));
        }
    }
    if let Some((base, sum)) = address.base.zip(new_base) {
        it.advance(base, sum);
    }
    true
}

fn add_multiple(it: &mut Operation, instruction: &Instruction) -> bool {
    let (is_store, goes_up, is_before) = match instruction.opcode {
        Opcode::PUSH => (true, false, true),
        Opcode::POP => (false, true, false),
        // Thumb has no "increment before", though yaxpeax gives it for the short `stmia`.
        Opcode::STM(up, before, ..) => (true, up, before && !(up && instruction.thumb)),
        Opcode::LDM(up, before, ..) => (false, up, before),
        _ => return false,
    };
    let (base, writes_back, list) = match instruction.operands {
        [Operand::RegList(list), ..] => (SP, true, list),
        [Operand::Reg(only), Operand::Nothing, ..] => (SP, true, 1 << only.number()),
        [Operand::RegWBack(base, writes_back), Operand::RegList(list), ..] => {
            (read(base), writes_back, list)
        }
        _ => return false,
    };
    let step = i64::from(list.count_ones()) * if goes_up { 4 } else { -4 };
    let address = Sum::of(base).plus(step.min(0) + if goes_up == is_before { 4 } else { 0 });
    it.transfers.push(Transfer { address, is_store, bytes: Some(4) });
    (0..16)
        .filter(|number| !is_store && list >> number & 1 == 1)
        .for_each(|number| it.overwrite(number));
    if writes_back {
        it.advance(base, Sum::of(base).plus(step));
    }
    true
}

fn add_result(it: &mut Operation, instruction: &Instruction) {
    use Opcode::*;
    let [Operand::Reg(to), second, ..] = instruction.operands else { return };
    let source = result(instruction).map_or(Source::Unknown, |sum| Source::Sum(sum, Width::Whole));
    it.writes.push((to.number(), source));
    let is_long = matches!(
        instruction.opcode,
        UMULL | UMLAL | UMAAL | SMULL | SMLAL | SMLAL_halfword(..) | SMLALD(_) | SMLSLD(_)
    );
    if let (true, Operand::Reg(high)) = (is_long, second) {
        it.overwrite(high.number());
    }
}

/// What an instruction leaves in its destination, if it is of a kind that computes addresses.
fn result(instruction: &Instruction) -> Option<Sum> {
    // Thumb's short forms leave out a first operand that is also the destination.
    let (first, second) = match instruction.operands {
        [Operand::Reg(first), second, Operand::Nothing, _]
        | [_, Operand::Reg(first), second, _] => (read(first), second),
        _ => return None,
    };
    let value = match second {
        Operand::Reg(register) => plain(register),
        Operand::RegShift(shift) => shifted(shift),
        Operand::Imm12(value) => Sum::constant(value.into()),
        Operand::Imm32(value) => Sum::constant(value.into()),
        _ => return None,
    };
    match (instruction.opcode, second) {
        (Opcode::ADD, _) => Some(value.onto(first, true)),
        (Opcode::SUB, _) => Some(value.onto(first, false)),
        (Opcode::MOV, Operand::Reg(from)) => Some(Sum::of(read(from))),
        (Opcode::MOV, _) => Some(value),
        (Opcode::LSL, Operand::Imm12(amount @ ..32)) => {
            Some(Sum::scaled(first, Width::Whole, 1 << amount))
        }
        _ => None,
    }
}
