//! Why a trace was refused.

use std::{fmt, io};

use super::limits::{LARGEST_FILE, LONGEST_COMMAND_DAYS, LONGEST_LINE, MOST_COMMANDS};
use crate::units;

const XRT_WAY_OUT: &str = "under [Debug] in xrt.ini, set native_xrt_trace=true and give \
    native_trace.csv; for an OpenCL program, set opencl_trace=true and give opencl_trace.csv (before \
    2021, timeline_trace=true and timeline_trace.csv)";

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("{0}")]
    Read(#[from] io::Error),
    #[error("it is over the limit of {}; trace a shorter run", units::size(LARGEST_FILE))]
    TooLarge,
    #[error("it is empty")]
    Empty,
    #[error(
        "it holds no commands; give a record, a trace by socmem, XRT or the Intercept Layer, a \
         profile.mon, or a table with a heading like `command,start_ns,end_ns`"
    )]
    NoCommands,
    #[error("it holds only host calls; trace the device's commands too, with `cliloader -cdt`")]
    OnlyHostCalls,
    #[error(
        "its `Device Time for` lines hold only differences; run with \
         CLI_DevicePerformanceTiming=1 and CLI_DevicePerformanceTimelineLogging=1"
    )]
    OnlyDifferences,
    #[error(
        "this is nvprof's text or summary; run it with `--csv --print-gpu-trace --log-file FILE`, \
         and give that file"
    )]
    Nvprof,
    #[error(
        "this is rocprof's results.json, which socmem does not read; give its copies and kernels \
         as a table with a heading like `command,start_ns,end_ns,bytes`"
    )]
    Rocprof,
    #[error("this XRT trace holds no transfers or kernels; {XRT_WAY_OUT}")]
    XrtWithoutCommands,
    #[error("this is XRT's {0}; {XRT_WAY_OUT}")]
    OtherXrtFile(&'static str),
    #[error(
        "this is the Intercept Layer's report or log, without the time of each command; run \
         `cliloader -cdt PROGRAM`, and give clintercept_trace.json"
    )]
    InterceptWithoutTimes,
    #[error("this is Intel's profile.json; give the profile.mon that it was made from")]
    IntelProfileJson,
    #[error(
        "this is a report by socmem, which lacks the single calls and commands; give the file of \
         `socmem trace --save FILE`, or of `socmem bench --format json`"
    )]
    OwnReport,
    #[error("line {line}: {problem}")]
    AtLine { line: u64, problem: Problem },
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("a NUL byte: this is a binary file, not a trace; unpack it, or save it as text")]
    Binary,
    #[error("it is over {} long, which no line of a trace is", units::size(LONGEST_LINE as u64))]
    LongLine,
    #[error("over the limit of {MOST_COMMANDS} commands; trace a shorter run")]
    TooManyCommands,
    #[error("damaged JSON: {0}")]
    Json(String),
    #[error("the trace has format {0}, which this socmem does not know; use a newer one")]
    LaterFormat(u32),
    #[error("a second trace or table starts here; analyze one at a time")]
    SecondTrace,
    #[error("the command has no {0}")]
    Missing(&'static str),
    #[error("the trace refers to {0} {1}, which it does not list; it was edited or cut short")]
    NotListed(&'static str, u32),
    #[error("{0} is not a time")]
    NotATime(Excerpt),
    #[error("the time {0} is negative")]
    Negative(Excerpt),
    #[error("the time {0} does not fit a 64-bit clock of nanoseconds; check its unit")]
    TooLate(Excerpt),
    #[error("the command ends at {end_ns} ns, before it starts at {start_ns} ns")]
    EndsBeforeStart { start_ns: u64, end_ns: u64 },
    #[error(
        "the command runs from {start_ns} ns to {end_ns} ns, over {LONGEST_COMMAND_DAYS} days; \
         check the unit, and that the queue has profiling enabled"
    )]
    TooLong { start_ns: u64, end_ns: u64 },
    #[error(
        "the duration is {duration_ns} ns, but end minus start is {elapsed_ns} ns; check the \
         units and the columns, or remove the duration"
    )]
    WrongDuration { duration_ns: u64, elapsed_ns: u64 },
    #[error(
        "the unit of the time {0} is ambiguous; write ns, us, ms or s in its heading, like \
         `start [us]`, or give --unit"
    )]
    NoUnit(Excerpt),
    #[error(
        "{0} is ambiguous: its mark may set off decimals or thousands; give --decimal-mark point \
         or --decimal-mark comma"
    )]
    AmbiguousMark(Excerpt),
    #[error(
        "the times are rounded to {0} ns by their exponent, as a spreadsheet saves them, which is \
         too coarse for this command; give the original file, or save all the digits"
    )]
    DigitsLost(u64),
    #[error(
        "each row holds the starts of several commands; give each command a row of its own, \
         under a heading like `command,start_ns,end_ns`"
    )]
    SeveralCommandsInRow,
    #[error("the heading has two columns for the {0}; remove one")]
    TwoColumns(&'static str),
    #[error("a quoted cell is not closed on its line; keep each row on one line")]
    OpenQuote,
    #[error("this table has a heading, but no rows")]
    NoRows,
    #[error(
        "the row's {0} cells do not match the heading; if numbers hold spaces or commas, set \
         the columns apart with tabs or semicolons"
    )]
    Misfit(usize),
}

impl Problem {
    /// Without the parser's line number, which counts from the event's start.
    pub fn json(error: serde_json::Error) -> Self {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line").map_or("", |(cause, _)| cause);
        Self::Json(cause.chars().take(80).flat_map(char::escape_debug).collect())
    }

    pub fn at(self, line: u64) -> TraceError {
        TraceError::AtLine { line, problem: self }
    }
}

/// A user's text in a message: short, quoted and free of escape codes.
#[derive(Clone, Debug)]
pub struct Excerpt(String);

impl From<&str> for Excerpt {
    fn from(text: &str) -> Self {
        Self(text.chars().take(40).collect())
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.0)
    }
}
