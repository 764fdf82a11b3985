//! The plan of a run that repeats another's cases.

use std::collections::HashSet;

use super::{Batch, Plan, Survey, named_sizes};
use crate::bench::record::{CaseKey, CaseResult, Record, Status};
use crate::bench::suites::SUITES;

const GONE: &str = "the earlier run had this case, but its memory, its count of threads or its \
                    method is not here now, or --read-only leaves it out";

pub fn batches(earlier: &Record, survey: &Survey) -> Vec<Batch> {
    let wanted: HashSet<&CaseKey> = earlier.tried().map(|result| &result.key).collect();
    let mut batches = Vec::new();
    for suite in SUITES {
        let mut sizes = Vec::new();
        for CaseKey { bytes, .. } in
            earlier.tried().map(|it| &it.key).filter(|it| it.suite == suite.names.suite)
        {
            // A case with no size comes with the others at any.
            let bytes = if *bytes == 0 { super::sizes::SMALLEST } else { *bytes };
            sizes.extend((!sizes.contains(&bytes)).then_some(bytes));
        }
        batches.extend(named_sizes(survey, &[suite], &sizes));
    }
    batches.iter_mut().for_each(|batch| batch.cases.retain(|case| wanted.contains(&case.key)));
    batches
}

/// Results for the earlier run's cases that the plan lacks.
pub fn left_out(earlier: &Record, plan: &Plan) -> Vec<CaseResult> {
    let to_run = plan.batches.iter().flat_map(|batch| &batch.cases).map(|case| &case.key);
    let planned: HashSet<&CaseKey> = to_run.chain(plan.settled.iter().map(|it| &it.key)).collect();
    let rest = earlier.results.iter().filter(|result| !planned.contains(&result.key));
    let skip = |result: &CaseResult| match result.status {
        Status::Skipped => result.clone(),
        _ => CaseResult::skipped(result.key.clone(), GONE),
    };
    rest.map(skip).collect()
}
