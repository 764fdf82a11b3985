//! Made-up programs on each kind of machine, from the totals to the report.

use super::*;
use crate::bench::record::MemoryKind;
use crate::copy::MappingType;
use crate::opencl::DeviceFacts;
use crate::profile::observed::{
    CallKind, CallTotal, Command, DeviceMapping, Machine, Program, Site,
};
use crate::profile::report::render as render_trace;
use crate::profile::timeline::{Event, EventKind};
use crate::report::{Format, Id, Severity};
use crate::units::MIB;

const MS: u64 = 1_000_000;

/// Ten frames of a blocking write, a kernel of 20 ms and a blocking read, on one queue.
fn frames(machine: Machine, bytes: u64, bytes_per_s: f64) -> Observed {
    let copy_ns = (bytes as f64 * 1e9 / bytes_per_s) as u64;
    let stages = [
        (EventKind::Write, "clEnqueueWriteBuffer", bytes, copy_ns, copy_ns),
        (EventKind::Kernel, "blur", 0, 0, 20 * MS),
        (EventKind::Read, "clEnqueueReadBuffer", bytes, 20 * MS + copy_ns, copy_ns),
    ];
    let mut observed = Observed { machine, ..Observed::default() };
    for (kind, name, bytes, wall_ns, device_ns) in stages {
        let (count, bytes, wall_ns, device_ns) = (10, 10 * bytes, 10 * wall_ns, 10 * device_ns);
        let (kind, name) = (kind.into(), name.into());
        observed.calls.push(CallTotal {
            kind,
            name,
            count,
            bytes,
            wall_ns,
            device_ns,
            ..CallTotal::default()
        });
    }
    let mut start_ns = 0;
    for call in (0..3).cycle().take(30) {
        let (kind, _, bytes, call_ns, device_ns) = stages[call as usize];
        let end_ns = start_ns + device_ns;
        let event = Event { kind, queue: Some(0), start_ns, end_ns, call_ns: Some(call_ns) };
        observed.commands.push(Command { event, call, bytes });
        start_ns = end_ns;
    }
    let wall_ns = start_ns + 50 * MS;
    Observed {
        program: Some(Program { name: "./blur".into(), wall_ns, ..Program::default() }),
        ..observed
    }
}

fn soc() -> Machine {
    let device =
        DeviceFacts { vendor_runtime: true, shares_host_memory: true, ..Default::default() };
    let (soc, device) = (Some("cyclone-v".into()), Some(device));
    Machine { soc, device, memory_bytes_per_s: Some(3e9), ..Machine::default() }
}

fn card() -> Machine {
    Machine {
        device: Some(DeviceFacts::default()),
        link_bytes_per_s: Some(50e9),
        ..Machine::default()
    }
}

fn slow_soc() -> Observed {
    frames(soc(), 3_000_000, 30e6)
}

fn slow_transfer(observed: &Observed) -> Option<Finding> {
    findings(observed).into_iter().find(|finding| finding.id == Id::SlowTransfer)
}

fn report(observed: &Observed, format: Format) -> String {
    render_trace(observed, &findings(observed), format)
}

#[test]
fn a_slow_soc_gets_one_screen_with_the_answer_first() {
    let text = report(&slow_soc(), Format::Table);
    assert!(text.starts_with("./blur ran for 2.25 s: 89% inside transfers.\n"), "{text}");
    assert!(text.lines().count() <= 24 && text.lines().all(|it| it.len() <= 80), "{text}");
    assert!(text.contains("kernel blur") && text.contains("its own code"), "{text}");
}

#[test]
fn notices_and_notes_still_fit_the_screen() {
    let mut observed =
        Observed { is_boosted: true, notes: vec!["A note.".into(); 3], ..slow_soc() };
    (observed.machine.emulated, observed.machine.view_obstacle) =
        (true, Some("it is not root".into()));
    let text = report(&observed, Format::Table);
    assert!(text.lines().count() <= 24 && text.matches("A note.").count() == 3, "{text}");
}

#[test]
fn a_slow_transfer_ranks_before_overlap_and_saves_no_more_than_the_memory_allows() {
    let findings = findings(&slow_soc());
    let [slow, overlap] = &findings[..] else { panic!("{findings:?}") };
    assert!(slow.summary.contains("reads run at 30.0 MB/s"), "{slow:?}");
    assert!(slow.summary.ends_with("at most 1.99 s of 2.25 s"), "{slow:?}");
    assert!(slow.remedy.starts_with("Run `socmem boost -- ./blur`"), "{slow:?}");
    // The CPU makes both copies, so only the kernels can be hidden.
    assert!(overlap.summary.ends_with("at most 200 ms of 2.25 s"), "{overlap:?}");
}

