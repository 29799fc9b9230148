use super::parameters::{AMOUNT, DISCOUNT, example};
use super::to_names;
use crate::{Builder, Labels, Mdp, ModelError, Sense};

example! {
    /// A bridge deck ages from rating 9 to poor, and is repaired or replaced at least cost.
    ///
    /// Work acts first, then the deck ages. Minor work adds a rating, unless the deck is poor. Major work adds
    /// two, up to 8. The measures are `spending` on work and expected `failures`.
    BridgeDeck = "bridge-deck" {
        /// The cost of minor work.
        minor_cost: f64 = 400.0 => AMOUNT,
        /// The cost of major work.
        major_cost: f64 = 1200.0 => AMOUNT,
        /// The cost of a new deck.
        replacement_cost: f64 = 2650.0 => AMOUNT,
        /// The cost of a failure, in new decks.
        failure_multiple: f64 = 10.0 => AMOUNT,
        /// The discount factor stored with the model.
        discount: f64 = 0.97 => DISCOUNT,
    }
}

/// States are ordered from the best rating to the worst.
const RATINGS: [&str; 6] = ["9", "8", "7", "6", "5", "poor"];
const POOR: usize = 5;
/// Observed one-year transition counts between ratings.
const TRANSITION_COUNTS: [[u32; 6]; 6] = [
    [39509, 6247, 781, 40, 106, 0],
    [0, 406194, 31759, 1758, 623, 21],
    [0, 0, 983477, 30475, 2299, 144],
    [0, 0, 0, 523855, 14162, 635],
    [0, 0, 0, 0, 214981, 3930],
    [0, 0, 0, 0, 0, 42500],
];
const FAILURE_PROBABILITIES: [f64; 6] = [0.001, 0.001, 0.005, 0.005, 0.005, 0.01];

impl BridgeDeck {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let mut builder = Builder::new(Sense::Minimize);
        let (spending, failures) = (builder.add_measure("spending"), builder.add_measure("failures"));
        for state in 0..=POOR {
            let minor = if state == POOR { POOR } else { state.saturating_sub(1) };
            let major = state.saturating_sub(2).max(1).min(state);
            let action_effects = [
                (state, 0.0),
                (minor, self.minor_cost),
                (major, self.major_cost),
                (0, self.replacement_cost),
            ];
            for (action, (repaired_state, cost)) in action_effects.into_iter().enumerate() {
                let mut pair = builder.pair(state, action);
                pair.reward(
                    cost + FAILURE_PROBABILITIES[repaired_state]
                        * self.replacement_cost
                        * self.failure_multiple,
                );
                pair.measure(spending, cost).measure(failures, FAILURE_PROBABILITIES[repaired_state]);
                for (next, &count) in TRANSITION_COUNTS[repaired_state].iter().enumerate() {
                    pair.outcome(next, count.into());
                }
            }
        }
        *builder.normalize(true).labels() = Labels {
            state_names: to_names(&RATINGS),
            action_names: to_names(&["nothing", "minor", "major", "replace"]),
            start: vec![(0, 1.0)],
            discount: Some(self.discount),
            ..Labels::default()
        };
        builder.build()
    }
}
