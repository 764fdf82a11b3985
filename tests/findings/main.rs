//! Findings from a run: on records written from published rates, and on the stand-in runtime.

#[path = "../common/mod.rs"]
mod common;
#[path = "../reports/records.rs"]
mod records;
#[path = "../stand_in/mod.rs"]
mod stand_in;

mod clocks;
mod kernels;
mod mappings;
mod measured;
mod one_answer;
mod paths;
mod transfers;
mod zero_copy;
