//! What the layer does as a process starts and ends.

use super::settings::SETTINGS;
use super::signals::keeping_errno;
use super::{boost, bus_error, code, descriptors, devices, forks, masks, sampler};

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

#[used]
#[unsafe(link_section = ".fini_array")]
static END: extern "C" fn() = end;

/// The settings are read now, since the program may clear its environment or change its user.
extern "C" fn start() {
    if keeping_errno(|| SETTINGS.is_on()) {
        forks::follow();
        if SETTINGS.boosts {
            keeping_errno(boost::prepare);
        }
        keeping_errno(|| masks::start(bus_error::watch));
        // Another library's constructor may have mapped one already.
        if devices::any() {
            keeping_errno(bus_error::watch_mappings);
        }
        sampler::add_this_thread();
        if SETTINGS.recorder.is_some() {
            descriptors::watch();
        }
    }
}

extern "C" fn end() {
    sampler::check_handler();
    // On 64-bit ARM the command looks through all of the program's code for cache syncs.
    if cfg!(target_arch = "aarch64") && SETTINGS.recorder.is_some() && code::has_looked() {
        code::look_again(SETTINGS.recorder);
    }
}
