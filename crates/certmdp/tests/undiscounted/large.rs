//! Long chains and rare events, against closed forms.

use certmdp::examples::Rover;
use certmdp::{Builder, Claim, Detail, Objective, Policy, Sense, Settings, evaluate, solve, verify};

use crate::references::assert_encloses;

#[test]
fn a_symmetric_random_walk_matches_the_closed_form() {
    let (last_state, mut builder) = (20_000, Builder::new(Sense::Minimize));
    for state in 1..last_state {
        builder.pair(state, 0).reward(1.0).outcome(state - 1, 0.5).outcome(state + 1, 0.5);
        // Each self-loop is an end component, and a round of the decomposition separates only the outermost ones.
        builder.pair(state, 1).outcome(state, 1.0);
    }
    builder.terminal(0).terminal(last_state);
    let mdp = builder.build().unwrap();
    let hitting_times =
        solve(&mdp.until(&[0, last_state]).unwrap(), Objective::Total, &Settings::default()).unwrap();
    let probabilities =
        solve(&mdp.until(&[last_state]).unwrap(), Objective::Reach(Sense::Maximize), &Settings::default())
            .unwrap();
    for state in [1, 77, last_state / 2, last_state - 1] {
        assert_encloses(&hitting_times, state, (state * (last_state - state)) as f64, 0.0);
        assert_encloses(&probabilities, state, state as f64 / last_state as f64, 1e-16);
    }
    assert!(hitting_times.certificate.error_bound < 1e-5 && probabilities.certificate.error_bound <= 1e-8);
}

/// Each ring is left for the next with a small probability, to which the time in it is inversely proportional.
#[test]
fn rare_transitions_between_rings_determine_the_gain() {
    for (ring_count, ring_size) in [(2, 3), (5, 40), (30, 1000)] {
        let (mut builder, rate) = (Builder::new(Sense::Maximize), |ring: usize| 1e-8 * (1 + ring % 3) as f64);
        for (ring, index) in (0..ring_count * ring_size).map(|state| (state / ring_size, state % ring_size)) {
            let (first_state, exit_probability) = (ring * ring_size, rate(ring));
            let mut pair = builder.pair(first_state + index, 0);
            pair.reward((ring + index % 2 * (index + 1) % 3) as f64)
                .outcome((ring + 1) % ring_count * ring_size + index, exit_probability);
            pair.outcome(first_state + (index + 1) % ring_size, 0.5)
                .outcome(first_state + (index * 7 + 3) % ring_size, 0.5 - exit_probability);
        }
        let mdp = builder.build().unwrap();
        let mean = |ring: usize| {
            (0..ring_size).map(|index| mdp.reward(ring * ring_size + index)).sum::<f64>() / ring_size as f64
        };
        let gain = (0..ring_count).map(|ring| mean(ring) / rate(ring)).sum::<f64>()
            / (0..ring_count).map(|ring| 1.0 / rate(ring)).sum::<f64>();
        let solution = solve(&mdp, Objective::Average, &Settings::default()).unwrap();
        assert_encloses(&solution, 0, gain, 1e-12);
        assert!(matches!(&solution.detail, Detail::Gain(gains) if (gains[0] - gain).abs() <= 1e-8 * gain));
    }
}

/// Far from the craters, a policy with a hitting time of 1e20 has a loss below the rounding of the values.
#[test]
fn a_grid_with_many_ties_converges_by_aggregation() {
    let cell = |row, column| match (row, column) {
        (25, 25) => 'G',
        (3, 4) | (50, 9) | (40, 55) => 'X',
        _ => '.',
    };
    let map =
        (0..60).map(|row| (0..60).map(|column| cell(row, column)).chain(['/']).collect::<String>()).collect();
    let (mdp, settings) = (Rover { map, ..Rover::default() }.build().unwrap(), Settings::default());
    let solution = solve(&mdp, Objective::Total, &settings).unwrap();
    assert!(solution.techniques.contains(&certmdp::Technique::ValueAggregation), "{}", solution.reason);
    assert!(verify(&mdp, Objective::Total, &Claim::from(&solution)).unwrap().confirmed());
    let evaluation =
        evaluate(&mdp, Policy::Deterministic(&solution.policy), Objective::Total, &settings).unwrap();
    (0..mdp.n_states()).for_each(|state| {
        assert_encloses(&solution, state, evaluation.values[state], evaluation.certificate.error_bound)
    });
    // Next to a crater, each move has a probability of 0.1 of entering it.
    assert!((solution.values[30 * 60 + 30] - 10.0).abs() < 1e-7 && solution.values[3 * 60 + 5] < 8.0);
}

/// A random walk that can stop for a reward of 0. Continuing is free and slow, and pays 1 at one end.
#[test]
fn the_step_penalty_does_not_bias_a_slow_optimal_policy() {
    let (last_state, mut builder) = (1000, Builder::new(Sense::Maximize));
    for state in 1..last_state {
        let final_reward = if state + 1 == last_state { 1.0 } else { 0.0 };
        builder.pair(state, 0).outcome(0, 1.0);
        builder.pair(state, 1).outcome(state - 1, 0.5).paid_outcome(
            (state + 1) % last_state,
            0.5,
            final_reward,
        );
    }
    builder.terminal(0);
    let solution = solve(&builder.build().unwrap(), Objective::Total, &Settings::default()).unwrap();
    (1..last_state)
        .for_each(|state| assert_encloses(&solution, state, state as f64 / last_state as f64, 1e-16));
}
