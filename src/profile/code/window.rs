//! The instructions around a sample, and the order in which they run.

use super::decode::{Flow, Operation};
use super::thread::Thread;

pub struct Step {
    /// Its address less the next instruction's.
    pub distance: i64,
    pub operation: Operation,
}

impl Step {
    fn target(&self) -> Option<i64> {
        match self.operation.flow {
            Flow::Branch(offset) | Flow::Jump(offset) => self.distance.checked_add(offset),
            _ => None,
        }
    }

    fn falls_through(&self) -> bool {
        matches!(self.operation.flow, Flow::Next | Flow::Branch(_) | Flow::MayLeave)
    }
}

pub struct Window {
    /// In the order of their addresses.
    steps: Vec<Step>,
    /// The index of the next instruction.
    next: usize,
    /// The indexes of the first instruction of the sample's loop, and of its backward branch.
    cycle: Option<(usize, usize)>,
}

impl Window {
    pub fn around(thread: &Thread) -> Self {
        let after = Vec::from_iter(decode_from(thread, thread.next, thread.code.len()));
        let tail = backward_branch(&after);
        let head = tail.and_then(|tail| after[tail].target());
        let mut steps = decode_before(thread, head);
        let next = steps.len();
        steps.extend(after);
        let head = steps.iter().position(|it| Some(it.distance) == head);
        Self { steps, next, cycle: head.zip(tail.map(|tail| next + tail)) }
    }

    /// What has just run, the latest first.
    pub fn past(&self) -> Vec<&Step> {
        let (head, end) = self.cycle.map_or((0, self.next), |(head, tail)| (head, tail + 1));
        let (before, last_round) = (&self.steps[head..self.next], &self.steps[self.next..end]);
        let is_tail =
            |step: &Step| last_round.last().is_some_and(|it| it.distance == step.distance);
        let has_run = |step: &&Step| step.falls_through() || is_tail(step);
        let mut past =
            Vec::from_iter(before.iter().rev().chain(last_round.iter().rev()).take_while(has_run));
        // What comes before another loop ran an unknown time ago.
        let head_of_loop = |(at, branch): (usize, &&Step)| {
            let head = branch.target().filter(|&it| it <= branch.distance && !is_tail(branch))?;
            Some(at + past[at..].iter().position(|it| it.distance == head)?)
        };
        if let Some(head) = past.iter().enumerate().filter_map(head_of_loop).min() {
            past.truncate(head + 1);
        }
        past
    }

    /// What is sure to run now.
    pub fn future(&self) -> Vec<&Step> {
        self.steps[self.next..].iter().take_while(|it| it.operation.flow == Flow::Next).collect()
    }

    /// Empty unless the whole of the sample's loop is in view.
    pub fn loop_body(&self) -> &[Step] {
        self.cycle.map_or(&[], |(head, tail)| &self.steps[head..=tail])
    }

    /// Whether the thread could have come to the sample by a branch over that step.
    pub fn may_have_skipped(&self, step: &Step) -> bool {
        let mut earlier = self.steps.iter().filter(|it| it.distance < step.distance);
        earlier.any(|branch| {
            let Some(target) = branch.target().filter(|&it| it > step.distance) else {
                return false;
            };
            match self.cycle {
                Some((_, tail)) if step.distance >= 0 => {
                    target <= self.steps[tail].distance && branch.distance >= 0
                }
                _ => target <= 0 && matches!(branch.operation.flow, Flow::Branch(_)),
            }
        })
    }
}

fn decode_from<'a>(
    thread: &'a Thread,
    mut at: usize,
    end: usize,
) -> impl Iterator<Item = Step> + 'a {
    std::iter::from_fn(move || {
        let operation = thread.set.decode(thread.code.get(at..end)?)?;
        let distance = at as i64 - thread.next as i64;
        at += operation.length;
        Some(Step { distance, operation })
    })
}

/// The first branch that goes back to the sample or before it.
fn backward_branch(after: &[Step]) -> Option<usize> {
    let mut reached = 0;
    for (index, step) in after.iter().enumerate() {
        match step.target() {
            Some(..=0) => return Some(index),
            Some(target) => reached = target.max(reached),
            None => {}
        }
        let goes_on = step.falls_through() || step.operation.flow == Flow::Call;
        if !goes_on && reached <= step.distance {
            break;
        }
    }
    None
}

/// Instructions of varying length cannot be read backwards. But a decoding that starts in the middle
/// of one soon falls into step, so this takes the longest that ends at the sample, and that passes
/// through the loop's head if that is in view.
fn decode_before(thread: &Thread, head: Option<i64>) -> Vec<Step> {
    let end = thread.next.min(thread.code.len());
    let starts = (0..end).filter(|start| !thread.set.is_arm() || (end - start) % 2 == 0);
    let mut decodings =
        starts.map(|start| Vec::from_iter(decode_from(thread, start, end))).filter(|steps| {
            steps.last().is_some_and(|it| it.distance + it.operation.length as i64 == 0)
        });
    let head = head.filter(|head| (-(end as i64)..0).contains(head));
    let has_head =
        |steps: &Vec<Step>| head.is_none_or(|head| steps.iter().any(|it| it.distance == head));
    decodings.find(has_head).unwrap_or_default()
}
