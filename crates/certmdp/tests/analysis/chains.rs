use rand::{RngExt, SeedableRng, seq::SliceRandom};

use super::*;

/// The chain with these transitions. The rest of each row is a self-loop, and a state's reward is its index.
fn build_chain(n_states: usize, transitions: &[(usize, usize, f64)]) -> Chain {
    let (mut builder, mut rows) = (Builder::new(Sense::Maximize), vec![Vec::new(); n_states]);
    transitions.iter().for_each(|&(from, to, p)| rows[from].push((to, p)));
    for (state, row) in rows.iter().enumerate() {
        let mut pair = builder.pair(state, 0);
        pair.reward(state as f64)
            .outcome(state, (1.0 - row.iter().map(|transition| transition.1).sum::<f64>()).max(0.0));
        row.iter().for_each(|&(to, p)| _ = pair.outcome(to, p));
    }
    Chain::new(&builder.build().unwrap(), Policy::Deterministic(&vec![0; n_states])).unwrap()
}

/// A reversible chain whose stationary distribution is proportional to `weights`, with its states shuffled.
fn build_metropolis_chain(weights: &[f64], edges: &[(usize, usize, f64)]) -> (Chain, Vec<f64>) {
    let mut permutation: Vec<usize> = (0..weights.len()).collect();
    permutation.shuffle(&mut rand_pcg::Pcg32::seed_from_u64(1));
    let transition =
        |a: usize, b: usize, p: f64| (permutation[a], permutation[b], p * (weights[b] / weights[a]).min(1.0));
    let transitions: Vec<_> =
        edges.iter().flat_map(|&(a, b, p)| [transition(a, b, p), transition(b, a, p)]).collect();
    let (mut distribution, sum) = (vec![0.0; weights.len()], weights.iter().sum::<f64>());
    permutation.iter().zip(weights).for_each(|(&index, weight)| distribution[index] = weight / sum);
    (build_chain(weights.len(), &transitions), distribution)
}

fn build_grid_edges(side: usize, across: f64) -> Vec<(usize, usize, f64)> {
    let right = (0..side * side).filter(|k| k % side + 1 < side).map(|k| (k, k + 1, 0.2));
    right.chain((side..side * side).map(|k| (k - side, k, across))).collect()
}

/// Three random edges from each of these states to others of them.
fn build_random_edges(states: std::ops::Range<usize>) -> Vec<(usize, usize, f64)> {
    let mut random = rand_pcg::Pcg32::seed_from_u64(2);
    states.clone().flat_map(|k| [k; 3]).map(|k| (k, random.random_range(states.clone()), 0.04)).collect()
}

/// A grid with negligible random edges, so that it mixes as slowly but has no small separator.
fn build_coupled_grid_edges(side: usize, across: f64) -> Vec<(usize, usize, f64)> {
    build_random_edges(0..side * side)
        .into_iter()
        .map(|(a, b, _)| (a, b, 1e-60))
        .chain(build_grid_edges(side, across))
        .collect()
}

#[track_caller]
fn assert_stationary((chain, expected): &(Chain, Vec<f64>), method: &str) -> Visits {
    let actual = chain.stationary(&[], None, &get_default_settings()).unwrap();
    assert_close(&actual.by_state, expected, 1e-10);
    assert!(actual.residual < 1e-11 && actual.method == method, "{} {}", actual.residual, actual.method);
    actual
}

#[test]
fn a_queue_whose_probabilities_exceed_the_range_of_f64() {
    for (up, down) in [(0.2, 0.4), (0.4, 0.2)] {
        let transitions: Vec<_> = (1..5000).flat_map(|k| [(k - 1, k, up), (k, k - 1, down)]).collect();
        let mut distribution =
            build_chain(5000, &transitions).stationary(&[], None, &get_default_settings()).unwrap().by_state;
        if up > down {
            distribution.reverse();
        }
        assert!((0..900).all(|k| (distribution[k] * 2f64.powi(k as i32 + 1) - 1.0).abs() < 1e-12));
        assert_eq!(most_visited(&distribution, 0.99), [0, 1, 2, 3, 4, 5, 6]);
    }
}

