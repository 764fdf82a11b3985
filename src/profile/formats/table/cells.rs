//! Cuts a line into cells, at a separator or at spaces.

use std::io::{Cursor, SeekFrom};
use std::ops::Range;

use crate::profile::formats::number::Unit;

/// The csv crate is given one line at a time, since prose lies between the rows.
#[derive(Default)]
pub struct Splitter {
    /// With its separator.
    reader: Option<(char, csv::Reader<Cursor<String>>)>,
    row: csv::StringRecord,
}

impl Splitter {
    /// Without a separator, a label of several words is one cell, and so is a number with its unit.
    /// `None` if a quoted cell goes on past the end of the line.
    pub fn split<'a>(&'a mut self, line: &'a str, separator: Option<char>) -> Option<Vec<&'a str>> {
        let mut cells: Vec<&str> = match separator {
            None => return Some(spaced(line)),
            Some(separator) if separator.is_ascii() && line.contains('"') => {
                self.quoted(line, separator)?.iter().collect()
            }
            Some(separator) => line.split(separator).collect(),
        };
        let padding = |c: char| c.is_whitespace() || "\"*`".contains(c);
        cells.iter_mut().for_each(|cell| *cell = cell.trim_matches(padding));
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Some(cells)
    }

    fn quoted(&mut self, line: &str, separator: char) -> Option<&csv::StringRecord> {
        self.reader.take_if(|(its, _)| *its != separator);
        let (_, reader) = self.reader.get_or_insert_with(|| {
            let mut settings = csv::ReaderBuilder::new();
            settings.has_headers(false).flexible(true).delimiter(separator as u8);
            (separator, settings.from_reader(Cursor::default()))
        });
        // People put a space before a quote, where it would no longer count.
        *reader.get_mut().get_mut() = line
            .trim_start_matches(' ')
            .replace(&format!("{separator} \""), &format!("{separator}\""))
            + "\n";
        reader.seek_raw(SeekFrom::Start(0), csv::Position::new()).ok()?;
        reader.read_record(&mut self.row).ok()?;
        (!self.row.as_slice().contains('\n')).then_some(&self.row)
    }
}

/// Whether the cell starts as a number does. It may still turn out to be none.
pub fn is_numeric(cell: &str) -> bool {
    // Nearly every cell of a long table is settled by its first and last bytes.
    match cell.as_bytes() {
        [first, ..] if first.is_ascii_alphabetic() => return false,
        [b'0'..=b'9'] | [b'0'..=b'9', .., b'0'..=b'9'] if !cell.contains(' ') => return true,
        _ => {}
    }
    let digits = cell.trim_start_matches(['-', '\u{2212}', '+', '.', '(']);
    let after = digits.trim_start_matches(char::is_numeric);
    let is_scientific = after.starts_with(['e', 'E']) && after.contains(char::is_numeric);
    // Not `1. Write`, `1:`, `1)` or `1st`.
    let is_label = match after.strip_prefix(['.', ':', ')', ' ']).map(str::trim_start) {
        Some(word) => !word.starts_with(char::is_numeric) && !is_unit(word),
        None => after.starts_with(char::is_alphabetic) && !is_scientific && !is_unit(after),
    };
    after.len() < digits.len() && !is_label
}

pub fn is_text(cell: &str) -> bool {
    !is_numeric(cell) && cell.contains(char::is_alphabetic)
}

/// Of a time, a size or a rate.
fn is_unit(word: &str) -> bool {
    let sizes = ["b", "bytes", "kb", "kib", "mb", "mib", "gb", "gib", "%"];
    word.ends_with("/s")
        || Unit::named(word).is_some()
        || sizes.iter().any(|size| size.eq_ignore_ascii_case(word))
}

fn spaced(line: &str) -> Vec<&str> {
    // Quoting and bullets.
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || ">*\u{2022}".contains(c));
    let line = line.strip_prefix("- ").unwrap_or(line);
    let words = words(line);
    let mut cells: Vec<Range<usize>> = Vec::with_capacity(words.len());
    let (mut in_label, mut had_label) = (false, false);
    for (index, word) in words.iter().enumerate() {
        let text = &line[word.clone()];
        let numeric = is_numeric(text);
        let joins = match cells.last() {
            None => false,
            Some(_) if in_label => !numeric && text != "-",
            Some(_) if numeric => continues_number(line, &words, index),
            Some(last) => is_numeric(&line[last.clone()]) && is_unit(text),
        };
        match cells.last_mut().filter(|_| joins) {
            Some(last) => last.end = word.end,
            None => {
                cells.push(word.clone());
                in_label = !numeric && !had_label;
                had_label |= in_label;
            }
        }
        // What follows `Write:` is a value, but `1: Write` is all label.
        in_label &= !(text.ends_with(':') && (index > 0 || text.contains(char::is_alphabetic)));
    }
    cells.into_iter().map(|cell| &line[cell]).collect()
}

fn words(line: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut start = 0;
    for piece in line.split_inclusive(|c: char| c.is_whitespace() || c == ':') {
        let end = start + piece.trim_end().len();
        words.extend((end > start).then_some(start..end));
        start += piece.len();
    }
    words
}

/// A space is a thousands mark only on a line that sets its numbers apart in another way.
fn continues_number(line: &str, words: &[Range<usize>], index: usize) -> bool {
    let text = |index: usize| &line[words[index].clone()];
    let gap = |index: usize| &line[words[index - 1].end..words[index].start];
    let digits = |word: &str| word.bytes().take_while(u8::is_ascii_digit).count();
    let before = text(index - 1);
    let is_group = digits(text(index)) == 3 && before.len() <= 3 && digits(before) == before.len();
    let is_narrow = gap(index).chars().count() == 1 && gap(index) != "\t";
    // The bound keeps the search short on a line of any length.
    let mut near = index.saturating_sub(8).max(1)..words.len().min(index + 8);
    let wider = |other: usize| {
        gap(other) != gap(index)
            && (gap(other) == " " || gap(other) == "\t" || gap(other).chars().count() > 1)
            && is_numeric(text(other - 1))
            && is_numeric(text(other))
    };
    is_group && is_narrow && near.any(wider)
}
