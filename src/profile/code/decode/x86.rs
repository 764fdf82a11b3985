//! Decodes x86-64.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register as Named, UsedMemory,
};

use super::{Flow, Index, Operation, Register, Source, Sum, Transfer, UNKNOWN, Width};

pub fn decode(code: &[u8]) -> Option<Operation> {
    let instruction = Decoder::new(64, code, DecoderOptions::NONE).decode();
    if instruction.is_invalid() {
        return None;
    }
    let mut factory = InstructionInfoFactory::new();
    let info = factory.info(&instruction);
    let mut it =
        Operation { length: instruction.len(), flow: flow(&instruction), ..Operation::default() };
    let is_flush =
        matches!(instruction.mnemonic(), Mnemonic::Clflush | Mnemonic::Clflushopt | Mnemonic::Clwb);
    for memory in info.used_memory().iter().filter(|_| !is_flush) {
        let bytes = Some(instruction.memory_size().size() as u32).filter(|&it| it != 0);
        let (address, access) = (address_of(memory), memory.access());
        for (is_store, happens) in [(false, reads(access)), (true, writes(access))] {
            it.transfers.extend(happens.then_some(Transfer { address, is_store, bytes }));
        }
    }
    if !it.transfers.is_empty() {
        it.text = format!("{:?}", instruction.mnemonic()).to_lowercase();
    }
    let written =
        info.used_registers().iter().filter(|it| it.register().is_gpr() && writes(it.access()));
    for register in written.map(|it| number(it.register())) {
        let is_pointer = |named| number(named) == register;
        let source = if instruction.is_string_instruction()
            && (is_pointer(Named::RSI) || is_pointer(Named::RDI))
        {
            // These move along their buffers, and so stay inside them.
            Source::Sum(Sum::of(register), Width::Whole)
        } else if is_pointer(Named::RSP) && instruction.stack_pointer_increment() != 0 {
            Source::Sum(
                Sum::of(register).plus(instruction.stack_pointer_increment().into()),
                Width::Whole,
            )
        } else {
            result(&instruction, &it.transfers).unwrap_or(Source::Unknown)
        };
        it.writes.push((register, source));
    }
    Some(it)
}

fn reads(access: OpAccess) -> bool {
    use OpAccess::{CondRead, Read, ReadCondWrite, ReadWrite};
    matches!(access, Read | CondRead | ReadWrite | ReadCondWrite)
}

fn writes(access: OpAccess) -> bool {
    use OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

fn flow(instruction: &Instruction) -> Flow {
    let target = instruction.near_branch_target() as i64;
    match instruction.flow_control() {
        FlowControl::Next => Flow::Next,
        FlowControl::ConditionalBranch => Flow::Branch(target),
        FlowControl::UnconditionalBranch => Flow::Jump(target),
        FlowControl::Return | FlowControl::IndirectBranch => Flow::Leave,
        _ => Flow::Call,
    }
}

fn number(register: Named) -> Register {
    if register.is_gpr() { register.full_register().number() as Register } else { UNKNOWN }
}

fn sum(base: Named, index: Named, scale: u32, offset: u64) -> Sum {
    let given = |it| (it != Named::None).then(|| number(it));
    let index =
        given(index).map(|register| Index { register, width: Width::Whole, scale: scale.into() });
    Sum { base: given(base), index, offset: offset as i64 }
}

fn address_of(memory: &UsedMemory) -> Sum {
    // iced gives an address that is relative to the instruction as one with no registers.
    let has_register = memory.base() != Named::None || memory.index() != Named::None;
    if !has_register || matches!(memory.segment(), Named::FS | Named::GS) {
        return Sum::of(UNKNOWN).plus(memory.displacement() as i64);
    }
    sum(memory.base(), memory.index(), memory.scale(), memory.displacement())
}

/// What an instruction leaves in its one destination, if it is of a kind that computes addresses.
fn result(it: &Instruction, transfers: &[Transfer]) -> Option<Source> {
    if it.mnemonic() == Mnemonic::Cdqe {
        return Some(Source::Sum(Sum::of(number(Named::RAX)), Width::Signed32));
    }
    let width = match it.op0_register() {
        _ if it.mnemonic() == Mnemonic::Movsxd => Width::Signed32,
        register if register.is_gpr64() => Width::Whole,
        register if register.is_gpr32() => Width::Unsigned32,
        _ => return None,
    };
    let (own, other) = (number(it.op0_register()), number(it.op1_register()));
    let immediate = it.try_immediate(1).ok().map(|it| it as i64);
    let operand = immediate.map_or(Sum::scaled(other, Width::Whole, 1), Sum::constant);
    let sum = match it.mnemonic() {
        Mnemonic::Mov | Mnemonic::Movsxd if it.op1_kind() == OpKind::Memory => {
            return Some(Source::Loaded(transfers.first()?.address, width));
        }
        Mnemonic::Mov | Mnemonic::Movsxd => immediate.map_or(Sum::of(other), Sum::constant),
        Mnemonic::Lea => sum(
            it.memory_base(),
            it.memory_index(),
            it.memory_index_scale(),
            it.memory_displacement64(),
        ),
        Mnemonic::Add => operand.onto(own, true),
        Mnemonic::Sub => operand.onto(own, false),
        Mnemonic::Inc => Sum::of(own).plus(1),
        Mnemonic::Dec => Sum::of(own).plus(-1),
        Mnemonic::Shl => Sum::scaled(own, Width::Whole, 1 << (immediate? & 63)),
        _ => return None,
    };
    Some(Source::Sum(sum, width))
}