#[test]
fn a_slowly_mixing_grid_even_where_one_direction_is_rare() {
    let weights: Vec<f64> =
        (0..3600).map(|k| 1.5 + (k as f64 / 500.0).sin() + (k % 60) as f64 / 20.0).collect();
    for across in [0.2, 2e-9] {
        assert_stationary(
            &build_metropolis_chain(&weights, &build_grid_edges(60, across)),
            "nested dissection",
        );
        assert_stationary(
            &build_metropolis_chain(&weights, &build_coupled_grid_edges(60, across)),
            "multilevel aggregation",
        );
    }
}

#[test]
fn two_wells_behind_a_barrier_of_common_events() {
    let depth = |k: usize| (1.5 * (k % 50).abs_diff(22) as f64 - (k / 50) as f64 / 10.0).exp();
    let weights: Vec<f64> = (0..2500).map(depth).collect();
    assert_stationary(
        &build_metropolis_chain(&weights, &build_coupled_grid_edges(50, 0.2)),
        "multilevel aggregation",
    );
    let pair = build_metropolis_chain(&weights, &build_grid_edges(50, 0.2));
    let actual = assert_stationary(&pair, "nested dissection");
    assert!(
        actual.by_state.iter().zip(&pair.1).all(|(actual, expected)| (actual / expected - 1.0).abs() < 1e-12)
    );
}

#[test]
fn a_nearly_decomposable_chain_is_solved_from_a_wrong_guess() {
    let weights: Vec<f64> = (0..3000).map(|k| if k < 1500 { 1.0 } else { 3.0 } + (k % 7) as f64).collect();
    for rare in [1e-8, 1e-16, 1e-40] {
        let (chain, expected) = build_metropolis_chain(
            &weights,
            &[build_random_edges(0..1500), build_random_edges(1500..3000), vec![(3, 2000, rare)]].concat(),
        );
        assert_close(
            &chain.stationary(&[], None, &get_default_settings()).unwrap().by_state,
            &expected,
            1e-10,
        );
        let mut guess = vec![0.0; 3000];
        guess[0] = 1.0;
        assert_close(
            &chain.stationary(&[], Some(&guess), &get_default_settings()).unwrap().by_state,
            &expected,
            1e-10,
        );
    }
}

#[test]
fn a_warm_start_saves_sweeps() {
    let weights = |tilt: f64| (0..3000).map(|k| 1.0 + tilt * (k % 5) as f64).collect::<Vec<_>>();
    let old = assert_stationary(
        &build_metropolis_chain(&weights(1.0), &build_random_edges(0..3000)),
        "Gauss-Seidel sweeps",
    );
    let (chain, expected) = build_metropolis_chain(&weights(1.00001), &build_random_edges(0..3000));
    let warm = chain.stationary(&[], Some(&old.by_state), &get_default_settings()).unwrap();
    assert_close(&warm.by_state, &expected, 1e-10);
    assert!(warm.rows_read < old.rows_read);
    assert_error(
        chain.stationary(&[], Some(&[1.0]), &get_default_settings()),
        "1 shares in the guess for 3000",
    );
}

#[test]
fn a_periodic_chain() {
    // Each of 30 phases has 100 states, which lead to two of the next phase's with probabilities that depend on it.
    let index = |phase: usize, k: usize| ((phase % 30) * 100 + k % 100) * 7 % 3000;
    let moves = |(phase, k)| {
        [
            (index(phase, k), index(phase + 1, 2 * k), 0.75),
            (index(phase, k), index(phase + 1, 2 * k + 1), 0.25),
        ]
    };
    let transitions: Vec<_> = (0..3000).map(|state| (state / 100, state % 100)).flat_map(moves).collect();
    let (chain, mut next_distribution) = (build_chain(3000, &transitions), vec![0.0; 3000]);
    let distribution = chain.stationary(&[], None, &get_default_settings()).unwrap().by_state;
    transitions.iter().for_each(|&(from, to, p)| next_distribution[to] += distribution[from] * p);
    assert_close(&next_distribution, &distribution, 1e-11);
    let phases: Vec<f64> =
        (0..30).map(|phase| (0..100).map(|k| distribution[index(phase, k)]).sum()).collect();
    assert_close(&phases, &[1.0 / 30.0; 30], 1e-10);
}

