//! Work in place: checked, aligned, volatile accesses.
//!
//! They are always inlined, since a call would cost more than they do.

use super::error::check_range;
use super::{Buffer, Error, ErrorKind};
use crate::copy;

/// A number that [`Buffer::load`] and [`Buffer::store`] can move: any bit pattern is a value.
pub trait Word: Copy + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! words {
    ($($type:ty),*) => { $(impl sealed::Sealed for $type {} impl Word for $type {})* };
}
words!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

impl Buffer {
    /// Reads the number at a byte `offset`, which must be aligned to its size.
    #[inline(always)]
    pub fn load<T: Word>(&self, offset: usize) -> Result<T, Error> {
        let place = self.place::<T>(offset)?;
        // SAFETY: `place` is mapped, in bounds and aligned, and any bits are a `T`.
        let value = unsafe { place.read_volatile() };
        if self.orders_words {
            copy::read_barrier();
        }
        Ok(value)
    }

    /// Writes a number at a byte `offset`, which must be aligned to its size.
    #[inline(always)]
    pub fn store<T: Word>(&mut self, offset: usize, value: T) -> Result<(), Error> {
        self.store_shared(offset, value)
    }

    /// For C, whose threads may each write a range of their own.
    #[inline(always)]
    pub(crate) fn store_shared<T: Word>(&self, offset: usize, value: T) -> Result<(), Error> {
        self.check_writable()?;
        let place = self.place::<T>(offset)?;
        // SAFETY: `place` is mapped for writing, in bounds and aligned.
        unsafe { place.write_volatile(value) };
        if self.orders_words {
            copy::write_barrier();
            self.drain_stores();
        }
        Ok(())
    }

    /// Sets each whole word through `data`, as a user's own loop does.
    #[inline(always)]
    pub(crate) fn produce(&mut self, word: impl Fn(usize) -> u32) -> Result<(), Error> {
        self.check_writable()?;
        let words = self.words()?;
        // SAFETY: each is mapped for writing, in bounds and aligned.
        (0..self.len / 4).for_each(|n| unsafe { words.add(n).write_volatile(word(n)) });
        Ok(())
    }

    /// The wrapping sum of the whole words, read in the same way.
    #[inline(always)]
    pub(crate) fn consume(&self) -> Result<u32, Error> {
        let words = self.words()?;
        // SAFETY: each is mapped, in bounds and aligned.
        Ok((0..self.len / 4)
            .fold(0, |sum, n| unsafe { words.add(n).read_volatile() }.wrapping_add(sum)))
    }

    fn words(&self) -> Result<*mut u32, Error> {
        self.place::<u32>(0).map(|_| self.data().cast())
    }

    #[inline(always)]
    fn place<T>(&self, offset: usize) -> Result<*mut T, Error> {
        #[cold]
        fn misaligned(offset: usize, size: usize) -> Error {
            let message = format!("offset {offset} is not aligned for a word of {size} bytes");
            Error::new(ErrorKind::InvalidArgument, message)
        }
        check_range(offset, size_of::<T>(), self.mapped_len())?;
        let place = self.start.wrapping_add(offset);
        if place.addr() % size_of::<T>() != 0 {
            return Err(misaligned(offset, size_of::<T>()));
        }
        Ok(place.cast())
    }
}
