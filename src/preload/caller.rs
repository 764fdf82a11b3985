//! Where the program called a hook from.

/// The return address of the function that this is written in, which must not be inlined.
macro_rules! caller {
    () => {{
        let address: usize;
        // SAFETY: the layer is built with frame pointers, so the address lies next to the saved one.
        #[allow(unused_unsafe)]
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("mov {}, [rbp + 8]", out(reg) address, options(readonly, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("ldr {}, [x29, #8]", out(reg) address, options(readonly, preserves_flags));
            #[cfg(target_arch = "arm")]
            std::arch::asm!("ldr {}, [r11, #4]", out(reg) address, options(readonly, preserves_flags));
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")))]
            {
                address = 0;
            }
        }
        address
    }};
}

pub(super) use caller;
