//! The job that `divide_before` and `divide_after` share: divide an array of integers on a device.
//!
//! With no argument, the kernel is compiled from source. On a board, pass socmem.aocx: loading it
//! reprograms the FPGA.

use std::ptr::null;
use std::time::Duration;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::program::{Program, build_program};
use opencl3::types::cl_mem;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const COUNT: u32 = 1 << 19;
const DIVISOR: u32 = 7;
pub const BYTES: usize = COUNT as usize * size_of::<u32>();
/// The first pass pays for page faults and the kernel's start, so the last one is reported.
pub const PASSES: usize = 2;

const SOURCE: &str = "
    __kernel void socmem_divide_4(__global const uint *in, __global uint *out, uint count,
                                  uint divisor) {
        uint index = get_global_id(0);
        if (index < count) out[index] = in[index] / divisor;
    }";

/// A context on the first device.
pub fn first_device() -> Result<Context> {
    let id = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("there is no OpenCL device")?;
    Ok(Context::from_device(&Device::new(id))?)
}

pub struct Job {
    pub queue: CommandQueue,
    pub numbers: Vec<u8>,
    kernel: Kernel,
}

impl Job {
    pub fn start(context: &Context) -> Result<Self> {
        let program = match std::env::args_os().nth(1) {
            // SAFETY: the devices are the context's own.
            Some(image) => unsafe {
                Program::create_from_binary(context, context.devices(), &[&std::fs::read(image)?])
            },
            None => Program::create_from_source(context, SOURCE),
        }?;
        // `Program::build` also makes a call that Altera's OpenCL 1.0 lacks.
        build_program(program.get(), context.devices(), c"", None, std::ptr::null_mut())
            .map_err(ClError)?;
        Ok(Self {
            queue: CommandQueue::create_default(context, 0)?,
            numbers: (0..COUNT).flat_map(|index| number(index).to_ne_bytes()).collect(),
            kernel: Kernel::create(&program, "socmem_divide_4")?,
        })
    }

    /// # Safety
    /// Both are unmapped buffers of `BYTES` bytes, in the job's context.
    pub unsafe fn enqueue_divide(&self, input: cl_mem, output: cl_mem) -> Result<()> {
        let (kernel, work_items) = (self.kernel.get(), COUNT as usize);
        // An FPGA's image demands a size of group. The source above leaves it open, and gives zeros.
        let group = self.kernel.get_compile_work_group_size(self.queue.device()?)?;
        let group = if group[0] == 0 { null() } else { group.as_ptr() };
        // SAFETY: the arguments have the kernel's types, and the caller guarantees the buffers.
        unsafe {
            self.kernel.set_arg(0, &input)?;
            self.kernel.set_arg(1, &output)?;
            self.kernel.set_arg(2, &COUNT)?;
            self.kernel.set_arg(3, &DIVISOR)?;
            self.queue.enqueue_nd_range_kernel(kernel, 1, null(), &work_items, group, &[])?;
        }
        Ok(())
    }
}

fn number(index: u32) -> u32 {
    index.wrapping_mul(2_654_435_761)
}

pub fn report(quotients: &[u8], elapsed: Duration) -> Result<()> {
    let expected = (0..COUNT).flat_map(|index| (number(index) / DIVISOR).to_ne_bytes());
    if !expected.eq(quotients.iter().copied()) {
        return Err("a quotient is wrong".into());
    }
    println!("{COUNT} quotients verified, in {elapsed:.2?}");
    Ok(())
}
