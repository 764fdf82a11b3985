//! Finds one of this process's mappings in /proc/self/maps.
//!
//! It stands in for a part of `memcpy`, so it allocates nothing, leaves `errno` as it was, and is no
//! point at which a thread can be cancelled. That is why it makes the system calls itself.

use nix::errno::Errno;
use nix::libc;

#[derive(Default)]
#[cfg_attr(not(layer), allow(dead_code))]
pub struct OwnMapping {
    pub start: usize,
    pub len: usize,
    /// It can be run, and read.
    pub is_code: bool,
    pub offset: u64,
    /// 0 for ordinary memory.
    pub inode: u64,
}

pub fn at(address: usize) -> Option<OwnMapping> {
    find(|mapping, _| (address.wrapping_sub(mapping.start) < mapping.len).then_some(mapping))
}

/// Shows `test` each mapping and its path, until it gives something.
pub fn find<T>(test: impl FnMut(OwnMapping, &[u8]) -> Option<T>) -> Option<T> {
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
        found = search(test, |into| read(into).max(0) as usize);
        // SAFETY: the descriptor is ours, and is not used again.
        unsafe { libc::syscall(libc::SYS_close, file) };
    }
    Errno::set_raw(errno);
    found
}

/// A very long path is cut off.
fn search<T>(
    mut test: impl FnMut(OwnMapping, &[u8]) -> Option<T>,
    read: impl Fn(&mut [u8]) -> usize,
) -> Option<T> {
    let (mut chunk, mut line, mut line_len) = ([0; 1024], [0; 512], 0);
    loop {
        let count = Some(read(&mut chunk)).filter(|&count| count > 0)?;
        for &byte in &chunk[..count] {
            if byte != b'\n' {
                line[line_len] = byte;
                line_len = (line_len + 1).min(line.len() - 1);
                continue;
            }
            let (mapping, path) = parse(&line[..std::mem::take(&mut line_len)])?;
            if let Some(found) = test(mapping, path) {
                return Some(found);
            }
        }
    }
}

fn parse(line: &[u8]) -> Option<(OwnMapping, &[u8])> {
    let mut words = line.splitn(6, |&byte| byte == b' ');
    let mut word = || std::str::from_utf8(words.next()?).ok();
    let (start, end) = word()?.split_once('-')?;
    let (start, end) =
        (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?);
    let (is_code, offset) =
        (word()?.as_bytes().iter().step_by(2).eq(b"rx"), u64::from_str_radix(word()?, 16).ok()?);
    let inode = word().and(word())?.parse().ok()?;
    let mapping = OwnMapping { start, len: end.checked_sub(start)?, is_code, offset, inode };
    Some((mapping, words.next().unwrap_or_default().trim_ascii_start()))
}
