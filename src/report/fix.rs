//! The one place that picks the fix for a slow mapping, for a run, a trace and `doctor` alike.

use crate::config::Mapping;
use crate::installed::FIXES_MANUAL;
use crate::memory::{Driver, Memory, MemoryKind};
use crate::platform::Platform;
use crate::system::Chip;

pub const COPY_CALLS: &str = "socmem_copy_to and socmem_copy_from";

const CACHED_WITH_SYNC: &str = "take the buffer from the u-dma-buf driver, under its cached \
    mapping, and sync it whenever it passes between the CPU and the FPGA.";
const ANY_COHERENT_PORT: &str =
    "the ACP (the ARM's coherency port), or another port that sees the caches";

pub fn only_if_coherent(chip: Option<&Chip>) -> String {
    let port = chip.map_or(ANY_COHERENT_PORT, |chip| &chip.coherent_port);
    format!("Set dma-coherent only if the FPGA goes through {port}.")
}

/// How to get a cached mapping in place of this one, which is not OpenCL's. It starts as a clause.
pub fn for_mapping(memory: &Memory, chip: Option<&Chip>) -> String {
    let only_if_coherent = only_if_coherent(chip);
    match memory.kind {
        MemoryKind::Uiomem => "use the cached mapping (open it without O_SYNC), and sync at each hand-over with \
            sync_for_device and sync_for_cpu.".into(),
        _ if memory.bridge.is_some() => "this driver maps FPGA-side memory uncached, whatever the \
            flags. Have the FPGA reach bulk data in the DDR instead. For block RAM, the uiomem driver \
            gives a cached mapping with syncs."
            .into(),
        kind if kind.is_host_only() || kind == MemoryKind::File => {
            "ordinary pages should be as fast as any other memory. \
            Check what backs them: a device, a slow file system or swap."
                .into()
        }
        MemoryKind::UDmaBuf if memory.mapping == Some(Mapping::Cached) => {
            "u-dma-buf did not map it cached. Check that its quirk_mmap_mode is not 1.".into()
        }
        MemoryKind::UDmaBuf => format!(
            "use the cached mapping (open it without O_SYNC), and sync at each hand-over with \
             sync_for_device and sync_for_cpu. {only_if_coherent}"
        ),
        MemoryKind::Uio => format!(
            "UIO maps memory uncached, whatever the flags. Keep it for registers and interrupts. \
             For data, {CACHED_WITH_SYNC} {only_if_coherent}"
        ),
        MemoryKind::Mmap => format!(
            "that device's driver chooses the mapping. If it has no cached one, \
             {CACHED_WITH_SYNC} {only_if_coherent}"
        ),
        _ if memory.outside_ram => format!(
            "DDR that the boot argument mem= hides from Linux is uncached with or without O_SYNC. \
             Instead, {CACHED_WITH_SYNC} {only_if_coherent}"
        ),
        _ => format!("{CACHED_WITH_SYNC} {only_if_coherent}"),
    }
}

/// How to get cached buffers from a driver that hands out its own.
pub fn for_driver(driver: Driver) -> &'static str {
    match driver {
        Driver::Xrt => {
            "Allocate the buffer with xrt::bo::flags::cacheable (PYNQ: cacheable=True), and sync it \
            whenever it passes between the CPU and the FPGA. That does not work for the FPGA's own DDR."
        }
        Driver::V4l2 => {
            "If VIDIOC_REQBUFS reports V4L2_BUF_CAP_SUPPORTS_MMAP_CACHE_HINTS, ask for the buffers with \
            V4L2_MEMORY_FLAG_NON_COHERENT. Otherwise try V4L2_MEMORY_USERPTR on a cached u-dma-buf, with a \
            sync_for_cpu for each frame."
        }
        Driver::DmaBuf => {
            "The driver that exports the buffer chooses its mapping. Take it from a cached heap in \
            /dev/dma_heap, and put DMA_BUF_IOCTL_SYNC around each use."
        }
        Driver::Drm | Driver::Framebuffer => {
            "Display memory is made for writing. Keep a copy of the picture in ordinary \
            memory, and read that."
        }
        Driver::Gpu => {
            "Have the GPU copy the data into a buffer that the host caches, and read that."
        }
        Driver::Pci => "A card's memory is never cached. Have the card move bulk data by DMA.",
        Driver::Altera | Driver::Unknown => {
            "The driver chooses the mapping. See whether it offers a cached one."
        }
    }
}

