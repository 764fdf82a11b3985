//! A run as a client gets it: its record, and whether that is on disk.

use crate::bench::record::Record;
use crate::daemon::protocol::GetReply;

pub struct KeptRun {
    pub record: Record,
    pub stored: bool,
    pub store_error: Option<String>,
}

impl KeptRun {
    pub fn to_reply(&self) -> GetReply<&Record> {
        GetReply { run: &self.record, stored: self.stored, store_error: self.store_error.clone() }
    }
}
