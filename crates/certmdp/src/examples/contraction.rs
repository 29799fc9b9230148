use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example};
use super::to_names;
use crate::{Builder, Mdp, ModelError, Sense};

example! {
    /// Two states to keep or flip, on which to watch value iteration contract.
    Contraction = "contraction" {
        /// The probability that an action does what its name says.
        reliability: f64 = 0.85 => PROBABILITY,
        /// Keeping state 0 pays 1 plus this; flipping state 1 pays 1 minus this.
        asymmetry: f64 = 0.8 => AMOUNT,
        /// The discount factor stored with the model.
        discount: f64 = 0.9 => DISCOUNT,
    }
}

impl Contraction {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let rewards = [[1.0 + self.asymmetry, 0.0], [0.0, 1.0 - self.asymmetry]];
        let mut builder = Builder::new(Sense::Maximize);
        for (state, rewards) in rewards.into_iter().enumerate() {
            for (action, reward) in rewards.into_iter().enumerate() {
                let intended = state ^ action;
                let mut pair = builder.pair(state, action);
                pair.reward(reward);
                pair.outcome(intended, self.reliability).outcome(1 - intended, 1.0 - self.reliability);
            }
        }
        let labels = builder.labels();
        labels.action_names = to_names(&["keep", "flip"]);
        labels.discount = Some(self.discount);
        builder.build()
    }
}
