//! Lets rank 0 alone hold the warm start and save the checkpoints, so that ranks need no common disk.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::{cast_slice, cast_slice_mut};
use certmdp_linalg::backend::all_gather;

use super::{Exchange, collect};
use crate::error::check_len;
use crate::{Checkpoint, Checkpoints, ModelError, Settings, share_of};

/// Turns rank 0's initial values and checkpoints, which are those of the whole model, into each rank's own.
/// All ranks must call this. What the others have in these two settings is replaced.
pub fn distribute(
    exchange: &'static dyn Exchange,
    n_states: usize,
    settings: &mut Settings,
) -> Result<(), ModelError> {
    let (values, global) = (settings.initial_values.take(), settings.checkpoints.take());
    let local =
        [usize::from(values.is_some()), values.as_ref().map_or(0, Vec::len), usize::from(global.is_some())];
    let [has_initial_values, len, has_checkpoints] = all_gather(exchange, &[local])[0];
    if has_initial_values != 0 {
        check_len("initial values", len, n_states, "states")?;
        settings.initial_values = Some(scatter(exchange, n_states, &values.unwrap_or_default()));
    }
    let global = global.filter(|_| exchange.rank() == 0);
    let interval = global.as_ref().map_or(Duration::MAX, |global| global.interval);
    let save = move |local: &Checkpoint| {
        let values = &collect(exchange, local.values);
        global
            .as_ref()
            .map_or(ControlFlow::Continue(()), |global| (global.save)(&Checkpoint { values, ..*local }))
    };
    settings.checkpoints = (has_checkpoints != 0).then(|| Checkpoints { interval, save: Arc::new(save) });
    Ok(())
}

/// This rank's share of rank 0's values.
fn scatter(exchange: &dyn Exchange, n_states: usize, all: &[f64]) -> Vec<f64> {
    let share = |rank| share_of(n_states, rank, exchange.ranks());
    if exchange.rank() == 0 {
        let others = (1..exchange.ranks()).filter(|&rank| !share(rank).is_empty());
        exchange
            .trade(&others.map(|rank| (rank, cast_slice(&all[share(rank)]))).collect::<Vec<_>>(), &mut []);
        return all[share(0)].to_vec();
    }
    let mut local = vec![0.0; share(exchange.rank()).len()];
    if !local.is_empty() {
        exchange.trade(&[], &mut [(0, cast_slice_mut(&mut local))]);
    }
    local
}
