//! `--fail-on`: the findings that a user counts as a failure.

use clap::builder::PossibleValuesParser;

use super::Failure;
use crate::bench::record::Record;
use crate::report;
use crate::report::Id;

#[derive(clap::Args)]
pub struct FailOnArgs {
    /// Exit 1 if the run gives one of these findings, like uncached-mapping,noisy
    #[arg(
        long,
        value_name = "FINDING",
        value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Id::of_a_run().map(Id::name)),
        hide_possible_values = true
    )]
    fail_on: Vec<String>,
}

impl FailOnArgs {
    pub fn check(&self, record: &Record) -> Result<(), Failure> {
        let given = record
            .findings
            .iter()
            .filter(|finding| self.fail_on.iter().any(|id| id == finding.id.name()));
        let named: Vec<String> = given.map(|it| format!("{} ({})", it.id, it.summary)).collect();
        if named.is_empty() {
            return Ok(());
        }
        let named = report::printable(&named.join(", "));
        Err(Failure::unavailable(format!("the run fails because of --fail-on: it found {named}")))
    }
}
