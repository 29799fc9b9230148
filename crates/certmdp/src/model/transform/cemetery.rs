//! Converts a discounted problem to a total-reward one, by adding a cemetery state.

use crate::model::{Builder, Labels, Mdp, OutcomeRecorder};
use crate::{Coordinates, ModelError};

impl Mdp {
    /// [`with_cemetery`](Self::with_cemetery), for a discrete-time model and a discount factor in `[0, 1)`.
    pub(crate) fn add_cemetery(&self, discount: f64) -> Result<Self, ModelError> {
        let cemetery = self.n_states();
        let mut builder = Builder::new(self.sense());
        self.measures.iter().for_each(|measure| _ = builder.add_measure(&measure.name));
        let mut recorder = OutcomeRecorder::new(self.measures.len());
        for state in 0..cemetery {
            builder.check_growth(recorder.count_bytes())?;
            if self.is_terminal(state) {
                builder.terminal(state);
            }
            for (pair, action) in
                self.available_pairs(state).filter_map(|pair| Some((pair, self.action(pair)?)))
            {
                let mut copy = builder.pair(state, action);
                self.outcomes(pair).for_each(|(next, p)| _ = copy.outcome(next, discount * p));
                copy.outcome(cemetery, 1.0 - discount).reward(self.reward(pair));
                for (number, measure) in self.measures.iter().enumerate() {
                    copy.measure(number, measure.amounts[pair]);
                }
                if self.unmerged.is_some() && !self.has_averaged_outcomes() {
                    // The last period pays its outcome's amounts too.
                    self.for_each_outcome(pair, |next_state, probability, amounts| {
                        recorder.push_outcome(next_state, discount * probability, amounts.iter().copied());
                        recorder.push_outcome(
                            cemetery,
                            (1.0 - discount) * probability,
                            amounts.iter().copied(),
                        );
                    });
                }
                recorder.finish_pair();
            }
        }
        let labels = builder.terminal(cemetery).labels();
        *labels = Labels { discount: Some(1.0), ..self.labels().clone() };
        if let Some(names) = &mut labels.state_names {
            let mut name = String::from("cemetery");
            while names.contains(&name) {
                name.push('\'');
            }
            names.push(name);
        }
        if let Some(Coordinates { axes, values }) = &mut labels.coordinates {
            values.extend(axes.iter().map(|_| Coordinates::NOWHERE));
        }
        let mdp = recorder.attach_to(builder.build()?);
        Ok(if self.has_averaged_outcomes() { mdp.with_averaged_outcomes() } else { mdp })
    }
}
