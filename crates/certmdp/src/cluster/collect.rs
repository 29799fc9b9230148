//! Brings the ranks' results together on rank 0.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use certmdp_linalg::backend::{all_gather, zeros};

use super::Exchange;
use crate::{Certificate, Layer, Solution};

/// Every rank's `local`, one after the other, on rank 0; the other ranks get nothing. All must call this.
pub fn collect<T: Pod>(exchange: &dyn Exchange, local: &[T]) -> Vec<T> {
    let lengths = all_gather(exchange, &[local.len()]);
    if exchange.rank() > 0 {
        exchange.trade(&[(0, cast_slice(local))][..local.len().min(1)], &mut []);
        return Vec::new();
    }
    let mut all = zeros(lengths.iter().sum());
    let (first, mut rest) = all.split_at_mut(local.len());
    first.copy_from_slice(local);
    let others = lengths.into_iter().enumerate().skip(1).filter(|&(_, len)| len > 0);
    let mut receives: Vec<_> = others
        .map(|(rank, len)| (rank, cast_slice_mut(rest.split_off_mut(..len).unwrap_or_default())))
        .collect();
    exchange.trade(&[], &mut receives);
    all
}

/// The solution of the whole model, on rank 0 only, where it takes about 36 bytes for each state.
pub fn collect_solution(exchange: &dyn Exchange, local: Solution) -> Option<Solution> {
    let collect_values = |local: Vec<f64>| collect(exchange, &local);
    let Certificate { lower, upper, witness, .. } = local.certificate;
    let witness =
        witness.into_iter().map(|layer| Layer { centred: collect_values(layer.centred), ..layer }).collect();
    let certificate = Certificate {
        lower: collect_values(lower),
        upper: collect_values(upper),
        witness,
        ..local.certificate
    };
    let solution = Solution {
        values: collect_values(local.values),
        policy: collect(exchange, &local.policy),
        certificate,
        ..local
    };
    (exchange.rank() == 0).then_some(solution)
}
