//! One HTML file that needs no network and no script. maud escapes every name.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::grid::Grid;
use super::text::{is_verbatim, printable, severity_name, verbatim};
use crate::report::{Finding, sentence};

pub fn findings(findings: &[Finding]) -> String {
    page("socmem doctor", "The set-up, checked without measuring", finding_cards(findings))
}

pub fn page(title: &str, subtitle: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (printable(title)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { h1 { (printable(title)) } p.hint { (printable(subtitle)) } }
                main { (body) }
            }
        }
    };
    page.into_string() + "\n"
}

pub fn table(grid: &Grid) -> Markup {
    html! {
        .card.scroll tabindex="0" {
            table {
                @for (index, row) in grid.0.iter().enumerate() {
                    tr {
                        @for (column, cell) in row.iter().enumerate() {
                            @if index == 0 { th scope="col" { (printable(cell)) } }
                            @else if column == 0 { th scope="row" { (printable(cell)) } }
                            @else { td { (printable(cell)) } }
                        }
                    }
                }
            }
        }
    }
}

pub fn finding_cards(findings: &[Finding]) -> Markup {
    html! {
        section #findings {
            h2 { "Findings" }
            @if findings.is_empty() { p.hint { "None." } }
            @for finding in findings { (card(finding)) }
        }
    }
}

pub fn card(finding: &Finding) -> Markup {
    let Finding { id, severity, summary, evidence, remedy } = finding;
    let severity = severity_name(*severity);
    html! {
        article class={ "card finding " (severity) } {
            h3 { (printable(&sentence(summary))) }
            dl {
                @for (name, text) in [("Seen", evidence), ("Try", remedy)] {
                    @if !text.is_empty() { dt { (name) } dd { (prose(text)) } }
                }
            }
            p.tag { b { (severity) } " " (printable(id.name())) }
        }
    }
}

fn prose(text: &str) -> Markup {
    let lines: Vec<&str> = text.lines().collect();
    html! {
        @for block in lines.chunk_by(|a, b| is_verbatim(a) && is_verbatim(b)) {
            @if is_verbatim(block[0]) {
                pre { @for line in block { (verbatim(&line[2..])) "\n" } }
            } @else {
                p { (printable(block[0])) }
            }
        }
    }
}
