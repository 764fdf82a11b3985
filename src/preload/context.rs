//! A thread as a signal found it.

use std::ffi::c_void;

use nix::libc::ucontext_t;

use super::capture::{Frames, Pointed, Snapshot, Text, hash};
use super::code::{self, Code, Origin};
use super::devices;

const PAGE: usize = 4096;
const CODE_BEFORE: usize = 48;
const CODE_AFTER: usize = 80;
/// A smaller value is no pointer, nor the distance between two.
const LEAST_POINTER: usize = 1 << 16;

#[derive(Default)]
pub struct Context {
    /// In the order of their numbers in an instruction.
    registers: [usize; 32],
    pub next_instruction: usize,
    pub stack: usize,
    /// Where the function's own variables are likely to start.
    locals: usize,
    /// Only on ARM is it in a register.
    return_address: Option<usize>,
    is_thumb: bool,
}

impl Context {
    /// # Safety
    /// `context` is the third argument of the signal handler that is running.
    #[allow(unused)]
    pub unsafe fn of(context: *mut c_void) -> Self {
        // SAFETY: the caller guarantees it.
        let machine = unsafe { &(*context.cast::<ucontext_t>()).uc_mcontext };
        let mut it = Self::default();
        #[cfg(target_arch = "x86_64")]
        {
            use nix::libc::*;
            let first = [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI];
            for (to, from) in it.registers.iter_mut().zip(first.into_iter().chain(REG_R8..=REG_R15))
            {
                *to = machine.gregs[from as usize] as usize;
            }
            (it.next_instruction, it.stack) =
                (machine.gregs[REG_RIP as usize] as usize, it.registers[4]);
            let has_frame = it.registers[5].wrapping_sub(it.stack) < PAGE;
            it.locals = if has_frame { it.registers[5].wrapping_sub(256) } else { it.stack };
        }
        #[cfg(target_arch = "aarch64")]
        {
            it.registers.iter_mut().zip(machine.regs).for_each(|(to, from)| *to = from as usize);
            (it.next_instruction, it.stack) = (machine.pc as usize, machine.sp as usize);
            (it.registers[31], it.locals, it.return_address) =
                (it.stack, it.stack, Some(it.registers[30]));
        }
        #[cfg(target_arch = "arm")]
        {
            // SAFETY: the sixteen registers lie in a row there.
            let all = unsafe { (&raw const machine.arm_r0).cast::<[usize; 16]>().read() };
            it.registers[..16].copy_from_slice(&all);
            (it.next_instruction, it.stack, it.locals) = (all[15], all[13], all[13]);
            (it.return_address, it.is_thumb) = (Some(all[14]), machine.arm_cpsr & 0x20 != 0);
        }
        it
    }

    /// Only the page of the stack pointer is sure to be readable.
    fn stack_word(&self, address: usize) -> usize {
        let is_readable = address / PAGE == self.stack / PAGE && address % size_of::<usize>() == 0;
        // SAFETY: it is aligned, and lies in that page.
        if is_readable { unsafe { (address as *const usize).read_volatile() } } else { 0 }
    }

    /// All but the code, and a hash of which values point into which device mappings, if any does.
    pub fn snapshot(&self) -> (Snapshot, Option<u64>) {
        let stack: [usize; 32] = std::array::from_fn(|at| {
            self.stack_word(self.locals.wrapping_add(at * size_of::<usize>()))
        });
        let (mut mappings, mut pattern) = ([Pointed::default(); 4], None);
        let mut look_at = |value: usize, role: usize| {
            let Some((device, addresses)) = devices::at(value) else { return false };
            let pointed = Pointed {
                start: addresses.start as u64,
                end: addresses.end as u64,
                mapping: device.number(),
            };
            if let Some(place) = mappings.iter_mut().find(|it| it.end == 0 || **it == pointed) {
                *place = pointed;
            }
            pattern = Some(hash(b"", &[pattern.unwrap_or(0), role as u64, pointed.mapping.into()]));
            true
        };
        // A compiler may reach one array by its distance from another.
        let mut others = [0; 32];
        for (number, &value) in self.registers.iter().enumerate() {
            if !look_at(value, number) && value >= LEAST_POINTER {
                for &other in others[..number].iter().filter(|&&it| it != 0) {
                    look_at(value.wrapping_add(other), 32);
                }
                others[number] = value;
            }
        }
        for value in stack {
            look_at(value, 33);
        }
        let snapshot = Snapshot {
            frames: Frames::default(),
            registers: self.registers.map(|it| it as u64),
            stack_address: self.locals as u64,
            stack,
            mappings,
            code_before: 0,
            is_thumb: self.is_thumb.into(),
            code: Text::new(b""),
        };
        (snapshot, pattern)
    }

    /// `code` is where the thread is running.
    pub fn add_code(&self, code: &Code, snapshot: &mut Snapshot) {
        let start = code.segment.start.max(self.next_instruction.saturating_sub(CODE_BEFORE));
        let end = code.segment.end.min(self.next_instruction.saturating_add(CODE_AFTER));
        // A compiler at run time protects and frees its code page by page, so of that only one is read.
        let page = self.next_instruction / PAGE * PAGE;
        let (start, end) = if code.is_in_file {
            (start, end)
        } else {
            (start.max(page), end.min(page.saturating_add(PAGE)))
        };
        // SAFETY: the bytes lie in the readable segment that the thread is running in.
        snapshot.code =
            Text::new(unsafe { std::slice::from_raw_parts(start as *const u8, end - start) });
        snapshot.code_before = (self.next_instruction - start) as u32;
        snapshot.frames[0] = code.place;
    }

    /// The program's own function that has called a library's, if that has called no other since.
    pub fn own_caller(&self) -> Option<Code> {
        let address = self.return_address.unwrap_or_else(|| self.stack_word(self.stack));
        code::already_known(code::call_before(address)).filter(|it| it.origin == Origin::Own)
    }
}
