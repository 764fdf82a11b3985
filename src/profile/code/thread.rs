//! A stopped thread, in a form that does not depend on the architecture of this build.

use super::decode::{InstructionSet, Width};
use crate::preload::capture::{Pointed, Snapshot};

pub struct Thread<'a> {
    pub set: InstructionSet,
    pub code: &'a [u8],
    /// Where in `code` the next instruction starts.
    pub next: usize,
    pub registers: [u64; 32],
    pub stack_address: u64,
    pub stack: Vec<u8>,
    pub mappings: &'a [Pointed],
}

impl<'a> Thread<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let set = match (std::env::consts::ARCH, snapshot.is_thumb) {
            #[cfg(target_arch = "x86_64")]
            ("x86_64", _) => InstructionSet::X86,
            ("aarch64", _) => InstructionSet::A64,
            (_, 0) => InstructionSet::A32,
            _ => InstructionSet::Thumb,
        };
        Self {
            set,
            code: snapshot.code.bytes(),
            next: snapshot.code_before as usize,
            registers: snapshot.registers,
            stack_address: snapshot.stack_address,
            stack: snapshot.stack.iter().flat_map(|word| word.to_le_bytes()).collect(),
            mappings: &snapshot.mappings,
        }
    }

    pub fn mapping_at(&self, address: u64) -> Option<u32> {
        self.mappings.iter().find(|it| (it.start..it.end).contains(&address)).map(|it| it.mapping)
    }

    pub fn stack_value(&self, address: u64, width: Width) -> Option<u64> {
        let bytes =
            self.stack.get(usize::try_from(address.checked_sub(self.stack_address)?).ok()?..)?;
        Some(match width {
            Width::Whole => u64::from_le_bytes(*bytes.first_chunk()?),
            _ => width.apply(u32::from_le_bytes(*bytes.first_chunk()?).into()),
        })
    }
}