#[test]
fn several_classes_need_a_start_and_are_weighted_by_absorption_probabilities() {
    let chain =
        build_chain(5, &[(0, 1, 0.5), (1, 0, 0.5), (1, 2, 1e-12), (1, 3, 3e-12), (3, 4, 1.0), (4, 3, 1.0)]);
    assert_eq!(chain.recurrent_classes(), [vec![2], vec![3, 4]]);
    assert_error(chain.stationary(&[], None, &get_default_settings()), "2 recurrent classes");
    let distribution = chain.stationary(&[(0, 1.0), (2, 1.0)], None, &get_default_settings()).unwrap();
    assert_close(&distribution.by_state, &[0.0, 0.0, 0.625, 0.1875, 0.1875], 1e-15);
    let visits = chain.occupancy(&[(1, 1.0)], 1.0, &get_default_settings()).unwrap();
    assert_close(&visits.by_state[..2], &[2.5e11; 2], 1e-3);
    assert_eq!((visits.by_state[3], visits.totals[0]), (f64::INFINITY, f64::INFINITY));
    assert_error(chain.stationary(&[(9, 1.0)], None, &get_default_settings()), "names state 9");
    assert_error(chain.stationary(&[(0, -1.0)], None, &get_default_settings()), "gives -1");
}

#[test]
fn rare_exits_from_a_large_transient_set() {
    let transitions = build_random_edges(0..3000).into_iter().flat_map(|(a, b, p)| [(a, b, p), (b, a, p)]);
    let transitions: Vec<_> = transitions.chain([(5, 3000, 1e-14), (2500, 3001, 3e-14)]).collect();
    let distribution = build_chain(3002, &transitions)
        .stationary(&[(0, 1.0)], None, &get_default_settings())
        .unwrap()
        .by_state;
    assert_close(&distribution[3000..], &[0.25, 0.75], 1e-9);
}

#[test]
fn occupancies_give_the_value_of_a_policy() {
    let server = Scheduler { queue_cap: 70, batch_cap: 70, ..Scheduler::default() }.build().unwrap();
    let choices = (0..server.n_states()).flat_map(|state| {
        let (server, probability) = (&server, 1.0 / server.available_pairs(state).count() as f64);
        server.available_pairs(state).map(move |pair| (state, server.action(pair).unwrap(), probability))
    });
    let choices: Vec<_> = choices.collect();
    let chain = Chain::new(&server, Policy::Randomized(&choices)).unwrap();
    for discount in [0.0, 0.9, 0.9999] {
        let value = certmdp::evaluate(
            &server,
            Policy::Randomized(&choices),
            Objective::Discounted(discount),
            &get_default_settings(),
        );
        let (value, visits) =
            (value.unwrap(), chain.occupancy(&[], discount, &get_default_settings()).unwrap());
        assert_close(
            &visits.totals[..1],
            &value.values[..1],
            value.certificate.error_bound + 1e-9 * value.values[0],
        );
        assert_close(
            &[chain.by_pair(&visits.by_state).iter().sum::<f64>() * (1.0 - discount)],
            &[1.0],
            1e-12,
        );
    }
}

#[test]
fn a_time_limit_gives_no_answer() {
    let (chain, _) = build_metropolis_chain(&[1.0; 3600], &build_grid_edges(60, 0.2));
    let expired = Settings { time_limit: Some(std::time::Duration::ZERO), ..get_default_settings() };
    assert!(matches!(chain.stationary(&[], None, &expired), Err(AnalysisError::Stopped(Stop::TimeLimit))));
}

#[test]
fn elimination_handles_every_size_and_irregular_envelopes() {
    for n in 2..40 {
        let weights: Vec<f64> = (0..n).map(|k| 1e-7f64.powi(k % 4)).collect();
        let steps = (1..n as usize).flat_map(|k| [(k - 1, k, 0.2), (k / 2, k, 0.1)]);
        let pair = build_metropolis_chain(&weights, &steps.collect::<Vec<_>>());
        let actual = assert_stationary(&pair, "elimination");
        assert!(
            actual
                .by_state
                .iter()
                .zip(&pair.1)
                .all(|(actual, expected)| (actual / expected - 1.0).abs() < 1e-13)
        );
    }
}

