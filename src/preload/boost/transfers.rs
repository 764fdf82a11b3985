//! System calls and stdio, through a buffer where that is faster. One call stays one.

use std::ffi::c_int;

use nix::libc::{self, S_IFIFO, S_IFMT, S_IFREG, S_IFSOCK, iovec};
use nix::time::ClockId;

use super::{buffer, device_for, is_gpu_drivers};
use crate::copy::{Direction, clock};
use crate::preload::booster::{Booster, Job};
use crate::preload::caller::Caller;
use crate::preload::capture::PassedOn;
use crate::preload::contest::Way;
use crate::preload::devices::Device;
use crate::preload::identify;
use crate::preload::signals::keeping_errno;
use crate::preload::sites::Made;

/// With any other flag the kernel may keep the pointer, or not fill the bytes that it counts.
const PLAIN_FLAGS: c_int = libc::MSG_DONTWAIT
    | libc::MSG_NOSIGNAL
    | libc::MSG_MORE
    | libc::MSG_WAITALL
    | libc::MSG_PEEK
    | libc::MSG_EOR
    | libc::MSG_CMSG_CLOEXEC;
const LINE: usize = 64;

#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub name: &'static str,
    pub caller: Caller,
    pub file: c_int,
    /// Those of `send` and `recv`.
    pub flags: c_int,
    pub is_stream: bool,
    /// The bytes go from the program's memory to the file.
    pub is_output: bool,
    pub pieces: &'a [iovec],
}

/// Makes the program's call on those pieces, and gives the bytes that it moved, or -1.
pub type OwnCall<'a> = &'a dyn Fn(&[iovec]) -> isize;

