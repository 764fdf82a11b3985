//! `local`: each float is multiplied by 499 coefficients from global, constant or local memory.

use super::array_kernel::arg;
use super::checker::{fill, on_host};
use super::names::{Name, names};
use super::{Axis, Draft, Footprint, Group, Resources, Scenario, Suite, Table, Work};
use crate::bench::measure::pattern::{self, Pattern};
use crate::bench::measure::{Bench, Fault, Runner, Watch};
use crate::bench::record::{CaseKey, CaseResult, Metric, Param, Verifier};
use crate::copy::Direction::{Read, Write};
use crate::memory::Buffer;
use crate::opencl::{Access, Kernel, KernelFile};
use crate::units::MIB;

names! {
    suite "local",
    cases {
        Multiply = "multiply",
    },
    methods {
        Global = "global",
        Constant = "constant",
        Local = "local",
    }
}

pub const SUITE: Suite = Suite {
    names: NAMES,
    metric: Metric::Flops,
    work: Work::Kernels,
    table: Table::of(Axis::Method, Axis::Param(Param::Unroll, |factor| format!("unroll {factor}"))),
    is_default: false,
    every_size: false,
    // 1,048,576 work-items.
    largest_default: 4 * MIB,
    cases,
    footprint: |scenario| Footprint { target: 2 * scenario.bytes, ..Footprint::default() },
    measure,
};

/// Each unroll factor has an image of its own, since no two are likely to fit a Cyclone V.
const UNROLLS: [(u64, KernelFile); 4] = [
    (1, image("local-1", "socmem_global_1")),
    (8, image("local-8", "socmem_global_8")),
    (16, image("local-16", "socmem_global_16")),
    (499, image("local-499", "socmem_global_499")),
];

const fn image(image: &'static str, landmark: &'static str) -> KernelFile {
    KernelFile { image, source: include_str!("../../../kernels/local.cl"), landmark }
}

fn unroll_of(key: &CaseKey) -> (u64, KernelFile) {
    let row = UNROLLS.into_iter().find(|&(unroll, _)| key.param(Param::Unroll) == Some(unroll));
    row.expect("the cases come from this table")
}

const COEFFICIENTS: usize = 499;
const GROUP: usize = 128;
/// Each product may be off by one unit in the last place, 2^-23, on an embedded profile.
const TOLERANCE: f64 = COEFFICIENTS as f64 / (1 << 23) as f64;

fn cases(scenario: &Scenario) -> Vec<Draft> {
    // A multiply in a chain takes about as long as half an integer division.
    let (operation_s, check_s) = (
        scenario.dividing() * COEFFICIENTS as f64 / 2.0,
        scenario.mapped(Write) + scenario.mapped(Read),
    );
    let methods = Method::ALL.iter().copied().filter(|_| scenario.is_device_memory());
    let drafts = methods.flat_map(|method| {
        UNROLLS.map(|(unroll, _)| {
            let draft = scenario.draft(Case::Multiply, method).param(Param::Unroll, unroll);
            draft.costs(operation_s, check_s).in_multiples_of(4 * GROUP as u64)
        })
    });
    drafts.collect()
}

fn measure(resources: &Resources, group: &Group, runner: &mut Runner) -> Result<(), Fault> {
    let allocate = |len| resources.allocate(&group.memory, len);
    let mut coefficients = allocate(4 * COEFFICIENTS)?;
    fill(&mut coefficients, |n| coefficient(n).to_bits())?;
    runner.measure(Multiply {
        resources,
        buffers: [allocate(group.len())?, allocate(group.len())?, coefficients],
    });
    Ok(())
}

/// Above and below 1 in turn, so that no product leaves 0.1..10. Each is at least 1% from 1, so
/// that one left out shows far beyond the tolerance.
fn coefficient(index: usize) -> f32 {
    let step = 1.01 + (index % 13) as f32 / 500.0;
    if index % 2 == 0 { step } else { 1.0 / step }
}

/// A float in 1..2, from the pattern's top bits.
fn input(pattern: Pattern, index: usize) -> f32 {
    f32::from_bits(1f32.to_bits() | pattern.word(index) >> 9)
}

struct Multiply<'a> {
    resources: &'a Resources,
    /// Input, output and coefficients.
    buffers: [Buffer; 3],
}

impl Bench for Multiply<'_> {
    type Case = Kernel;

    fn case(&mut self, key: &CaseKey) -> Result<Kernel, Fault> {
        let (unroll, file) = unroll_of(key);
        self.resources.kernel(file, &format!("socmem_{}_{unroll}", key.method))
    }

    fn image(key: &CaseKey) -> &'static str {
        unroll_of(key).1.image
    }

    fn prepare(&mut self, _: &Kernel, pattern: Pattern) -> Result<(), Fault> {
        fill(&mut self.buffers[0], |n| input(pattern, n).to_bits())
    }

    fn run(&mut self, kernel: &mut Kernel, count: u64, watch: &mut Watch) -> Result<(), Fault> {
        let (queue, args) = (self.resources.queue()?, self.buffers.each_ref().map(arg));
        watch.repeat(count, |watch| {
            let event = watch
                .call(|| kernel.launch(queue, &args, (self.buffers[0].len() / 4, GROUP), &[]))?;
            queue.finish()?;
            watch.keep([event]);
            Ok(())
        })
    }

    fn check(&mut self, _: &mut Kernel, pattern: Pattern) -> Result<Verifier, Fault> {
        let product: f64 = (0..COEFFICIENTS).map(|n| f64::from(coefficient(n))).product();
        let expected = |n| f64::from(input(pattern, n)) * product;
        let is_right =
            |n, bits| (f64::from(f32::from_bits(bits)) / expected(n) - 1.0).abs() <= TOLERANCE;
        let output = &mut self.buffers[1];
        match on_host(output, Access::Read, |output| {
            Ok(pattern::first_rejected(output, is_right)?)
        })? {
            None => Ok(Verifier::Device),
            Some((n, bits)) => {
                let (offset, found, expected) = (4 * n, f32::from_bits(bits), expected(n) as f32);
                Err(Fault::Fail(format!(
                    "wrong data at offset {offset} ({offset:#x}): {found}, not {expected}"
                )))
            }
        }
    }

    fn describe(&self, _: &Kernel, result: &mut CaseResult) {
        result.flops_per_s = result.rate().map(|rate| (rate / 4.0 * COEFFICIENTS as f64).round());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_partial_product_overflows_or_underflows_and_every_coefficient_shows() {
        let mut product = 1.0;
        for factor in (0..COEFFICIENTS).map(coefficient) {
            product *= factor;
            assert!((0.1..10.0).contains(&product));
            assert!(f64::from((factor - 1.0).abs()) > 100.0 * TOLERANCE);
        }
    }
}
