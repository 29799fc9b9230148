//! Level-1 vector operations, as loops that the compiler vectorises.

/// Independent partial sums hide the latency of an addition.
const ACCUMULATORS: usize = 8;

/// The inner product of two slices of equal length.
#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<ACCUMULATORS>(), right.as_chunks::<ACCUMULATORS>());
    let mut sums = [0.0; ACCUMULATORS];
    for (left, right) in left.iter().zip(right) {
        (0..ACCUMULATORS).for_each(|k| sums[k] += left[k] * right[k]);
    }
    let rest: f64 = left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum();
    if left.is_empty() { rest } else { rest + sums.iter().sum::<f64>() }
}

/// The sum of `values`.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<ACCUMULATORS>();
    let sums =
        chunks.iter().fold([0.0; ACCUMULATORS], |sums, chunk| std::array::from_fn(|k| sums[k] + chunk[k]));
    sums.iter().chain(rest).sum()
}

/// `target += factor * source`.
#[inline(always)]
pub fn add_multiple(target: &mut [f64], factor: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += factor * source);
}

/// The 1-norm of `left - right`.
#[inline]
pub fn l1_distance(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<ACCUMULATORS>(), right.as_chunks::<ACCUMULATORS>());
    let mut sums = [0.0; ACCUMULATORS];
    for (left, right) in left.iter().zip(right) {
        (0..ACCUMULATORS).for_each(|k| sums[k] += (left[k] - right[k]).abs());
    }
    left_rest.iter().zip(right_rest).map(|(a, b)| (a - b).abs()).chain(sums).sum()
}
