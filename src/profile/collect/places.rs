//! From the frames of a stack to the one place that a report names.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::preload::capture::{Capture, CodeAddress, Frames, Segment};
use crate::profile::code::{Place, Symbols};

/// Templates and generic functions are compiled into the program, yet they are not its own.
const STANDARD_LIBRARIES: [&str; 5] = ["cl::", "std::", "core::", "alloc::", "__gnu_cxx::"];

pub struct Places<'a> {
    segments: HashMap<u32, &'a Segment>,
    pub symbols: Symbols,
}

pub fn path(segment: &Segment) -> &Path {
    Path::new(OsStr::from_bytes(segment.path.bytes()))
}

impl<'a> Places<'a> {
    pub fn of(capture: &'a Capture) -> Self {
        let segments = capture.segments.entries().map(|(number, segment, ())| (number, segment));
        Self { segments: segments.collect(), symbols: Symbols::default() }
    }

    /// The innermost place in the program's own code, or else the innermost of all. With it comes the
    /// library's function that it had called. `shift` moves the innermost frame to another instruction.
    pub fn find(&mut self, frames: &Frames, shift: i64) -> (Place, Option<String>) {
        let innermost = self.at(frames[0], shift);
        let is_own = |(place, is_own): &(Place, bool)| {
            let name =
                place.function.as_deref().unwrap_or_default().split('<').next().unwrap_or_default();
            *is_own
                && !STANDARD_LIBRARIES
                    .iter()
                    .any(|it| name.split(' ').any(|word| word.starts_with(it)))
        };
        if let Some(own) = innermost.clone().filter(is_own) {
            return (own.0, None);
        }
        let innermost = innermost.map(|it| it.0).unwrap_or_default();
        match frames[1..].iter().filter_map(|&frame| self.at(frame, 0)).find(is_own) {
            Some((caller, _)) => {
                let library = innermost
                    .object
                    .rsplit('/')
                    .next()
                    .filter(|it| !it.is_empty())
                    .map(String::from);
                (caller, innermost.function.or(library))
            }
            None => (innermost, None),
        }
    }

    fn at(&mut self, address: CodeAddress, shift: i64) -> Option<(Place, bool)> {
        let (number, offset) = address.parts()?;
        let segment = self.segments.get(&number)?;
        let offset = segment.offset.wrapping_add(offset).wrapping_add_signed(shift);
        Some((self.symbols.place(path(segment), segment.modified_s, offset), segment.is_own != 0))
    }
}
