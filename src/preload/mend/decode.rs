//! The A64 loads and stores that may be carried out in pieces. The fields have their names from Arm's manual.

/// As a base it is the stack pointer, and anywhere else it is zero.
pub const LAST_REGISTER: usize = 31;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub is_load: bool,
    pub base: usize,
    pub offset: Offset,
    pub indexing: Indexing,
    pub layout: Layout,
    /// The first `count` of these are loaded or stored.
    pub registers: [u8; 4],
    pub count: usize,
    /// How much memory each of them takes.
    pub bytes_each: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Offset {
    Fixed(i64),
    Register { number: usize, is_32_bit: bool, is_signed: bool, shift: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Indexing {
    /// The base stays as it is.
    Plain,
    Pre,
    Post,
}

/// How the bytes in memory lie in the registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Unsigned,
    Signed {
        register_bytes: usize,
    },
    /// One vector after another.
    Vectors,
    /// The vectors take turns, an element at a time.
    Interleaved {
        element_bytes: usize,
    },
    /// One element of each vector, whose others stay.
    Lane {
        first_byte: usize,
    },
    /// One element fills each vector.
    Replicated {
        register_bytes: usize,
    },
    /// `dc zva`, which clears the block that holds its address.
    Zeros,
}

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn field(self, lowest: u32, bits: u32) -> usize {
        (self.0 >> lowest & ((1 << bits) - 1)) as usize
    }

    fn signed(self, lowest: u32, bits: u32) -> i64 {
        ((self.0 << (32 - lowest - bits)) as i32 >> (32 - bits)).into()
    }

    fn has(self, bit: u32) -> bool {
        self.field(bit, 1) == 1
    }

    fn matches(self, mask: u32, value: u32) -> bool {
        self.0 & mask == value
    }

    /// What all forms share: `Rn`, and `Rt` with the registers that follow it.
    fn instruction(self, layout: Layout, count: usize, bytes_each: usize) -> Instruction {
        Instruction {
            is_load: self.has(22),
            base: self.field(5, 5),
            offset: Offset::Fixed(0),
            indexing: Indexing::Plain,
            layout,
            registers: [0, 1, 2, 3].map(|step| (self.field(0, 5) as u8 + step) % 32),
            count,
            bytes_each,
        }
    }
}

/// `None` for anything but a plain load or store.
pub fn decode(word: u32) -> Option<Instruction> {
    match Word(word) {
        it if it.matches(0x3a00_0000, 0x3800_0000) => single(it),
        it if it.matches(0x3a00_0000, 0x2800_0000) => pair(it),
        it if it.matches(0xbe00_0000, 0x0c00_0000) => structures(it),
        it if it.matches(0xffff_ffe0, 0xd50b_7420) => {
            let zeros = it.instruction(Layout::Zeros, 1, zeroed_block_bytes());
            Some(Instruction { is_load: false, base: it.field(0, 5), ..zeros })
        }
        _ => None,
    }
}

/// Whether it is exclusive, acquires, releases or is atomic, which it would not be in pieces.
pub fn is_indivisible(word: u32) -> bool {
    let classes =
        [(0x3f00_0000, 0x0800_0000), (0x3f20_0c00, 0x3820_0000), (0x3f20_0c00, 0x1900_0000)];
    classes.into_iter().any(|(mask, value)| Word(word).matches(mask, value))
}

fn zeroed_block_bytes() -> usize {
    let id: usize;
    // SAFETY: any program may read this register.
    unsafe { std::arch::asm!("mrs {}, dczid_el0", out(reg) id, options(nomem, nostack)) };
    4 << (id % 16)
}

