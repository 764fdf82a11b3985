//! Finds out, through the worker, what the machine has and roughly how fast it is.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{GIVEN, Measurement};
use crate::bench::measure::Fault;
use crate::bench::plan::{Survey, Surveyed};
use crate::bench::record::{MappingType, Memory, MemoryKind, ProbeRates, Record, RunError, Status};
use crate::bench::suites::Speeds;
use crate::bench::suites::probe::{HostRates, KernelRates, Opened, Question, TwoWay};
use crate::bench::worker::Supervisor;
use crate::config::{Mapping, Region};
use crate::copy;
use crate::memory::region::{self, Purpose, RegionError};
use crate::opencl::Settings;
use crate::system::vendor;
use crate::units::{KIB, MIB};

/// Where /sys names none: the second level of a Cyclone V, or a common last level.
const USUAL_CACHE: u64 = if cfg!(target_arch = "arm") { 512 * KIB } else { 32 * MIB };
/// For a line to leave the board, over a serial port or ssh.
const LOG_DRAIN: Duration = Duration::from_millis(200);

const REPROGRAMMED: &str = "With reprogram = true, the FPGA may now hold a socmem image. Reboot to get your \
                            own design back. If that is an OpenCL design, `aocl program /dev/acl0 YOUR.aocx` \
                            does it too.";

const UNSYNCABLE: &str = "without O_SYNC this range may be cached, and no program can sync that for \
                          the FPGA; to measure it all the same, give its [[region]] \
                          mappings = [\"sync\", \"plain\"], or coherent = true if your design \
                          goes through a coherent port";

