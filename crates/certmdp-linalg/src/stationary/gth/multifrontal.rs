//! Multifrontal GTH elimination (Duff and Reid, 1983) in nested-dissection order.
//!
//! Each frontal matrix is assembled from its pivots' transitions and its children's Schur complements. Independent
//! subtrees are factored in parallel.

use std::ops::Range;

use bytemuck::Zeroable;
use pulp::Arch;

use super::scalar::Rate;
use super::tile::{
    Lanes, TILE_SIZE, Tile, TileBuffer, apply_schur_update, factor_tile_row, scatter_flows,
    solve_diagonal_tile,
};
use super::{
    consume_scaled_work, has_clamped_pivot, is_hitting_time_bounded, is_within_limits,
    normalize_and_check_range,
};
use crate::backend::{Interrupt, Poller, prefetch, vectorized};
use crate::sparse::ordering::{Front, NestedDissection};
use crate::stationary::generator::{CooGenerator, GeneratorMatrix, Transition};
use crate::stationary::{
    ScaledFloat, StationaryContext, StationaryDistribution, StationaryError, StationaryMethod,
};
use crate::tuning::gth::{
    JOBS_PER_BATCH, MAX_JOB_STATES, MULTIPLY_ADDS_PER_FACTOR_ENTRY, TILE_PREFETCH_DISTANCE,
    WORK_PER_TIME_SLICE,
};

const METHOD: StationaryMethod = StationaryMethod::MultifrontalGth;

/// The symbolic factorisation.
pub(crate) struct MultifrontalGth<'a> {
    generator: &'a CooGenerator,
    ordering: NestedDissection,
    cost: f64,
    /// The factors, plus the frontal matrices that exist at one time.
    peak_entry_count: f64,
}

struct Factors<R> {
    /// For each tile row of each front, the tiles in its pivot columns. One allocation puts nearly all on huge pages.
    tiles: TileBuffer<R>,
    /// In the order of `tiles`: the fronts of each job, and the holding times of their pivots.
    jobs: Vec<(Range<usize>, Vec<Lanes<R>>)>,
}

/// The number of tile rows of a front's pivots, and of its whole matrix.
fn count_tile_rows(front: &Front) -> (usize, usize) {
    let pivot_rows = front.pivots.len().div_ceil(TILE_SIZE);
    (pivot_rows, pivot_rows + front.boundary.len().div_ceil(TILE_SIZE))
}

fn count_factor_tiles(fronts: &[Front]) -> usize {
    fronts.iter().map(count_tile_rows).map(|(pivot_rows, rows)| pivot_rows * rows).sum()
}

impl<'a> MultifrontalGth<'a> {
    /// `None` if it exceeds `max_cost` or the size limits. `last_state` should be probable, so that no pivot is tiny.
    pub(crate) fn new(
        generator: &'a CooGenerator,
        last_state: usize,
        max_cost: f64,
        context: &mut StationaryContext,
    ) -> Result<Option<Self>, Interrupt> {
        let (mut cost, mut multiply_adds, mut entry_count, mut peak_entry_count) = (0.0, 0.0, 0.0, 0.0_f64);
        let accept_front = |front: &Front| {
            let (pivot_rows, rows) = count_tile_rows(front);
            let (pivot_count, size) = ((TILE_SIZE * pivot_rows) as f64, (TILE_SIZE * rows) as f64);
            let products = (size.powi(3) - (size - pivot_count).powi(3)) / 3.0;
            (entry_count, multiply_adds) = (entry_count + pivot_count * size, multiply_adds + products);
            cost += products + MULTIPLY_ADDS_PER_FACTOR_ENTRY * size * size;
            peak_entry_count = peak_entry_count.max(entry_count + 2.0 * size * size);
            cost <= max_cost && is_within_limits(peak_entry_count, multiply_adds)
        };
        let transitions = generator.transitions();
        let get_edge =
            |index: usize| (transitions[index].source as usize, transitions[index].target as usize);
        let (counts, mut poller) =
            ((generator.state_count(), transitions.len()), Poller::new(context.monitor));
        let ordering = NestedDissection::new(counts, get_edge, last_state, accept_front, &mut poller)?;
        Ok(ordering.map(|ordering| Self { generator, ordering, cost, peak_entry_count }))
    }

    /// In multiply-adds.
    pub(crate) fn cost(&self) -> f64 {
        self.cost
    }

