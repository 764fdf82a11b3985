//! The worker's own use of OpenCL: one runtime, one device, one context.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use opencl3::context::context::CL_CONTEXT_PLATFORM;
use opencl3::types::cl_context_properties;

use super::device::{self, Device};
use super::kernel_loader::KernelLoader;
use super::runtime::{self, ClError, Handle, ICD_LOADER, Runtime, call, create, keep_notice};
use super::{Kernel, KernelError, KernelFile, Queue, Settings};
use crate::system::vendor;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot load the OpenCL library: {0}")]
    Library(String),
    #[error(
        "no OpenCL runtime; on a board, source its SDK's init_opencl.sh or give \
         --opencl-library; elsewhere, install one (Debian: apt install pocl-opencl-icd)"
    )]
    NoRuntime,
    #[error("the OpenCL runtime that {} registers cannot be loaded: {cause}", entry.display())]
    Registered { entry: PathBuf, cause: String },
    #[error(
        "an OpenCL runtime is registered, but the loader is missing (Debian: apt install \
         ocl-icd-libopencl1): {0}"
    )]
    Loader(String),
    #[error("{} loads, but lists no device; {USUAL_CAUSES}", .0.display())]
    NoDevice(PathBuf),
    #[error("no OpenCL device matches {wanted:?}; there are: {known}")]
    NoSuchDevice { wanted: String, known: String },
    #[error("cannot open {device}: {cause}; {USUAL_CAUSES}")]
    Closed { device: String, cause: ClError },
}

const USUAL_CAUSES: &str = "the runtime needs its own version of the driver and, on an FPGA, an \
                            OpenCL design loaded at boot; see `socmem doctor`";

pub struct Session {
    // Dropped in this order: programs, the queue, the context.
    kernels: RefCell<KernelLoader>,
    pub queue: Queue,
    _context: Handle,
}

impl Session {
    pub fn open(settings: &Settings) -> Result<Self, OpenError> {
        let (runtime, devices) = list_devices(settings)?;
        let facts: Vec<_> = devices.iter().map(|device| &device.facts).collect();
        let Some(index) = device::pick(&facts, settings.device.as_deref()) else {
            let known: Vec<_> =
                (0..).zip(facts).map(|(n, d)| format!("{n} {:?}", d.name)).collect();
            let wanted = settings.device.clone().unwrap_or_default();
            return Err(OpenError::NoSuchDevice { wanted, known: known.join(", ") });
        };
        let device = &devices[index];
        Self::on(runtime, device, settings)
            .map_err(|cause| OpenError::Closed { device: device.facts.name.clone(), cause })
    }

    fn on(runtime: Runtime, device: &Device, settings: &Settings) -> Result<Self, ClError> {
        let properties = [CL_CONTEXT_PLATFORM, device.platform as cl_context_properties, 0];
        let raw = create!(
            runtime,
            clCreateContext(properties.as_ptr(), 1, &device.raw, Some(keep_notice), null_mut())
        )?;
        let release = |runtime: Runtime, raw| call!(runtime, clReleaseContext(raw));
        let context = Handle { runtime, raw, release };
        let queue = Queue::new(runtime, raw, device.clone())?;
        let kernels = RefCell::new(KernelLoader::new(&queue, settings));
        Ok(Self { kernels, queue, _context: context })
    }

    pub fn kernel(&self, file: KernelFile, name: &str) -> Result<Kernel, KernelError> {
        self.kernels.borrow_mut().kernel(&self.queue, file, name)
    }
}

fn list_devices(settings: &Settings) -> Result<(Runtime, Vec<Device>), OpenError> {
    let runtime = match settings.libraries.split_last() {
        Some((library, companions)) => {
            runtime::load(companions, library).map_err(OpenError::Library)
        }
        None => runtime::load(&[], Path::new(ICD_LOADER)).map_err(|cause| {
            let is_absent = cause.starts_with(&format!("{ICD_LOADER}: cannot open"));
            match is_absent && vendor::registered_runtimes().is_empty() {
                true => OpenError::NoRuntime,
                false if is_absent => OpenError::Loader(cause),
                false => OpenError::Library(cause),
            }
        }),
    }?;
    let (mut devices, mut closed) = (Vec::new(), None);
    for device in Device::all(runtime) {
        match device {
            Ok(device) => devices.push(device),
            Err(cause) => closed = Some(OpenError::Closed { device: "a device".into(), cause }),
        }
    }
    if !devices.is_empty() {
        closed.inspect(|error| log::warn!("{error}"));
        return Ok((runtime, devices));
    }
    let unlisted = || settings.libraries.last().cloned().map(OpenError::NoDevice);
    Err(closed.or_else(unlisted).unwrap_or_else(why_the_loader_has_no_device))
}

/// The loader passes over a runtime that it cannot load, without a word.
fn why_the_loader_has_no_device() -> OpenError {
    let registered = vendor::registered_runtimes();
    let broken = registered.iter().find_map(|(entry, library)| {
        let cause = runtime::open_globally(library).err()?;
        Some(OpenError::Registered { entry: entry.clone(), cause })
    });
    let idle = || registered.first().map(|(_, library)| OpenError::NoDevice(library.clone()));
    broken.or_else(idle).unwrap_or(OpenError::NoRuntime)
}