impl Transfer<'_> {
    pub fn direction(&self) -> Direction {
        if self.is_output { Direction::Read } else { Direction::Write }
    }

    pub fn len(&self) -> usize {
        self.pieces.iter().map(|it| it.iov_len).fold(0, usize::saturating_add)
    }

    /// The device of the first piece that could go through the buffer, or else of the first on any.
    pub fn device(&self) -> Option<(Device, Result<(), PassedOn>)> {
        let mut found = self
            .pieces
            .iter()
            .filter_map(|it| device_for(it.iov_base.addr(), it.iov_len, self.direction()));
        let first = found.next()?;
        Some([first].into_iter().chain(found).find(|it| it.1.is_ok()).unwrap_or(first))
    }

    /// Whether a buffer may stand between the device and this file.
    pub fn check(&self) -> Result<(), PassedOn> {
        if !buffer::can_hold(self.buffer_bytes()) {
            return Err(PassedOn::Long);
        }
        let (status, flags) = keeping_errno(|| {
            // SAFETY: it only asks for the descriptor's flags.
            (identify::status(self.file), unsafe { libc::fcntl(self.file, libc::F_GETFL) })
        });
        let kind = status
            .map(|it| it.st_mode & S_IFMT)
            .filter(|it| [S_IFREG, S_IFIFO, S_IFSOCK].contains(it));
        if kind.is_none() || flags & libc::O_DIRECT != 0 || self.flags & !PLAIN_FLAGS != 0 {
            return Err(PassedOn::MayBeDma);
        }
        let is_fifo = |piece: &iovec| self.staged(piece).is_some_and(|it| !it.is_memory());
        let may_stop_short = self.is_output && kind != Some(S_IFREG);
        if may_stop_short && self.pieces.iter().any(is_fifo) {
            Err(PassedOn::MayBeFifo)
        } else {
            Ok(())
        }
    }

    /// The device that this piece lies in, if it is to go through the buffer.
    fn staged(&self, piece: &iovec) -> Option<&'static Booster> {
        let (device, verdict) = device_for(piece.iov_base.addr(), piece.iov_len, self.direction())?;
        verdict.ok().and(device.booster())
    }

    fn buffer_bytes(&self) -> usize {
        self.len().saturating_add(self.pieces.len() * (2 * LINE + size_of::<iovec>()))
    }

    pub fn race(&self, booster: &Booster, own: OwnCall) -> (isize, Made) {
        let (job, len) = (if self.is_stream { Job::Stream } else { Job::SystemCall }, self.len());
        let (contest, choices) = (booster.contest(job(self.direction()), len), || {
            booster.choices(job(self.direction()), 0, len)
        });
        let bytes = |moved: isize| len.min(moved.max(0) as usize);
        let pass_on = |why| {
            let moved = own(self.pieces);
            (moved, Made::passed_on(bytes(moved), why))
        };
        let settled = contest.settled(len);
        if settled == Some(Way::Own) || is_gpu_drivers(self.caller) {
            return pass_on(PassedOn::NoSlower);
        }
        if let Err(why) = self.check() {
            return pass_on(why);
        }
        let way = settled.unwrap_or_else(|| contest.turn(choices()).way);
        // Waiting for a peer is no part of either way.
        let now_ns = || [clock::now_ns(), clock::read_ns(ClockId::CLOCK_THREAD_CPUTIME_ID)];
        let start_ns = settled.is_none().then(now_ns);
        let buffered = (way != Way::Own)
            .then(|| buffer::with(self.buffer_bytes(), |buffer| self.through(buffer, own)))
            .flatten();
        let moved = buffered.unwrap_or_else(|| own(self.pieces));
        if let Some([wall_ns, cpu_ns]) = start_ns.filter(|_| moved > 0 || self.is_output) {
            let [end_wall_ns, end_cpu_ns] = now_ns();
            let (wall_ns, cpu_ns) =
                (end_wall_ns.saturating_sub(wall_ns), end_cpu_ns.saturating_sub(cpu_ns));
            // Some kernels count a thread's time only in ticks.
            let ns = if cpu_ns == 0 { wall_ns } else { cpu_ns.min(wall_ns) };
            contest.record(way, bytes(moved), ns as f32, 16.0 * clock::cost_ns() as f32);
        }
        match buffered {
            Some(_) => (moved, Made::boosted(bytes(moved), contest.own_cost())),
            None => (moved, Made::passed_on(bytes(moved), PassedOn::NoSlower)),
        }
    }

    /// The buffer starts with the new list of pieces.
    fn through(&self, buffer: *mut u8, own: OwnCall) -> isize {
        let (list, mut used) = (buffer.cast::<iovec>(), size_of_val(self.pieces));
        // SAFETY: the buffer has room for the list and for every piece, with their padding. A staged
        // piece lies wholly in a mapping that allows the access, and the program has asked for it.
        unsafe {
            for (index, &piece) in self.pieces.iter().enumerate() {
                let mut start = piece.iov_base;
                if let Some(booster) = self.staged(&piece) {
                    // Ends that are aligned alike are the fastest to copy.
                    let at = used.next_multiple_of(LINE) + start.addr() % LINE;
                    (start, used) = (buffer.add(at).cast(), at + piece.iov_len);
                    if self.is_output {
                        keeping_errno(|| {
                            booster.copy(
                                Direction::Read,
                                start.cast(),
                                piece.iov_base.cast(),
                                piece.iov_len,
                            )
                        });
                    }
                }
                list.add(index).write(iovec { iov_base: start, ..piece });
            }
            let list = std::slice::from_raw_parts(list, self.pieces.len());
            let moved = own(list);
            let mut left = if self.is_output { 0 } else { moved.max(0) as usize };
            for (piece, staged) in self.pieces.iter().zip(list) {
                let len = left.min(piece.iov_len);
                left -= len;
                if len > 0 && staged.iov_base != piece.iov_base {
                    let (to, from) = (piece.iov_base.cast(), staged.iov_base.cast());
                    match self.staged(piece) {
                        Some(booster) => {
                            keeping_errno(|| booster.copy(Direction::Write, to, from, len))
                        }
                        // Another thread has unmapped it while the call waited.
                        None => {
                            nix::errno::Errno::EFAULT.set();
                            return if self.is_stream { 0 } else { -1 };
                        }
                    }
                }
            }
            moved
        }
    }
}
