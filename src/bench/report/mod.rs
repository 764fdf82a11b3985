//! The report on a run, in every format.

pub mod csv;
pub mod headings;
mod html;
mod matrix;
mod noise;
pub mod outline;
pub mod prometheus;
mod table;
mod terms;

use super::record::Record;
use crate::report::{Format, json};

pub fn render(record: &Record, format: Format) -> String {
    match format {
        Format::Table => table::record(record),
        Format::Html => html::record(record),
        Format::Json => json::document(&record.as_stored()),
        Format::Csv => csv::record(record),
        Format::Prometheus => prometheus::record(record),
    }
}