#[test]
fn only_a_card_is_sent_to_pinned_memory() {
    let shared = DeviceFacts { shares_host_memory: true, ..DeviceFacts::default() };
    for machine in [
        soc(),
        Machine { device: None, ..soc() },
        Machine { soc: Some("zynq-7000".into()), ..card() },
        Machine { device: Some(shared), ..Machine::default() },
    ] {
        let findings = findings(&frames(machine, 3_000_000, 30e6));
        assert!(findings.len() == 2 && !format!("{findings:?}").contains("pinned"), "{findings:?}");
    }
    for finding in findings(&frames(Machine::default(), 3_000_000, 30e6)) {
        assert!(finding.remedy.contains("PCIe") && finding.remedy.contains("SoC"), "{finding:?}");
    }
}

#[test]
fn a_card_is_judged_by_its_link_and_by_large_transfers() {
    let remedy = |bytes, rate| slow_transfer(&frames(card(), bytes, rate)).map(|it| it.remedy);
    assert!(remedy(64 * MIB, 8e9).unwrap().starts_with("Run `socmem boost"));
    assert!(remedy(2 * MIB, 8e9).unwrap().starts_with("Run `socmem boost"));
    assert!(remedy(MIB / 8, 30e6).unwrap().starts_with("Keep the data in pinned"));
    // A small transfer's 40 us are latency, but 4 ms are not.
    assert_eq!((remedy(64 * MIB, 40e9), remedy(4096, 100e6)), (None, None));
    assert!(remedy(4096, 1e6).is_some());
}

#[test]
fn boost_is_advised_only_where_it_can_work() {
    let mut obstructed = slow_soc();
    obstructed.machine.view_obstacle = Some("the kernel has STRICT_DEVMEM".into());
    let passed_on = Observed { is_boosted: true, ..slow_soc() };
    for observed in [&obstructed, &passed_on] {
        let remedy = slow_transfer(observed).unwrap().remedy;
        assert!(remedy.contains("fix-driver") && !remedy.contains("boost"), "{remedy}");
    }
    let mut boosted = passed_on;
    boosted.calls.iter_mut().step_by(2).for_each(|call| call.boosted = 10);
    let text = report(&boosted, Format::Table).replace('\n', " ");
    assert!(text.contains("20 of its 20 transfer calls") && !text.contains("boost"), "{text}");

    let mut two_banks = slow_soc();
    two_banks.machine.device.as_mut().unwrap().two_banks = true;
    assert!(slow_transfer(&two_banks).unwrap().remedy.starts_with("Create the buffers with"));
}

#[test]
fn totals_alone_are_enough_and_a_wait_for_a_kernel_is_no_slow_read() {
    let totals = |observed| Observed { commands: Vec::new(), commands_left_out: 30, ..observed };
    assert_eq!(slow_transfer(&totals(slow_soc())), slow_transfer(&slow_soc()));
    assert_eq!(slow_transfer(&totals(frames(soc(), MIB, 800e6))), None);
}

/// Fast frames, but for a second in one frame's read that no event shows. The device is idle for
/// that second before the command at `next`.
fn stalled(frame: usize, next: usize) -> Observed {
    let mut observed = frames(soc(), MIB, 800e6);
    observed.calls[2].wall_ns += 1000 * MS;
    observed.program.as_mut().unwrap().wall_ns += 1000 * MS;
    *observed.commands[3 * frame + 2].event.call_ns.as_mut().unwrap() += 1000 * MS;
    for Command { event, .. } in &mut observed.commands[next..] {
        (event.start_ns, event.end_ns) = (event.start_ns + 1000 * MS, event.end_ns + 1000 * MS);
    }
    observed
}

#[test]
fn a_kernel_that_is_compiled_at_its_first_launch_is_no_slow_read_and_no_idle_host() {
    let mut observed = stalled(0, 1);
    observed.commands.reverse();
    assert_eq!(findings(&observed), []);
    assert!(report(&observed, Format::Table).contains("94% waiting for the device"));
}

#[test]
fn a_copy_that_no_event_shows_is_a_slow_read_in_any_frame() {
    for (frame, next) in [(0, 2), (0, 3), (4, 14), (4, 15)] {
        let finding = slow_transfer(&stalled(frame, next)).unwrap();
        assert!(finding.summary.starts_with("reads run at 10.5 MB/s"), "{finding:?}");
    }
}