    pub(crate) fn solve(
        &self,
        context: &mut StationaryContext,
    ) -> Result<StationaryDistribution, StationaryError> {
        if let Some(probabilities) = self.solve_in_f64(context)? {
            return Ok(StationaryDistribution::new(probabilities, METHOD));
        }
        consume_scaled_work(self.cost, context)?;
        let factors = self.factor::<ScaledFloat>(context)?;
        Ok(StationaryDistribution::from_scaled(self.substitute(&factors, 0.0, context.cpu.arch), METHOD))
    }

    /// `None` if underflow may have affected the result.
    fn solve_in_f64(&self, context: &mut StationaryContext) -> Result<Option<Vec<f64>>, StationaryError> {
        let (factors, arch) = (self.factor::<f64>(context)?, context.cpu.arch);
        let mut max_holding_time = 0.0;
        for (fronts, holding_times) in &factors.jobs {
            let mut remaining = holding_times.as_flattened();
            for front in &self.ordering.fronts[fronts.clone()] {
                let padded =
                    remaining.split_off(..front.pivots.len().next_multiple_of(TILE_SIZE)).unwrap_or_default();
                max_holding_time =
                    padded[..front.pivots.len()].iter().copied().fold(max_holding_time, f64::max);
            }
        }
        let mut weights = self.substitute(&factors, 0.0, arch);
        let is_reliable = normalize_and_check_range(&mut weights, max_holding_time) || {
            let tracked_probability = weights.last().copied().filter(|_| self.generator.tracks_last_state());
            !has_clamped_pivot(max_holding_time)
                && is_hitting_time_bounded(&self.substitute(&factors, 1.0, arch), tracked_probability)
        };
        Ok(is_reliable.then_some(weights))
    }

    /// Partitions the fronts into small subtrees and single fronts. Each job has a level above those of its children.
    /// The result is sorted by level.
    fn schedule_jobs(&self) -> Vec<(usize, Range<usize>)> {
        let (fronts, max_job_states) =
            (&self.ordering.fronts, MAX_JOB_STATES.min(self.ordering.positions.len() / 3));
        let (mut jobs, mut stack) = (Vec::new(), Vec::<(usize, Range<usize>)>::new());
        for (index, front) in fronts.iter().enumerate() {
            let children = stack.split_off(stack.len() - front.children.len());
            let first = children.first().map_or(index, |(_, fronts)| fronts.start);
            let level = children.iter().map(|(level, _)| *level).max().unwrap_or(0);
            if level == 0 && front.pivots.end - fronts[first].pivots.start <= max_job_states {
                stack.push((0, first..index + 1));
            } else {
                stack.push((level + 1, index..index + 1));
                jobs.extend(children);
            }
        }
        jobs.extend(stack);
        jobs.sort_by_key(|(level, _)| *level);
        jobs
    }

    fn factor<R: Rate>(&self, context: &mut StationaryContext) -> Result<Factors<R>, StationaryError> {
        context.check_memory(self.peak_entry_count as usize * size_of::<R>())?;
        let (schedule, fronts, cpu) = (self.schedule_jobs(), &self.ordering.fronts, context.cpu);
        let mut complements = vec![TileBuffer::<R>::default(); fronts.len()];
        let (mut tiles, mut finished) = (TileBuffer::<R>::zeros(count_factor_tiles(fronts)), Vec::new());
        let mut free_tiles = &mut tiles[..];
        for batch in schedule.chunk_by(|a, b| a.0 == b.0).flat_map(|level| level.chunks(JOBS_PER_BATCH)) {
            let mut jobs = Vec::from_iter(batch.iter().map(|(_, range)| {
                FactorJob {
                    remaining_fronts: range.clone(),
                    free_tiles: free_tiles
                        .split_off_mut(..count_factor_tiles(&fronts[range.clone()]))
                        .unwrap_or_default(),
                    stack: fronts[range.start]
                        .children
                        .iter()
                        .map(|&child| std::mem::take(&mut complements[child]))
                        .collect(),
                    free_buffers: Vec::new(),
                    holding_times: Vec::new(),
                    current: None,
                }
            }));
            while jobs.iter().any(|job| !job.remaining_fronts.is_empty()) {
                cpu.parallelism.for_each(jobs.iter_mut(), |job| job.run_time_slice(self, cpu.arch));
                context.monitor.poll()?;
            }
            for ((_, range), mut job) in batch.iter().zip(jobs) {
                complements[range.end - 1] = job.stack.pop().unwrap_or_default();
                finished.push((range.clone(), job.holding_times));
            }
        }
        Ok(Factors { tiles, jobs: finished })
    }

