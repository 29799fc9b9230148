//! MacQueen bounds (MacQueen, 1966) that hold in floating point.
//!
//! If `m <= Lv - v <= M` in every state and `k = g / (1 - g)`, then `Lv + km <= v* <= Lv + kM`, and the value of the
//! policy that gave `Lv` is at least `Lv + km`. Here `Lv`, `m` and `M` are widened by their rounding errors.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::{compute_block_len, zeros};
use itertools::izip;

use super::{Certificate, Layer};
use crate::bellman::{Backup, BackupStatistics, BellmanOperator, OperatorContext, sum_layers};

/// The fraction of a state's value by which its bounds are widened, for the rounding of their last few sums.
pub(crate) const STATE_ROUNDING: f64 = 4.0 * f64::EPSILON;

/// What a backup proves: in every state, the optimal value and that of the backup's policy both lie between the
/// backed-up value plus `margins.low` and the same plus `margins.high`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueBounds {
    pub(crate) margins: MinMax,
    /// Of one backed-up value.
    pub(crate) rounding_error: f64,
    pub(crate) statistics: BackupStatistics,
}

/// Which values to return.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ValueEstimate {
    /// Those that were backed up.
    Point,
    /// The backed-up values, plus the constant that is the best estimate of their error.
    Extrapolated,
}

impl ValueBounds {
    pub(crate) fn new(context: &OperatorContext, statistics: BackupStatistics) -> Self {
        let rounding_error =
            statistics.ranges.bound_rounding_error(context.get_shift(statistics.ranges.offset));
        let tail_weight = context.discount / (1.0 - context.discount);
        let compute_margin = |residual: f64, error: f64| {
            let margin_rounding = 16.0 * f64::EPSILON * (tail_weight * (residual.abs() + error) + error);
            tail_weight * residual + ((tail_weight * error + error) + margin_rounding)
        };
        let margins = MinMax {
            low: -compute_margin(-statistics.residual.low, rounding_error),
            high: compute_margin(statistics.residual.high, rounding_error + statistics.tie_allowance),
        };
        Self {
            margins: if margins.span().is_nan() { MinMax::UNBOUNDED } else { margins },
            rounding_error,
            statistics,
        }
    }

    /// The bound on the policy's loss.
    pub(crate) fn get_width(&self) -> f64 {
        self.margins.span().next_up()
    }

    /// The values and their certificate. `base` holds the layers to which the backup's point is a correction.
    pub(crate) fn certify(
        &self,
        context: &OperatorContext,
        mut base: Vec<Layer>,
        backup: Backup<impl BellmanOperator>,
        estimate: ValueEstimate,
    ) -> (Vec<f64>, Certificate) {
        let Backup { point, mut values, .. } = backup;
        let OperatorContext { discount, terminals, communicator, cpu, .. } = *context;
        let (margins, residual) = (self.margins, self.statistics.residual);
        // A terminal state's exact value is 0, so its backed-up value estimates the error of all.
        let terminal_error = terminals
            .first()
            .map(|&state| -sum_layers(&base, state as usize, point.offset, values[state as usize]).0);
        let terminal_error = communicator.all_reduce(terminal_error.unwrap_or(f64::NAN), |first, next| {
            if first.is_nan() { next } else { first }
        });
        let extrapolation = Some(terminal_error)
            .filter(|error| !error.is_nan())
            .unwrap_or(residual.midpoint() * discount / (1.0 - discount))
            .max(margins.low)
            .min(margins.high);

        let (mut lower, mut upper): (Vec<f64>, Vec<f64>) = (zeros(values.len()), zeros(values.len()));
        let block = compute_block_len(values.len(), values.len());
        let first_states = (0..values.len()).step_by(block);
        let jobs =
            izip!(first_states, values.chunks_mut(block), lower.chunks_mut(block), upper.chunks_mut(block));
        let fill_block =
            |(first_state, values, lower, upper): (usize, &mut [f64], &mut [f64], &mut [f64])| {
                for (state, value, lower, upper) in
                    izip!(first_state.., &mut *values, &mut *lower, &mut *upper)
                {
                    let (backed_up, error) = sum_layers(&base, state, point.offset, *value);
                    let rounding = STATE_ROUNDING * (backed_up.abs() + margins.magnitude()) + error;
                    (*lower, *upper) =
                        (backed_up + margins.low - rounding, backed_up + margins.high + rounding);
                    *value = match estimate {
                        ValueEstimate::Point => {
                            sum_layers(&base, state, point.offset, point.centred[state]).0
                        }
                        ValueEstimate::Extrapolated => backed_up + extrapolation,
                    };
                }
                let later_terminals =
                    terminals[terminals.partition_point(|&state| (state as usize) < first_state)..].iter();
                for index in later_terminals
                    .map(|&state| state as usize - first_state)
                    .take_while(|&index| index < block)
                {
                    (values[index], lower[index], upper[index]) = (0.0, 0.0, 0.0);
                }
                MinMax::of_change(values, lower).high.max(MinMax::of_change(upper, values).high)
            };
        let error_bound = communicator
            .all_reduce(cpu.parallelism.fold(jobs, fill_block, 0.0, f64::max), f64::max)
            .next_up();

        let residual = match estimate {
            ValueEstimate::Point => residual.magnitude(),
            ValueEstimate::Extrapolated => {
                residual.scaled(discount).shifted(-context.get_shift(extrapolation)).magnitude()
            }
        };
        base.push(point);
        (
            values,
            Certificate {
                lower,
                upper,
                error_bound,
                policy_loss_bound: self.get_width(),
                residual,
                witness: base,
            },
        )
    }
}
