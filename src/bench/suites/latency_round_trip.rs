//! One word to the `copy` kernel and back.

use super::Resources;
use super::array_kernel::{ArrayKernel, mem};
use super::checker::on_host;
use crate::bench::measure::Fault;
use crate::bench::measure::pattern::Pattern;
use crate::bench::record::Memory;
use crate::copy::Direction::{Read, Write};
use crate::memory::{Buffer, Heap};
use crate::opencl::{Access, Queue};

pub struct RoundTrip {
    queue: Queue,
    kernel: ArrayKernel,
    input: Buffer,
    output: Buffer,
    /// The host's ends of the two transfers. Without them, the word goes through mappings.
    heaps: Option<[Heap; 2]>,
    trips: usize,
}

impl RoundTrip {
    pub fn new(resources: &Resources, memory: &Memory, is_mapped: bool) -> Result<Self, Fault> {
        Ok(Self {
            queue: resources.queue()?.clone(),
            kernel: ArrayKernel::new(resources, "copy", 4)?,
            input: resources.allocate(memory, 4)?,
            output: resources.allocate(memory, 4)?,
            heaps: if is_mapped { None } else { Some([Heap::new(4)?, Heap::new(4)?]) },
            trips: 0,
        })
    }

    /// Each trip takes another word, so that an old answer is a wrong one.
    pub fn make(&mut self, pattern: Pattern) -> Result<(), Fault> {
        self.trips += 1;
        let sent = pattern.word(self.trips);
        let returned = self.send(sent).inspect_err(|_| drop(self.queue.finish()))?;
        if returned == sent {
            return Ok(());
        }
        Err(Fault::Fail(format!("wrong data: {returned:#010x} came back, not {sent:#010x}")))
    }

    fn send(&mut self, word: u32) -> Result<u32, Fault> {
        let Self { queue, kernel, input, output, heaps, .. } = self;
        let Some([from, to]) = heaps else {
            on_host(input, Access::Overwrite, |input| Ok(input.store(0, word)?))?;
            kernel.launch(queue, &[input, output], None)?;
            return on_host(output, Access::Read, |output| Ok(output.load(0)?));
        };
        let (from, to) = (from.as_buffer(), to.as_buffer());
        from.store(0, word)?;
        let _writing = queue.start_transfer(Write, (mem(input), 0), from.span(), &[])?;
        kernel.launch(queue, &[input, output], None)?;
        queue.transfer(Read, mem(output), to.span())?;
        Ok(to.load(0)?)
    }
}
