//! The kernels of blocked GTH elimination, on square tiles that fit in SIMD registers. A *tile row* is the row of tiles
//! of `TILE_SIZE` consecutive states.
//!
//! `black_box(())` in a loop over tiles stops the compiler from vectorising across tiles, which would need more shuffles
//! than multiplications.

use std::hint::black_box;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Zeroable;

use super::scalar::{Rate, Weight};
use crate::backend::zeros;

pub(crate) const TILE_SIZE: usize = 4;
/// One value for each of `TILE_SIZE` consecutive states.
pub(super) type Lanes<T> = [T; TILE_SIZE];
/// The rates from `TILE_SIZE` states to `TILE_SIZE` states.
pub(super) type Tile<T> = Lanes<Lanes<T>>;

/// An array of tiles that is aligned to a cache line.
#[derive(Clone)]
pub(super) struct TileBuffer<T> {
    words: Vec<u64>,
    used: Range<usize>,
    element: PhantomData<T>,
}

impl<T> Default for TileBuffer<T> {
    fn default() -> Self {
        Self { words: Vec::new(), used: 0..0, element: PhantomData }
    }
}

impl<T: Rate> TileBuffer<T> {
    pub(super) fn zeros(tile_count: usize) -> Self {
        Self::default().into_zeros(tile_count)
    }

    /// Like [`zeros`](Self::zeros), but reuses the allocation if it is large enough.
    pub(super) fn into_zeros(mut self, tile_count: usize) -> Self {
        let (len, padding) = (tile_count * size_of::<Tile<T>>() / 8, 8);
        match self.words.get_mut(..len + padding) {
            Some(words) => words.fill(0),
            None => self.words = zeros(len + padding),
        }
        let start = self.words.as_ptr().align_offset(64).min(padding);
        Self { used: start..start + len, ..self }
    }
}

impl<T: Rate> Deref for TileBuffer<T> {
    type Target = [Tile<T>];

    fn deref(&self) -> &[Tile<T>] {
        bytemuck::cast_slice(&self.words[self.used.clone()])
    }
}

impl<T: Rate> DerefMut for TileBuffer<T> {
    fn deref_mut(&mut self) -> &mut [Tile<T>] {
        bytemuck::cast_slice_mut(&mut self.words[self.used.clone()])
    }
}

#[inline(always)]
fn add_multiple<T: Rate>(target: &mut [T], factor: T, source: &[T]) {
    target.iter_mut().zip(source).for_each(|(target, &source)| *target = *target + factor * source);
}

#[inline(always)]
fn sum<T: Rate>(values: &[T]) -> T {
    values.iter().copied().reduce(T::add).unwrap_or(T::zeroed())
}

#[inline(always)]
fn dot<T: Rate>(left: &Lanes<T>, right: &Lanes<T>) -> T {
    left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3]
}

/// `sums + weights * tile`.
#[inline(always)]
fn add_vector_tile_product<T: Rate>(mut sums: Lanes<T>, weights: Lanes<T>, tile: &Tile<T>) -> Lanes<T> {
    for k in 0..TILE_SIZE {
        add_multiple(&mut sums, weights[k], &tile[k]);
    }
    sums
}

/// Adds to `row` the paths through the states of the factored `pivot_row`. Both begin at the columns of those states.
/// `exit_rates` are the rates to a state that has no column.
#[inline(always)]
pub(super) fn apply_schur_update<T: Rate>(
    row: &mut [Tile<T>],
    exit_rates: &mut Lanes<T>,
    pivot_row: &[Tile<T>],
    pivot_exits: &Lanes<T>,
) {
    let mut rates = row[0];
    rates.as_flattened_mut().iter_mut().for_each(|rate| *rate = rate.flush());
    if rates[0][0] == T::zeroed() && rates == Tile::<T>::zeroed() {
        return;
    }
    if *pivot_exits != Lanes::<T>::zeroed() {
        (0..TILE_SIZE).for_each(|k| exit_rates[k] = exit_rates[k] + dot(&rates[k], pivot_exits));
    }
    // The rates of two states fit in registers; those of four do not.
    for [first, second] in [[0, 1], [2, 3]] {
        let rates = [rates[first], rates[second]];
        for (tile, pivot_tile) in row[1..].iter_mut().zip(&pivot_row[1..]) {
            [tile[first], tile[second]] = [
                add_vector_tile_product(tile[first], rates[0], pivot_tile),
                add_vector_tile_product(tile[second], rates[1], pivot_tile),
            ];
            black_box(());
        }
    }
}