#[test]
fn a_copy_that_the_cpu_makes_inside_a_wait_is_a_transfer() {
    let in_a_wait = |machine| {
        let mut observed = frames(machine, 3_000_000, 30e6);
        let wall_ns = std::mem::take(&mut observed.calls[2].wall_ns);
        observed.commands.iter_mut().skip(2).step_by(3).for_each(|it| it.event.call_ns = Some(0));
        observed.calls.push(CallTotal { kind: CallKind::Wait, wall_ns, ..CallTotal::default() });
        report(&observed, Format::Table)
    };
    assert!(in_a_wait(soc()).contains(": 89% inside transfers."));
    assert!(in_a_wait(card()).contains(": 53% waiting for the device, 44% inside"));
}

#[test]
fn a_page_gives_one_figure_for_overlap_and_no_finding_without_a_gain() {
    let page = report(&slow_soc(), Format::Html);
    assert!(page.contains("at most 1.10x") && page.contains("2.00 s, which is 1.10x"), "{page}");
    let long_copies = frames(soc(), 30_000_000, 30e6);
    assert!(findings(&long_copies).iter().all(|finding| finding.id != Id::NoOverlap));
}

#[test]
fn boost_without_the_write_combined_mapping_is_still_a_warning() {
    let mut observed = Observed { is_boosted: true, ..slow_soc() };
    observed.machine.view_obstacle = Some("it is not root".into());
    observed
        .calls
        .iter_mut()
        .for_each(|call| (call.boosted, call.boosted_bytes) = (10, call.bytes));
    let finding = slow_transfer(&observed).unwrap();
    assert_eq!(finding.severity, Severity::Warning);
    assert!(finding.remedy.contains("fix-driver") && finding.remedy.contains("it is not root"));

    (observed.calls[0].wall_ns, observed.calls[0].device_ns) = (MS, MS);
    let remedy = slow_transfer(&observed).unwrap().remedy;
    assert!(!remedy.contains("fix-driver") && remedy.contains("it is not root"), "{remedy}");
}

#[test]
fn small_reads_that_wait_for_a_kernel_are_not_too_small() {
    let with_sites = |mut observed: Observed| {
        observed.sites = Vec::from_iter(observed.calls.iter().step_by(2).map(|call| Site {
            access: call.name.clone(),
            count: Some(1000),
            bytes: Some(4000),
            wall_ns: call.wall_ns,
            ..Site::default()
        }));
        findings(&observed).iter().any(|finding| finding.id == Id::SmallTransfers)
    };
    assert!(!with_sites(frames(card(), 400, 4e6)));
    assert!(!with_sites(Observed { commands: Vec::new(), ..frames(card(), 400, 4e6) }));
    assert!(with_sites(frames(card(), 400, 4e4)));
}

#[test]
fn system_calls_on_a_device_are_too_small_only_if_they_are_mostly_overhead() {
    let is_named = |bytes_each: u64, waiting_ns| {
        let path = "/dev/dma0".into();
        let site = Site {
            mapping: Some(0),
            access: "write".into(),
            count: Some(10_000),
            bytes: Some(10_000 * bytes_each),
            wall_ns: 1000 * MS,
            waiting_ns,
            ..Site::default()
        };
        let observed = Observed {
            program: slow_soc().program,
            mappings: vec![DeviceMapping { path, is_unmapped: true, ..DeviceMapping::default() }],
            sites: vec![site],
            ..Observed::default()
        };
        let text = report(&observed, Format::Table);
        assert!(!text.contains("OpenCL"), "{text}");
        text.contains("[small-transfers]")
    };
    assert_eq!(
        [is_named(512, 0), is_named(4096, 0), is_named(512, 990 * MS)],
        [true, false, false]
    );
}

#[test]
fn an_emulators_rate_is_called_one() {
    let observed = frames(Machine { emulated: true, ..soc() }, MIB, 800e6);
    let finding = slow_transfer(&observed).unwrap();
    assert!(finding.summary.contains("under an emulator") && !finding.evidence.contains("allows"));
}

#[test]
fn the_vendors_mapped_buffers_are_named_though_no_transfer_is_seen() {
    let map = CallTotal { kind: CallKind::Map, count: 2, bytes: 8 * MIB, ..CallTotal::default() };
    let observed = Observed { calls: vec![map], commands: Vec::new(), ..slow_soc() };
    let findings = findings(&observed);
    assert!(
        matches!(&findings[..], [it] if it.id == Id::UncachedMapping && it.remedy.contains("boost"))
    );
}

