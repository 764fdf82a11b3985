//! Altera's buffers, seen write-combined.
//!
//! The driver maps them strongly ordered. To the kernel they are ordinary RAM, which /dev/mem with
//! O_SYNC maps write-combined. A wrong address would overwrite someone's memory, so nothing is
//! mapped for writing before it has been seen to be the same bytes.

mod driver;
mod unavailable;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use memmap2::{MmapOptions, MmapRaw};
use nix::libc::{EPERM, O_RDWR, O_SYNC};
pub use unavailable::WhyUnavailable;

use crate::config::Config;
use crate::copy;
use crate::memory::descriptor::Descriptor;
use crate::opencl::DeviceFacts;
use crate::system::{self, Fix, Node, NodeKind, Span, System};

/// What makes views on a machine that allows them.
pub struct Remapper {
    dev_mem: Node,
    driver: PathBuf,
    system_ram: Vec<Span>,
}

/// A second mapping of some bytes of the driver's. Drop it before they are freed.
pub struct View {
    map: MmapRaw,
    origin: *mut u8,
}

impl Remapper {
    /// Looks at the machine, and opens nothing.
    pub fn new(system: &System, config: &Config) -> Result<Self, WhyUnavailable> {
        let require = |holds: bool, obstacle| if holds { Ok(()) } else { Err(obstacle) };
        require(config.opencl.remap != Some(false), WhyUnavailable::TurnedOff)?;
        let configured = || Some(system.profile(Some(config.board.profile.as_deref()?))?.chip());
        let chip = system.chip().or_else(configured);
        require(
            chip.is_some_and(|chip| chip.has_fix(Fix::PatchedDriver)),
            WhyUnavailable::OtherChip,
        )?;
        require(system.has_fpga_module(), WhyUnavailable::OtherDriver)?;
        require(system.has_cma(), WhyUnavailable::NoCma)?;
        let dev_mem = system.node(Path::new("/dev/mem"));
        let is_absent = dev_mem.obstacle == Some(nix::libc::ENOENT);
        require(dev_mem.kind == NodeKind::DevMem && !is_absent, WhyUnavailable::NoDevMem)?;
        let system_ram = system.layout().system_ram();
        require(dev_mem.obstacle.is_none() && !system_ram.is_empty(), WhyUnavailable::NotRoot)?;
        Ok(Self { dev_mem, driver: system.path("dev/acl0"), system_ram })
    }

    /// For a user's program, by the default configuration. `None` where there can be no view.
    pub fn for_program(device: &DeviceFacts) -> Option<Arc<Self>> {
        Self::by_default(device)
            .inspect_err(|why| log::debug!("no write-combined mapping, since {why}"))
            .ok()
    }

    pub fn by_default(device: &DeviceFacts) -> Result<Arc<Self>, WhyUnavailable> {
        Self::check_device(device).and_then(|()| Self::of_this_machine())
    }

    pub fn of_this_machine() -> Result<Arc<Self>, WhyUnavailable> {
        static FOUND: OnceLock<Result<Arc<Remapper>, WhyUnavailable>> = OnceLock::new();
        let find = || {
            let config = Config::load(None).map_err(|it| WhyUnavailable::Config(it.to_string()))?;
            Self::new(&System::read(&system::root()), &config).map(Arc::new)
        };
        FOUND.get_or_init(find).clone()
    }

    pub fn check_device(device: &DeviceFacts) -> Result<(), WhyUnavailable> {
        match (device.is_altera_soc(), device.two_banks) {
            (false, _) => Err(WhyUnavailable::OtherDriver),
            (true, true) => Err(WhyUnavailable::TwoBanks),
            (true, false) => Ok(()),
        }
    }

    /// The first and the last byte change meanwhile, and get their values back.
    ///
    /// # Safety
    /// `len` bytes at `origin`, at least one, are mapped for writing, and nothing else uses them.
    pub unsafe fn view(&self, origin: *mut u8, len: usize) -> Result<View, WhyUnavailable> {
        let buffer = driver::locate(&self.driver, origin.addr(), len)?;
        if !buffer.whole.lies_in(&self.system_ram) {
            return Err(WhyUnavailable::WrongAddress);
        }
        let refused = |cause: std::io::Error| match cause.raw_os_error() {
            Some(EPERM) => WhyUnavailable::Forbidden,
            _ => WhyUnavailable::CannotMap(cause.to_string()),
        };
        let memory = Descriptor::open(&self.dev_mem, O_RDWR | O_SYNC).map_err(refused)?;
        let mut range = MmapOptions::new();
        range.offset(buffer.whole.start + buffer.offset).len(len);
        let on_trial = range.map_raw_read_only(&*memory).map_err(refused)?;
        // SAFETY: both ends lie in both mappings, and the caller lends their bytes.
        let is_same = |at| unsafe { is_same_byte(origin.add(at), on_trial.as_ptr().add(at)) };
        if !is_same(0) || !is_same(len - 1) {
            return Err(WhyUnavailable::WrongAddress);
        }
        Ok(View { map: range.map_raw(&*memory).map_err(refused)?, origin })
    }
}

/// Whether each value stored at `original` shows at `other`. The last is the one that was there.
///
/// # Safety
/// `original` may be read and written, and `other` read.
unsafe fn is_same_byte(original: *mut u8, other: *const u8) -> bool {
    // SAFETY: as the caller vouches.
    unsafe {
        let before = original.read_volatile();
        let shows = [0xff, 0x5a, 0xa5, 0].map(|change| {
            original.write_volatile(before ^ change);
            copy::barrier();
            other.read_volatile() == before ^ change
        });
        !shows.contains(&false)
    }
}

// SAFETY: both mappings belong to the process, and only their addresses are handed out.
unsafe impl Send for View {}
// SAFETY: as above.
unsafe impl Sync for View {}

impl View {
    pub fn start(&self) -> *mut u8 {
        self.map.as_mut_ptr()
    }

    /// The same byte in the driver's mapping.
    pub fn origin(&self) -> *mut u8 {
        self.origin
    }

    /// A word of the driver's mapping, which is strongly ordered.
    pub fn ordered_word(&self) -> *const u32 {
        self.origin.map_addr(|address| address & !3).cast()
    }

    /// Gets this thread's stores to the DDR, past the store buffer of the L2 too.
    pub fn drain(&self) {
        copy::barrier();
        // SAFETY: an aligned word in the page of `origin`, which outlives the view.
        unsafe { self.ordered_word().read_volatile() };
        copy::barrier();
    }
}
