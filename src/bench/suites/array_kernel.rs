//! The host's half of kernels/socmem.cl: its sizes, and the arguments of its kernels.

use std::hint::black_box;

use super::Resources;
use crate::bench::measure::Fault;
use crate::bench::measure::pattern::Pattern;
use crate::memory::Buffer;
use crate::opencl::{Arg, Event, Kernel, KernelFile, Mem, Queue};

pub const FILE: KernelFile = KernelFile {
    image: "socmem",
    source: include_str!("../../../kernels/socmem.cl"),
    landmark: "socmem_divide_4",
};

pub const GROUP: usize = 64;
pub const READS_PER_ITEM: usize = 16;
pub const CHECKS_PER_ITEM: usize = 256;
/// Kernels get it as an argument, so they really divide.
pub const DIVISOR: u32 = 7;

/// The divisor is hidden from the compiler, as it is from the kernel's.
pub fn divide_on_cpu(input: &[u8], output: &mut [u8]) {
    let divisor = black_box(DIVISOR);
    for (from, to) in input.chunks_exact(4).zip(output.chunks_exact_mut(4)) {
        let word = u32::from_le_bytes([from[0], from[1], from[2], from[3]]);
        to.copy_from_slice(&(word / divisor).to_le_bytes());
    }
}

/// The work-items that cover `count` elements at `per_item` each, in whole groups.
pub fn items(count: usize, per_item: usize) -> usize {
    count.div_ceil(per_item * GROUP) * GROUP
}

/// The `cl_mem` of a buffer that came from `Resources::opencl`.
pub fn mem(buffer: &Buffer) -> &Mem {
    buffer.mem().expect("only OpenCL memories have cases that enqueue")
}

pub fn arg(buffer: &Buffer) -> Arg<'_> {
    Arg::Buffer(mem(buffer))
}

/// A kernel that takes its buffers, the count of elements in the first, and perhaps one word.
pub struct ArrayKernel {
    kernel: Kernel,
    width: usize,
    per_item: usize,
}

impl ArrayKernel {
    pub fn new(resources: &Resources, case: &str, width: usize) -> Result<Self, Fault> {
        let per_item = if case == "read" { READS_PER_ITEM } else { 1 };
        Ok(Self {
            kernel: resources.kernel(FILE, &format!("socmem_{case}_{width}"))?,
            width,
            per_item,
        })
    }

    pub fn checker(resources: &Resources) -> Result<Self, Fault> {
        Ok(Self {
            kernel: resources.kernel(FILE, "socmem_check")?,
            width: 4,
            per_item: CHECKS_PER_ITEM,
        })
    }

    pub fn launch(
        &self,
        queue: &Queue,
        buffers: &[&Buffer],
        word: Option<u32>,
    ) -> Result<Event<'static>, Fault> {
        let count = buffers[0].len() / self.width;
        let words = [Some(count as u32), word].into_iter().flatten().map(Arg::Word);
        let args: Vec<_> = buffers.iter().map(|buffer| arg(buffer)).chain(words).collect();
        Ok(self.kernel.launch(queue, &args, (items(count, self.per_item), GROUP), &[])?)
    }

    /// What work-item `item` of a `read` kernel sums, of `len` bytes that hold `pattern`.
    pub fn sum_of_item(&self, pattern: Pattern, len: usize, item: usize) -> u32 {
        let (first, lanes) = (item / GROUP * GROUP * READS_PER_ITEM + item % GROUP, self.width / 4);
        let elements = (first..len / self.width).step_by(GROUP).take(READS_PER_ITEM);
        let words = elements.flat_map(|element| element * lanes..(element + 1) * lanes);
        words.fold(0, |sum, index| sum.wrapping_add(pattern.word(index)))
    }
}