fn single(word: Word) -> Option<Instruction> {
    let (size, is_vector, opc) = (word.field(30, 2), word.has(26), word.field(22, 2));
    let (layout, scale, is_load) = match (is_vector, opc, size) {
        (true, 0 | 1, _) => (Layout::Vectors, size, opc == 1),
        (true, _, 0) => (Layout::Vectors, 4, opc == 3),
        (false, 0 | 1, _) => (Layout::Unsigned, size, opc == 1),
        (false, 2, 0..=2) => (Layout::Signed { register_bytes: 8 }, size, true),
        (false, 3, 0..=1) => (Layout::Signed { register_bytes: 4 }, size, true),
        _ => return None,
    };
    let unscaled = Offset::Fixed(word.signed(12, 9));
    let (offset, indexing) = match (word.has(21), word.field(10, 2)) {
        _ if word.has(24) => (Offset::Fixed((word.field(10, 12) << scale) as i64), Indexing::Plain),
        (false, 0) => (unscaled, Indexing::Plain),
        (false, 1) => (unscaled, Indexing::Post),
        // In a program, `ldtr` and `sttr` are plain accesses.
        (false, 2) if !is_vector => (unscaled, Indexing::Plain),
        (false, 3) => (unscaled, Indexing::Pre),
        (true, 2) if word.has(14) => {
            let (number, shift) = (word.field(16, 5), if word.has(12) { scale as u32 } else { 0 });
            let (is_32_bit, is_signed) = (!word.has(13), word.has(15));
            (Offset::Register { number, is_32_bit, is_signed, shift }, Indexing::Plain)
        }
        _ => return None,
    };
    Some(Instruction { is_load, offset, indexing, ..word.instruction(layout, 1, 1 << scale) })
}

fn pair(word: Word) -> Option<Instruction> {
    let mode = word.field(23, 2);
    let (layout, bytes) = match (word.has(26), word.field(30, 2)) {
        (true, opc @ 0..=2) => (Layout::Vectors, 4 << opc),
        (false, 0) => (Layout::Unsigned, 4),
        (false, 1) if word.has(22) && mode != 0 => (Layout::Signed { register_bytes: 8 }, 4),
        (false, 2) => (Layout::Unsigned, 8),
        _ => return None,
    };
    let mut pair = word.instruction(layout, 2, bytes);
    pair.registers[1] = word.field(10, 5) as u8;
    pair.offset = Offset::Fixed(word.signed(15, 7) * bytes as i64);
    pair.indexing = [Indexing::Plain, Indexing::Post, Indexing::Plain, Indexing::Pre][mode];
    Some(pair)
}

/// `ld1` to `ld4`, and `st1` to `st4`.
fn structures(word: Word) -> Option<Instruction> {
    let found = if word.has(24) { one_structure(word) } else { many_structures(word) }?;
    let offset = match (word.has(23), word.field(16, 5)) {
        (false, 0) => return Some(found),
        (false, _) => return None,
        (true, LAST_REGISTER) => Offset::Fixed(found.bytes() as i64),
        (true, number) => Offset::Register { number, is_32_bit: false, is_signed: false, shift: 0 },
    };
    Some(Instruction { offset, indexing: Indexing::Post, ..found })
}

fn many_structures(word: Word) -> Option<Instruction> {
    let (register_bytes, element_bytes) = (8 << word.field(30, 1), 1 << word.field(10, 2));
    let interleaved = Layout::Interleaved { element_bytes };
    let (layout, count) = match word.field(12, 4) {
        0b0111 => (Layout::Vectors, 1),
        0b1010 => (Layout::Vectors, 2),
        0b0110 => (Layout::Vectors, 3),
        0b0010 => (Layout::Vectors, 4),
        _ if element_bytes == register_bytes => return None,
        0b1000 => (interleaved, 2),
        0b0100 => (interleaved, 3),
        0b0000 => (interleaved, 4),
        _ => return None,
    };
    (!word.has(21)).then(|| word.instruction(layout, count, register_bytes))
}

fn one_structure(word: Word) -> Option<Instruction> {
    let (q, s, size) = (word.field(30, 1), word.field(12, 1), word.field(10, 2));
    let lane = |low_bits| Layout::Lane { first_byte: q << 3 | s << 2 | low_bits };
    let (layout, bytes) = match (word.field(14, 2), s, size) {
        (0, _, _) => (lane(size), 1),
        (1, _, 0 | 2) => (lane(size), 2),
        (2, _, 0) => (lane(0), 4),
        (2, 0, 1) => (lane(0), 8),
        (3, 0, _) if word.has(22) => (Layout::Replicated { register_bytes: 8 << q }, 1 << size),
        _ => return None,
    };
    Some(word.instruction(layout, 2 * word.field(13, 1) + word.field(21, 1) + 1, bytes))
}

impl Instruction {
    pub fn bytes(&self) -> usize {
        self.count * self.bytes_each
    }
}