impl Measurement<'_> {
    pub(super) fn opencl_settings(self) -> Settings {
        let opencl = &self.config.opencl;
        Settings {
            libraries: vendor::libraries(opencl.library.as_deref())
                .unwrap_or_else(|| opencl.library.iter().cloned().collect()),
            device: self.request.selection.device.clone(),
            images: opencl.images.clone(),
            installed_images: vendor::installed_images(),
            // A run that only reads is meant for a design that is in use.
            reprogram: opencl.reprogram && !self.request.selection.read_only,
            has_fpga_loader: self.system.has_fpga_loader(),
        }
    }

    pub(super) fn survey(
        self,
        supervisor: &mut Supervisor,
        record: &mut Record,
    ) -> Result<Survey, RunError> {
        let mut survey = Survey {
            asked: self.request.selection.clone(),
            threads: copy::cores() as u64,
            cache_bytes: record.host.cache_bytes.unwrap_or(USUAL_CACHE),
            available_bytes: self.system.available_bytes(),
            cma_bytes: self.system.default_cma_bytes(),
            ..Survey::default()
        };
        let (mut heap, most) =
            (built_in(MemoryKind::Heap), survey.available_bytes.map_or(u64::MAX, |free| free / 8));
        let unmeasurable = |fault: Fault| {
            RunError::unavailable(format!("cannot probe the heap: {}", fault.reason()))
        };
        let host: HostRates = supervisor.ask(Question::Host).map_err(unmeasurable)?;
        let mapped: ProbeRates =
            supervisor.ask(Question::Mapped(heap.clone(), most)).map_err(unmeasurable)?;
        // What stands in for a rate whose own probe fails. The cases then say what is wrong.
        let enqueued = TwoWay { write: mapped.write, read: mapped.read };
        let kernel = KernelRates { pattern: host.pattern, divide: host.divide };
        let mut usual = Speeds { host, mapped, enqueued, kernel };
        heap.probe = Some(mapped);
        record.memories.push(heap);

        let no_opencl = self.open_device(supervisor, record)?.err();
        survey.device = record.device.clone();
        let in_cma = survey
            .cma_bytes
            .filter(|_| survey.device.as_ref().is_some_and(|device| device.is_altera_soc()));
        let most_in_opencl = in_cma.map_or(most, |pool| most.min(pool / 4)).max(4 * KIB);
        if survey.device.is_some() {
            usual.kernel =
                probe_kernels(supervisor, &mut survey, most_in_opencl, &mut record.notes)
                    .unwrap_or(usual.kernel);
        }
        let has_view = self.has_view(supervisor, record);
        for (memory, fault) in self.wanted_memories(has_view) {
            let is_opencl = memory.kind.is_opencl();
            let fault =
                fault.or(no_opencl.clone().filter(|_| is_opencl)).or(supervisor.barred(&memory));
            let most = if is_opencl {
                most_in_opencl
            } else {
                memory.size_bytes.map_or(most, |size| size.min(most))
            };
            let mut surveyed = Surveyed { memory, speeds: usual, fault };
            if surveyed.memory.kind != MemoryKind::Heap {
                // A mapping that leaves dirty lines is not touched until its twin is measured.
                let Memory { name, stale_for_device, .. } = &surveyed.memory;
                let twin = survey.memories.iter().find(|it| it.memory.name == *name);
                match twin.filter(|_| *stale_for_device) {
                    _ if surveyed.fault.is_some() => {}
                    Some(twin) => {
                        (surveyed.speeds, surveyed.fault) = (twin.speeds, twin.fault.clone());
                    }
                    None => probe_memory(supervisor, &mut surveyed, most, &mut record.notes),
                }
                // Where it may not write, the probe takes writes to be as fast as reads.
                surveyed.memory.probe.take_if(|_| {
                    self.request.selection.read_only && surveyed.memory.size_bytes.is_some()
                });
                record.memories.push(surveyed.memory.clone());
            }
            survey.memories.push(surveyed);
        }
        Ok(survey)
    }

    /// Asking for a memory that cannot be had is an error, though the rest is measured. A run that
    /// repeats another asks for each memory that the other measured.
    pub(super) fn named_but_missing(self, survey: &Survey) -> Result<(), RunError> {
        let earlier = self.request.like.iter().flat_map(|earlier| &earlier.results);
        let earlier = earlier.filter(|it| it.status == Status::Ok).map(|it| &it.key.memory);
        for name in BTreeSet::from_iter(self.request.selection.memory.iter().chain(earlier)) {
            let is_configured = self.config.regions.iter().any(|region| region.name == *name);
            if !is_configured && MemoryKind::named(name) == MemoryKind::Unknown {
                return Err(RunError::unavailable(format!(
                    "cannot measure {name}: the earlier run did, but the configuration has no such region now"
                )));
            }
            let mappings = survey.memories.iter().filter(|surveyed| surveyed.memory.name == *name);
            let faults: Option<Vec<_>> = mappings.map(|surveyed| surveyed.fault.as_ref()).collect();
            if let Some([fault, ..]) = faults.as_deref() {
                return Err(RunError::unavailable(format!(
                    "cannot measure {name}: {}",
                    fault.reason()
                )));
            }
        }
        Ok(())
    }

    /// Whether Altera's shared buffer can be seen write-combined. The record gets why not.
    fn has_view(self, supervisor: &mut Supervisor, record: &mut Record) -> bool {
        let shared = built_in(MemoryKind::ClShared);
        let is_alteras = record.device.as_ref().is_some_and(|device| device.is_altera_soc());
        if !is_alteras || !self.request.wants(&shared.name) || supervisor.barred(&shared).is_some()
        {
            return false;
        }
        let Ok(obstacle) = supervisor.ask::<Option<String>>(Question::ViewObstacle) else {
            return false;
        };
        let note = |why| format!("The shared buffer has no write-combined mapping, since {why}.");
        record.notes.extend(obstacle.as_ref().map(note));
        record.view_obstacle = obstacle;
        record.view_obstacle.is_none()
    }

    fn wanted_memories(self, has_view: bool) -> Vec<(Memory, Option<Fault>)> {
        let regions = self.config.regions.iter().filter(|region| self.request.wants(&region.name));
        let regions = regions.flat_map(|region| self.mappings_of(region));
        let built_ins = MemoryKind::built_in().filter(|(name, _)| self.request.wants(name));
        let view = has_view.then(|| Memory {
            mapping: Some(Mapping::WriteCombined),
            declared_type: Some(MappingType::WriteCombined),
            ..built_in(MemoryKind::ClShared)
        });
        let built_ins = built_ins.map(|(_, kind)| built_in(kind)).chain(view);
        built_ins.map(|memory| (memory, None)).chain(regions).collect()
    }

    fn mappings_of(self, region: &Region) -> Vec<(Memory, Option<Fault>)> {
        let judge = |(memory, safe): (Memory, Result<(), RegionError>)| {
            let is_unasked = memory.stale_for_device && region.mappings.is_empty();
            let reason = safe.err().map(|error| error.to_string());
            let reason = reason.or(is_unasked.then(|| UNSYNCABLE.to_owned()));
            let reason = reason.or_else(|| self.harm_of_reading(region, &memory));
            (memory, reason.map(Fault::Skip))
        };
        let purpose = Purpose::of_run(self.request.selection.read_only);
        let mut mappings: Vec<_> =
            region::describe(region, purpose, self.system).into_iter().map(judge).collect();
        mappings.sort_by_key(|(memory, _)| memory.stale_for_device);
        mappings
    }

    /// Even a read can disturb a design that is in use, so the user must name such a region.
    fn harm_of_reading(self, region: &Region, memory: &Memory) -> Option<String> {
        let name = &region.name;
        if !self.request.selection.read_only || region.scratch || self.request.names(name) {
            return None;
        }
        let harm = if memory.bridge.is_some() {
            "a read behind a bridge can take a word out of a FIFO"
        } else if memory.kind.may_be_registers() {
            "it may be a device's registers, where a read can take a word out of a FIFO"
        } else if memory.kind.has_sync_files() && memory.mapping == Some(Mapping::Cached) {
            "a cached read needs a sync, which can drop what another program has written and not synced"
        } else {
            return None;
        };
        Some(format!("{harm}; if that does no harm here, add --memory {name}"))
    }

    /// The outer error ends the run. The inner one is why the OpenCL memories cannot be had.
    fn open_device(
        self,
        supervisor: &mut Supervisor,
        record: &mut Record,
    ) -> Result<Result<(), Fault>, RunError> {
        let (opencl, names_device) = (&self.config.opencl, self.request.selection.device.is_some());
        let is_wanted =
            |(name, kind): (_, MemoryKind)| kind.is_opencl() && self.request.wants(name);
        if !names_device && !MemoryKind::built_in().any(is_wanted) {
            return Ok(Ok(()));
        }
        for image in &opencl.images {
            let unreadable = |error| {
                RunError::bad_input(format!("cannot read the image {}: {error}", image.display()))
            };
            std::fs::File::open(image).map_err(unreadable)?;
        }
        let opened = match self.reason_to_leave_the_fpga_alone() {
            Some(reason) => Ok(Opened::Unavailable(reason)),
            None => supervisor.ask(Question::Device),
        };
        let (facts, pci_address) = match opened {
            Ok(Opened::Device { facts, pci_address }) => (facts, pci_address),
            Ok(Opened::BadName(reason)) if names_device || opencl.library.is_some() => {
                return Err(RunError::bad_input(reason));
            }
            Ok(Opened::BadName(reason) | Opened::Unavailable(reason)) if names_device => {
                return Err(RunError::unavailable(reason));
            }
            Ok(Opened::BadName(reason) | Opened::Unavailable(reason)) => {
                return Ok(Err(Fault::Skip(reason)));
            }
            Err(Fault::Fail(cause)) => {
                return Ok(Err(Fault::Fail(format!("cannot open the OpenCL device: {cause}"))));
            }
            Err(fault) => return Ok(Err(fault)),
        };
        supervisor.device_is_fpga = facts.is_fpga();
        let can_load = !facts.is_altera_soc() || self.system.has_fpga_loader();
        record
            .notes
            .extend((supervisor.may_reprogram() && can_load).then(|| REPROGRAMMED.to_owned()));
        let found = || {
            self.system.link_ceiling(pci_address.as_deref()).filter(|_| !facts.shares_host_memory)
        };
        let link =
            self.config.board.link_ceiling.map(|rate| (rate, GIVEN.to_owned())).or_else(found);
        (record.ceilings.link_bytes_per_s, record.ceilings.link_source) = link.unzip();
        record.device = Some(facts);
        Ok(Ok(()))
    }

    fn reason_to_leave_the_fpga_alone(self) -> Option<String> {
        if let Some(holder) = self.system.fpga_device_holder() {
            return Some(format!(
                "{holder} holds /dev/acl0, and opening a context would break its run; try again when it ends"
            ));
        }
        let is_vendor = vendor::libraries(self.config.opencl.library.as_deref()).is_some();
        let unconfigured =
            "the FPGA is not configured; have U-Boot load any OpenCL design, and boot again";
        let configured = self.system.fpga_configured(self.config.opencl.assume_fpga_configured);
        (is_vendor && configured == Some(false)).then(|| unconfigured.to_owned())
    }
}

