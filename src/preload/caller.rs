//! Where the program called a hook from.

#[derive(Clone, Copy)]
pub struct Caller {
    pub return_address: usize,
    /// An address in the hook's own frame. Calls that it makes lie below.
    pub stack: usize,
}

/// The caller of the function that this is written in, which must not be inlined.
macro_rules! caller {
    () => {{
        let local = std::mem::MaybeUninit::<u8>::uninit();
        let (mut return_address, stack) = (0, local.as_ptr() as usize);
        // SAFETY: the layer is built with frame pointers, so the address lies next to the saved one.
        // Naming a local makes the compiler set the frame up first.
        #[allow(unused_unsafe)]
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("mov {}, [rbp + 8] /* {} */", inout(reg) return_address, in(reg) stack, options(readonly, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("ldr {}, [x29, #8] /* {} */", inout(reg) return_address, in(reg) stack, options(readonly, preserves_flags));
            #[cfg(target_arch = "arm")]
            std::arch::asm!("ldr {}, [r11, #4] /* {} */", inout(reg) return_address, in(reg) stack, options(readonly, preserves_flags));
        }
        $crate::preload::caller::Caller { return_address, stack }
    }};
}

pub(super) use caller;
