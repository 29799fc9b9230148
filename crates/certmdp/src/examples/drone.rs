use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example};
use super::to_names;
use crate::{Builder, Labels, Mdp, ModelError, Sense};

example! {
    /// A delivery drone with a high or a low battery delivers or charges.
    Drone = "drone" {
        /// The reward for a delivery on a high battery.
        delivery_reward: f64 = 10.0 => AMOUNT,
        /// The reward for trying one on a low battery.
        low_battery_reward: f64 = -6.0 => AMOUNT,
        /// The probability that a delivery leaves the battery low.
        drain: f64 = 0.4 => PROBABILITY,
        /// The probability that a low battery is still low after charging.
        charge_failure: f64 = 0.2 => PROBABILITY,
        /// The discount factor stored with the model.
        discount: f64 = 0.9 => DISCOUNT,
    }
}

impl Drone {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let ([high, low], [deliver, charge]) = ([0, 1], [0, 1]);
        let mut builder = Builder::new(Sense::Maximize);
        builder
            .pair(high, deliver)
            .reward(self.delivery_reward)
            .outcome(high, 1.0 - self.drain)
            .outcome(low, self.drain);
        builder.pair(high, charge).outcome(high, 1.0);
        builder.pair(low, deliver).reward(self.low_battery_reward).outcome(low, 1.0);
        builder.pair(low, charge).outcome(high, 1.0 - self.charge_failure).outcome(low, self.charge_failure);
        *builder.labels() = Labels {
            state_names: to_names(&["High", "Low"]),
            action_names: to_names(&["deliver", "charge"]),
            start: vec![(high, 1.0)],
            discount: Some(self.discount),
            ..Labels::default()
        };
        builder.build()
    }
}