/// Factors the diagonal tile, with which `row` begins. The other tiles and `exit_rates` become the probabilities of
/// leaving the tile row for each later state. Returns the reciprocals of the pivots, which are holding times.
#[inline(always)]
pub(super) fn factor_tile_row<T: Rate>(row: &mut [Tile<T>], exit_rates: &mut Lanes<T>) -> Lanes<T> {
    let (diagonal, rest) = row.split_first_mut().expect("a tile row has a diagonal tile");
    let (mut holding_times, mut sums, one) = (Lanes::<T>::zeroed(), Tile::<T>::zeroed(), T::from(1.0));
    for tile in &*rest {
        sums.as_flattened_mut()
            .iter_mut()
            .zip(tile.as_flattened())
            .for_each(|(sum, &rate)| *sum = *sum + rate);
        black_box(());
    }
    // The same row operations apply to all other columns, so they are found once, on the sum of those columns.
    let (mut outflows, mut inverse) = (*exit_rates, Tile::<T>::zeroed());
    (0..TILE_SIZE).for_each(|k| (outflows[k], inverse[k][k]) = (outflows[k] + sum(&sums[k]), one));
    for k in 0..TILE_SIZE {
        holding_times[k] = (outflows[k] + sum(&diagonal[k][k + 1..])).invert_pivot();
        let scaled = diagonal[k][k + 1..].iter_mut().chain(&mut inverse[k]).chain([&mut outflows[k]]);
        scaled.for_each(|rate| *rate = *rate * holding_times[k]);
        let (pivot_row, inverse_row) = (diagonal[k], inverse[k]);
        for later in k + 1..TILE_SIZE {
            let rate = diagonal[later][k].flush();
            add_multiple(&mut diagonal[later][k + 1..], rate, &pivot_row[k + 1..]);
            add_multiple(&mut inverse[later], rate, &inverse_row);
            outflows[later] = outflows[later] + rate * outflows[k];
        }
    }
    for k in (1..TILE_SIZE).rev() {
        let inverse_row = inverse[k];
        (0..k).for_each(|earlier| add_multiple(&mut inverse[earlier], diagonal[earlier][k], &inverse_row));
    }
    *exit_rates = inverse.map(|weights| dot(&weights, exit_rates));
    for tile in rest {
        let original = *tile;
        for k in 0..TILE_SIZE {
            tile[k] = add_vector_tile_product(Lanes::<T>::zeroed(), inverse[k], &original);
        }
        black_box(());
    }
    holding_times
}

/// Replaces the `inflows` of a tile row from later states by its unnormalised probabilities.
#[inline(always)]
pub(super) fn solve_diagonal_tile<R: Rate, W: Weight<R>>(
    inflows: &mut Lanes<W>,
    diagonal: &Tile<R>,
    holding_times: &Lanes<R>,
) {
    for k in 0..TILE_SIZE {
        (k + 1..TILE_SIZE).for_each(|later| inflows[later].add_product(inflows[k], diagonal[k][later]));
    }
    for k in (0..TILE_SIZE).rev() {
        inflows[k] = inflows[k].scale(holding_times[k]);
        (0..k).for_each(|earlier| inflows[earlier].add_product(inflows[k], diagonal[k][earlier]));
    }
}

/// Adds `weights * tiles` to `inflows`.
#[inline(always)]
pub(super) fn scatter_flows<R: Rate, W: Weight<R>>(
    weights: Lanes<W>,
    tiles: &[Tile<R>],
    inflows: &mut [Lanes<W>],
) {
    for (inflows, tile) in inflows.iter_mut().zip(tiles) {
        let mut sums = *inflows;
        for source in 0..TILE_SIZE {
            (0..TILE_SIZE).for_each(|k| sums[k].add_product(weights[source], tile[source][k]));
        }
        *inflows = sums;
        black_box(());
    }
}
