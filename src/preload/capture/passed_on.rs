//! Why `boost` leaves a call as it is.

/// A shorter call may be for a register, where the width of an access matters.
pub const LEAST_BOOSTED: usize = 256;

macro_rules! reasons {
    ($first:ident = $first_words:literal, $($name:ident = $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(u8)]
        pub enum PassedOn { $first = 1, $($name,)* }

        impl PassedOn {
            /// A sentence, with the one change that would let `boost` help, if there is one.
            pub fn words(number: u32) -> Option<&'static str> {
                [$first_words, $($words,)*].get((number as usize).checked_sub(1)?).copied()
            }
        }
    };
}

reasons! {
    NoSlower = "The program's own call was as fast as any other way.",
    Short = "A call under 256 bytes may be for a register. Copy more at a time.",
    Registers = "That range holds registers.",
    OutOfBounds = "The call runs past its mapping, or the mapping does not allow it.",
    Descending = "It moves bytes upwards within what may be a FIFO. Copy them to ordinary memory and back.",
    Long = "It is too long to go through a buffer. Move 16 MiB at a time, or less.",
    MayBeDma = "The other end is a device, or uses O_DIRECT or a flag such as MSG_ZEROCOPY, so it may take the address for DMA.",
    MayBeFifo = "A pipe or a socket may take only part of the bytes, and the mapping may be a FIFO. Use memcpy first, and send the copy.",
}
