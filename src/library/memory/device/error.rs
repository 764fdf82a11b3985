//! Why a region is refused.

use std::io;
use std::path::{Path, PathBuf};

use nix::libc;

use crate::system::{Claim, Doubt, Span, Switch};
use crate::units;

#[derive(Debug, thiserror::Error)]
#[error("region {region:?}: {refusal}")]
pub struct RegionError {
    pub region: String,
    pub refusal: Refusal,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a benchmark would overwrite it; if it may, set scratch = true")]
    NotScratch,
    #[error("it has no mapping {asked:?}; choose from {}", offered.join(", "))]
    NoSuchMapping { asked: String, offered: Vec<&'static str> },
    #[error("{path:?} is {what}; give /dev/mem, a u-dma-buf or UIO device, or a regular file")]
    Foreign { path: PathBuf, what: String },
    #[error(
        "{0:?} is a character device that socmem does not know; if its driver maps memory that you \
         may use, set kind = \"mmap\" and size"
    )]
    UnknownDriver(PathBuf),
    #[error("there is no UIO device {path:?}; {}", choose_a_device(devices))]
    NoSuchUio { path: PathBuf, devices: Vec<String> },
    #[error("several UIO devices are named {name:?}; {}", choose_a_device(devices))]
    SharedUioName { name: String, devices: Vec<String> },
    #[error("that UIO device has no map {asked}; choose from {device}")]
    NoSuchMap { asked: u32, device: String },
    #[error("this device has no size of its own; set address and size")]
    NoSize,
    #[error("{span} is not whole pages; make address and size multiples of {page:#x}")]
    Unaligned { span: Span, page: u64 },
    #[error(
        "{path:?} has {} and so ends before {end:#x}; make the region smaller, or leave its size out",
        units::size(*len)
    )]
    PastTheEnd { path: PathBuf, len: u64, end: u64 },
    #[error(
        "the key {key} is only for {only_for}, and {path:?} is none; remove it, or correct the path"
    )]
    Misplaced { key: &'static str, only_for: &'static str, path: PathBuf },

    #[error(
        "{span} overlaps System RAM ({ram}), which the kernel uses; \
         socmem doctor prints how to set a range aside"
    )]
    InSystemRam { span: Span, ram: Span },
    #[error(
        "{span} is reserved as {node} without no-map, and nothing shows that the kernel keeps out of it; \
         socmem doctor prints the change"
    )]
    NotNoMap { span: Span, node: String },
    #[error(
        "{span} overlaps {}, which belongs to {}; \
         use its driver, or change the line address = {:#x}",
        claim.span,
        claim.owner,
        span.start
    )]
    Owned { span: Span, claim: Claim },
    #[error(
        "{span} is not wholly in DDR ({ddr}), nor behind a bridge that socmem knows on this chip; \
         correct the address or the size"
    )]
    NotInDdr { span: Span, ddr: String },
    #[error(
        "{0} is not wholly reserved with no-map or cut off by mem=; \
         socmem doctor prints how to set a range aside"
    )]
    NotSetAside(Span),
    #[error(
        "{span} ends above 4 GiB, and the {chip} has 32-bit addresses; choose an address in its \
         DDR ({ddr}), or behind a bridge ({windows})"
    )]
    Above4Gib { span: Span, chip: &'static str, ddr: String, windows: String },
    #[error(
        "{span} holds the device tree that Linux is using, at {tree}, where the boot loader left \
         it; move the region, or end it below that address"
    )]
    HoldsDeviceTree { span: Span, tree: Span },
    #[error(
        "its UIO map, {span}, overlaps {}, which belongs to {}; remove scratch, or name another map",
        claim.span,
        claim.owner
    )]
    UioOwned { span: Span, claim: Claim },
    #[error(
        "its UIO map, {0}, lies in Linux's RAM, and nothing shows that its driver allocated that \
         memory; remove scratch, and measure it with --read-only"
    )]
    MayBeLinuxs(Span),
    #[error(
        "its UIO map, {span}, is in no DDR or window onto the FPGA that socmem knows, so a benchmark \
         might overwrite the {chip}'s own registers; remove scratch, or name another map"
    )]
    ChipsRegisters { span: Span, chip: &'static str },
    #[error("{span} cannot be checked, since {doubt}; {}", way_to_know(doubt))]
    InDoubt { span: Span, doubt: Doubt },
    #[error(
        "it cannot be checked, since {0} cannot be read; check that it is there, and that this user may read it"
    )]
    Unchecked(&'static str),

    #[error(
        "{span} lies behind the bridge {bridge}; for memory in the FPGA, set bridge = {bridge:?}"
    )]
    BehindBridge { span: Span, bridge: &'static str },
    #[error(
        "the {chip} has no bridge {asked}, and {span} lies behind {bridge}; set bridge = {bridge:?}"
    )]
    OtherChipsBridge { span: Span, chip: &'static str, asked: String, bridge: &'static str },
    #[error(
        "{span} is not wholly behind a bridge of the {chip} ({windows}); \
         correct the address or, for DDR, remove the bridge line"
    )]
    NotBehindBridge { span: Span, chip: &'static str, windows: String },
    #[error(
        "socmem does not know this machine's chip, so no address is known to lead to an FPGA; \
         remove this region or, if it is DDR, its bridge line"
    )]
    UnknownChip,
    #[error(
        "the FPGA is not configured ({} is {:?}); socmem doctor says how to load your design{}",
        .0.file,
        .0.value,
        if .0.is_remembered { ", or what to set if JTAG loaded it" } else { "" }
    )]
    FpgaNotConfigured(Switch),
    #[error(
        "the kernel does not say whether the FPGA is configured, and an access could hang the \
         board; if the boot loader loads your design, set assume_fpga_configured = true"
    )]
    FpgaUnknown,
    #[error("{bridge} is not enabled ({} is {:?}); enable that bridge first", state.file, state.value)]
    BridgeDisabled { bridge: &'static str, state: Switch },
    #[error(
        "the kernel does not list {0}, so its state is unknown; \
         if the boot loader enables it, set assume_bridge_enabled = true"
    )]
    BridgeUnknown(&'static str),

    #[error(
        "its pool ({0}) is not mapped by the kernel, which a cache sync would crash; \
         make it a shared-dma-pool with reusable in place of no-map"
    )]
    SyncWouldCrash(String),
    #[error("u-dma-buf maps nothing cached with quirk_mmap_mode 1; load it with quirk_mmap_mode=2")]
    NeverCached,
    #[error(
        "its device is dma-coherent, so it reads through the CPU's caches, which the mapping \
         {0:?} goes around; set mappings = [\"cached\"]"
    )]
    CoherentNotCached(String),
    #[error(
        "u-dma-buf before 1.3.2 would map the buffer's start in place of {0:#x}; \
         set address = 0, or load a later u-dma-buf"
    )]
    OffsetIgnored(u64),

    #[error(
        "its device lies behind an IOMMU, so phys_addr is no physical address, and u-dma-buf would \
         map unrelated RAM; load the driver with quirk_mmap_mode=1, or boot with iommu.passthrough=1"
    )]
    BehindIommu,
    #[error(
        "{0} has it mapped for writing, and on this CPU a reader's cache sync would drop what that \
         has written; read it through the mapping \"uncached\" or \"write-combined\""
    )]
    ReaderBesideWriter(String),
    #[error(
        "uio_pci_generic stops the card's DMA whenever anyone closes the device; open it only from \
         the program that runs the card, or measure it while the card's bus mastering is off"
    )]
    CloseStopsDma,

    #[error("it is in use by {0}; wait for that to end")]
    Busy(String),
    #[error("cannot open {path:?}: {cause}; {fix}")]
    Open { path: PathBuf, cause: io::Error, fix: &'static str },
    #[error("cannot map {span} of {path:?}: {cause}; {fix}")]
    Map { path: PathBuf, span: Span, cause: io::Error, fix: &'static str },
}

impl Refusal {
    /// Whether root would get past it.
    pub fn is_for_lack_of_root(&self) -> bool {
        match self {
            Self::Open { cause, .. } => cause.kind() == io::ErrorKind::PermissionDenied,
            Self::InDoubt { doubt, .. } => matches!(doubt, Doubt::HiddenAddresses),
            _ => false,
        }
    }

    pub fn cannot_map(path: &Path, span: Span, cause: io::Error) -> Self {
        let fix = match cause.raw_os_error() {
            // It is open already, so this user's rights are not the cause.
            Some(libc::EPERM) => {
                "this kernel forbids the range even to root (STRICT_DEVMEM); \
             cut it off with mem=, or use u-dma-buf"
            }
            Some(libc::ENOMEM) => {
                "it does not fit this process's address space; set a smaller size"
            }
            _ => "check address and size, and that the file can be mapped",
        };
        Self::Map { path: path.to_owned(), span, cause, fix }
    }
}

fn choose_a_device(devices: &[String]) -> String {
    match devices {
        [] => "load your design and its device tree, and the driver with \
               modprobe uio_pdrv_genirq of_id=generic-uio"
            .to_owned(),
        _ => format!("choose from {}", devices.join(", or ")),
    }
}

fn way_to_know(doubt: &Doubt) -> &'static str {
    match doubt {
        Doubt::HiddenAddresses => "run as root, with CAP_SYS_ADMIN",
        Doubt::SomeNodeIgnored => "run socmem doctor as root, which names that node",
        Doubt::NoMemoryNode => "use a u-dma-buf device or a regular file",
        Doubt::File { .. } => "see that it is there and whole, and that this user may read it",
        Doubt::Overlap(..) => "give each a range of its own in the device tree",
    }
}

impl RegionError {
    pub fn is_busy(&self) -> bool {
        matches!(self.refusal, Refusal::Busy(_))
    }

    /// Whether the configuration is at fault whatever the machine's state.
    pub fn is_bad_config(&self) -> bool {
        use Refusal::*;
        matches!(
            self.refusal,
            NotScratch
                | NoSuchMapping { .. }
                | Foreign { .. }
                | NoSize
                | Unaligned { .. }
                | Misplaced { .. }
                | UnknownDriver(_)
                | NoSuchMap { .. }
                | SharedUioName { .. }
        )
    }
}
