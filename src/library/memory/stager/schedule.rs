//! Which slot of the ring is copied, and which is moved by DMA, at what time.

pub const MOST_SLOTS: usize = 12;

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
pub fn schedule(steps: usize, slots: usize) -> impl Iterator<Item = (Stage, Action, usize)> {
    // The slots that the later of the two stages may hold. The earlier runs ahead in the rest.
    let lag = slots / 3;
    let lead_in = (0..slots).map(|step| (Stage::Earlier, Action::Start, step));
    let turn = move |step: usize| {
        let pass_on = [(Stage::Earlier, Action::Finish, step), (Stage::Later, Action::Start, step)];
        let reuse = step.checked_sub(lag).map(|old| {
            [(Stage::Later, Action::Finish, old), (Stage::Earlier, Action::Start, old + slots)]
        });
        pass_on.into_iter().chain(reuse.into_iter().flatten())
    };
    lead_in.chain((0..steps + lag).flat_map(turn)).filter(move |&(_, _, step)| step < steps)
}

#[cfg(test)]
mod tests {
    use super::Action::{Finish, Start};
    use super::Stage::{Earlier, Later};
    use super::*;

    #[test]
    fn a_slot_serves_one_stage_of_one_step_at_a_time() {
        let life = [(Earlier, Start), (Earlier, Finish), (Later, Start), (Later, Finish)];
        let all_slots =
            (4..=MOST_SLOTS).flat_map(|slots| (0..slots).map(move |slot| (slots, slot)));
        for (steps, (slots, slot)) in all_slots.flat_map(|it| (1..40).map(move |steps| (steps, it)))
        {
            let of_slot = schedule(steps, slots).filter(|&(_, _, step)| step % slots == slot);
            let expected = (slot..steps)
                .step_by(slots)
                .flat_map(|step| life.map(|(stage, action)| (stage, action, step)));
            assert_eq!(Vec::from_iter(of_slot), Vec::from_iter(expected));
        }
    }
}
