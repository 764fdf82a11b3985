//! The fences that the compiled copies run, seen by stepping through them.

use std::arch::asm;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use nix::libc::{self, siginfo_t, ucontext_t};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

use super::watch::ONE_AT_A_TIME;
use crate::copy::{Copier, Direction, MappingType, Routine};

/// A letter a byte, the latest in the lowest.
static SEEN: AtomicU64 = AtomicU64::new(0);

extern "C" fn note(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes this thread's registers, and code is readable.
    let code = unsafe {
        let next = (*context.cast::<ucontext_t>()).uc_mcontext.gregs[libc::REG_RIP as usize];
        (next as *const [u8; 4]).read()
    };
    let letter = match code {
        [0x0f, 0xae, 0xe8, _] => b'l',
        [0x0f, 0xae, 0xf0, _] => b'm',
        [0x0f, 0xae, 0xf8, _] => b's',
        _ => return,
    };
    SEEN.store((SEEN.load(Relaxed) << 8) | u64::from(letter), Relaxed);
}

/// The first letter of each fence that a copy by that routine runs, in order.
fn fences(mapping: MappingType, direction: Direction, routine: &str) -> String {
    let _turn = ONE_AT_A_TIME.lock().unwrap();
    let mut copier = Copier::new(mapping);
    copier.use_routine(direction, routine).unwrap();
    let (mut to, from) = ([0u8; 320], [1u8; 320]);
    let action = SigAction::new(SigHandler::SigAction(note), SaFlags::empty(), SigSet::empty());
    SEEN.store(0, Relaxed);
    // SAFETY: the handler uses only an atomic, and is there for as long as the trap flag is set.
    unsafe {
        let former = sigaction(Signal::SIGTRAP, &action).unwrap();
        asm!("pushfq", "or qword ptr [rsp], 0x100", "popfq");
        copier.copy(direction, to.as_mut_ptr(), from.as_ptr(), to.len());
        asm!("pushfq", "and qword ptr [rsp], ~0x100", "popfq");
        sigaction(Signal::SIGTRAP, &former).unwrap();
    }
    assert_eq!(to, from);
    SEEN.load(Relaxed).to_be_bytes().into_iter().filter(|&it| it != 0).map(char::from).collect()
}

#[test]
fn a_read_is_fenced_on_both_sides_and_a_write_after() {
    let mapping = MappingType::WriteCombined;
    for name in Routine::allowed(mapping).map(|routine| routine.name) {
        let loads_stream =
            name.starts_with("avx") && name.contains("stream") || name.contains("ntload");
        let read = fences(mapping, Direction::Read, name).replace('s', "");
        assert_eq!(read, if loads_stream { "lmml" } else { "ll" }, "{name}");
        assert!(fences(mapping, Direction::Write, name).ends_with('s'), "{name}");
    }
}

#[test]
fn cached_memory_pays_for_a_fence_only_after_streaming_stores() {
    let stores = Routine::allowed(MappingType::Cached).filter(|routine| !routine.is_for_reads);
    for name in stores.map(|routine| routine.name) {
        let seen = fences(MappingType::Cached, Direction::Read, name);
        assert_eq!((seen.is_empty(), seen.replace('s', "")), (!name.contains("stream"), "".into()));
    }
}
