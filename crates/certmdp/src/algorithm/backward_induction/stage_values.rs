//! The values of the stage that backward induction has reached, in working or in extended precision.

use certmdp_linalg::MinMax;

use crate::bellman::{Backup, BellmanOperator, DoubleWord, ExtendedPrecisionBackup};
use crate::{Layer, Work};

/// Rewards to maximise, with bounds on their errors.
pub(crate) trait StageValues<O: BellmanOperator>: Sync {
    /// Whether the error bound differs from state to state.
    const HAS_ERRORS_BY_STATE: bool;

    fn new(terminal_values: Vec<f64>) -> Self;

    /// Goes back one stage, and leaves its policy in `backup`. Returns the largest magnitude of a value.
    fn step(&mut self, operator: &O, backup: &mut Backup<O>, work: &mut Work) -> f64;

    /// A state's value, rounded once.
    fn get_value(&self, state: usize) -> f64;

    /// Bounds the error of [`get_value`](Self::get_value), and the rounding of a bound that is formed from it.
    fn get_error_bound(&self, state: usize) -> f64;
}

/// Working precision, with one error bound for all states. It is proportional to the span of the values.
pub(crate) struct OffsetValues {
    values: Layer,
    error: f64,
    magnitude: f64,
}

impl<O: BellmanOperator> StageValues<O> for OffsetValues {
    const HAS_ERRORS_BY_STATE: bool = false;

    fn new(terminal_values: Vec<f64>) -> Self {
        Self { values: Layer { offset: 0.0, centred: terminal_values }, error: 0.0, magnitude: 0.0 }
    }

    fn step(&mut self, operator: &O, backup: &mut Backup<O>, work: &mut Work) -> f64 {
        let (context, ranges) = (operator.context(), operator.advance(&mut self.values, backup, work));
        let centring_error = f64::EPSILON * (ranges.offset.abs() + ranges.input.magnitude());
        let rounding = ranges.bound_rounding_error(context.get_shift(ranges.offset)) + centring_error;
        // The margin covers the rounding of this sum, and the checker's own at discount 0.
        self.error =
            (context.discount * self.error + rounding) + 32.0 * f64::EPSILON * (self.error + rounding);
        self.magnitude = ranges.output.shifted(ranges.offset).magnitude();
        self.magnitude
    }

    #[inline(always)]
    fn get_value(&self, state: usize) -> f64 {
        self.values.offset + self.values.centred[state]
    }

    fn get_error_bound(&self, _state: usize) -> f64 {
        (self.error + 4.0 * f64::EPSILON * self.magnitude).next_up()
    }
}

/// Extended precision, with an error bound for each state.
impl<O: ExtendedPrecisionBackup> StageValues<O> for Vec<DoubleWord> {
    const HAS_ERRORS_BY_STATE: bool = true;

    fn new(terminal_values: Vec<f64>) -> Self {
        terminal_values.into_iter().map(DoubleWord::from).collect()
    }

    fn step(&mut self, operator: &O, backup: &mut Backup<O>, work: &mut Work) -> f64 {
        *self = operator.apply_extended(self, backup, work);
        MinMax::of_pairs(self, self, |value, _| value.high).magnitude()
    }

    #[inline(always)]
    fn get_value(&self, state: usize) -> f64 {
        self[state].high
    }

    fn get_error_bound(&self, state: usize) -> f64 {
        (2.0 * self[state].error + 4.0 * f64::EPSILON * self[state].high.abs()).next_up()
    }
}
