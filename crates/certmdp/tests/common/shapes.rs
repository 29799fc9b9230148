//! Larger models, for the evaluators and the kernels.

use certmdp::{Builder, Mdp, Sense};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

/// Structures that are hard in different ways.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Random,
    Dense,
    Grid,
    Queue,
    Deterministic,
    /// One long cycle in random order, with rare jumps.
    NearlyDeterministic,
    /// Closed groups of states, and groups that leave only very rarely.
    Islands,
    /// Many small groups, joined by rare jumps.
    Blocks,
    /// Many actions that share few rows.
    Shared,
}

pub const SHAPES: [Shape; 9] = [
    Shape::Random,
    Shape::Dense,
    Shape::Grid,
    Shape::Queue,
    Shape::Deterministic,
    Shape::NearlyDeterministic,
    Shape::Islands,
    Shape::Blocks,
    Shape::Shared,
];

/// A model of `side * side` states, numbered at random if `shuffled`.
pub fn generate_shaped_model(shape: Shape, side: usize, shuffled: bool, random: &mut Pcg64) -> Mdp {
    let n = side * side;
    let mut permutation: Vec<usize> = (0..n).collect();
    if shuffled {
        permutation.shuffle(random);
    }
    let mut builder = Builder::new(Sense::Maximize);
    builder.normalize(true);
    for state in 0..n {
        for action in 0..if shape == Shape::Shared { 40 } else { 3 } {
            let (mut reward, mut draw_state) = (random.random_range(-1.0..1.0), || random.random_range(0..n));
            let outcomes: Vec<(usize, f64)> = match shape {
                Shape::Random => (1..10).map(|k| (draw_state(), f64::from(k))).collect(),
                Shape::Dense => (0..n.min(61))
                    .map(|k| (state * 7 % (n - n.min(60)).max(1) + k, 1.0 + draw_state() as f64))
                    .collect(),
                Shape::Grid => {
                    reward = 0.01 * reward - (state % side).abs_diff(state / side) as f64;
                    let moves = [
                        (state + 1).min(n - 1),
                        state.saturating_sub(1),
                        (state + side).min(n - 1),
                        state.saturating_sub(side),
                    ];
                    moves
                        .into_iter()
                        .enumerate()
                        .map(|(k, next)| (next, if k == action { 1.3 } else { 1.0 }))
                        .collect()
                }
                Shape::Queue => {
                    vec![((state + 1).min(n - 1), 1.0), (state.saturating_sub(1), 0.9 + 0.1 * action as f64)]
                }
                Shape::Deterministic => vec![(if action == 0 { (state + 1) % n } else { draw_state() }, 1.0)],
                Shape::NearlyDeterministic => {
                    vec![((state + 1) % n, 1.0), (draw_state(), 1e-6), (draw_state(), 1e-6)]
                }
                Shape::Islands => {
                    let group_start = state / side * side;
                    let rare_exit = (draw_state(), if (state / side).is_multiple_of(3) { 0.0 } else { 1e-8 });
                    vec![
                        (group_start + (state + 1) % side, 1.0),
                        (group_start + draw_state() % side, 0.1 * action as f64),
                        rare_exit,
                    ]
                }
                Shape::Blocks => {
                    let get_group_state = |k: usize| (state / 5 * 5 + k % 5).min(n - 1);
                    vec![
                        (get_group_state(draw_state()), 1.0),
                        (get_group_state(draw_state()), 0.3),
                        (draw_state(), 1e-6),
                    ]
                }
                Shape::Shared => {
                    reward =
                        0.01 * reward - (action as f64 - 20.0).powi(2) / 100.0 + (state as f64 / 50.0).sin();
                    (0..6).map(|k| (((state + action).saturating_sub(22) + k).min(n - 1), 1.0)).collect()
                }
            };
            let mut pair = builder.pair(permutation[state], action);
            pair.reward(reward);
            for (next, weight) in outcomes {
                pair.outcome(permutation[next], weight);
            }
        }
    }
    builder.build().unwrap()
}
