use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example};
use super::to_names;
use crate::{Builder, Labels, Mdp, ModelError, Sense};

example! {
    /// A machine that works or is broken is run or repaired.
    Factory = "factory" {
        /// What a working machine earns in a period of running.
        revenue: f64 = 5.0 => AMOUNT,
        /// The cost of repairing a working machine.
        maintenance_cost: f64 = 1.0 => AMOUNT,
        /// The cost of repairing a broken one.
        repair_cost: f64 = 4.0 => AMOUNT,
        /// The probability that running breaks the machine.
        breakdown: f64 = 0.1 => PROBABILITY,
        /// The probability that a repair leaves it broken.
        repair_failure: f64 = 0.3 => PROBABILITY,
        /// The discount factor stored with the model.
        discount: f64 = 0.9 => DISCOUNT,
    }
}

impl Factory {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let [working, broken] = [0, 1];
        let mut builder = Builder::new(Sense::Maximize);
        // For running and for repairing: the reward, and the probability of being broken next.
        let table = [
            (working, [(self.revenue, self.breakdown), (-self.maintenance_cost, 0.0)]),
            (broken, [(0.0, 1.0), (-self.repair_cost, self.repair_failure)]),
        ];
        for (state, actions) in table {
            for (action, (reward, risk)) in actions.into_iter().enumerate() {
                builder.pair(state, action).reward(reward).outcome(working, 1.0 - risk).outcome(broken, risk);
            }
        }
        *builder.labels() = Labels {
            state_names: to_names(&["Working", "Broken"]),
            action_names: to_names(&["run", "repair"]),
            start: vec![(working, 1.0)],
            discount: Some(self.discount),
            ..Labels::default()
        };
        builder.build()
    }
}
