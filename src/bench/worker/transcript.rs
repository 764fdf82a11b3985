//! What a worker prints, which is mostly its runtime's warnings. None of it reaches stdout.

use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

/// A runtime may warn at every call, so only the first few different lines are passed on.
const MOST_LINES: usize = 8;
const LONGEST_LINE: u64 = 400;

#[derive(Clone, Default)]
pub struct Transcript(Arc<Mutex<Lines>>);

#[derive(Default)]
struct Lines {
    distinct: Vec<String>,
    last: Option<String>,
}

impl Transcript {
    /// Reads `output` on a thread of its own, until its end.
    pub fn follow(&self, output: impl Read + Send + 'static) -> std::io::Result<JoinHandle<()>> {
        let (transcript, mut output, mut line) = (self.clone(), BufReader::new(output), Vec::new());
        thread::Builder::new().spawn(move || {
            while let Ok(1..) = output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
                transcript
                    .add(String::from_utf8_lossy(&line).replace(char::is_control, " ").trim());
                line.clear();
            }
        })
    }

    pub fn distinct(&self) -> Vec<String> {
        self.lines().distinct.clone()
    }

    /// The last line since this was last asked.
    pub fn take_last(&self) -> Option<String> {
        self.lines().last.take()
    }

    fn add(&self, line: &str) {
        let mut lines = self.lines();
        if line.is_empty() {
            return;
        }
        lines.last = Some(line.to_owned());
        if lines.distinct.len() < MOST_LINES && !lines.distinct.iter().any(|seen| seen == line) {
            log::warn!("the runtime printed: {line}");
            lines.distinct.push(line.to_owned());
        }
    }

    fn lines(&self) -> MutexGuard<'_, Lines> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
