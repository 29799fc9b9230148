//! Nearly decomposable chains whose stationary distributions are known from detailed balance.

use certmdp_linalg::backend::{CpuContext, Interrupt, Monitor, SweepCounter};
use certmdp_linalg::sparse::CsrMatrix;
use certmdp_linalg::stationary::{
    RestartChain, StationaryContext, StationaryDistribution, StationaryError, StationaryMethod,
    solve_closed_class,
};
use certmdp_linalg::vector::l1_distance;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64;

use crate::fixtures::{LimitedMonitor, canonicalize_row};

fn build_matrix(state_count: usize, transitions: impl IntoIterator<Item = (usize, usize, f64)>) -> CsrMatrix {
    let mut rows = vec![Vec::new(); state_count];
    transitions.into_iter().for_each(|(source, target, p)| rows[source].push((target, p)));
    for (state, row) in rows.iter_mut().enumerate() {
        row.push((state, 1.0 - row.iter().map(|entry| entry.1).sum::<f64>()));
    }
    CsrMatrix::from_rows(state_count, rows.into_iter().map(canonicalize_row)).unwrap()
}

/// A Metropolis chain, with its stationary distribution.
struct ReversibleChain {
    matrix: CsrMatrix,
    expected: Vec<f64>,
}

impl ReversibleChain {
    /// `edges` have a proposal probability.
    fn new(log_weights: &[f64], edges: &[(usize, usize, f64)], is_shuffled: bool) -> Self {
        let mut permutation = Vec::from_iter(0..log_weights.len());
        if is_shuffled {
            permutation.shuffle(&mut Pcg64::seed_from_u64(1));
        }
        let accept = |a: usize, b: usize, p: f64| {
            (permutation[a], permutation[b], p * (log_weights[b] - log_weights[a]).min(0.0).exp())
        };
        let matrix = build_matrix(
            log_weights.len(),
            edges.iter().flat_map(|&(a, b, p)| [accept(a, b, p), accept(b, a, p)]),
        );
        let (mut expected, sum) =
            (vec![0.0; log_weights.len()], log_weights.iter().map(|weight| weight.exp()).sum::<f64>());
        permutation.iter().zip(log_weights).for_each(|(&state, weight)| expected[state] = weight.exp() / sum);
        Self { matrix, expected }
    }

    /// `length` layers of `width` states. Both ends are wells, the second three times as probable as the first, and the
    /// barrier between them has `barrier_decades`. Within a layer, states form a line, or else a random graph.
    fn with_two_wells(
        (length, width): (usize, usize),
        barrier_decades: f64,
        is_grid: bool,
        is_shuffled: bool,
    ) -> Self {
        let slope = -barrier_decades * 10f64.ln() / (length / 2) as f64;
        // The step of 3 lies away from the top of the barrier, where the chain is therefore symmetric.
        let log_weight = |layer: usize| {
            slope * layer.min(length - 1 - layer) as f64
                + if 4 * layer >= 3 * length { 3f64.ln() } else { 0.0 }
        };
        let (log_weights, mut random) = (
            Vec::from_iter((0..length * width).map(|state| log_weight(state / width))),
            Pcg64::seed_from_u64(2),
        );
        let mut edges = Vec::from_iter((width..length * width).map(|state| (state - width, state, 0.2)));
        for state in 0..length * width {
            match is_grid {
                true => edges.extend((state % width > 0).then(|| (state - 1, state, 0.2))),
                false => edges.extend(
                    [(); 2].map(|()| (state, state / width * width + random.random_range(0..width), 0.03)),
                ),
            }
        }
        Self::new(&log_weights, &edges, is_shuffled)
    }

    fn solve(
        &self,
        guess: Option<&[f64]>,
        max_work: f64,
        monitor: &mut dyn Monitor,
    ) -> Result<StationaryDistribution, StationaryError> {
        let mut context = StationaryContext::new(monitor, CpuContext::default(), 1e-10, max_work);
        solve_closed_class(&self.matrix, &Vec::from_iter(0..self.expected.len()), guess, &mut context)
    }

