//! What the worker measures with: the configuration, the system and the OpenCL device.

use std::cell::OnceCell;
use std::sync::Arc;

use crate::bench::measure::Fault;
use crate::bench::record::Memory;
use crate::config::{Config, Mapping};
use crate::memory::region::Purpose;
use crate::memory::{Buffer, Error, ErrorKind, Remapper, Source, WhyUnavailable};
use crate::opencl::{Kernel, KernelFile, OpenError, Placement, Queue, Session, Settings};
use crate::system::{self, System};
use crate::units;

pub struct Resources {
    config: Config,
    settings: Settings,
    purpose: Purpose,
    system: OnceCell<System>,
    remapper: OnceCell<Result<Arc<Remapper>, WhyUnavailable>>,
    session: OnceCell<Result<Session, OpenError>>,
}

impl Resources {
    /// Loads and opens nothing until a case needs it.
    pub fn new(config: Config, settings: Settings, read_only: bool) -> Self {
        let purpose = Purpose::of_run(read_only);
        let (system, remapper, session) = Default::default();
        Self { config, settings, purpose, system, remapper, session }
    }

    /// Whether it is a region that holds someone else's data, and is mapped only for reading.
    pub(super) fn is_read_only(&self, memory: &Memory) -> bool {
        self.purpose == Purpose::Reading && self.config.region(&memory.name).is_some()
    }

    pub(super) fn open(&self) -> Result<&Session, &OpenError> {
        self.session.get_or_init(|| Session::open(&self.settings)).as_ref()
    }

    pub(super) fn session(&self) -> Result<&Session, Fault> {
        self.open().map_err(|error| Fault::Fail(error.to_string()))
    }

    pub(super) fn queue(&self) -> Result<&Queue, Fault> {
        Ok(&self.session()?.queue)
    }

    pub(super) fn kernel(&self, file: KernelFile, name: &str) -> Result<Kernel, Fault> {
        Ok(self.session()?.kernel(file, name)?)
    }

    /// `len` bytes of `memory`. The device has an OpenCL buffer; the host has any other.
    pub(super) fn allocate(&self, memory: &Memory, len: usize) -> Result<Buffer, Fault> {
        match memory.kind.source() {
            Some(Source::Host(_, map)) => Ok(Buffer::on_host(*map, len)?),
            _ if memory.is_view() => self.view(len),
            Some(Source::OpenCl(_, placement)) => self.opencl(*placement, len),
            _ => Ok(self.region(memory)?.first(len)?),
        }
    }

    pub(super) fn opencl(&self, placement: Placement, len: usize) -> Result<Buffer, Fault> {
        let queue = self.queue()?;
        Buffer::opencl(queue, placement, len).map_err(|error| {
            if error.kind() != ErrorKind::OutOfMemory {
                return error.into();
            }
            let (size, device) = (units::size(len as u64), queue.device());
            Fault::Skip(if device.facts.is_altera_soc() && !device.maps_a_copy(placement) {
                format!("CMA has no room for {size} in one piece ({error}); see `socmem doctor`")
            } else {
                format!("the device has no room for {size} ({error}); name a smaller --size")
            })
        })
    }

    pub(super) fn remapper(&self) -> Result<Result<Arc<Remapper>, WhyUnavailable>, Fault> {
        let find = || Remapper::new(self.system(), &self.config).map(Arc::new);
        let suits = Remapper::check_device(&self.queue()?.device().facts);
        Ok(suits.and_then(|()| self.remapper.get_or_init(find).clone()))
    }

    /// A shared buffer that the host sees write-combined, or why it cannot.
    pub(super) fn try_view(&self, len: usize) -> Result<Result<Buffer, WhyUnavailable>, Fault> {
        let remapper = match self.remapper()? {
            Ok(remapper) => remapper,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let mut buffer = self.opencl(Placement::Shared, len)?.mapped()?;
        let outcome = buffer.remap(&remapper);
        buffer.release()?;
        Ok(outcome.map(|()| buffer))
    }

    fn view(&self, len: usize) -> Result<Buffer, Fault> {
        let skip = |why| Fault::Skip(format!("there is no write-combined mapping, since {why}"));
        self.try_view(len)?.map_err(skip)
    }

    fn system(&self) -> &System {
        self.system.get_or_init(|| System::read(&system::root()))
    }

    fn region(&self, memory: &Memory) -> Result<Buffer, Error> {
        let region =
            self.config.region(&memory.name).expect("memories come from this configuration");
        Buffer::region(region, memory.mapping.unwrap_or(Mapping::Sync), self.purpose, self.system())
    }
}
