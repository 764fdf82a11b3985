//! The registers that Linux saves for a signal handler, and takes back when that returns.

use super::execute::{General, Vectors};

const FPSIMD: u32 = 0x4650_8001;
const SVE: u32 = 0x5356_4501;
const EXTRA: u32 = 0x4558_5401;
/// Where the registers start, in either record.
const HEADER_BYTES: usize = 16;
/// The bits of the state that say that the last instruction was a branch.
const BRANCH_TYPE: u64 = 3 << 10;

/// The kernel's `struct sigcontext`, up to the list of records that ends it.
#[repr(C, align(16))]
pub struct Frame {
    fault_address: u64,
    pub general: General,
    pub next_instruction: usize,
    state: u64,
}

/// The records that hold the vectors.
pub struct Records {
    fpsimd: *mut u8,
    /// Null unless the thread has used SVE.
    sve: *mut u8,
}

impl Frame {
    pub fn skip_instruction(&mut self) {
        self.next_instruction += 4;
        self.state &= !BRANCH_TYPE;
    }
}

impl Records {
    /// # Safety
    /// The kernel's records follow `frame`, and outlive what this gives.
    pub unsafe fn after(frame: *mut Frame) -> Option<Self> {
        let (mut fpsimd, mut sve) = (None, std::ptr::null_mut());
        // SAFETY: each record starts with its kind and its size, and the last one is empty.
        unsafe {
            let mut record = frame.add(1).cast::<u8>();
            loop {
                let [kind, bytes] = record.cast::<[u32; 2]>().read();
                match kind {
                    0 => return Some(Self { fpsimd: fpsimd?, sve }),
                    FPSIMD => fpsimd = Some(record),
                    SVE if bytes as usize > HEADER_BYTES => sve = record,
                    _ => {}
                }
                record = match kind {
                    EXTRA => record.add(8).cast::<*mut u8>().read(),
                    _ => record.add(bytes as usize),
                };
            }
        }
    }

    pub fn vectors(&mut self) -> &mut Vectors {
        // SAFETY: `after` has found the record.
        unsafe { &mut *self.fpsimd.add(HEADER_BYTES).cast() }
    }

    /// A vector is the low end of an SVE register, and a load clears the rest of that.
    pub fn widen(&mut self, number: usize) {
        if !self.sve.is_null() {
            let low_end = self.vectors()[number];
            // SAFETY: the record has the registers' length, and then all 32 of them.
            unsafe {
                let bytes = usize::from(self.sve.add(8).cast::<u16>().read());
                let register = self.sve.add(HEADER_BYTES + number * bytes);
                register.write_bytes(0, bytes);
                register.cast::<[u8; 16]>().write(low_end);
            }
        }
    }
}