    /// Guesses that are in equilibrium within each well, but give the last `count` states a wrong total probability.
    fn generate_guesses(&self, count: usize) -> [Vec<f64>; 3] {
        let is_scaled = |state: usize| state + count >= self.expected.len();
        [0.0, 1e-30, 0.3].map(|factor| {
            self.expected
                .iter()
                .enumerate()
                .map(|(state, p)| if is_scaled(state) { factor * p } else { *p })
                .collect()
        })
    }

    #[track_caller]
    fn assert_solved(&self, guess: Option<&[f64]>, case: &str) -> StationaryMethod {
        let distribution = self.solve(guess, f64::INFINITY, &mut SweepCounter::default()).expect(case);
        let error = l1_distance(&distribution.probabilities, &self.expected);
        assert!(error < 1e-8, "{case}: the error of {:?} is {error:e}", distribution.method);
        distribution.method
    }
}

#[test]
fn elimination_crosses_barriers_beyond_the_range_of_f64() {
    for (barrier_decades, is_shuffled) in
        itertools::iproduct!([30.0, 180.0, 260.0, 320.0, 3000.0], [false, true])
    {
        for shape in [(40, 1), (400, 1), (60, 5), (60, 40)] {
            let chain = ReversibleChain::with_two_wells(shape, barrier_decades, true, is_shuffled);
            chain.assert_solved(
                None,
                &format!("{shape:?}, {barrier_decades} decades, shuffled: {is_shuffled}"),
            );
        }
    }
}

#[test]
fn iterations_do_not_accept_a_wrong_split_between_wells() {
    for (barrier_decades, length) in [(8.0, 8), (20.0, 8), (40.0, 24), (150.0, 12), (250.0, 8), (400.0, 8)] {
        let chain = ReversibleChain::with_two_wells((length, 2400 / length), barrier_decades, false, false);
        chain.assert_solved(None, &format!("{barrier_decades} decades"));
        for (index, guess) in chain.generate_guesses(1200).iter().enumerate() {
            chain.assert_solved(Some(guess), &format!("{barrier_decades} decades, guess {index}"));
        }
    }
}

#[test]
fn a_chain_too_large_to_eliminate_is_solved_correctly_or_rejected() {
    for barrier_decades in [20.0, 100.0, 400.0] {
        let chain = ReversibleChain::with_two_wells((8, 2000), barrier_decades, false, false);
        for guess in [None, Some(&chain.generate_guesses(8000)[0][..])] {
            match chain.solve(guess, 2e8, &mut SweepCounter::default()) {
                Ok(distribution) => assert!(
                    l1_distance(&distribution.probabilities, &chain.expected) < 1e-8,
                    "{barrier_decades}"
                ),
                Err(error) => assert!(
                    error == StationaryError::NotConverged && barrier_decades > 200.0,
                    "{barrier_decades}: {error}"
                ),
            }
        }
    }
}

#[test]
fn rates_below_the_clamp_keep_their_ratio() {
    let mut random = Pcg64::seed_from_u64(3);
    let mut edges =
        Vec::from_iter((0..3000).map(|k| (k / 3, k / 1500 * 500 + random.random_range(0..500), 0.04)));
    edges.push((0, 999, 1e-250));
    let log_weights = Vec::from_iter((0..1000).map(|state| if state < 500 { 0.0 } else { 3f64.ln() }));
    ReversibleChain::new(&log_weights, &edges, true).assert_solved(None, "two random graphs");
    ReversibleChain::new(&[0.0, 3f64.ln()], &[(0, 1, 1e-250)], false).assert_solved(None, "two states");
}

