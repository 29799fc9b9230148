use super::parameters::{AMOUNT, DISCOUNT, example};
use super::to_names;
use crate::{Builder, Labels, Mdp, ModelError, Sense};

example! {
    /// A pump wears from good to failed, and each year is run, serviced, overhauled or replaced at least cost.
    ///
    /// A failed pump can only be replaced, and a good one cannot be overhauled. What follows a replacement does
    /// not depend on the old pump.
    Maintenance = "maintenance" {
        /// The cost of a service.
        service_cost: f64 = 900.0 => AMOUNT,
        /// The cost of an overhaul.
        overhaul_cost: f64 = 6500.0 => AMOUNT,
        /// The cost of a new pump.
        replacement_cost: f64 = 18000.0 => AMOUNT,
        /// The cost of the outage when a pump has failed.
        outage_cost: f64 = 25000.0 => AMOUNT,
        /// The discount factor stored with the model.
        discount: f64 = 0.95 => DISCOUNT,
    }
}

const CONDITIONS: [&str; 5] = ["Good", "Fair", "Worn", "Poor", "Failed"];
const FAILED: usize = 4;
/// A year's energy and small repairs, in each condition in which the pump works.
const RUNNING_COST: [f64; 4] = [1000.0, 1400.0, 2200.0, 3800.0];
/// For each action but replacement, the percentages from each working condition to each condition a year later.
const TRANSITION_PERCENTAGES: [[Option<[u8; 5]>; 4]; 3] = [
    [Some([80, 16, 3, 1, 0]), Some([0, 70, 22, 6, 2]), Some([0, 0, 62, 30, 8]), Some([0, 0, 0, 65, 35])],
    [Some([88, 10, 2, 0, 0]), Some([10, 76, 11, 2, 1]), Some([0, 8, 70, 18, 4]), Some([0, 0, 5, 70, 25])],
    [None, Some([75, 23, 2, 0, 0]), Some([50, 42, 7, 1, 0]), Some([10, 30, 35, 20, 5])],
];
const REPLACEMENT_PERCENTAGES: [u8; 5] = [95, 5, 0, 0, 0];

impl Maintenance {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let mut builder = Builder::new(Sense::Minimize);
        let mut add_pair = |state: usize, action: usize, cost: f64, percentages: [u8; 5]| {
            let mut pair = builder.pair(state, action);
            pair.reward(cost);
            for (next, percentage) in percentages.into_iter().enumerate() {
                pair.outcome(next, f64::from(percentage) / 100.0);
            }
        };
        let replacement = self.replacement_cost + RUNNING_COST[0];
        for (state, running_cost) in RUNNING_COST.into_iter().enumerate() {
            for (action, action_cost) in [0.0, self.service_cost, self.overhaul_cost].into_iter().enumerate()
            {
                if let Some(percentages) = TRANSITION_PERCENTAGES[action][state] {
                    add_pair(state, action, running_cost + action_cost, percentages);
                }
            }
            add_pair(state, TRANSITION_PERCENTAGES.len(), replacement, REPLACEMENT_PERCENTAGES);
        }
        add_pair(
            FAILED,
            TRANSITION_PERCENTAGES.len(),
            replacement + self.outage_cost,
            REPLACEMENT_PERCENTAGES,
        );
        *builder.labels() = Labels {
            state_names: to_names(&CONDITIONS),
            action_names: to_names(&["Run", "Service", "Overhaul", "Replace"]),
            start: vec![(0, 1.0)],
            discount: Some(self.discount),
            ..Labels::default()
        };
        builder.build()
    }
}
