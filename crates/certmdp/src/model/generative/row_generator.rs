//! Generates the rows of a user's model with integer states on demand.

use crate::NO_ACTION;
use crate::model::{MAX_COUNT, Model, Sense, Step};

/// The action of a terminal state's self-loop.
pub(crate) const TERMINAL_ACTION: u32 = NO_ACTION as u32;

/// Erases the model's type, so that the solver is compiled once.
pub(crate) trait RowGenerator: Sync {
    fn sense(&self) -> Sense;

    /// Describes each of a state's pairs in `step`, and calls `visit` with its action.
    fn pairs(&self, state: usize, step: &mut Step<usize>, visit: &mut dyn FnMut(u32, &Step<usize>));

    /// Describes one pair that `pairs` has visited.
    fn pair(&self, state: usize, action: u32, step: &mut Step<usize>);
}

impl<M: Model<State = usize, Action = usize> + Sync> RowGenerator for M {
    fn sense(&self) -> Sense {
        Model::sense(self)
    }

    fn pairs(&self, state: usize, step: &mut Step<usize>, visit: &mut dyn FnMut(u32, &Step<usize>)) {
        if self.is_terminal(&state) {
            self.pair(state, TERMINAL_ACTION, step);
            return visit(TERMINAL_ACTION, step);
        }
        for action in self.actions(&state) {
            step.clear();
            self.step(&state, &action, step);
            // An out-of-range index saturates, and validation rejects it.
            visit(action.min(MAX_COUNT) as u32, step);
        }
    }

    fn pair(&self, state: usize, action: u32, step: &mut Step<usize>) {
        step.clear();
        match action {
            TERMINAL_ACTION => _ = step.outcome(state, 1.0),
            _ => self.step(&state, &(action as usize), step),
        }
    }
}
