//! A file as UTF-8 text, through a window that knows its line number.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::{Problem, TraceError};
use super::limits::{LARGEST_FILE, LONGEST_LINE};

pub struct Source<'a> {
    text: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    position: usize,
    bytes_read: u64,
    at_end: bool,
    line: u64,
}

impl<'a> Source<'a> {
    pub fn of_file(file: File) -> Result<Self, TraceError> {
        if file.metadata()?.len() > LARGEST_FILE {
            return Err(TraceError::TooLarge);
        }
        Self::new(file)
    }

    pub fn new(bytes: impl Read + 'a) -> Result<Self, TraceError> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).strip_bom(true);
        let text = Box::new(decoder.build(bytes));
        let mut source =
            Self { text, buffer: Vec::new(), position: 0, bytes_read: 0, at_end: false, line: 1 };
        if source.window()?.trim_ascii().is_empty() && source.at_end {
            return Err(TraceError::Empty);
        }
        Ok(source)
    }

    /// The file's first megabyte, until reading has gone past it.
    pub(super) fn opening(&self) -> &[u8] {
        &self.buffer
    }

    /// The whole text, if `limit` allows; more than `limit` bytes of it, if not.
    pub fn into_bytes(mut self, limit: u64) -> Result<Vec<u8>, TraceError> {
        self.text.take(limit).read_to_end(&mut self.buffer)?;
        Ok(self.buffer)
    }

    /// The next `LONGEST_LINE` bytes, or all that are left.
    pub(super) fn window(&mut self) -> Result<&[u8], TraceError> {
        if self.buffer.len() - self.position < LONGEST_LINE && !self.at_end {
            self.refill()?;
        }
        let rest = &self.buffer[self.position..];
        Ok(&rest[..rest.len().min(LONGEST_LINE)])
    }

    fn refill(&mut self) -> Result<(), TraceError> {
        const WANTED: usize = 4 * LONGEST_LINE;
        self.buffer.drain(..self.position);
        self.position = 0;
        let count = self.text.by_ref().take(WANTED as u64).read_to_end(&mut self.buffer)?;
        self.at_end = count < WANTED;
        self.bytes_read += count as u64;
        // A pipe has no length to check beforehand.
        if self.bytes_read > LARGEST_FILE {
            return Err(TraceError::TooLarge);
        }
        match memchr::memchr(0, &self.buffer) {
            Some(nul) => Err(Problem::Binary.at(self.line + newlines(&self.buffer[..nul]))),
            None => Ok(()),
        }
    }

    pub(super) fn advance(&mut self, bytes: usize) {
        self.line += newlines(&self.buffer[self.position..][..bytes]);
        self.position += bytes;
    }

    /// The line on which the window starts.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// A line and its number, without its end and a terminal's colours.
    pub(super) fn next_line(&mut self) -> Result<Option<(u64, Cow<'_, str>)>, TraceError> {
        let number = self.line;
        let window = self.window()?;
        let (length, ending) = match memchr::memchr2(b'\n', b'\r', window) {
            Some(end) => (end, if window[end..].starts_with(b"\r\n") { 2 } else { 1 }),
            None if window.is_empty() => return Ok(None),
            None if window.len() == LONGEST_LINE => return Err(Problem::LongLine.at(number)),
            None => (window.len(), 0),
        };
        let line = String::from_utf8_lossy(&self.buffer[self.position..][..length]);
        self.position += length + ending;
        self.line += 1;
        Ok(Some((number, if line.contains('\x1b') { without_colours(&line).into() } else { line })))
    }
}

fn newlines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

fn without_colours(line: &str) -> String {
    let mut pieces = line.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let after_code = |piece| str::split_once(piece, char::is_alphabetic).map(|(_, rest)| rest);
    std::iter::once(first).chain(pieces.filter_map(after_code)).collect()
}
