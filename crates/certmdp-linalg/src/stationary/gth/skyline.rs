//! GTH elimination within the envelope of the matrix.

use bytemuck::Zeroable;

use super::scalar::{Rate, Weight};
use super::tile::{
    Lanes, TILE_SIZE, Tile, TileBuffer, apply_schur_update, factor_tile_row, scatter_flows,
    solve_diagonal_tile,
};
use super::{
    consume_scaled_work, has_clamped_pivot, is_hitting_time_bounded, is_within_limits,
    normalize_and_check_range,
};
use crate::MinMax;
use crate::backend::{Poller, vectorized};
use crate::stationary::generator::{ColumnBounds, GeneratorMatrix, compute_envelope};
use crate::stationary::{
    ScaledFloat, StationaryContext, StationaryDistribution, StationaryError, StationaryMethod,
};
use crate::tuning::gth::{MIN_SAFE_FACTOR_ENTRY, MULTIPLY_ADDS_PER_FACTOR_ENTRY};

const METHOD: StationaryMethod = StationaryMethod::SkylineGth;

/// The symbolic factorisation. The column of the last state is stored apart, as it may be dense.
pub(crate) struct SkylineGth {
    /// Each state's position in the elimination order; `None` for the natural order.
    positions: Option<Vec<u32>>,
    /// The first tile column of each tile row.
    first_columns: Vec<u32>,
    /// The offset of each tile row. It extends to the last column of itself or of any earlier row.
    row_starts: Vec<usize>,
    multiply_adds: f64,
}

struct Factors<R> {
    tiles: TileBuffer<R>,
    exit_probabilities: Vec<Lanes<R>>,
    holding_times: Vec<Lanes<R>>,
    last_position: usize,
}

impl SkylineGth {
    pub(crate) fn new(generator: &impl GeneratorMatrix) -> Self {
        Self::from_envelope(&generator.envelope(), None)
    }

    pub(crate) fn with_order(generator: &impl GeneratorMatrix, positions: Vec<u32>) -> Self {
        Self::from_envelope(&compute_envelope(generator, |state| positions[state] as usize), Some(positions))
    }

    fn from_envelope(envelope: &[ColumnBounds], positions: Option<Vec<u32>>) -> Self {
        let first_columns = Vec::from_iter(
            envelope.iter().zip(0..).map(|(bounds, row)| (bounds.min / TILE_SIZE as u32).min(row)),
        );
        let (mut cumulative_widths, mut row_starts) =
            (vec![0.0; envelope.len() + 1], vec![0; envelope.len() + 1]);
        let (mut tile_products, mut end) = (0.0, 0);
        for (row, bounds) in envelope.iter().enumerate() {
            end = end.max(row.max(bounds.max as usize / TILE_SIZE) + 1);
            tile_products += cumulative_widths[row] - cumulative_widths[first_columns[row] as usize];
            cumulative_widths[row + 1] = cumulative_widths[row] + (end - row + 2) as f64;
            row_starts[row + 1] = row_starts[row] + end - first_columns[row] as usize;
        }
        Self { positions, first_columns, row_starts, multiply_adds: tile_products * TILE_SIZE.pow(3) as f64 }
    }

    fn tile_count(&self) -> usize {
        self.row_starts[self.first_columns.len()]
    }

    /// In multiply-adds. Infinite if the factors exceed the size limits.
    pub(crate) fn cost(&self) -> f64 {
        let entry_count = (self.tile_count() * TILE_SIZE * TILE_SIZE) as f64;
        match is_within_limits(entry_count, self.multiply_adds) {
            true => self.multiply_adds + MULTIPLY_ADDS_PER_FACTOR_ENTRY * entry_count,
            false => f64::INFINITY,
        }
    }

    #[inline(always)]
    fn tile_index(&self, row: usize, column: usize) -> usize {
        self.row_starts[row] + column - self.first_columns[row] as usize
    }

    #[inline(always)]
    fn position(&self, state: usize) -> usize {
        self.positions.as_ref().map_or(state, |positions| positions[state] as usize)
    }

