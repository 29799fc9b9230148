//! Value iteration (Bellman, 1957), plain or relaxed: `v <- v + (Lv - v) / alpha`, from 0.
//!
//! With `alpha = 1` that is `v <- Lv`. Each iteration multiplies the error by at most `1 - (1 - g) / alpha`. Stopping
//! rules test `Lv - v`, so relaxation does not weaken their guarantees.

use super::{SolverState, Stopped};
use crate::bellman::DiscountedOperator;

pub(super) fn run<O: DiscountedOperator>(solver: &mut SolverState<O>) -> Stopped {
    loop {
        let residual = solver.back_up();
        match solver.monitor.settings.relaxation {
            None => solver.accept_backup(),
            Some(alpha) => {
                for (value, backed_up) in solver.values.centred.iter_mut().zip(&solver.backup.values) {
                    *value += (backed_up - *value) / alpha;
                }
            }
        }
        solver.end_iteration(residual, None)?;
    }
}
