//! Tells a row, however badly written, from the prose around a table.

use super::cells::{is_numeric, is_text};
use super::heading::Header;
use crate::profile::formats::kind;

/// What people write for a time that they do not have.
const BLANKS: [&str; 6] = ["n/a", "na", "nan", "-", "--", "?"];

/// Not `sum` or `mean`, which kernels are often called.
const TOTALS: [&str; 6] = ["total", "totals", "subtotal", "grand", "overall", "average"];

/// A forum's markup around a paste.
const TAGS: [&str; 6] = ["[code]", "[/code]", "<pre>", "</pre>", "<code>", "</code>"];

pub fn without_tags(mut line: &str) -> &str {
    let has_markup = line.contains([']', '>']);
    for tag in TAGS.into_iter().filter(|_| has_markup) {
        let is_tag = |part: &str| part.eq_ignore_ascii_case(tag);
        let start = line.trim_start().split_at_checked(tag.len());
        line = start.filter(|(start, _)| is_tag(start)).map_or(line, |(_, rest)| rest);
        let end = line.trim_end();
        let end = end.split_at_checked(end.len().saturating_sub(tag.len()));
        line = end.filter(|(_, end)| is_tag(end)).map_or(line, |(rest, _)| rest);
    }
    line
}

/// Like `Posted March 3, 2017`: several words that name no command.
pub fn is_sentence(cells: &[&str]) -> bool {
    let label = label(cells);
    alphabetic_words(label) > 1 && kind::of_label(label).is_none()
}

fn label<'a>(cells: &[&'a str]) -> &'a str {
    cells.iter().copied().find(|cell| is_text(cell)).unwrap_or_default()
}

fn alphabetic_words(text: &str) -> usize {
    text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count()
}

pub fn is_row(header: &Header, cells: &[&str]) -> bool {
    let label = label(cells);
    let is_comment = |first: &&str| first.starts_with("# ") || first.starts_with("//");
    if cells.len() < 2 || cells.first().is_some_and(is_comment) || is_total(label) {
        return false;
    }
    let numbers = cells.iter().filter(|cell| is_numeric(cell)).count();
    if header.separator.is_none() {
        return is_spaced_row(cells, label, numbers);
    }
    let is_full = cells.len() >= header.columns.len();
    numbers > 1 || (numbers == 1 && is_full) || ((numbers == 1 || is_full) && is_command(label))
}

fn is_spaced_row(cells: &[&str], label: &str, numbers: usize) -> bool {
    let words = cells.len() - numbers;
    if words <= numbers + 1 && cells.windows(2).any(|pair| pair.iter().all(|it| is_numeric(it))) {
        return true;
    }
    // `Write: 9200 oops` is a damaged row; `1. Write 2 buffers` and `Write: 500 MB` are prose.
    let has_bare_number = cells.iter().any(|it| is_numeric(it) && it.ends_with(char::is_numeric));
    let has_shape =
        label.ends_with(':') || (cells.len() > 2 && !label.starts_with(char::is_numeric));
    let is_blank = |cell: &&str| BLANKS.iter().any(|blank| blank.eq_ignore_ascii_case(cell));
    let has_blanks = cells.len() > 2 && cells.iter().filter(|it| is_blank(it)).count() > 1;
    (has_blanks || has_bare_number && words <= 2) && has_shape && is_command(label)
}

fn is_command(label: &str) -> bool {
    alphabetic_words(label) == 1 && kind::of_label(label).is_some()
}

/// Whether a row that `is_row` passed over sums up the table.
pub fn is_total_row(cells: &[&str]) -> bool {
    is_total(label(cells))
}

fn is_total(label: &str) -> bool {
    let first_word = label.split([' ', ':']).next().unwrap_or_default();
    TOTALS.iter().any(|word| word.eq_ignore_ascii_case(first_word))
}
