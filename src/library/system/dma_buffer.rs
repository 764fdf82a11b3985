//! u-dma-buf and uiomem devices, as sysfs describes them. Both drivers have the same files there.

use std::path::PathBuf;

use super::device_tree::{self, Reserved};
use super::span::Span;
use super::{Node, NodeKind, System, parse};

/// The driver's class, and its former name.
const CLASSES: [&str; 2] = ["sys/class/u-dma-buf", "sys/class/udmabuf"];
const UIOMEM_CLASS: &str = "sys/class/uiomem";
const QUIRK_MMAP_OFF: u64 = 1;
/// It is off for a coherent device, and on for any other.
const QUIRK_MMAP_AUTO: u64 = 3;
const MAPS_AT_OFFSET_FROM: [u32; 3] = [1, 3, 2];
const SYNCS_IN_ONE_WRITE_FROM: [u32; 3] = [1, 4, 0];

#[derive(Clone, Debug)]
pub struct DmaBuffer {
    pub name: String,
    /// It gives out a fixed range that is not Linux's RAM, and allocates nothing.
    pub is_uiomem: bool,
    /// Where its attributes are.
    pub folder: PathBuf,
    /// From `phys_addr`: the tree gives only the pool that it came from.
    pub span: Option<Span>,
    /// `MAJOR:MINOR`.
    pub device_number: Option<String>,
    /// The kernel's DMA layer picks the mapping's type, whatever was asked for.
    pub ignores_sync_mode: bool,
    /// Its device is `dma-coherent`: it reaches memory through the CPU's caches.
    pub is_coherent: bool,
    /// An IOMMU translates its device's addresses, so `span` is not physical.
    pub is_behind_iommu: bool,
    /// The driver maps the pages at `phys_addr` itself, and does not ask the kernel's DMA layer.
    pub uses_quirk_mmap: bool,
    /// Older drivers map the buffer's start, whatever offset `mmap` is given.
    pub maps_at_offset: bool,
    /// A write that starts a sync can also carry its range and direction.
    pub syncs_in_one_write: bool,
}

impl DmaBuffer {
    pub(super) fn node_kind(&self) -> NodeKind {
        (if self.is_uiomem { NodeKind::Uiomem } else { NodeKind::DmaBuffer })(self.name.clone())
    }
}

impl System {
    /// The devices of both drivers.
    pub fn buffers_with_sync_files(&self) -> Vec<DmaBuffer> {
        let uiomem = |name: String| DmaBuffer {
            is_uiomem: true,
            is_behind_iommu: false,
            maps_at_offset: true,
            syncs_in_one_write: true,
            ..self.dma_buffer(&format!("{UIOMEM_CLASS}/{name}"), name)
        };
        self.dma_buffers()
            .into_iter()
            .chain(self.files.list(UIOMEM_CLASS).into_iter().map(uiomem))
            .collect()
    }

    pub fn buffer_at(&self, node: &Node) -> Option<DmaBuffer> {
        self.buffers_with_sync_files().into_iter().find(|it| it.node_kind() == node.kind)
    }

    /// Those of u-dma-buf.
    pub fn dma_buffers(&self) -> Vec<DmaBuffer> {
        let in_class = |class| self.files.list(class).into_iter().map(move |name| (class, name));
        let found = CLASSES.into_iter().flat_map(in_class);
        found.map(|(class, name)| self.dma_buffer(&format!("{class}/{name}"), name)).collect()
    }

    pub fn has_dma_buffer_driver(&self) -> bool {
        let modules = self.files.read("proc/modules").unwrap_or_default();
        let is_it = |line: &[u8]| line.starts_with(b"u_dma_buf ") || line.starts_with(b"udmabuf ");
        CLASSES.iter().any(|class| self.files.has_folder(class))
            || modules.split(|&byte| byte == b'\n').any(is_it)
    }

    /// The size that the module's parameter of this name asked for, such as `udmabuf0=0x100000`.
    pub fn dma_buffer_parameter(&self, name: &str) -> Option<u64> {
        let of_module = |module| {
            self.files.parse(&format!("sys/module/{module}/parameters/{name}"), parse::number)
        };
        ["u_dma_buf", "udmabuf"].into_iter().find_map(of_module).filter(|&size| size > 0)
    }

    /// Such a cache, a PL310, may answer a write-combined read from an old line.
    pub fn has_l2_without_shared_override(&self) -> bool {
        device_tree::Node::root(&self.files)
            .is_none_or(|tree| tree.has_l2_without_shared_override())
    }

    /// The `no-map` pool that the buffer came from, or may have.
    pub fn no_map_pool(&self, buffer: &DmaBuffer) -> Option<&Reserved> {
        let holds_it = |pool: &Reserved| match buffer.span {
            Some(span) if !pool.spans.is_empty() && !buffer.is_behind_iommu => {
                span.overlaps_any(&pool.spans)
            }
            // The kernel placed this pool at boot, so only its owner's name can tell.
            _ => pool.owners.iter().any(|owner| {
                owner.is_dma_buffer
                    && owner.device_name.as_ref().is_none_or(|it| *it == buffer.name)
            }),
        };
        self.layout().reserved.iter().find(|pool| pool.no_map && holds_it(pool))
    }

    fn dma_buffer(&self, folder: &str, name: String) -> DmaBuffer {
        let required = |name| self.files.require(&format!("{folder}/{name}"), parse::number);
        let optional = |name| self.files.parse(&format!("{folder}/{name}"), parse::number);
        let is_coherent = optional("dma_coherent") == Some(1);
        let version = self.files.parse(&format!("{folder}/driver_version"), version);
        // The oldest drivers give no version.
        let is_at_least = |release| version >= Some((release, true));
        let quirk_mode = optional("quirk_mmap_mode");
        let group = format!("{folder}/device/iommu_group");
        let is_behind_iommu = self.files.has_folder(&group)
            && self.files.parse(&format!("{group}/type"), parse::line).as_deref()
                != Some("identity");
        DmaBuffer {
            name,
            is_uiomem: false,
            folder: self.files.root().join(folder),
            span: required("phys_addr")
                .zip(required("size"))
                .and_then(|(at, size)| Span::new(at, size)),
            device_number: self.files.parse(&format!("{folder}/dev"), parse::line),
            ignores_sync_mode: quirk_mode == Some(QUIRK_MMAP_OFF) && !is_coherent,
            is_coherent,
            is_behind_iommu,
            uses_quirk_mmap: match quirk_mode {
                Some(QUIRK_MMAP_OFF) => false,
                Some(QUIRK_MMAP_AUTO) => !is_coherent,
                _ => true,
            },
            maps_at_offset: is_at_least(MAPS_AT_OFFSET_FROM),
            syncs_in_one_write: is_at_least(SYNCS_IN_ONE_WRITE_FROM),
        }
    }
}

/// The numbers of `1.4.2` or `1.4.2-rc1`, and whether it is that release and no candidate for it.
fn version(bytes: &[u8]) -> Option<([u32; 3], bool)> {
    let line = parse::line(bytes)?;
    let numbers = line.split('-').next()?.split('.').map(|number| number.parse().ok());
    Some((numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?, !line.contains('-')))
}