#[test]
fn a_fast_chain_with_transient_states() {
    // Five permutations of the states from 10 on preserve the uniform distribution. No transition leads below 10.
    let (mut random, mut transitions) = (rand_pcg::Pcg32::seed_from_u64(3), Vec::new());
    for _ in 0..5 {
        let mut targets: Vec<usize> = (10..3010).collect();
        targets.shuffle(&mut random);
        transitions.extend((0..3010).map(|k| (k, targets[k % 3000], 0.2)));
    }
    // The uniform distribution is the initial guess, so odd states get a self-loop.
    transitions.iter_mut().for_each(|transition| transition.2 /= (1 + transition.0 % 2) as f64);
    let expected = (0..3010).map(|k| if k < 10 { 0.0 } else { f64::from(1 + k % 2) / 4500.0 });
    let pair = (build_chain(3010, &transitions), expected.collect());
    assert_eq!(pair.0.recurrent_classes(), [Vec::from_iter(10..3010)]);
    assert_stationary(&pair, "Gauss-Seidel sweeps");
}

/// The 1-norm of `x P - x`.
fn compute_residual(transitions: &[(usize, usize, f64)], distribution: &[f64]) -> f64 {
    let mut change = vec![0.0; distribution.len()];
    for &(from, to, p) in transitions {
        change[from] -= distribution[from] * p;
        change[to] += distribution[from] * p;
    }
    change.iter().map(|change| change.abs()).sum()
}

#[test]
fn dissection_handles_dense_vertices_disconnected_subgraphs_and_any_thread_count() {
    // A cube, and two grids, joined only through state 0, which has a transition to every fifth state.
    let cube = (0..1728).flat_map(|k| [1, 12, 144].map(|step| (k, step)));
    let cube = cube.filter(|(k, step)| k / step % 12 < 11).map(|(k, step)| (1 + k, 1 + k + step, 0.1));
    let grids = [1729, 3329]
        .map(|first| build_grid_edges(40, 0.2).into_iter().map(move |(a, b, p)| (first + a, first + b, p)));
    let hub_edges = (1..4929).step_by(5).map(|k| (0, k, 1e-7));
    let weights: Vec<f64> = (0..4929).map(|k| 1.5 + (k as f64 / 300.0).sin()).collect();
    let pair = build_metropolis_chain(
        &weights,
        &cube.chain(grids.into_iter().flatten()).chain(hub_edges).collect::<Vec<_>>(),
    );
    let actual = assert_stationary(&pair, "nested dissection");
    let serial = Settings { threads: Some(1), portable: true, ..get_default_settings() };
    assert_eq!(pair.0.stationary(&[], None, &serial).unwrap(), actual);
}

#[test]
fn a_grid_whose_probabilities_exceed_the_range_of_f64() {
    // Each coordinate is a queue of its own, which is 1e4 times as likely to fall as to rise.
    let index = |k: usize| k * 37 % 10_000;
    let edges = build_grid_edges(100, 0.2).into_iter().map(|(a, b, _)| (index(a), index(b)));
    let transitions: Vec<_> = edges.flat_map(|(a, b)| [(a, b, 2e-5), (b, a, 0.2)]).collect();
    let distribution =
        build_chain(10_000, &transitions).stationary(&[], None, &get_default_settings()).unwrap().by_state;
    let expected = |k: usize| 0.9999f64.powi(2) * 1e-4f64.powi((k / 100 + k % 100) as i32);
    assert!((0..10_000).map(|k| (distribution[index(k)] - expected(k)).abs()).sum::<f64>() < 1e-10);
}

#[test]
fn contiguous_rows_with_self_loops_gaps_and_transient_states() {
    // Odd states drift up and even ones down. Nothing leads to the first three.
    let run = |k: usize| {
        let first = (if k % 2 == 1 { k + (6000 - k) / 9 } else { k - k / 9 }).clamp(6, 5993) - 3;
        (0..10).filter(move |&step| step != 3 + k % 5).map(move |step| (k, first + step, 1.0 / 9.0))
    };
    let transitions: Vec<_> = (0..6000).flat_map(run).map(|(from, to, p)| (from, to.min(5999), p)).collect();
    let actual =
        build_chain(6000, &transitions).stationary(&[], Some(&[1.0; 6000]), &get_default_settings()).unwrap();
    assert_eq!((actual.method, &actual.by_state[..3]), ("Gauss-Seidel sweeps", &[0.0; 3][..]));
    assert!(
        compute_residual(&transitions, &actual.by_state) < 1e-11
            && (actual.by_state.iter().sum::<f64>() - 1.0).abs() < 1e-12
    );
}