fn built_in(kind: MemoryKind) -> Memory {
    let (name, _) = MemoryKind::built_in().find(|it| it.1 == kind).expect("it is built in");
    let declared_type = (!kind.is_opencl()).then_some(MappingType::Cached);
    Memory { name: name.to_owned(), kind, declared_type, ..Memory::default() }
}

/// Returns the kernels' rates, if they run.
fn probe_kernels(
    supervisor: &mut Supervisor,
    survey: &mut Survey,
    most: u64,
    notes: &mut Vec<String>,
) -> Option<KernelRates> {
    survey.no_kernels = supervisor.ask::<()>(Question::Kernels).err();
    if survey.no_kernels.is_some() {
        return None;
    }
    let checks = supervisor.ask::<()>(Question::DeviceChecks);
    survey.device_checks =
        noted(checks, "the device's checks, so the host checks all data", notes).is_some();
    supervisor.device_checks = survey.device_checks;
    let is_safe = supervisor.barred(&built_in(MemoryKind::ClDevice)).is_none();
    noted(is_safe.then(|| supervisor.ask(Question::KernelRates(most)))?, "the kernels", notes)
}

fn probe_memory(
    supervisor: &mut Supervisor,
    surveyed: &mut Surveyed,
    most: u64,
    notes: &mut Vec<String>,
) {
    let Surveyed { memory, speeds, fault } = surveyed;
    if let (Some(bridge), Some(address)) = (&memory.bridge, memory.physical_address) {
        log::warn!(
            "accessing {address:#x} behind {bridge}; if the board hangs now, nothing answers there"
        );
        std::thread::sleep(LOG_DRAIN);
    }
    let mapped = supervisor.ask::<ProbeRates>(Question::Mapped(memory.clone(), most));
    if !memory.kind.is_opencl() {
        match mapped {
            Ok(rates) => (speeds.mapped, memory.probe) = (rates, Some(rates)),
            Err(cause) => *fault = Some(cause),
        }
        return;
    }
    let mapped = noted(mapped, &memory.name, notes);
    let enqueued: Option<TwoWay> =
        noted(supervisor.ask(Question::Enqueued(memory.clone(), most)), &memory.name, notes);
    speeds.mapped = mapped.unwrap_or(speeds.mapped);
    speeds.enqueued =
        enqueued.unwrap_or(TwoWay { write: speeds.mapped.write_u8, read: speeds.mapped.read_u8 });
    memory.probe = match memory.kind {
        MemoryKind::ClDevice => {
            mapped.zip(enqueued).map(|(ProbeRates { bytes, .. }, TwoWay { write, read })| {
                ProbeRates { bytes, write, read, ..ProbeRates::default() }
            })
        }
        _ => mapped,
    };
}

fn noted<T>(answer: Result<T, Fault>, subject: &str, notes: &mut Vec<String>) -> Option<T> {
    if let Err(Fault::Fail(cause)) = &answer {
        notes.push(format!("Could not probe {subject}: {cause}."));
    }
    answer.ok()
}
