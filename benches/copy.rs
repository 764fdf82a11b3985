//! Races the public copy calls against libc's `memcpy`, in turns, on the same pinned thread and the
//! same filled memory. It prints medians, one row a race; benches/peers turns them into verdicts.
#![allow(unsafe_code)]

#[path = "../tests/stand_in/mod.rs"]
mod stand_in;

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::process::Command;
use std::slice;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use memmap2::{MmapMut, MmapRaw};
use nix::libc;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use socmem::{Buffer, Direction, MappingType};

type Memcpy<T> = unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> T;

unsafe extern "C" {
    fn socmem_barrier();
    fn socmem_copy_to(mapped: *mut c_void, data: *const c_void, len: usize) -> c_int;
    fn socmem_copy_from(data: *mut c_void, mapped: *const c_void, len: usize) -> c_int;
}

const WARM_UP_BYTES: usize = 512 << 20;
const TUNING_BUDGET: Duration = Duration::from_millis(500);

#[derive(Parser)]
struct Options {
    /// In bytes. The default is every power of four up to 1 GiB.
    sizes: Vec<usize>,
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    turns: u32,
    /// Copies timed together. The default moves about 16 MiB.
    #[arg(long)]
    passes: Option<usize>,
    /// For the `Buffer` calls.
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Only this call.
    #[arg(long)]
    call: Option<Call>,
    #[arg(long)]
    aligned_only: bool,
    /// Time the tuner on the stand-in runtime's 30 MB/s mapping instead.
    #[arg(long)]
    tune_slow_mapping: bool,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Call {
    #[value(name = "Buffer::write")]
    Write,
    #[value(name = "Buffer::read")]
    Read,
    #[value(name = "socmem_copy_to")]
    CopyTo,
    #[value(name = "socmem_copy_from")]
    CopyFrom,
}

/// Two spans of mapped memory that nothing else uses.
#[derive(Clone, Copy)]
struct Spans {
    dst: *mut u8,
    src: *mut u8,
    len: usize,
}

impl Spans {
    fn fill(self) {
        // SAFETY: both spans are valid.
        unsafe {
            self.dst.write_bytes(0xff, self.len);
            let source = slice::from_raw_parts_mut(self.src, self.len);
            source
                .iter_mut()
                .enumerate()
                .for_each(|(at, byte)| *byte = (at ^ (at >> 12)) as u8 / 2);
        }
    }

    fn are_equal(self) -> bool {
        // SAFETY: both spans are valid.
        unsafe { libc::memcmp(self.dst.cast(), self.src.cast(), self.len) == 0 }
    }

