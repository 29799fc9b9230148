use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example};
use super::{MAX_PAIRS, check_size, to_names};
use crate::{Builder, Mdp, ModelError, Sense};

example! {
    /// A stand of trees ages, burns or is cut.
    ///
    /// A state is the stand's age. Cutting pays nothing at age 0, and 1 at any other age but the oldest. Both
    /// cutting and fire return it to age 0. The defaults are those of the MDP toolboxes' `forest`.
    Forest = "forest" {
        /// The number of ages.
        states: usize = 3 => 2..=MAX_PAIRS / 2,
        /// The reward for waiting at the oldest age.
        wait_reward: f64 = 4.0 => AMOUNT,
        /// The reward for cutting at the oldest age.
        cut_reward: f64 = 2.0 => AMOUNT,
        /// The probability of a fire in a period.
        fire: f64 = 0.1 => PROBABILITY,
        /// The discount factor stored with the model.
        discount: f64 = 0.9 => DISCOUNT,
    }
}

impl Forest {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        check_size(2.0 * self.states as f64, 3.0 * self.states as f64, "the number of states")?;
        let oldest = self.states - 1;
        let mut builder = Builder::new(Sense::Maximize);
        for age in 0..=oldest {
            builder.check_growth(0)?;
            let (wait, cut) = match age {
                0 => (0.0, 0.0),
                _ if age == oldest => (self.wait_reward, self.cut_reward),
                _ => (0.0, 1.0),
            };
            let older = oldest.min(age + 1);
            builder.pair(age, 0).reward(wait).outcome(0, self.fire).outcome(older, 1.0 - self.fire);
            builder.pair(age, 1).reward(cut).outcome(0, 1.0);
        }
        let labels = builder.labels();
        labels.action_names = to_names(&["wait", "cut"]);
        labels.start = vec![(0, 1.0)];
        labels.discount = Some(self.discount);
        builder.build()
    }
}
