//! A trace as one HTML page.

use maud::html;

use super::{gain, sites, spent, timeline};
use crate::profile::observed::Observed;
use crate::profile::timeline::Timeline;
use crate::report::html::{finding_cards, page, table};
use crate::report::text::prose;
use crate::report::{Finding, printable};

pub fn trace(observed: &Observed, sums: &Timeline, findings: &[Finding]) -> String {
    let body = html! {
        @for notice in spent::notices(observed) { p.notice { (printable(&notice)) } }
        (finding_cards(findings))
        (timeline::section(observed, sums))
        @if !observed.calls.is_empty() {
            section #calls { h2 { "Calls" } (table(&spent::by_name(observed))) }
        }
        @if !observed.sites.is_empty() {
            section #places { h2 { "Places" } (table(&sites::grid(observed))) }
        }
        @if let Some(mappings) = sites::mappings(observed) {
            section #mappings { h2 { "Mappings" } (table(&mappings)) }
        }
        @if let Some(commands) = sites::how_to_measure(observed) {
            section #measure { h2 { "Measure it" } pre { (prose(&commands)) } }
        }
        @for note in gain::passed_on(observed).into_iter().chain(spent::footnotes(observed)) { p.hint { (printable(&note)) } }
    };
    match spent::answer(observed) {
        Some(answer) if observed.is_boosted => page(
            "socmem boost",
            &(gain::answer(observed).map_or(String::new(), |it| it + " ") + &answer),
            body,
        ),
        Some(answer) => page("socmem trace", &answer, body),
        None => page("socmem analyze", "A trace of a device's commands", body),
    }
}
