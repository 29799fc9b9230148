use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example};
use super::{MAX_PAIRS, check_size, to_names};
use crate::{Builder, Mdp, ModelError, Sense};

example! {
    /// Each month, keep a bus's engine or replace it: the usual first dynamic logit, at temperature 1.
    ///
    /// A state is the engine's mileage, in bins, and stays in the last. The cost is linear in the measures
    /// `replacements` and `mileage`, so their values under a policy are the derivatives that a likelihood needs.
    BusEngine = "bus-engine" {
        /// The number of bins.
        states: usize = 90 => 2..=MAX_PAIRS / 2,
        /// The cost of a new engine, which starts the month at mileage 0.
        replacement_cost: f64 = 10.0 => AMOUNT,
        /// The cost of keeping an engine for a month, for each 1,000 bins of mileage.
        maintenance_cost: f64 = 2.5 => AMOUNT,
        /// The probability of staying in the same bin for a month.
        no_bin: f64 = 0.35 => PROBABILITY,
        /// The probability of driving two bins. Otherwise the bus drives one.
        two_bins: f64 = 0.05 => PROBABILITY,
        /// The discount factor stored with the model.
        discount: f64 = 0.9999 => DISCOUNT,
    }
}

impl BusEngine {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let one_bin = 1.0 - (self.no_bin + self.two_bins);
        if one_bin < 0.0 {
            return Err(ModelError::new("no_bin and two_bins must add up to at most 1"));
        }
        check_size(2.0 * self.states as f64, 6.0 * self.states as f64, "the number of states")?;
        let mut builder = Builder::new(Sense::Minimize);
        let [replacements, mileage] = ["replacements", "mileage"].map(|name| builder.add_measure(name));
        for (bin, action) in itertools::iproduct!(0..self.states, 0..2) {
            builder.check_growth(0)?;
            let (initial_bin, mut pair) = (bin * (1 - action), builder.pair(bin, action));
            let (replaced, scaled_mileage) = (action as f64, initial_bin as f64 / 1000.0);
            pair.reward(self.replacement_cost * replaced + self.maintenance_cost * scaled_mileage);
            pair.measure(replacements, replaced).measure(mileage, scaled_mileage);
            for (bin_increment, p) in [self.no_bin, one_bin, self.two_bins].into_iter().enumerate() {
                pair.outcome((initial_bin + bin_increment).min(self.states - 1), p);
            }
        }
        let labels = builder.labels();
        labels.action_names = to_names(&["keep", "replace"]);
        labels.start = vec![(0, 1.0)];
        labels.discount = Some(self.discount);
        builder.build()
    }
}
