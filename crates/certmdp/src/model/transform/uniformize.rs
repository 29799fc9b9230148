//! Derives discrete-time models from a continuous-time one, by uniformization.

use std::sync::Arc;

use crate::ModelError;
use crate::model::build::rate_rows::RateRows;
use crate::model::{Mdp, Measure, Options, Pairs};

impl Mdp {
    /// The same rows and amounts, interpreted as a discrete-time model.
    pub(crate) fn to_discrete_time(&self) -> Self {
        Self { timing: None, ..self.clone() }
    }

    /// Sets [`Rewards::remainders`](crate::model::Rewards::remainders) in a model that has just been given its rewards.
    pub(crate) fn with_reward_remainders(mut self, remainders: Option<Vec<f64>>) -> Self {
        Arc::get_mut(&mut self.rewards).expect("new rewards are not shared").remainders = remainders;
        self
    }

    pub(in crate::model) fn select_reward_remainders(&self, pairs: &[u32]) -> Option<Vec<f64>> {
        let remainders = self.rewards.remainders.as_ref()?;
        Some(pairs.iter().map(|&pair| remainders[pair as usize]).collect())
    }

    /// In an undiscounted uniformization of rates, what `reward` lacks of the exact reward of `pair`. That is 0 for
    /// the rewards of an auxiliary problem on the same rows.
    #[inline(always)]
    pub(crate) fn get_reward_remainder(&self, pair: usize, reward: f64) -> Option<f64> {
        let remainders = self.rewards.remainders.as_ref()?;
        Some(if reward == self.rewards.values[pair] { remainders[pair] } else { 0.0 })
    }

    /// The same model with each measure multiplied by `factor`.
    pub(crate) fn with_scaled_measures(&self, factor: f64) -> Self {
        let scale = |Measure { name, amounts }: &Measure| Measure {
            name: name.clone(),
            amounts: amounts.iter().map(|amount| amount * factor).collect(),
        };
        Self { measures: self.measures.iter().map(scale).collect(), ..self.clone() }
    }

    /// The discrete-time model with the same pairs, uniformized at the rate that `speed` returns for the
    /// maximum exit rate. Its rewards are 0, and its measures are still per unit of time.
    pub(crate) fn reuniformize<E: From<ModelError>>(
        &self,
        speed: impl FnOnce(f64) -> Result<f64, E>,
    ) -> Result<Self, E> {
        let (mut rows, mut states, mut actions) = (RateRows::new(), Vec::new(), Vec::new());
        for state in (0..self.n_states()).filter(|&state| !self.is_terminal(state)) {
            for pair in self.pairs(state) {
                if self.is_available(pair) {
                    rows.push(state, self.rates(state, pair))
                } else {
                    rows.skip()
                }
                states.push(state as u32);
                actions.push(self.transitions.actions[pair]);
            }
        }
        let uniformized_rows = rows.uniformize(speed(rows.max_exit_rate())?, &self.labels)?;
        let pairs = Pairs {
            n_states: self.n_states(),
            states: states[..].into(),
            actions: actions[..].into(),
            rewards: &vec![0.0; states.len()],
            transitions: uniformized_rows.matrix(),
            rows: None,
            available: None,
        };
        let terminals = self.transitions.terminals.iter().map(|&state| state as usize).collect();
        let built =
            Self::from_pairs(&pairs, Options { sense: self.sense(), terminals, ..Options::default() })?;
        Ok(Self { labels: Arc::clone(&self.labels), measures: Arc::clone(&self.measures), ..built })
    }
}
