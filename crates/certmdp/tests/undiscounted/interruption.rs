//! The time limit and the progress callback in the phases before and after the iterations.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use certmdp::examples::Scheduler;
use certmdp::{Builder, Claim, Mdp, Objective, Parameter, Sense, Settings, Solution, Stop, solve, verify};

use crate::common::get_best_solution;

/// Solves with a callback that returns `Break` once, in call number `break_index`. Also returns the call count.
fn solve_with_break(mdp: &Mdp, objective: Objective, break_index: usize) -> (Solution, usize) {
    let call_count = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&call_count);
    let callback = move |_: &_| {
        if counter.fetch_add(1, Ordering::Relaxed) == break_index {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let settings = Settings { progress: Some(Arc::new(callback)), ..Settings::default() };
    (get_best_solution(solve(mdp, objective, &settings)), call_count.load(Ordering::Relaxed))
}

/// A random walk with free steps, which can stop for a reward. State 0 is terminal.
fn build_stopping_problem(state_count: usize) -> Mdp {
    let mut builder = Builder::new(Sense::Maximize);
    builder.terminal(0);
    for state in 1..state_count {
        builder
            .pair(state, 0)
            .outcome((state - 1).max(1), 0.5)
            .outcome((state + 1).min(state_count - 1), 0.5);
        builder.pair(state, 1).reward(state as f64 / state_count as f64).outcome(0, 1.0);
    }
    builder.build().unwrap()
}

#[test]
fn graph_analysis_stops_before_the_first_backup() {
    let mdp = build_stopping_problem(150_000).until(&[0]).unwrap();
    for objective in [Objective::Total, Objective::Reach(Sense::Maximize), Objective::Average] {
        let (solution, call_count) = solve_with_break(&mdp, objective, 0);
        assert_eq!((solution.stop, call_count, solution.work.backups), (Stop::Interrupted, 1, 0));
        assert_eq!(solution.certificate.error_bound, f64::INFINITY);
        let settings = Settings { time_limit: Some(Duration::from_nanos(1)), ..Settings::default() };
        let solution = get_best_solution(solve(&mdp, objective, &settings));
        assert_eq!((solution.stop, solution.work.backups), (Stop::TimeLimit, 0));
    }
    // The walk is one end component, whose node has 150,000 pairs.
    let solution = solve(&mdp, Objective::Total, &Settings::default()).unwrap();
    assert!((solution.values[1] - 149_999.0 / 150_000.0).abs() <= 1e-8);
}

#[test]
fn one_break_stops_a_solve_of_many_end_components() {
    let (component_count, mut builder) = (5000, Builder::new(Sense::Maximize));
    for state in 0..2 * component_count {
        builder.pair(state, 0).reward(state as f64).outcome(state, 0.5).outcome(state ^ 1, 0.5);
    }
    let (solution, call_count) = solve_with_break(&builder.build().unwrap(), Objective::Average, 3);
    assert_eq!((solution.stop, call_count), (Stop::Interrupted, 4));
    assert!(solution.work.backups < 1000, "{:?}", solution.work);
}

#[test]
fn a_stop_during_the_bias_keeps_the_gains_and_withholds_the_bias() {
    let mdp = Scheduler::default().build().unwrap();
    let (complete, call_count) = solve_with_break(&mdp, Objective::Average, usize::MAX);
    assert!(complete.has_bias());
    let mut withheld_count = 0;
    for break_index in 0..call_count {
        let (solution, _) = solve_with_break(&mdp, Objective::Average, break_index);
        if !solution.converged() {
            assert_eq!((solution.stop, withheld_count), (Stop::Interrupted, 0));
        } else if solution.has_bias() {
            assert_eq!(solution.values, complete.values);
        } else {
            withheld_count += 1;
            assert!(solution.values.iter().all(|bias| bias.is_nan()));
            assert!((solution.certified_values()[0] - complete.certified_values()[0]).abs() <= 1e-6);
            assert!(verify(&mdp, Objective::Average, &Claim::from(&solution)).unwrap().confirmed());
            let message = solution.q_values(&mdp, 0).unwrap_err().to_message();
            assert!(message.parameters().any(|parameter| parameter == Parameter::TimeLimit));
            let warm_start = Settings { initial_values: Some(solution.values), ..Settings::default() };
            assert!(solve(&mdp, Objective::Average, &warm_start).unwrap().has_bias());
        }
    }
    assert!(withheld_count > 0);
}

#[test]
fn the_iteration_limit_does_not_apply_to_the_bias() {
    let mdp = Scheduler::default().build().unwrap();
    let complete = solve(&mdp, Objective::Average, &Settings::default()).unwrap();
    let settings = Settings { max_iterations: Some(complete.iterations), ..Settings::default() };
    assert_eq!(solve(&mdp, Objective::Average, &settings).unwrap().values, complete.values);
}
