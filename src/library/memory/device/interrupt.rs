//! A UIO device's interrupt.
//!
//! The usual driver turns the interrupt off when it comes, and a write of 1 turns it on again. That
//! waits for the next wait: until the program has served the device, it would come again at once.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc::{EIO, ENOSYS, O_NONBLOCK, O_RDONLY, O_RDWR};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::error::Refusal;
use super::lock::RangeLock;
use super::pci;
use crate::copy;
use crate::memory::descriptor::Descriptor;
use crate::memory::error::{Error, ErrorKind};

pub struct Interrupt {
    /// `None` where a regular file stands in for the device, which a write would damage.
    file: Option<Descriptor>,
    /// A reader leaves that to whoever runs the device.
    may_turn_on: bool,
    is_on: AtomicBool,
    /// Where a PCI card's interrupt is turned on, which no write to the device does.
    pci_config: Option<PathBuf>,
}

impl Interrupt {
    /// Interrupts count from now on.
    pub fn open(range: &RangeLock, pci_config: Option<PathBuf>) -> Result<Self, Refusal> {
        let may_turn_on = !range.is_read_only();
        let access = if may_turn_on { O_RDWR } else { O_RDONLY };
        let file = range.open_again(access | O_NONBLOCK, "its driver must allow a second open")?;
        let is_device = file.metadata().is_ok_and(|it| it.file_type().is_char_device());
        if is_device {
            // The descriptor may have served an earlier region.
            let _ = has_come(&file);
        }
        Ok(Self {
            file: is_device.then_some(file),
            may_turn_on,
            is_on: AtomicBool::new(false),
            pci_config,
        })
    }

    pub fn wait(&self, timeout: Duration) -> Result<(), Error> {
        let none = || io::Error::from_raw_os_error(EIO);
        match self.file.as_deref().ok_or_else(none).and_then(|file| self.comes(file, timeout)) {
            Ok(true) => Ok(()),
            Ok(false) => {
                Err(Error::new(ErrorKind::Timeout, format!("no interrupt came within {timeout:?}")))
            }
            Err(cause) if cause.raw_os_error() == Some(EIO) => Err(Error::new(
                ErrorKind::Refused,
                "this UIO device has no interrupt; add one to its node in the device tree, or poll \
                 a word with socmem_wait",
            )),
            Err(cause) => Err(Error::new(
                ErrorKind::Refused,
                format!("cannot wait for the interrupt: {cause}"),
            )),
        }
    }

    fn comes(&self, file: &File, timeout: Duration) -> io::Result<bool> {
        let start = Instant::now();
        loop {
            // Before the look, so that a thread that was held up still gets a last one.
            let left = timeout.saturating_sub(start.elapsed());
            if has_come(file)? {
                self.is_on.store(false, Relaxed);
                copy::read_barrier();
                return Ok(true);
            }
            if self.may_turn_on && !self.is_on.swap(true, Relaxed) {
                let turned =
                    self.pci_config.as_deref().map_or_else(|| turn_on(file), pci::unmask_interrupt);
                turned.inspect_err(|_| self.is_on.store(false, Relaxed))?;
            } else if left.is_zero() {
                return Ok(false);
            } else {
                sleep_until_readable(file, left)?;
            }
        }
    }
}

/// Whether any has come since the last look.
fn has_come(mut file: &File) -> io::Result<bool> {
    match file.read_exact(&mut [0; 4]) {
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

fn turn_on(mut file: &File) -> io::Result<()> {
    match file.write_all(&1u32.to_ne_bytes()) {
        // This driver serves the device itself, and never turns the interrupt off.
        Err(cause) if cause.raw_os_error() == Some(ENOSYS) => Ok(()),
        outcome => outcome,
    }
}

fn sleep_until_readable(file: &File, longest: Duration) -> io::Result<()> {
    let millis = PollTimeout::try_from(longest.as_millis() + 1).unwrap_or(PollTimeout::MAX);
    match poll(&mut [PollFd::new(file.as_fd(), PollFlags::POLLIN)], millis) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}
