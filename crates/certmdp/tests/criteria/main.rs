//! The finite horizon, the soft Bellman equation, the linear program and limits on measures.

mod columns;
#[path = "../common/mod.rs"]
mod common;
mod constraint_interruption;
mod constraint_range;
mod constraints;
mod horizon;
mod rate_bounds;
mod rates;
mod soft;

use certmdp::{Claim, Mdp, Sense, Solution, examples, verify};
use num_rational::BigRational as Exact;

fn example(name: &str) -> Mdp {
    examples::find(name).unwrap().build(&[]).unwrap()
}

/// Turns the model's values into rewards.
fn sign(mdp: &Mdp) -> Exact {
    common::exact(if mdp.sense() == Sense::Maximize { 1.0 } else { -1.0 })
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?} for {expected:?}"
    );
}

fn unsupported(mdp: &Mdp, solution: &Solution) -> Vec<String> {
    verify(mdp, solution.objective, &Claim::from(solution)).unwrap().unsupported
}

#[track_caller]
fn assert_verified(mdp: &Mdp, solution: &Solution) {
    assert_eq!(unsupported(mdp, solution), [""; 0], "{mdp:?}\n{solution:?}");
}
