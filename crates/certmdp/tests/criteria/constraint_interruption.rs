//! The progress callback in each phase of the linear program and of a constrained solve.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use certmdp::{
    Builder, Detail, Limit, Mdp, Method, Objective, Progress, Sense, Settings, Stop, solve, solve_within,
};

use crate::common::get_best_solution;
use crate::example;

fn break_when(condition: impl Fn(&Progress) -> bool + Send + Sync + 'static) -> Settings {
    let callback = move |progress: &Progress| {
        if condition(progress) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    Settings { progress: Some(Arc::new(callback)), ..Settings::default() }
}

/// State 0 is absorbing, and its action 1 pays 1 and uses the measure. The others are unreachable, with dense rows.
fn build_dense_model(state_count: usize) -> Mdp {
    let mut builder = Builder::new(Sense::Maximize);
    let usage = builder.add_measure("usage");
    builder.pair(0, 0).outcome(0, 1.0);
    builder.pair(0, 1).reward(1.0).measure(usage, 1.0).outcome(0, 1.0);
    for (state, action) in itertools::iproduct!(1..state_count, 0..300) {
        let mut pair = builder.pair(state, action);
        pair.reward(-(action as f64));
        (0..state_count).for_each(|next| _ = pair.outcome(next, 1.0 / state_count as f64));
    }
    builder.build().unwrap()
}

#[test]
fn the_interior_point_method_stops_at_the_requested_step() {
    let settings =
        Settings { method: Method::LinearProgram, ..break_when(|progress| progress.iterations == 2) };
    let solution = get_best_solution(solve(&example("scheduler"), Objective::Discounted(0.99), &settings));
    assert_eq!((solution.stop, solution.iterations), (Stop::Interrupted, 2));
    let settings = Settings {
        time_limit: Some(Duration::from_nanos(1)),
        ..Settings::with_method(Method::LinearProgram)
    };
    let solution = get_best_solution(solve(&example("scheduler"), Objective::Discounted(0.99), &settings));
    assert_eq!((solution.stop, solution.iterations), (Stop::TimeLimit, 0));
}

#[test]
fn a_stop_after_convergence_omits_only_the_occupancies() {
    let (mdp, objective) = (example("drone"), Objective::Discounted(0.9));
    let expected = solve(&mdp, objective, &Settings::default()).unwrap();
    let initial_values = Some(expected.values.clone());
    let settings = Settings {
        time_limit: Some(Duration::from_nanos(1)),
        initial_values,
        tolerance: Some(1e-3),
        ..Settings::default()
    };
    let solution = solve_within(&mdp, objective, &[], &[], &settings).unwrap();
    assert_eq!((&solution.policy, &solution.detail), (&expected.policy, &Detail::None));
}

#[test]
fn the_evaluation_and_the_proof_of_a_large_mixture_can_be_stopped() {
    let (mdp, limits) = (build_dense_model(64), [Limit::at_most("usage", 0.7)]);
    let run =
        |settings: &Settings| solve_within(&mdp, Objective::Discounted(0.5), &limits, &[(0, 1.0)], settings);
    let iteration_count = run(&Settings::default()).unwrap().iterations;
    // The first call with the final count ends the last iteration, and the proof has at least two more.
    for extra_calls in [0, 1, 2] {
        let call_count = AtomicUsize::new(0);
        let solution = get_best_solution(run(&break_when(move |progress| {
            progress.iterations == iteration_count
                && call_count.fetch_add(1, Ordering::Relaxed) == extra_calls
        })));
        assert_eq!(
            (solution.stop, solution.certificate.policy_loss_bound),
            (Stop::Interrupted, f64::INFINITY)
        );
    }
}
