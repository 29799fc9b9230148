//! A sample mean with its standard error.

/// The mean of independent observations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation divided by the square root of the sample size; NaN for one observation.
    pub standard_error: f64,
}

impl Estimate {
    /// Uses the two-pass algorithm, which avoids cancellation when the mean is large.
    pub fn of(observations: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let (count, first) = (observations.len() as f64, observations.clone().next().unwrap_or(f64::NAN));
        let mean = first + observations.clone().map(|value| value - first).sum::<f64>() / count;
        let squares: f64 = observations.map(|value| (value - mean).powi(2)).sum();
        Self { mean, standard_error: (squares / (count - 1.0) / count).sqrt() }
    }
}