    pub(crate) fn solve(
        &self,
        generator: &impl GeneratorMatrix,
        context: &mut StationaryContext,
    ) -> Result<StationaryDistribution, StationaryError> {
        let (estimate, is_reliable) = self.solve_in_f64(generator, context)?;
        if is_reliable {
            return Ok(estimate);
        }
        // Unless there is a barrier, the most probable state has short hitting times. Move it to the end.
        let (probabilities, last) = (estimate.probabilities, generator.state_count() - 1);
        let mode = (0..=last)
            .max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]))
            .map_or(last, |state| self.position(state));
        if mode != last {
            let shift = |position: usize| if position == mode { last } else { position - usize::from(position > mode) } as u32;
            let reordered =
                Self::with_order(generator, (0..=last).map(|state| shift(self.position(state))).collect());
            if reordered.cost().is_finite()
                && let (distribution, true) = reordered.solve_in_f64(generator, context)?
            {
                return Ok(distribution);
            }
        }
        consume_scaled_work(self.cost(), context)?;
        let factors = self.factor::<ScaledFloat>(generator, context)?;
        Ok(StationaryDistribution::from_scaled(self.substitute(&factors, 0.0), METHOD))
    }

    /// Factors in `f64`. Also returns whether underflow cannot have affected the result.
    fn solve_in_f64(
        &self,
        generator: &impl GeneratorMatrix,
        context: &mut StationaryContext,
    ) -> Result<(StationaryDistribution, bool), StationaryError> {
        let factors = self.factor::<f64>(generator, context)?;
        let max_holding_time =
            MinMax::of(&factors.holding_times.as_flattened()[..=factors.last_position]).high;
        let substitute = |inflow: f64| {
            vectorized(
                context.cpu.arch,
                #[inline(always)]
                || self.substitute::<f64, f64>(&factors, inflow),
            )
        };
        let mut weights = substitute(0.0);
        if normalize_and_check_range(&mut weights, max_holding_time) {
            return Ok((StationaryDistribution::new(weights, METHOD), true));
        }
        let distribution = StationaryDistribution::from_scaled(self.substitute(&factors, 0.0), METHOD);
        let tracked_probability =
            distribution.probabilities.last().copied().filter(|_| generator.tracks_last_state());
        let is_reliable = !has_clamped_pivot(max_holding_time)
            && (!factors.may_have_underflowed()
                || is_hitting_time_bounded(&substitute(1.0), tracked_probability));
        Ok((distribution, is_reliable))
    }

    fn factor<R: Rate>(
        &self,
        generator: &impl GeneratorMatrix,
        context: &mut StationaryContext,
    ) -> Result<Factors<R>, StationaryError> {
        let (last_position, row_count) = (generator.state_count() - 1, self.first_columns.len());
        context.check_memory(self.tile_count() * size_of::<Tile<R>>())?;
        let mut buffer = TileBuffer::<R>::zeros(self.tile_count());
        let (tiles, mut poller) = (&mut *buffer, Poller::new(context.monitor));
        let (mut exits, mut holding_times) =
            (vec![Lanes::<R>::zeroed(); row_count], vec![Lanes::<R>::zeroed(); row_count]);
        generator.for_each_transition(|source, target, rate| {
            let (source, target) = (self.position(source), self.position(target));
            let entry = match target == last_position {
                true => &mut exits[source / TILE_SIZE][source % TILE_SIZE],
                false => {
                    &mut tiles[self.tile_index(source / TILE_SIZE, target / TILE_SIZE)][source % TILE_SIZE]
                        [target % TILE_SIZE]
                }
            };
            *entry = *entry + R::from(rate);
        });
        for row in 0..row_count {
            let (factored, current) = tiles[..self.row_starts[row + 1]].split_at_mut(self.row_starts[row]);
            let (first, mut exit_rates) = (self.first_columns[row] as usize, exits[row]);
            vectorized(
                context.cpu.arch,
                #[inline(always)]
                || {
                    for pivot in first..row {
                        let pivot_row = &factored[self.tile_index(pivot, pivot)..self.row_starts[pivot + 1]];
                        apply_schur_update(
                            &mut current[pivot - first..],
                            &mut exit_rates,
                            pivot_row,
                            &exits[pivot],
                        );
                    }
                    holding_times[row] = factor_tile_row(&mut current[row - first..], &mut exit_rates);
                },
            );
            exits[row] = exit_rates;
            poller.add_work((row - first + 1) * current.len() * TILE_SIZE.pow(3) * R::RELATIVE_COST)?;
        }
        // The last state's column is empty, so back substitution keeps the weight that it is given.
        holding_times[last_position / TILE_SIZE][last_position % TILE_SIZE] = R::from(1.0);
        Ok(Factors { tiles: buffer, exit_probabilities: exits, holding_times, last_position })
    }

    /// Back substitution, with weight 1 for the last state and an extra `inflow` into each other. The result is by state.
    #[inline(always)]
    fn substitute<R: Rate, W: Weight<R>>(&self, factors: &Factors<R>, inflow: f64) -> Vec<W> {
        let (tiles, last) = (&*factors.tiles, factors.last_position);
        let mut weights = vec![Lanes::<W>::zeroed(); self.first_columns.len()];
        weights.as_flattened_mut()[..last].fill(W::from(inflow));
        weights.as_flattened_mut()[last] = W::from(1.0);
        for row in (0..weights.len()).rev() {
            solve_diagonal_tile(
                &mut weights[row],
                &tiles[self.tile_index(row, row)],
                &factors.holding_times[row],
            );
            scatter_flows(
                weights[row],
                &tiles[self.row_starts[row]..],
                &mut weights[self.first_columns[row] as usize..row],
            );
        }
        let mut weights = weights.into_flattened();
        weights.truncate(last + 1);
        match &self.positions {
            Some(positions) => positions.iter().map(|&position| weights[position as usize]).collect(),
            None => weights,
        }
    }
}

impl Factors<f64> {
    /// The first product to underflow has a small positive operand, which is stored in the factors.
    fn may_have_underflowed(&self) -> bool {
        let is_small = |&entry: &f64| entry > 0.0 && entry < MIN_SAFE_FACTOR_ENTRY;
        self.tiles.as_flattened().as_flattened().iter().any(is_small)
            || self.exit_probabilities.as_flattened().iter().any(is_small)
    }
}
