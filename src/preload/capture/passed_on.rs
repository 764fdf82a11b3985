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
    Small = "Under 256 KiB, no other way can be faster. Join them into larger calls.",
    TooFew = "Too little had been moved yet to earn back the cost of pinning memory.",
    Pinned = "The data is in a mapped buffer already, which is the fastest place for it.",
    OutOfOrder = "The queue runs commands out of order. Create it without CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE.",
    UserEvent = "A user event was still unset, so a command might wait for the program, or fail. Set it before the transfer.",
    InCallback = "A callback must not wait. Make the call outside it.",
    HostFlags = "The buffer is mapped, or has CL_MEM_USE_HOST_PTR, CL_MEM_ALLOC_HOST_PTR or a CL_MEM_HOST_ flag. Use a plain buffer.",
    NotBlocking = "With this runtime, socmem can take only a blocking call. Pass CL_TRUE.",
    NotPlain = "With this device or this shape of data, socmem can take only clEnqueueWriteBuffer and clEnqueueReadBuffer.",
    SharedQueue = "Other threads were using the queue, or many queues were busy. Give each thread a queue of its own.",
    NoQueue = "The context has several devices, or no queue yet. Create the queue first, or fill the buffer with clEnqueueWriteBuffer.",
    SecondBank = "The buffer lies in the FPGA's own DDR. Create it with CL_MEM_ALLOC_HOST_PTR.",
    QueuedAhead = "It was queued before timing had shown that another way is faster.",
    DeviceBusy = "Earlier commands may still have been running, and filling the buffer would have waited for them. Call clFinish first.",
    Failed = "The runtime gave socmem no pinned memory, or refused its calls.",
}