    /// Adds the transitions of front `index`, and the Schur complements in its children's matrices, to `matrix`.
    fn assemble<R: Rate>(&self, index: usize, child_matrices: &[TileBuffer<R>], matrix: &mut [R]) {
        let NestedDissection { fronts, positions, .. } = &self.ordering;
        let (front, (pivot_rows, rows)) = (&fronts[index], count_tile_rows(&fronts[index]));
        let find_local_index = |position: u32| match (position as usize) < front.pivots.end {
            true => position as usize - front.pivots.start,
            false => TILE_SIZE * pivot_rows + front.boundary.partition_point(|&other| other < position),
        };
        let row_offset =
            |local: usize| local / TILE_SIZE * rows * TILE_SIZE * TILE_SIZE + local % TILE_SIZE * TILE_SIZE;
        let column_offset = |local: usize| local / TILE_SIZE * TILE_SIZE * TILE_SIZE + local % TILE_SIZE;
        let mut add_rate = |offset: usize, rate: R| matrix[offset] = matrix[offset] + rate;
        for edge in self.ordering.edges(index) {
            let Transition { source, target, rate } = self.generator.transitions()[edge];
            let [source, target] = [source, target].map(|state| find_local_index(positions[state as usize]));
            add_rate(row_offset(source) + column_offset(target), R::from(rate));
        }
        for (child, tiles) in front.children.iter().map(|&child| &fronts[child]).zip(child_matrices) {
            let (child_pivot_rows, child_rows) = count_tile_rows(child);
            // The rates of padding rows and columns are 0, so their offsets may stay 0.
            let mut offsets = vec![([0; TILE_SIZE], [0; TILE_SIZE]); child_rows - child_pivot_rows];
            for (k, &position) in child.boundary.iter().enumerate() {
                let ((row_offsets, column_offsets), local) =
                    (&mut offsets[k / TILE_SIZE], find_local_index(position));
                (row_offsets[k % TILE_SIZE], column_offsets[k % TILE_SIZE]) =
                    (row_offset(local), column_offset(local));
            }
            for (tile_row, (row_offsets, _)) in (child_pivot_rows..).zip(&offsets) {
                for (tile, (_, column_offsets)) in
                    tiles[tile_row * child_rows + child_pivot_rows..].iter().zip(&offsets)
                {
                    for (row, rates) in row_offsets.iter().zip(tile) {
                        column_offsets
                            .iter()
                            .zip(rates)
                            .for_each(|(column, &rate)| add_rate(row + column, rate));
                    }
                }
            }
        }
    }

    /// Back substitution, with weight 1 for the last state and an extra `inflow` into each other. The result is by state.
    fn substitute<R: Rate>(&self, factors: &Factors<R>, inflow: f64, arch: Arch) -> Vec<R> {
        let NestedDissection { fronts, positions, .. } = &self.ordering;
        let (mut weights, mut tiles, mut local) =
            (vec![R::from(1.0); positions.len()], &factors.tiles[..], Vec::new());
        for (range, holding_times) in factors.jobs.iter().rev() {
            let mut holding_times = &holding_times[..];
            vectorized(
                arch,
                #[inline(always)]
                || {
                    for front in fronts[range.clone()].iter().rev() {
                        let (pivot_rows, rows) = count_tile_rows(front);
                        let tiles = tiles.split_off(tiles.len() - pivot_rows * rows..).unwrap_or_default();
                        let holding_times =
                            holding_times.split_off(holding_times.len() - pivot_rows..).unwrap_or_default();
                        local.clear();
                        local.resize(rows, Lanes::<R>::zeroed());
                        local.as_flattened_mut()[..front.pivots.len()].fill(R::from(inflow));
                        let boundary = local[pivot_rows..].as_flattened_mut().iter_mut().zip(&front.boundary);
                        boundary.for_each(|(weight, &position)| *weight = weights[position as usize]);
                        substitute_front(tiles, holding_times, &mut local);
                        weights[front.pivots.clone()]
                            .copy_from_slice(&local.as_flattened()[..front.pivots.len()]);
                    }
                },
            );
        }
        positions.iter().map(|&position| weights[position as usize]).collect()
    }
}

