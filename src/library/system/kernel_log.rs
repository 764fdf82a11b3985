//! What the kernel logged, where this user may read it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;

use nix::libc::O_NONBLOCK;

use super::System;

const MOST_LINES: usize = 8;
/// The device refuses a read that is shorter than its next record.
const LONGEST_RECORD: usize = 8192;

impl System {
    /// The last lines that hold one of `words`. Empty also if the log is closed to this user.
    pub fn kernel_log(&self, words: &[&str]) -> Vec<String> {
        self.files.observe(&format!("kernel log on {}", words.join(", ")), || {
            // Without O_NONBLOCK the device waits for the next message.
            let path = self.files.root().join("dev/kmsg");
            let open = || File::options().read(true).custom_flags(O_NONBLOCK).open(path).ok();
            let Some(log) = (!self.files.is_saved()).then(open).flatten() else {
                return Vec::new();
            };
            let records =
                BufReader::with_capacity(LONGEST_RECORD, log).lines().map_while(Result::ok);
            let messages = records.filter_map(|record| Some(record.split_once(';')?.1.to_owned()));
            let mut lines: Vec<String> =
                messages.filter(|text| words.iter().any(|word| text.contains(word))).collect();
            lines.split_off(lines.len().saturating_sub(MOST_LINES))
        })
    }
}
