//! The library's one error type.

use crate::opencl::ClError;

/// What went wrong. It displays as one line, with the values and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A null pointer, an empty buffer, a misaligned word or an unknown routine.
    InvalidArgument,
    /// A range runs past the end of its buffer.
    OutOfRange,
    /// The configuration cannot be read, or is wrong.
    Config,
    /// The configuration has no region of that name.
    UnknownRegion,
    /// Another program, or a benchmark, holds the region.
    Busy,
    /// It would be unsafe, or the system does not allow it.
    Refused,
    /// There is no memory for the buffer.
    OutOfMemory,
    /// An OpenCL call failed, or the program has no OpenCL runtime.
    OpenCl,
    /// A wait ran out.
    Timeout,
}

impl Error {
    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    // Not `From`, which would put a private type into the public interface.
    pub(crate) fn opencl(error: ClError) -> Self {
        let full = error.is_out_of_memory();
        Self::new(if full { ErrorKind::OutOfMemory } else { ErrorKind::OpenCl }, error)
    }
}

/// Refuses `len` bytes at `offset` unless they lie within `size` bytes.
#[inline(always)]
pub(super) fn check_range(offset: usize, len: usize, size: usize) -> Result<(), Error> {
    #[cold]
    fn past_the_end(offset: usize, len: usize, size: usize) -> Error {
        let message = format!("{len} bytes at offset {offset} do not fit a buffer of {size} bytes");
        Error::new(ErrorKind::OutOfRange, message)
    }
    if len <= size && offset <= size - len { Ok(()) } else { Err(past_the_end(offset, len, size)) }
}

pub(super) fn refuse_empty(len: usize) -> Result<(), Error> {
    if len == 0 {
        return Err(Error::new(ErrorKind::InvalidArgument, "a buffer needs at least 1 byte"));
    }
    Ok(())
}
