//! Reduces an instruction to what it accesses, how it changes the registers, and where it goes next.

mod arm32;
mod arm32_vector;
mod arm64;
#[cfg(any(target_arch = "x86_64", test))]
mod x86;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InstructionSet {
    #[cfg(any(target_arch = "x86_64", test))]
    X86,
    A32,
    Thumb,
    A64,
}

impl InstructionSet {
    /// `None` if the bytes are too few, or on x86 are no instruction, so that its length is unknown.
    pub fn decode(self, code: &[u8]) -> Option<Operation> {
        match self {
            #[cfg(any(target_arch = "x86_64", test))]
            Self::X86 => x86::decode(code),
            Self::A32 | Self::Thumb => arm32::decode(code, self == Self::Thumb),
            Self::A64 => arm64::decode(code),
        }
    }

    pub fn is_arm(self) -> bool {
        matches!(self, Self::A32 | Self::Thumb | Self::A64)
    }

    pub fn is_32_bit(self) -> bool {
        matches!(self, Self::A32 | Self::Thumb)
    }
}

/// Its number in an instruction.
pub type Register = u8;

/// Stands for any value that a snapshot does not give, such as a vector of indexes.
pub const UNKNOWN: Register = 32;

#[derive(Clone, Debug, Default)]
pub struct Operation {
    pub length: usize,
    pub transfers: Vec<Transfer>,
    /// Each is computed from the registers as they were before the instruction.
    pub writes: Vec<(Register, Source)>,
    pub flow: Flow,
    /// Its assembly, if it accesses memory.
    pub text: String,
}

impl Operation {
    fn overwrite(&mut self, register: Register) {
        self.writes.push((register, Source::Unknown));
    }

    fn advance(&mut self, register: Register, sum: Sum) {
        self.writes.push((register, Source::Sum(sum, Width::Whole)));
    }
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub address: Sum,
    pub is_store: bool,
    /// What the address must be a multiple of, in device memory.
    pub bytes: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flow {
    #[default]
    Next,
    /// A conditional branch, by this many bytes from its own start.
    Branch(i64),
    Jump(i64),
    /// A conditional return or call, which changes nothing if the code after it runs next.
    MayLeave,
    /// A call, a system call, or an instruction whose effect is not known.
    Call,
    /// A return, or a jump to a computed address.
    Leave,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Sum(Sum, Width),
    Loaded(Sum, Width),
    Unknown,
}

/// The part of a value that counts, and how it is extended to a whole register.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Width {
    #[default]
    Whole,
    Unsigned32,
    Signed32,
}

impl Width {
    pub fn apply(self, value: u64) -> u64 {
        match self {
            Self::Whole => value,
            Self::Unsigned32 => u64::from(value as u32),
            Self::Signed32 => i64::from(value as i32) as u64,
        }
    }
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    pub base: Option<Register>,
    pub index: Option<Index>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Index {
    pub register: Register,
    pub width: Width,
    pub scale: i64,
}

impl Sum {
    fn of(base: Register) -> Self {
        Self { base: Some(base), ..Self::default() }
    }

    fn constant(offset: i64) -> Self {
        Self { offset, ..Self::default() }
    }

    fn scaled(register: Register, width: Width, scale: i64) -> Self {
        Self { index: Some(Index { register, width, scale }), ..Self::default() }
    }

    fn plus(self, offset: i64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }

    /// Adds this, which has no base, to a register, or subtracts it.
    fn onto(self, base: Register, is_added: bool) -> Self {
        let signed = |it: i64| if is_added { it } else { it.wrapping_neg() };
        let index = self.index.map(|it| Index { scale: signed(it.scale), ..it });
        Self { base: Some(base), index, offset: signed(self.offset) }
    }
}

fn bits(word: u32, lowest: u32, count: u32) -> u32 {
    word >> lowest & ((1 << count) - 1)
}
