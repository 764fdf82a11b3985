//! `memcpy`, `memmove` and `memset`, in all their forms.

use std::ffi::{c_int, c_void};

use super::hook::hooks;
use crate::preload::caller::caller;
use crate::preload::copies::{copy, fill};
use crate::preload::devices::may_hold;

type To = *mut c_void;
type From = *const c_void;

/// `$own` is the program's own call. A checked call that overflows goes straight to it, and aborts.
macro_rules! copy_or {
    ($name:literal, $to:ident, $from:ident, $len:ident $(<= $room:ident)?, $own:expr, $outcome:expr) => {{
        if !(may_hold($to) | may_hold($from)) $(|| $len > $room)? {
            return $own;
        }
        copy($name, caller!(), ($to, $from, $len), move |$to, $from, $len| _ = $own);
        $outcome
    }};
}

macro_rules! fill_or {
    ($name:literal, $to:ident, $byte:expr, $len:ident $(<= $room:ident)?, $own:expr, $outcome:expr) => {{
        if !may_hold($to) $(|| $len > $room)? {
            return $own;
        }
        fill($name, caller!(), ($to, $byte as u8, $len), move |$to, $len| _ = $own);
        $outcome
    }};
}

hooks! {
    fn memcpy(to: To, from: From, len: usize) -> To, or move_bytes => |next|
        copy_or!("memcpy", to, from, len, next(to, from, len), to);
    fn memmove(to: To, from: From, len: usize) -> To, or move_bytes => |next|
        copy_or!("memmove", to, from, len, next(to, from, len), to);
    fn mempcpy(to: To, from: From, len: usize) -> To => |next|
        copy_or!("mempcpy", to, from, len, next(to, from, len), to.wrapping_byte_add(len));
    fn memset(to: To, byte: c_int, len: usize) -> To, or set_bytes => |next|
        fill_or!("memset", to, byte, len, next(to, byte, len), to);
    fn __memcpy_chk(to: To, from: From, len: usize, room: usize) -> To => |next|
        copy_or!("memcpy", to, from, len <= room, next(to, from, len, room), to);
    fn __memmove_chk(to: To, from: From, len: usize, room: usize) -> To => |next|
        copy_or!("memmove", to, from, len <= room, next(to, from, len, room), to);
    fn __mempcpy_chk(to: To, from: From, len: usize, room: usize) -> To => |next|
        copy_or!("mempcpy", to, from, len <= room, next(to, from, len, room), to.wrapping_byte_add(len));
    fn __memset_chk(to: To, byte: c_int, len: usize, room: usize) -> To => |next|
        fill_or!("memset", to, byte, len <= room, next(to, byte, len, room), to);
}

/// Clang calls these on 32-bit ARM. A digit says that the pointers are aligned.
#[cfg(target_arch = "arm")]
macro_rules! eabi {
    ($($copy:ident $move:ident $set:ident $clear:ident,)*) => {hooks! {$(
        fn $copy(to: To, from: From, len: usize) -> () => |next| copy_or!("memcpy", to, from, len, next(to, from, len), ());
        fn $move(to: To, from: From, len: usize) -> () => |next| copy_or!("memmove", to, from, len, next(to, from, len), ());
        fn $set(to: To, len: usize, byte: c_int) -> () => |next| fill_or!("memset", to, byte, len, next(to, len, byte), ());
        fn $clear(to: To, len: usize) -> () => |next| fill_or!("memset", to, 0, len, next(to, len), ());
    )*}};
}

#[cfg(target_arch = "arm")]
eabi! {
    __aeabi_memcpy __aeabi_memmove __aeabi_memset __aeabi_memclr,
    __aeabi_memcpy4 __aeabi_memmove4 __aeabi_memset4 __aeabi_memclr4,
    __aeabi_memcpy8 __aeabi_memmove8 __aeabi_memset8 __aeabi_memclr8,
}

/// The accesses are volatile, or the compiler would turn the loop into a call of the hook.
unsafe extern "C-unwind" fn move_bytes(to: To, from: From, len: usize) -> To {
    for step in 0..len {
        let at = if to.cast_const() < from { step } else { len - 1 - step };
        // SAFETY: the caller's duties are those of `memmove`.
        unsafe {
            to.cast::<u8>().add(at).write_volatile(from.cast::<u8>().add(at).read_volatile())
        };
    }
    to
}

unsafe extern "C-unwind" fn set_bytes(to: To, byte: c_int, len: usize) -> To {
    for at in 0..len {
        // SAFETY: the caller's duties are those of `memset`.
        unsafe { to.cast::<u8>().add(at).write_volatile(byte as u8) };
    }
    to
}
