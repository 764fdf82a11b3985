//! What every report is made of: findings, their fixes, and one file for each format. Names come
//! from users and devices, so each format escapes them.

pub mod csv;
mod finding;
pub mod fix;
pub mod grid;
pub mod html;
pub mod json;
pub mod measure;
pub mod prometheus;
mod prose;
pub mod text;

pub use finding::{Finding, Id, Severity};
pub use prose::{list, sentence};
pub use text::{findings_text, printable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Html,
    #[value(alias = "prom")]
    Prometheus,
}

/// Findings alone, as `doctor` gives them.
pub fn render_findings(findings: &[Finding], format: Format) -> String {
    match format {
        Format::Table => findings_text(findings),
        Format::Html => html::findings(findings),
        Format::Json => json::document(&serde_json::json!({ "findings": findings })),
        Format::Csv => csv::findings(findings),
        Format::Prometheus => prometheus::findings(findings),
    }
}