#[test]
fn a_tail_that_underflows_does_not_prevent_gauss_seidel() {
    let (size, mut random) = (6000, Pcg64::seed_from_u64(4));
    // Every state leads to random states among the first 3000. Each of the others is reached with 1e-40 from the previous.
    let mut transitions = Vec::from_iter((0..8 * size).map(|k| (k / 8, random.random_range(0..3000), 0.1)));
    transitions.extend((1..size).map(|state| (state - 1, state, if state < 3000 { 0.1 } else { 1e-40 })));
    let chain = ReversibleChain { matrix: build_matrix(size, transitions), expected: vec![0.0; size] };
    let distribution = chain.solve(None, f64::INFINITY, &mut SweepCounter::default()).unwrap();
    assert_eq!(distribution.method, StationaryMethod::GaussSeidel);
}

#[test]
fn absorption_probabilities_survive_exits_rarer_than_f64() {
    // A walk on a grid drifts to the middle layer. The first and the last layer lead to absorbing states, at odds of 1 to 3.
    for (length, width, drift) in
        [(41_usize, 1, 1e-5), (41, 1, 1e-12), (41, 1, 1e-30), (61, 50, 1e-3), (61, 50, 1e-8), (61, 50, 1e-20)]
    {
        let (size, mut transitions) = (length * width, Vec::new());
        for state in 0..size {
            let (layer, middle) = (state / width, length / 2);
            transitions.push((state, layer * width + (state + 1) % width, 0.2));
            transitions.push(match layer {
                0 => (state, size, 0.2 * drift),
                _ => (state, state - width, if layer <= middle { 0.2 * drift } else { 0.2 }),
            });
            transitions.push(match layer + 1 == length {
                true => (state, size + 1, 0.6 * drift),
                false => (state, state + width, if layer >= middle { 0.2 * drift } else { 0.2 }),
            });
        }
        let (matrix, is_inside) =
            (build_matrix(size + 2, transitions), Vec::from_iter((0..size + 2).map(|state| state < size)));
        let (mut start, mut monitor) = (vec![0.0; size + 2], SweepCounter::default());
        start[size / 2] = 1.0;
        let mut context = StationaryContext::new(&mut monitor, CpuContext::default(), 1e-10, f64::INFINITY);
        let chain = RestartChain::solve(&matrix, &start, &is_inside, 1.0, &mut context).unwrap();
        chain.add_exit_probabilities(&mut start);
        // The faster exit also drains its last layer, by a relative amount of `2 * drift`.
        let odds = 3.0 / (1.0 + 2.0 * drift);
        assert!(
            l1_distance(&start[size..], &[1.0 / (1.0 + odds), odds / (1.0 + odds)]) < 1e-8,
            "{length} x {width}, {drift}: {:?}",
            &start[size..]
        );
        assert_eq!(chain.compute_visits().is_some(), drift.log10() * (length / 2 + 1) as f64 > -300.0);
    }
}

#[test]
fn elimination_checks_memory_and_can_be_cancelled() {
    let chain = ReversibleChain::with_two_wells((60, 5), 400.0, true, true);
    let result =
        chain.solve(None, f64::INFINITY, &mut LimitedMonitor { remaining_calls: usize::MAX, max_bytes: 100 });
    assert!(matches!(result, Err(StationaryError::OutOfMemory { .. })));
    let chain = ReversibleChain::with_two_wells((60, 40), 400.0, true, true);
    let mut monitor = LimitedMonitor { remaining_calls: usize::MAX, max_bytes: usize::MAX };
    assert_eq!(
        chain.solve(None, f64::INFINITY, &mut monitor).unwrap().method,
        StationaryMethod::MultifrontalGth
    );
    let last_call = usize::MAX - monitor.remaining_calls - 1;
    let result = chain.solve(
        None,
        f64::INFINITY,
        &mut LimitedMonitor { remaining_calls: last_call, max_bytes: usize::MAX },
    );
    assert_eq!(result.unwrap_err(), StationaryError::Interrupted(Interrupt::Cancelled));
}