#[test]
fn random_chains_of_any_period() {
    let mut random = rand_pcg::Pcg32::seed_from_u64(4);
    for (period, step) in [(2, 1), (3, 1), (3, 2), (5, 4)] {
        let size = 3000 / period;
        let to_next_phase =
            |k: usize| (k, (k / size + step) % period * size + random.random_range(0..size), 0.125);
        let transitions: Vec<_> = (0..3000).flat_map(|k| [k; 8]).map(to_next_phase).collect();
        let distribution =
            build_chain(3000, &transitions).stationary(&[], None, &get_default_settings()).unwrap().by_state;
        let phases: Vec<f64> = distribution.chunks(size).map(|phase| phase.iter().sum()).collect();
        assert_close(&phases, &vec![1.0 / period as f64; period], 1e-10);
        assert!(compute_residual(&transitions, &distribution) < 1e-11);
    }
}

#[test]
fn a_budget_ends_the_work_without_an_answer() {
    let (chain, _) =
        build_metropolis_chain(&(1..=3600).map(f64::from).collect::<Vec<_>>(), &build_grid_edges(60, 0.2));
    assert!(matches!(
        chain.clone().with_budget(1e6).stationary(&[], None, &get_default_settings()),
        Err(AnalysisError::Unbalanced)
    ));
    assert_eq!(
        chain.clone().with_budget(1e9).stationary(&[], None, &get_default_settings()).unwrap(),
        chain.stationary(&[], None, &get_default_settings()).unwrap()
    );
}

#[test]
fn elimination_of_contiguous_rows_with_a_gap_before_the_last_state() {
    // Each state leads to all but the last but one, which only the last leads to.
    let transitions = (0..19).flat_map(|from| (0..20).filter(|&to| to != 18).map(move |to| (from, to, 0.05)));
    let transitions: Vec<_> = transitions.chain((0..20).map(|to| (19, to, 0.05))).collect();
    let actual = build_chain(20, &transitions).stationary(&[], None, &get_default_settings()).unwrap();
    assert!(actual.method == "elimination" && compute_residual(&transitions, &actual.by_state) < 1e-15);
}

/// The distribution, which must be identical on one thread without SIMD, and on more threads than cores.
#[track_caller]
fn solve_with_any_thread_count(chain: &Chain) -> Vec<f64> {
    let actual = chain.stationary(&[], None, &get_default_settings()).unwrap();
    let serial = Settings { threads: Some(1), portable: true, ..get_default_settings() };
    let oversubscribed = Settings {
        threads: Some(std::thread::available_parallelism().unwrap().get() + 3),
        ..get_default_settings()
    };
    assert!(chain.stationary(&[], None, &oversubscribed).unwrap() == actual);
    assert!(
        chain.stationary(&[], None, &serial).unwrap() == actual && actual.method == "Gauss-Seidel sweeps"
    );
    actual.by_state
}

#[test]
fn sweeps_over_several_blocks_with_a_short_last_one() {
    // Rows vary in length, have some self-loops, and lead to near and random states, but never to a multiple of 100.
    let (n, mut random, mut transitions) = (3 * 8192 + 2, rand_pcg::Pcg32::seed_from_u64(5), Vec::new());
    for state in 0..n {
        for k in 0..2 + state % 7 {
            let target = if k % 2 == 0 { random.random_range(0..n) } else { (state + k) % n };
            transitions.push((state, target + usize::from(target % 100 == 0), 0.125));
        }
    }
    let distribution = solve_with_any_thread_count(&build_chain(n, &transitions));
    assert!(
        compute_residual(&transitions, &distribution) < 1e-11
            && (distribution.iter().sum::<f64>() - 1.0).abs() < 1e-12
    );
    assert!(distribution.iter().step_by(100).all(|&probability| probability == 0.0));
}

#[test]
fn accelerated_sweeps_over_several_blocks() {
    let weights: Vec<f64> = (0..36_000).map(|k| f64::from(1 + k % 5)).collect();
    let (chain, expected) = build_metropolis_chain(&weights, &build_random_edges(0..36_000));
    assert_close(&solve_with_any_thread_count(&chain), &expected, 1e-10);
}

