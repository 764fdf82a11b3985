//! Finds one of this process's mappings in /proc/self/maps.
//!
//! It stands in for a part of `memcpy`, so it allocates nothing, leaves `errno` as it was, and is no
//! point at which a thread can be cancelled. That is why it makes the system calls itself.

use nix::errno::Errno;
use nix::libc;

pub struct OwnMapping {
    pub start: usize,
    pub len: usize,
    /// 0 for ordinary memory.
    pub inode: u64,
}

pub fn at(address: usize) -> Option<OwnMapping> {
    let errno = Errno::last_raw();
    let (path, flags) = (c"/proc/self/maps".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
    // SAFETY: the path ends in NUL.
    let file = unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path, flags) };
    let mut found = None;
    if file >= 0 {
        // SAFETY: the descriptor is ours, and the kernel fills no more than the buffer's length.
        let read = |into: &mut [u8]| unsafe {
            libc::syscall(libc::SYS_read, file, into.as_mut_ptr(), into.len())
        };
        found = search(address, |into| read(into).max(0) as usize);
        // SAFETY: the descriptor is ours, and is not used again.
        unsafe { libc::syscall(libc::SYS_close, file) };
    }
    Errno::set_raw(errno);
    found
}

/// Only the start of each line is kept, since a path can be long.
fn search(address: usize, read: impl Fn(&mut [u8]) -> usize) -> Option<OwnMapping> {
    let (mut chunk, mut line, mut line_len) = ([0; 1024], [0; 96], 0);
    loop {
        let count = Some(read(&mut chunk)).filter(|&count| count > 0)?;
        for &byte in &chunk[..count] {
            if byte != b'\n' {
                line[line_len] = if byte.is_ascii() { byte } else { b'?' };
                line_len = (line_len + 1).min(line.len() - 1);
                continue;
            }
            let mapping = parse(&line[..std::mem::take(&mut line_len)])?;
            if address.wrapping_sub(mapping.start) < mapping.len {
                return Some(mapping);
            }
        }
    }
}

fn parse(line: &[u8]) -> Option<OwnMapping> {
    let mut words = std::str::from_utf8(line).ok()?.split(' ');
    let (start, end) = words.next()?.split_once('-')?;
    let (start, end) =
        (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?);
    let inode = words.nth(3)?.parse().ok()?;
    Some(OwnMapping { start, len: end.checked_sub(start)?, inode })
}
