//! A run as one HTML page.

mod bars;
mod chart;
mod rates;

use maud::{Markup, html};

use super::matrix::Matrices;
use super::{outline, terms};
use crate::bench::record::Record;
use crate::profile::timeline::{Timeline, figure, lanes};
use crate::report::html::{card, page, table};
use crate::report::printable;

pub fn record(record: &Record) -> String {
    let matrices = Matrices::of(record);
    let drawn: Vec<_> = matrices.shown().filter(|result| !result.events.is_empty()).collect();
    let (answers, rest) = outline::answers_and_rest(record, &matrices);
    let terms = terms::used_in(&matrices);
    let body = html! {
        p.hint { (outline::tally(record)) }
        @for notice in outline::notices(record) { p.notice { (printable(&notice)) } }
        @if !answers.is_empty() {
            section #answer { @for answer in answers { (card(answer)) } }
        }
        @if !rest.is_empty() {
            section #findings { h2 { "Findings" } @for finding in rest { (card(finding)) } }
        }
        (rates::section(record))
        (bars::paths(&matrices))
        @if !drawn.is_empty() {
            section #overlap {
                h2 { "Overlap" }
                @for result in drawn {
                    @let sums = Timeline::of(&result.events);
                    @let summary = lanes::summary(&sums, sums.ideal_saving_ns());
                    (figure::html(&format!("With {}", result.key.method_name()), &summary, figure::by_kind(result.events.iter(), &sums)))
                }
            }
        }
        section #figures {
            h2 { "Figures" }
            @for (title, grid) in matrices.all.iter().flat_map(|matrix| matrices.tables(matrix)) {
                h3 { (printable(&title)) }
                (table(&grid))
            }
            @if !terms.is_empty() {
                dl.card { @for (word, meaning) in terms { dt { (word) } dd { (meaning) } } }
            }
            @for note in [matrices.footnotes(), outline::footnotes(record)].concat() {
                p.hint { (printable(&note)) }
            }
        }
        (system(record))
    };
    page(&outline::title(record), &outline::date_and_label(record), body)
}

fn system(record: &Record) -> Markup {
    let facts = outline::system(record).into_iter();
    html! {
        section #system {
            h2 { "System" }
            dl.card {
                @for (name, value) in facts.filter(|(_, value)| !value.is_empty()) {
                    dt { (name) } dd { (printable(&value)) }
                }
            }
        }
    }
}
