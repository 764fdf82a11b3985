//! Opens a program or a library, of which only the parts that are asked for are read.

use std::fs::{self, File};
use std::path::Path;

use object::ReadCache;

pub type Elf<'a> = object::File<'a, &'a ReadCache<File>>;

/// The path may by now name a FIFO or a device, which could block or act on being opened.
pub fn open(path: &Path) -> Option<File> {
    fs::metadata(path).ok()?.is_file().then(|| File::open(path).ok())?
}
