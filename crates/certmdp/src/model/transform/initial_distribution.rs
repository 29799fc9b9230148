//! Replaces a model's initial distribution.

use std::sync::Arc;

use crate::ModelError;
use crate::model::{Labels, Mdp, check_initial_distribution};

impl Mdp {
    /// The model that starts in these states, with these probabilities. Only its labels are copied.
    pub fn with_start(&self, start: &[(usize, f64)]) -> Result<Self, ModelError> {
        check_initial_distribution(start, self.n_states())?;
        let labels = Labels { start: start.to_vec(), ..self.labels().clone() };
        Ok(Self { labels: Arc::new(labels), ..self.clone() })
    }
}
