//! Chains, comparisons, forecasts, simulations and sweeps, against answers that are known in closed form.

mod chains;
mod comparisons;
mod outcomes;
mod simulations;
mod sweeps;
mod wide_range;

use std::ops::ControlFlow;
use std::sync::Arc;

use certmdp::analysis::*;
use certmdp::examples::{Drone, Scheduler};
use certmdp::{Builder, Mdp, Objective, Policy, Sense, Settings, Stop};

fn get_default_settings() -> Settings {
    Settings::default()
}

fn get_interrupting_settings() -> Settings {
    Settings { progress: Some(Arc::new(|_| ControlFlow::Break(()))), ..get_default_settings() }
}

fn build_drone() -> Mdp {
    Drone::default().build().unwrap()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let distance: f64 = actual.iter().zip(expected).map(|(actual, expected)| (actual - expected).abs()).sum();
    assert!(distance <= tolerance, "the L1 distance is {distance:e}: {:?}", &actual[..actual.len().min(8)]);
}

#[track_caller]
fn assert_error<T>(result: Result<T, impl ToString>, expected_text: &str) {
    let message = result.err().expect("expected an error").to_string();
    assert!(message.contains(expected_text), "{message}");
}