/// Computes the `weights` of a front's pivots from those of its boundary, which follow them.
#[inline(always)]
fn substitute_front<R: Rate>(tiles: &[Tile<R>], holding_times: &[Lanes<R>], weights: &mut [Lanes<R>]) {
    let pivot_rows = holding_times.len();
    for row in (0..weights.len()).rev() {
        // The hardware prefetcher does not follow short rows in reverse order.
        for tile in &tiles[row * pivot_rows..][..pivot_rows] {
            [0, 2].into_iter().for_each(|line: usize| {
                prefetch(tile, line.wrapping_sub(TILE_PREFETCH_DISTANCE * TILE_SIZE))
            });
        }
        if row < pivot_rows {
            solve_diagonal_tile(&mut weights[row], &tiles[row * pivot_rows + row], &holding_times[row]);
        }
        scatter_flows(weights[row], &tiles[row * pivot_rows..], &mut weights[..row.min(pivot_rows)]);
    }
}

/// The factorisation of consecutive fronts. It runs in time slices, between which the calling thread polls.
struct FactorJob<'a, R> {
    remaining_fronts: Range<usize>,
    free_tiles: &'a mut [Tile<R>],
    /// The matrices of the fronts whose parent has not been assembled.
    stack: Vec<TileBuffer<R>>,
    free_buffers: Vec<TileBuffer<R>>,
    holding_times: Vec<Lanes<R>>,
    /// The partly factored matrix of the first remaining front, and its next tile row.
    current: Option<(TileBuffer<R>, usize)>,
}

impl<R: Rate> FactorJob<'_, R> {
    fn run_time_slice(&mut self, plan: &MultifrontalGth, arch: Arch) {
        let mut work = 0;
        while !self.remaining_fronts.is_empty() {
            let index = self.remaining_fronts.start;
            let front = &plan.ordering.fronts[index];
            let (pivot_rows, rows) = count_tile_rows(front);
            let (mut matrix, mut row) = self.current.take().unwrap_or_else(|| {
                let mut matrix = self.free_buffers.pop().unwrap_or_default().into_zeros(rows * rows);
                let first_child = self.stack.len() - front.children.len();
                plan.assemble(
                    index,
                    &self.stack[first_child..],
                    matrix.as_flattened_mut().as_flattened_mut(),
                );
                self.free_buffers.extend(self.stack.drain(first_child..));
                (matrix, 0)
            });
            let tiles = &mut *matrix;
            vectorized(
                arch,
                #[inline(always)]
                || {
                    while row < rows && work < WORK_PER_TIME_SLICE {
                        eliminate_tile_row(tiles, row, (pivot_rows, rows), &mut self.holding_times);
                        work += (row.min(pivot_rows) + 1) * rows * TILE_SIZE.pow(3) * R::RELATIVE_COST;
                        row += 1;
                    }
                },
            );
            if row < rows {
                self.current = Some((matrix, row));
                return;
            }
            for row in 0..rows {
                self.free_tiles
                    .split_off_mut(..pivot_rows)
                    .unwrap_or_default()
                    .copy_from_slice(&tiles[row * rows..][..pivot_rows]);
            }
            self.stack.push(matrix);
            self.remaining_fronts.start += 1;
        }
        self.free_buffers.clear();
    }
}

/// Applies the earlier pivots of a frontal matrix to one tile row, and factors it if it is a pivot row itself.
#[inline(always)]
fn eliminate_tile_row<R: Rate>(
    matrix: &mut [Tile<R>],
    row: usize,
    (pivot_rows, rows): (usize, usize),
    holding_times: &mut Vec<Lanes<R>>,
) {
    let no_exits = Lanes::<R>::zeroed();
    let (factored, current) = matrix[..(row + 1) * rows].split_at_mut(row * rows);
    for pivot in 0..row.min(pivot_rows) {
        apply_schur_update(
            &mut current[pivot..],
            &mut { no_exits },
            &factored[pivot * rows..][pivot..rows],
            &no_exits,
        );
    }
    if row < pivot_rows {
        holding_times.push(factor_tile_row(&mut current[row..], &mut { no_exits }));
    }
}
