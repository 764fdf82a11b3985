//! Turns addresses in this process's code into places in files, whose symbols the command reads later.
//! It allocates nothing, so a signal handler may use it.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nix::sys::stat::stat;

use super::capture::{CodeAddress, Frames, Room, Segment, Text, hash};
use super::lock;
use super::mappings::{Live, Mappings};
use super::recorder::Recorder;
use crate::copy::own_mappings;

/// Each tag is the segment's number in the capture, then a bit that is set if it is part of a file, and
/// two bits for its `Origin`.
static SEGMENTS: Mappings<2048> = Mappings::new();
static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
/// A segment that the capture has no room for.
const UNRECORDED: usize = 0xffff;
const DEEPEST: usize = 64;

const GPU_DRIVERS: [&str; 11] = [
    "libnvidia-",
    "libcuda.",
    "libGLX_nvidia",
    "libEGL_nvidia",
    "libvulkan_",
    "libgallium",
    "_dri.so",
    "libmali",
    "libMali",
    "libhsa-runtime",
    "libigdrcl",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Own,
    /// One of the system's libraries, or of an interpreter's.
    Library,
    GpuDriver,
    Layer,
}

pub struct Code {
    pub place: CodeAddress,
    pub origin: Origin,
    pub segment: Range<usize>,
    pub is_in_file: bool,
}

pub fn at(address: usize, recorder: Option<Recorder>) -> Option<Code> {
    already_known(address).or_else(|| {
        look_again(recorder);
        already_known(address)
    })
}

/// For an address that may well be none of code.
pub fn already_known(address: usize) -> Option<Code> {
    let Live { addresses, tag } = SEGMENTS.at(address)?;
    let origin = [Origin::Own, Origin::Library, Origin::GpuDriver, Origin::Layer][tag % 4];
    let place = (tag / 8 != UNRECORDED)
        .then(|| CodeAddress::new(tag as u32 / 8, address - addresses.start));
    Some(Code {
        place: place.unwrap_or_default(),
        origin,
        segment: addresses,
        is_in_file: tag & 4 != 0,
    })
}

pub fn has_looked() -> bool {
    HAS_LOOKED.load(Relaxed)
}

/// A library has been unloaded, so its addresses may come to be another's.
pub fn forget() {
    if !SEGMENTS.is_empty() {
        SEGMENTS.remove(&(0..usize::MAX), drop);
    }
}

pub fn look_again(recorder: Option<Recorder>) {
    HAS_LOOKED.store(true, Relaxed);
    lock::locked(|| {
        own_mappings::find(|mapping, path| {
            let addresses = mapping.start..mapping.start + mapping.len;
            if mapping.is_code
                && SEGMENTS.at(mapping.start).is_none_or(|it| it.addresses != addresses)
            {
                let is_layer = addresses.contains(&(forget as *const () as usize));
                let origin = if is_layer { Origin::Layer } else { origin_of(path) };
                let segment = || {
                    let modified_s = stat(path).map_or(0, |it| it.st_mtime as _);
                    Segment {
                        offset: mapping.offset,
                        modified_s,
                        is_own: (origin == Origin::Own).into(),
                        is_layer: is_layer.into(),
                        path: Text::new(path),
                    }
                };
                let hash = hash(path, &[mapping.offset, mapping.inode]);
                let number =
                    recorder.and_then(|it| it.0.segments.claim(hash, Room::Reserve, segment));
                let tag = number.map_or(UNRECORDED, |it| it as usize) * 8
                    + usize::from(mapping.inode != 0) * 4
                    + origin as usize;
                SEGMENTS.insert(&Live { addresses, tag });
            }
            None::<()>
        })
    });
}

fn origin_of(path: &[u8]) -> Origin {
    let has = |text: &[u8], part: &str| text.windows(part.len()).any(|it| it == part.as_bytes());
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let is_installed = ["/usr/", "/lib", "/opt/"].iter().any(|it| path.starts_with(it.as_bytes()));
    match () {
        _ if GPU_DRIVERS.iter().any(|it| has(name, it)) => Origin::GpuDriver,
        _ if has(name, ".so") && (is_installed || has(path, "/lib/python")) => Origin::Library,
        _ if has(name, "python") || name.starts_with(b"libOpenCL") || name.starts_with(b"[") => {
            Origin::Library
        }
        _ => Origin::Own,
    }
}

/// An address inside the call that returns to `address`, and so on the call's line.
pub fn call_before(address: usize) -> usize {
    // On 32-bit ARM the lowest bit marks Thumb code.
    (address & !usize::from(cfg!(target_arch = "arm"))).wrapping_sub(1)
}

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    #[cfg(not(target_arch = "arm"))]
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    #[cfg(target_arch = "arm")]
    fn _Unwind_VRS_Get(
        frame: *mut c_void,
        class: c_int,
        register: u32,
        form: c_int,
        to: *mut usize,
    ) -> c_int;
}

/// `innermost`, and the program's own functions on this thread's stack, as far as their unwind tables
/// reach. Only a handler of a fault may call it: another signal could have stopped the unwinder itself.
pub fn frames(innermost: CodeAddress, recorder: Recorder) -> Frames {
    struct Walk(Frames, usize, usize, Recorder);
    extern "C" fn visit(frame: *mut c_void, walk: *mut c_void) -> c_int {
        const STOP: c_int = 9;
        // SAFETY: it is the pointer that is given below.
        let Walk(frames, found, depth, recorder) = unsafe { &mut *walk.cast() };
        #[cfg(not(target_arch = "arm"))]
        // SAFETY: the unwinder has given this frame.
        let address = unsafe { _Unwind_GetIP(frame) };
        #[cfg(target_arch = "arm")]
        let address = {
            let mut address = 0;
            // SAFETY: the unwinder has given this frame, and register 15 is one word.
            unsafe { _Unwind_VRS_Get(frame, 0, 15, 0, &mut address) };
            address
        };
        let code = (address != 0).then(|| at(call_before(address), Some(*recorder))).flatten();
        if let Some(code) = code.filter(|it| it.origin == Origin::Own && it.place != frames[0]) {
            frames[*found] = code.place;
            *found += 1;
        }
        *depth += 1;
        if *found == frames.len() || *depth == DEEPEST { STOP } else { 0 }
    }
    let mut walk = Walk(Frames::default(), 1, 0, recorder);
    walk.0[0] = innermost;
    // SAFETY: `walk` outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.0
}
