mod faults;
mod objects;
mod samples;

use super::access::{Access, faulting_instruction, sampled_access};
use super::decode::InstructionSet;
use super::thread::Thread;
use crate::preload::capture::{Pointed, Snapshot, Text};

const MAPPING: Pointed = Pointed { start: 0x4000_0000, end: 0x4001_0000, mapping: 3 };
const DEVICE: u64 = MAPPING.start + 0x1000;
const HEAP: u64 = 0x5000_0000;
const STACK: u64 = 0x7000_0000;

/// Some code, and the state in which a sample finds it.
#[derive(Clone)]
struct Case {
    set: InstructionSet,
    instructions: Vec<Vec<u8>>,
    registers: [u64; 32],
    stack: Vec<u8>,
    varying: u32,
    count: u32,
}

impl Case {
    /// Each instruction is written as objdump prints it: in bytes, halfwords or words.
    fn new(set: InstructionSet, instructions: &[&str]) -> Self {
        let bytes = |unit: &str| {
            u32::from_str_radix(unit, 16).unwrap().to_le_bytes().into_iter().take(unit.len() / 2)
        };
        let instructions =
            instructions.iter().map(|it| it.split_whitespace().flat_map(bytes).collect()).collect();
        Self { set, instructions, registers: [0; 32], stack: vec![0; 128], varying: !0, count: 100 }
    }

    fn with(&self, register: usize, value: u64) -> Self {
        let mut case = self.clone();
        case.registers[register] = value;
        case
    }

    fn with_slot(&self, offset: usize, value: u64) -> Self {
        let mut case = self.clone();
        case.stack[offset..][..4].copy_from_slice(&value.to_le_bytes()[..4]);
        case
    }

    fn sampled(&self, varying: u32, count: u32) -> Self {
        Self { varying, count, ..self.clone() }
    }

    fn at<T>(&self, instruction: usize, ask: impl Fn(&Thread) -> T) -> T {
        ask(&Thread {
            set: self.set,
            code: &self.instructions.concat(),
            next: self.instructions[..instruction].concat().len(),
            registers: self.registers,
            stack_address: STACK,
            stack: self.stack.clone(),
            mappings: &[MAPPING],
        })
    }

    fn access(&self, instruction: usize) -> Option<Access> {
        self.at(instruction, |it| it.sampled_access(self.varying, self.count))
    }

    fn verdict(&self, instruction: usize) -> char {
        match self.access(instruction) {
            None => '-',
            Some(Access { is_store: true, .. }) => 'S',
            Some(Access { is_polling: true, .. }) => 'P',
            Some(_) => 'L',
        }
    }

    fn verdicts(&self) -> String {
        (0..self.instructions.len()).map(|at| self.verdict(at)).collect()
    }
}

#[test]
fn reads_a_snapshot_of_this_architecture() {
    // Each loads a word from the address in register 1.
    let load: &[u8] = match std::env::consts::ARCH {
        "x86_64" => &[0x8b, 0x01],
        "aarch64" => &0xb940_0020u32.to_le_bytes(),
        _ => &0xe591_0000u32.to_le_bytes(),
    };
    let mut snapshot = Snapshot {
        frames: Default::default(),
        registers: [DEVICE; 32],
        stack_address: STACK,
        stack: [0; 32],
        mappings: [Pointed::default(), MAPPING, Pointed::default(), Pointed::default()],
        code_before: 0,
        is_thumb: 0,
        code: Text::new(load),
    };
    assert_eq!(faulting_instruction(&snapshot).unwrap().bytes, Some(4));
    snapshot.code_before = load.len() as u32;
    let distance = -(load.len() as i64);
    assert_eq!(
        sampled_access(&snapshot, !0, 1),
        Some(Access { mapping: 3, is_store: false, distance, is_polling: false })
    );
    // The traced program can write anything into the capture.
    snapshot.code_before = u32::MAX;
    assert_eq!(sampled_access(&snapshot, !0, 1), None);
    assert_eq!(faulting_instruction(&snapshot), None);
}

#[test]
fn random_bytes_never_panic() {
    use InstructionSet::{A32, A64, Thumb, X86};
    let mut random = fastrand::Rng::with_seed(21);
    for set in [X86, A32, Thumb, A64] {
        let mut accesses = 0;
        for _ in 0..500 {
            let mut case = Case::new(set, &[]);
            case.instructions = [48, 80]
                .map(|most| (0..random.usize(..=most)).map(|_| random.u8(..)).collect())
                .into();
            case.registers.fill_with(|| [0, DEVICE, STACK, random.u64(..)][random.usize(..4)]);
            random.fill(&mut case.stack);
            case.at(1, |it| it.next_instruction());
            accesses += usize::from(case.access(1).is_some());
        }
        assert!(accesses > 0, "no case reached the evaluation of addresses in {set:?}");
    }
}
