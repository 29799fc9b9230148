//! The figures of the textbook models, and the theoretical guarantees of each method.

mod bridge_deck;
mod hex_world;
mod rover;
mod scheduler;
mod small;
mod theory;

use certmdp::{Mdp, Method, Objective, Policy, Settings, Solution, StoppingRule};

/// The objective stored with an example.
fn get_objective(mdp: &Mdp) -> Objective {
    Objective::Discounted(mdp.labels().discount.unwrap())
}

fn solve(mdp: &Mdp, settings: &Settings) -> Solution {
    certmdp::solve(mdp, get_objective(mdp), settings).unwrap()
}

/// Settings tight enough for figures that are given to ten decimals.
fn tight_settings() -> Settings {
    Settings { relative_tolerance: Some(1e-12), ..Settings::default() }
}

fn solve_tightly(mdp: &Mdp) -> Solution {
    solve(mdp, &tight_settings())
}

fn solve_to_1e_11(mdp: &Mdp) -> Solution {
    solve(mdp, &Settings { tolerance: Some(1e-11), ..Settings::default() })
}

fn evaluate_policy(mdp: &Mdp, policy: &[i32]) -> Vec<f64> {
    certmdp::evaluate(mdp, Policy::Deterministic(policy), get_objective(mdp), &tight_settings())
        .unwrap()
        .values
}

fn settings_with_rule(method: Method, rule: StoppingRule, threshold: f64) -> Settings {
    Settings { stopping_rule: Some((rule, threshold)), keep_iterates: true, ..Settings::with_method(method) }
}

/// The textbook's default: from 0, until the largest change is below 1e-6.
fn textbook_settings(method: Method) -> Settings {
    settings_with_rule(method, StoppingRule::Residual, 1e-6)
}

fn count_sweeps(mdp: &Mdp, method: Method) -> usize {
    solve(mdp, &textbook_settings(method)).iterations
}

fn count_reverse_sweeps(mdp: &Mdp) -> usize {
    let order = Some((0..mdp.n_states()).rev().collect());
    solve(mdp, &Settings { order, ..textbook_settings(Method::Asynchronous) }).iterations
}

/// Policy iteration from the first action in every state.
fn run_policy_iteration(mdp: &Mdp) -> Solution {
    let initial_policy = Some(vec![0; mdp.n_states()]);
    solve(
        mdp,
        &Settings { initial_policy, keep_iterates: true, ..Settings::with_method(Method::PolicyIteration) },
    )
}

fn max_distance(left: &[f64], right: &[f64]) -> f64 {
    assert_eq!(left.len(), right.len());
    assert!(left.iter().chain(right).all(|value| value.is_finite()));
    left.iter().zip(right).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert!(
        max_distance(actual, expected) <= tolerance,
        "{actual:?} is not within {tolerance:e} of {expected:?}"
    );
}

/// The numbers of a table, row by row.
fn parse_numbers(table: &str) -> Vec<f64> {
    table.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// A policy with one symbol for each action, and `_` in terminal states.
fn format_policy(policy: &[i32], symbols: &str) -> String {
    let symbol = |&action: &i32| usize::try_from(action).map_or('_', |k| symbols.as_bytes()[k].into());
    policy.iter().map(symbol).collect()
}