#[test]
fn weakly_coupled_fast_mixing_sets_across_blocks() {
    // Permutations preserve the uniform distribution within each part, and mix it within a few sweeps.
    let (mut random, mut transitions) =
        (rand_pcg::Pcg32::seed_from_u64(6), vec![(0, 1, 3e-30), (1, 0, 1e-30)]);
    for part in [0, 1].repeat(7) {
        let mut targets: Vec<usize> = (part..20_000).step_by(2).collect();
        targets.shuffle(&mut random);
        transitions.extend((part..).step_by(2).zip(targets).map(|(from, to)| (from, to, 0.125)));
    }
    let distribution =
        build_chain(20_000, &transitions).stationary(&[], None, &get_default_settings()).unwrap().by_state;
    assert_close(&distribution, &[0.25e-4, 0.75e-4].repeat(10_000), 1e-10);
}

#[test]
fn a_small_grid_is_eliminated_with_full_relative_accuracy_at_any_drift() {
    // Each coordinate is a queue of its own. The steep ones rise along one axis, so some diagonals end in a trap.
    for ratios in [[0.9, 1.1], [1e-3, 1e3], [1e3, 1e-3], [1e-9, 1e9]] {
        let transition = |(a, b, _): (usize, usize, f64)| {
            let ratio: f64 = ratios[usize::from(b - a > 1)];
            [(a, b, 0.2 * ratio.min(1.0)), (b, a, 0.2 / ratio.max(1.0))]
        };
        let transitions: Vec<_> = build_grid_edges(48, 0.2).into_iter().flat_map(transition).collect();
        let actual =
            build_chain(48 * 48, &transitions).stationary(&[], None, &get_default_settings()).unwrap();
        let [along, across] = ratios.map(|ratio| {
            let weights = (0..48).map(|k| ratio.powi(if ratio > 1.0 { k - 47 } else { k }));
            Vec::from_iter(weights.clone().map(|weight| weight / weights.clone().sum::<f64>()))
        });
        let is_exact = |(k, probability): (usize, &f64)| {
            let expected = along[k % 48] * across[k / 48];
            (probability - expected).abs() < 1e-12 * expected + 1e-150
        };
        assert!(
            actual.method == "elimination" && actual.by_state.iter().enumerate().all(is_exact),
            "{ratios:?}"
        );
    }
}

#[test]
fn two_wells_behind_a_barrier_that_underflows() {
    // The probability falls by 1e-15 per layer towards the middle, and is 3 times as high in the second well.
    let (length, width) = (60_usize, 40);
    let get_log_weight = |state: usize| {
        let layer = state / width;
        layer.min(length - 1 - layer) as f64 * 1e-15f64.ln()
            + if 2 * layer >= length { 3f64.ln() } else { 0.0 }
    };
    let to_index = |state: usize| state * 7 % (length * width);
    let accept = |a: usize, b: usize| {
        (to_index(a), to_index(b), 0.2 * (get_log_weight(b) - get_log_weight(a)).min(0.0).exp())
    };
    let edges = (1..length * width).flat_map(|state| {
        [
            (state % width > 0).then(|| (state - 1, state)),
            state.checked_sub(width).map(|above| (above, state)),
        ]
    });
    let transitions = Vec::from_iter(edges.flatten().flat_map(|(a, b)| [accept(a, b), accept(b, a)]));
    let distribution = build_chain(length * width, &transitions)
        .stationary(&[], None, &get_default_settings())
        .unwrap()
        .by_state;
    let second_well: f64 =
        (length * width / 2..length * width).map(|state| distribution[to_index(state)]).sum();
    assert_close(&[second_well], &[0.75], 1e-10);
}

#[test]
fn absorption_probabilities_do_not_need_finite_expected_visits() {
    // From state 0, each absorbing state is three rare steps away, and every other step leads back.
    let paths =
        [(0, 1, 1e-120), (1, 2, 1e-120), (2, 5, 1e-120), (0, 3, 3e-120), (3, 4, 1e-120), (4, 6, 1e-120)];
    let chain = build_chain(7, &Vec::from_iter(paths.into_iter().chain((1..5).map(|state| (state, 0, 0.5)))));
    assert_close(
        &chain.stationary(&[(0, 1.0)], None, &get_default_settings()).unwrap().by_state[5..],
        &[0.25, 0.75],
        1e-14,
    );
    assert!(matches!(
        chain.occupancy(&[(0, 1.0)], 1.0, &get_default_settings()),
        Err(AnalysisError::Unbalanced)
    ));
}
