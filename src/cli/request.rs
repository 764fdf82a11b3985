//! The flags that `bench` and `run` share.

use std::time::Duration;

use crate::bench::plan::Request;
use crate::bench::record::{LabelError, Need, Selection, check_label};
use crate::units;

#[derive(clap::Args)]
pub struct RequestArgs {
    /// paths, copy, transfer, kernel, overlap, local, channels, latency, contention or all [default: the first four]
    #[arg(value_name = "SUITE", value_delimiter = ',')]
    suites: Vec<String>,
    /// heap, memfd, cl-device, cl-shared or a region's name [default: all]
    ///
    /// bench also takes a path, which it only reads unless --scratch is given: /dev/udmabuf0,
    /// /dev/uio0, /dev/uio0:MAP, uio:NAME, /dev/mem:ADDRESS+SIZE, a file, or PATH:OFFSET+SIZE for
    /// another driver's device.
    #[arg(long, value_name = "NAME|PATH", value_delimiter = ',')]
    memory: Vec<String>,
    /// Sizes to measure, like 64K,4MiB [default: the powers of four that fit]
    #[arg(long, value_name = "SIZE", value_delimiter = ',', value_parser = units::parse_size)]
    size: Vec<u64>,
    /// The OpenCL device: part of its name or its platform's, or its index
    #[arg(long, value_name = "TEXT|INDEX")]
    device: Option<String>,
    /// The budget of the whole run, like 20s [default: up to 50s]
    #[arg(long, value_name = "DURATION", value_parser = units::parse_duration)]
    time: Option<Duration>,
    /// Say whether each memory keeps this up, like read=1.5GB/s or write=8MiB@60; may be repeated
    #[arg(long, value_name = "read|write=RATE")]
    need: Vec<Need>,
    /// Measure only reads, and map regions so that nothing can be written to them
    #[arg(long)]
    read_only: bool,
    /// A name for the run, like baseline; the daemon takes it in place of the run's id
    #[arg(long, value_name = "TEXT", value_parser = parse_label)]
    label: Option<String>,
}

fn parse_label(text: &str) -> Result<String, LabelError> {
    check_label(text).map(|()| text.to_owned())
}

impl From<RequestArgs> for Request {
    fn from(args: RequestArgs) -> Self {
        let RequestArgs { suites, memory, size, device, time, need, read_only, label } = args;
        let selection = Selection { suites, memory, sizes: size, device, needs: need, read_only };
        Self { selection, time, like: None, label }
    }
}
