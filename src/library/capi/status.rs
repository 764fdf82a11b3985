//! Error codes, each thread's latest message, and the wall that no panic crosses.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::memory::{Error, ErrorKind};

#[derive(Clone, Copy)]
pub enum Code {
    InvalidArgument = -1,
    OutOfRange = -2,
    Config = -3,
    UnknownRegion = -4,
    Busy = -5,
    Refused = -6,
    OutOfMemory = -7,
    OpenCl = -8,
    WrongOwner = -9,
    Internal = -10,
    Timeout = -11,
}

/// A failure whose message is already kept for `socmem_last_error`.
pub struct Failure(Code);

pub type Outcome<T = ()> = Result<T, Failure>;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

#[cold]
pub fn fail(code: Code, message: impl ToString) -> Failure {
    let message = CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending has no message, and still gets the code.
    let _ = MESSAGE.try_with(|kept| kept.replace(message));
    Failure(code)
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::InvalidArgument => Code::InvalidArgument,
            ErrorKind::OutOfRange => Code::OutOfRange,
            ErrorKind::Config => Code::Config,
            ErrorKind::UnknownRegion => Code::UnknownRegion,
            ErrorKind::Busy => Code::Busy,
            ErrorKind::Refused => Code::Refused,
            ErrorKind::OutOfMemory => Code::OutOfMemory,
            ErrorKind::OpenCl => Code::OpenCl,
            ErrorKind::Timeout => Code::Timeout,
        };
        fail(code, error)
    }
}

/// Runs the body of a C call.
#[inline(always)]
pub fn status(call: impl FnOnce() -> Outcome) -> c_int {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| {
        Err(fail(Code::Internal, "socmem met a bug of its own; the details went to stderr"))
    });
    outcome.map_or_else(|Failure(code)| code as c_int, |()| 0)
}

#[unsafe(no_mangle)]
extern "C" fn socmem_last_error() -> *const c_char {
    MESSAGE.try_with(|kept| kept.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(status(|| panic!("on purpose")), -10);
        assert!(MESSAGE.take().to_str().unwrap().contains("bug"));
    }
}