/// For a device that the program reads or writes by system calls.
pub fn for_unmapped(kind: MemoryKind) -> &'static str {
    match kind {
        MemoryKind::UDmaBuf | MemoryKind::Uiomem => {
            "Map the buffer with mmap, without O_SYNC, so that it is cached. Write 1 to its \
            sync_for_cpu before each read, and to sync_for_device after each write."
        }
        _ => "Map the device with mmap, and copy with socmem_copy_to and socmem_copy_from.",
    }
}

pub fn for_missing_sync(kind: MemoryKind, chip: Option<&Chip>) -> String {
    let port = chip.map_or(ANY_COHERENT_PORT, |chip| &chip.coherent_port);
    let fix = match kind.has_sync_files() {
        true => {
            "Write 1 to the buffer's sync_for_cpu in sysfs before each read, and to sync_for_device after each write."
        }
        false => {
            "Open it with O_SYNC, or take a cached buffer from u-dma-buf, which can be synced."
        }
    };
    format!(
        "{fix} No sync is needed if the FPGA goes through {port}; `coherent = true` in its [[region]] says so."
    )
}

/// For a mapping that faults on an unaligned access. It starts as a clause.
pub fn for_alignment(kind: MemoryKind) -> String {
    let other_mapping = match kind.has_sync_files() {
        true => {
            " Or write 2 to the buffer's sync_mode in sysfs: it is then write-combined, and takes any access."
        }
        false => "",
    };
    format!(
        "work in ordinary memory, and move the data by a loop of aligned, volatile words, or with the library's \
         {COPY_CALLS} (`socmem manual library`).{other_mapping}"
    )
}

/// For a run's OpenCL buffer on a SoC that is not cached: the cause and the fix. It starts as a
/// clause. `why_not_remapped` says why socmem cannot map it write-combined, and follows "since".
pub fn for_opencl_buffer(
    platform: Platform,
    has_two_banks: bool,
    why_not_remapped: Option<&str>,
) -> String {
    let cause = "Altera's driver turns the cache off for this buffer";
    let (patch, gain) = (new_driver(), "others have measured writes 9-10x as fast that way");
    let fix = match why_not_remapped {
        Some(why) => format!(
            "socmem cannot map it write-combined for you, since {why}. Instead, run {patch} ({gain})."
        ),
        None => format!(
            "Run your program as root under `socmem boost -- PROGRAM`, which maps the same memory \
             write-combined ({gain}). Without root, run {patch}."
        ),
    };
    match platform {
        // Changing the driver would leave every plain buffer as slow as it is.
        Platform::AlteraSoc if has_two_banks => format!(
            "{cause}. This design also keeps plain buffers in the FPGA's own DDR, where no change \
             to the mapping helps, so follow the finding two-banks first."
        ),
        Platform::AlteraSoc => format!("{cause}. {fix}"),
        Platform::Unknown => {
            format!("on a Cyclone V with Altera's runtime, and only there, {cause}. {fix}")
        }
        _ => format!(
            "this runtime turns the cache off for its buffers, and socmem knows no way to change \
             that. For logic of your own, {CACHED_WITH_SYNC}"
        ),
    }
}

/// For a traced program's buffers under Altera's SoC runtime. `boost` is the command that would
/// boost the program, unless it is boosted already.
pub fn for_altera_program(boost: Option<&str>, why_not_remapped: Option<&str>) -> String {
    let patch = new_driver();
    let gain = "On a DE10-Nano that made memcpy write 9-10x as fast (gmcnaught/mamester).";
    match (why_not_remapped, boost) {
        (Some(why), _) => format!(
            "Run {patch}, to make its buffers write-combined. {gain} socmem cannot do that for you \
             here, since {}.",
            why.trim_end_matches('.')
        ),
        (None, None) => format!("Run {patch}, to make all its buffers write-combined. {gain}"),
        (None, Some(boost)) => format!(
            "Run `{boost}` as root, to make the buffers write-combined. {gain} To make it last, run \
             {patch}; see {FIXES_MANUAL}."
        ),
    }
}

pub fn new_driver() -> String {
    "`socmem fix-driver` on the driver's source".to_owned()
}