    /// Calls through a pointer, as a program calls into a shared library.
    fn by<T>(self, function: Memcpy<T>) -> impl FnMut() {
        let function = black_box(function);
        // SAFETY: both spans are valid.
        move || drop(unsafe { function(self.dst.cast(), self.src.cast(), black_box(self.len)) })
    }
}

/// Nanoseconds a copy.
fn time(passes: usize, copy: &mut impl FnMut()) -> f64 {
    // The rival's turn may have left the caches in another state.
    (0..passes.div_ceil(4)).for_each(|_| copy());
    let start = Instant::now();
    (0..passes).for_each(|_| copy());
    start.elapsed().as_nanos() as f64 / passes as f64
}

/// The barriers that the C calls make around a copy, which `memcpy` does not.
#[inline(always)]
fn between_barriers(call: Call, copy: &mut impl FnMut()) {
    // SAFETY: barriers touch no memory, and every x86-64 has these.
    let barrier = || unsafe {
        match call {
            #[cfg(target_arch = "x86_64")]
            Call::CopyFrom => std::arch::x86_64::_mm_lfence(),
            #[cfg(target_arch = "x86_64")]
            Call::CopyTo => std::arch::x86_64::_mm_sfence(),
            _ if cfg!(target_arch = "x86_64") => {}
            _ => socmem_barrier(),
        }
    };
    if matches!(call, Call::Read | Call::CopyFrom) {
        barrier();
    }
    copy();
    barrier();
}

/// The medians of `ours`, of `memcpy`, and of `memcpy` between the call's barriers.
fn race(options: &Options, call: Call, spans: Spans, mut ours: impl FnMut()) -> [f64; 3] {
    spans.fill();
    ours();
    assert!(spans.are_equal(), "the copy is wrong");
    // Nothing is tuned, so these are the copies that the library learns from.
    (0..WARM_UP_BYTES.div_ceil(spans.len).clamp(4, 200)).for_each(|_| ours());
    let passes = options.passes.unwrap_or((16 << 20) / spans.len.max(256)).max(1);
    let mut memcpy = spans.by(libc::memcpy);
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..options.turns {
        times[0].push(time(passes, &mut ours));
        times[1].push(time(passes, &mut memcpy));
        times[2].push(time(passes, &mut || between_barriers(call, &mut memcpy)));
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

/// Puts the nth thread on the nth CPU, as likwid-bench does.
fn pin_threads(cpus: &[usize]) {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    let ids = tasks.map(|task| task.unwrap().file_name().to_string_lossy().parse().unwrap());
    for (id, &cpu) in ids.zip(cpus.iter().cycle()) {
        let mut only = CpuSet::new();
        only.set(cpu).unwrap();
        sched_setaffinity(Pid::from_raw(id), &only).unwrap();
    }
}

fn adopted(options: &Options, cpus: &[usize], start: *mut u8, len: usize) -> Buffer {
    // SAFETY: it is one of the two spans, which outlive the buffer.
    let mut buffer = unsafe { Buffer::from_ptr(start, len, MappingType::Cached) }.unwrap();
    buffer.set_threads(options.threads);
    if options.threads > 1 {
        // The threads must exist before they can be pinned.
        buffer.write(0, &vec![1; len]).unwrap();
        pin_threads(cpus);
    }
    buffer
}

/// The routine, where the call tells it, and the race's medians.
fn run(options: &Options, cpus: &[usize], call: Call, spans: Spans) -> (&'static str, [f64; 3]) {
    let Spans { dst, src, len } = spans;
    match call {
        Call::Write => {
            let mut buffer = adopted(options, cpus, dst, len);
            // SAFETY: the span is valid, and the slice lives only for the call.
            let write =
                || buffer.write(0, unsafe { slice::from_raw_parts(src, black_box(len)) }).unwrap();
            let times = race(options, call, spans, write);
            (buffer.routine(Direction::Write, len), times)
        }
        Call::Read => {
            let buffer = adopted(options, cpus, src, len);
            let read = || {
                // SAFETY: the span is valid, and the slice lives only for the call.
                buffer.read(0, unsafe { slice::from_raw_parts_mut(dst, black_box(len)) }).unwrap()
            };
            let times = race(options, call, spans, read);
            (buffer.routine(Direction::Read, len), times)
        }
        Call::CopyTo => ("-", race(options, call, spans, spans.by(socmem_copy_to))),
        Call::CopyFrom => ("-", race(options, call, spans, spans.by(socmem_copy_from))),
    }
}

fn race_all(options: &Options) {
    let allowed = sched_getaffinity(Pid::this()).unwrap();
    let cpus: Vec<_> = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu).unwrap()).collect();
    pin_threads(&cpus);
    let powers_of_four = Vec::from_iter((0..=15).map(|power| 1 << (2 * power)));
    let calls = options.call.as_ref().map_or(Call::value_variants(), slice::from_ref);
    let alignments = [("aligned", 0, 0), ("unaligned", 3, 17)];

    println!(
        "{:16} {:>10} {:9} {:24} {:>12} {:>12} {:>12}",
        "call", "bytes", "alignment", "routine", "ns", "memcpy_ns", "fenced_ns"
    );
    for &len in if options.sizes.is_empty() { &powers_of_four } else { &options.sizes } {
        let [to, from] = [(); 2].map(|()| MmapRaw::from(MmapMut::map_anon(len + 64).unwrap()));
        for &(alignment, dst, src) in &alignments[..2 - usize::from(options.aligned_only)] {
            let (dst, src) =
                (to.as_mut_ptr().wrapping_add(dst), from.as_mut_ptr().wrapping_add(src));
            for &call in calls {
                let (routine, [ns, memcpy_ns, fenced_ns]) =
                    run(options, &cpus, call, Spans { dst, src, len });
                let call = call.to_possible_value().unwrap();
                println!(
                    "{:16} {len:10} {alignment:9} {routine:24} {ns:12.2} {memcpy_ns:12.2} {fenced_ns:12.2}",
                    call.get_name()
                );
            }
        }
    }
}

/// A runtime is found when a process starts, so this one runs itself again.
fn tune_slow_mapping() {
    const LEN: usize = 64 << 20;
    if std::env::var_os("STAND_IN_MAPPING_RATE").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("--tune-slow-mapping");
        let runtime = stand_in::StandIn::generic().set("MAPPING_RATE", 30e6);
        return assert!(runtime.apply(again).status().unwrap().success());
    }
    let device = Device::new(get_all_devices(CL_DEVICE_TYPE_ALL).unwrap()[0]);
    let context = Context::from_device(&device).unwrap();
    let queue = CommandQueue::create_default(&context, 0).unwrap();
    // SAFETY: the queue is live, and comes from libOpenCL.so.1.
    let mut buffer = unsafe { Buffer::allocate_shared(queue.get(), LEN) }.unwrap();
    let start = Instant::now();
    buffer.tune(LEN, TUNING_BUDGET).unwrap();
    let seconds = start.elapsed().as_secs_f64();
    let data = vec![1; 1 << 20];
    let ns = time(2, &mut || buffer.write(0, &data).unwrap());
    println!("seconds write_MB/s\n{seconds:7.3} {:10.1}", data.len() as f64 * 1e3 / ns);
}

fn main() {
    let options = Options::parse();
    if options.tune_slow_mapping { tune_slow_mapping() } else { race_all(&options) }
}