#[test]
fn a_programs_own_mappings_get_a_fix_unless_they_are_registers() {
    let mapping = |offset, bytes, is_behind_bridge| DeviceMapping {
        path: "/dev/mem".into(),
        offset,
        bytes,
        likely_type: Some(MappingType::StronglyOrdered),
        is_behind_bridge,
        is_outside_ram: true,
        source: MemoryKind::DevMem,
        ..DeviceMapping::default()
    };
    let mut observed =
        Observed { program: slow_soc().program, machine: soc(), ..Observed::default() };
    observed.mappings = vec![
        mapping(0xc000_0000, 4096, true),
        mapping(0xff20_0000, 2 * MIB, true),
        mapping(0xfc00_0000, 64 * MIB, false),
    ];
    let tenth_ns = observed.program.as_ref().unwrap().wall_ns / 10;
    let load = |mapping| Site {
        mapping: Some(mapping),
        access: "load".into(),
        wall_ns: tenth_ns,
        ..Site::default()
    };
    observed.sites = (0..3).map(load).collect();
    assert_eq!(findings(&observed), []);

    let (source, likely_type) = (MemoryKind::UDmaBuf, Some(MappingType::WriteCombined));
    let path = "/dev/udmabuf0".into();
    observed.mappings.push(DeviceMapping { path, source, likely_type, ..mapping(0, MIB, false) });
    observed.mappings.push(mapping(0x3000_0000, 16 * MIB, false));
    let harmless = [
        Site { is_write: true, ..load(3) },
        Site { is_polling: true, ..load(4) },
        Site { wall_ns: tenth_ns / 3, ..load(4) },
    ];
    observed.sites.extend(harmless);
    assert_eq!(findings(&observed), []);

    observed.sites.extend([load(3), load(4)]);
    let found = Vec::from_iter(findings(&observed).into_iter().map(|it| (it.id, it.severity)));
    assert_eq!(
        found,
        [Id::UncachedMapping, Id::WriteCombinedMapping].map(|id| (id, Severity::Warning))
    );
    let text = report(&observed, Format::Table);
    assert!(
        text.contains("/dev/mem (3 times)")
            && text.contains("0x30000000")
            && !text.contains("OpenCL"),
        "{text}"
    );
}

#[test]
fn a_functions_name_stays_text_in_every_format() {
    let mut observed = Observed { program: slow_soc().program, ..Observed::default() };
    let (name, likely_type) = ("=1<b>\x1b[2J\"}\n".repeat(9), Some(MappingType::WriteCombined));
    observed.mappings = vec![DeviceMapping {
        path: name.clone(),
        bytes: MIB,
        likely_type,
        ..DeviceMapping::default()
    }];
    observed.sites = vec![Site {
        mapping: Some(0),
        access: "load".into(),
        wall_ns: u64::MAX,
        ..Site::default()
    }];
    observed.sites[0].place.function = Some(name);
    for format in [Format::Table, Format::Html, Format::Csv, Format::Json] {
        assert!(!report(&observed, format).contains('\x1b'));
    }
    let table = report(&observed, Format::Table);
    assert!(table.lines().all(|line| line.len() <= 80), "{table}");
    assert!(
        !report(&observed, Format::Html).contains("1<b>")
            && !report(&observed, Format::Csv).contains(",\"=1")
    );
}

#[test]
fn a_kernels_name_stays_text_in_every_format() {
    let mut observed = slow_soc();
    observed.calls[1].name = "=1<b>\x1b[2J\"}\n".into();
    assert!(report(&observed, Format::Table).contains(r"=1<b>\u{1b}[2J"));
    assert!(report(&observed, Format::Html).contains(r"=1&lt;b&gt;\u{1b}"));
    assert!(report(&observed, Format::Csv).contains(r#""'=1<b>\u{1b}"#));
    assert!(report(&observed, Format::Prometheus).contains(r#"name="=1<b>\\u{1b}[2J\"}\\n"}"#));
}

#[test]
fn absurd_figures_are_no_panic() {
    for figure in [0, 1, u64::MAX] {
        let mut observed = slow_soc();
        observed.program.as_mut().unwrap().wall_ns = u64::MAX - figure;
        for call in &mut observed.calls {
            (call.count, call.bytes, call.wall_ns, call.device_ns) =
                (figure, u64::MAX, figure, figure);
        }
        for format in [Format::Table, Format::Html, Format::Csv, Format::Prometheus] {
            assert!(!report(&observed, format).contains("NaN"));
        }
    }
}
