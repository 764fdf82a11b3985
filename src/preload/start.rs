//! What the layer does as a process starts, forks and ends.

use nix::libc;

use super::settings::SETTINGS;
use super::signals::keeping_errno;
use super::{boost, bus_error, code, descriptors, lock, masks, sampler, second_mappings, sites};

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

#[used]
#[unsafe(link_section = ".fini_array")]
static END: extern "C" fn() = end;

/// The settings are read now, since the program may clear its environment or change its user.
extern "C" fn start() {
    extern "C" fn before_fork() {
        lock::take();
    }
    extern "C" fn in_parent() {
        lock::release();
    }
    extern "C" fn in_child() {
        sites::start_afresh();
        second_mappings::start_afresh();
        keeping_errno(sampler::restart_in_child);
        lock::release();
    }
    if keeping_errno(|| SETTINGS.is_on()) {
        // SAFETY: the handlers allocate nothing, and the layer is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        if SETTINGS.boosts {
            keeping_errno(boost::prepare);
        }
        keeping_errno(|| masks::start(bus_error::watch));
        sampler::add_this_thread();
        if SETTINGS.recorder.is_some() {
            descriptors::watch();
        }
    }
}

/// On 64-bit ARM the command looks through all of the program's code for cache syncs.
extern "C" fn end() {
    if cfg!(target_arch = "aarch64") && SETTINGS.recorder.is_some() && code::has_looked() {
        code::look_again(SETTINGS.recorder);
    }
}
