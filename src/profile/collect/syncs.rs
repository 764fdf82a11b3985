//! Whether anything synced a cached mapping. In doubt it is taken that something did.

use std::cell::LazyCell;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

use super::mappings::Mappings;
use super::places;
use crate::config::Config;
use crate::copy::MappingType;
use crate::preload::capture::Capture;
use crate::profile::code;
use crate::system::System;

/// Sees every write to the buffers' sync files, whichever process makes it.
pub struct SyncWatch {
    inotify: Option<Inotify>,
    /// The name of each buffer that needs syncs, and its watches.
    buffers: Vec<(String, [WatchDescriptor; 2])>,
}

impl SyncWatch {
    pub fn start(system: &System) -> Self {
        let mut buffers = system.buffers_with_sync_files();
        buffers.retain(|it| !it.is_coherent);
        let flags = InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK;
        let inotify = (!buffers.is_empty()).then(|| Inotify::init(flags).ok()).flatten();
        let once = AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_ONESHOT;
        let watch =
            |folder: &Path, name| inotify.as_ref()?.add_watch(&folder.join(name), once).ok();
        let watched = buffers.into_iter().filter_map(|it| {
            Some((
                it.name,
                [watch(&it.folder, "sync_for_cpu")?, watch(&it.folder, "sync_for_device")?],
            ))
        });
        Self { buffers: watched.collect(), inotify }
    }

    pub fn judge(
        self,
        mappings: &mut Mappings,
        capture: &Capture,
        system: &System,
        config: &Config,
    ) {
        let batches = std::iter::from_fn(|| self.inotify.as_ref()?.read_events().ok());
        let written = Vec::from_iter(batches.flatten().map(|event| event.wd));
        let is_unsynced = |path: &Path| {
            let is_it = |name: &str| path.file_name().is_some_and(|it| it == name);
            self.buffers.iter().any(|(name, watches)| {
                is_it(name) && !watches.iter().any(|it| written.contains(it))
            })
        };
        // A PC's devices see its caches.
        let may_need_syncs =
            system.chip().is_some() || cfg!(any(target_arch = "arm", target_arch = "aarch64"));
        if !may_need_syncs || capture.has_called_driver.load(Relaxed) != 0 {
            return;
        }
        let has_own_syncs =
            LazyCell::new(|| cfg!(target_arch = "aarch64") && may_sync_by_instructions(capture));
        for entry in mappings.all.iter_mut().filter(|it| !it.listed.is_runtimes) {
            let (mapping, path) = (&entry.listed, Path::new(&entry.listed.path));
            let is_cached =
                mapping.likely_type == Some(MappingType::Cached) && !mapping.is_unmapped;
            let is_said_coherent = config.regions.iter().any(|it| it.coherent && it.path == path);
            let lacks_syncs = entry.device.memory.stale_for_device && !mapping.is_in_system_ram
                || is_unsynced(path);
            entry.listed.is_never_synced = is_cached
                && mapping.is_used()
                && lacks_syncs
                && !is_said_coherent
                && !*has_own_syncs;
        }
    }
}

fn may_sync_by_instructions(capture: &Capture) -> bool {
    let segments = capture.segments.entries().map(|it| it.1).filter(|it| it.is_layer == 0);
    let mut files = segments.map(places::path).filter(|path| path.is_absolute());
    files.any(|path| code::has_cache_sync(path) != Some(false))
}
