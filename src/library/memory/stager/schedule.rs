//! Which slot of the ring is copied, and which is moved by DMA, at what time.

pub const SLOTS: usize = 12;
/// The slots that the later of the two stages may hold. The earlier runs ahead in the rest.
const LAG: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Earlier,
    Later,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Start,
    Finish,
}

/// The order in which to start and finish both stages of each step, so that both are kept busy.
pub fn schedule(steps: usize) -> impl Iterator<Item = (Stage, Action, usize)> {
    let lead_in = (0..SLOTS).map(|step| (Stage::Earlier, Action::Start, step));
    let turn = |step: usize| {
        let pass_on = [(Stage::Earlier, Action::Finish, step), (Stage::Later, Action::Start, step)];
        let reuse = step.checked_sub(LAG).map(|old| {
            [(Stage::Later, Action::Finish, old), (Stage::Earlier, Action::Start, old + SLOTS)]
        });
        pass_on.into_iter().chain(reuse.into_iter().flatten())
    };
    lead_in.chain((0..steps + LAG).flat_map(turn)).filter(move |&(_, _, step)| step < steps)
}

#[cfg(test)]
mod tests {
    use super::Action::{Finish, Start};
    use super::Stage::{Earlier, Later};
    use super::*;

    #[test]
    fn a_slot_serves_one_stage_of_one_step_at_a_time() {
        let life = [(Earlier, Start), (Earlier, Finish), (Later, Start), (Later, Finish)];
        for (steps, slot) in (1..3 * SLOTS).flat_map(|steps| (0..SLOTS).map(move |s| (steps, s))) {
            let of_slot = schedule(steps).filter(|&(_, _, step)| step % SLOTS == slot);
            let expected = (slot..steps)
                .step_by(SLOTS)
                .flat_map(|step| life.map(|(stage, action)| (stage, action, step)));
            assert_eq!(Vec::from_iter(of_slot), Vec::from_iter(expected));
        }
    }
}
