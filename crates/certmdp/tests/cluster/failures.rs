//! Invalid input on one rank is an error on all of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use certmdp::cluster::{solve_share, store_share};
use certmdp::{Method, Model, Objective, Settings, Step, Stop, solve_matrix_free};

use crate::common::get_best_solution;
use crate::threads::run_on_ranks;
use crate::{RowStorage, solve_on_rank};

/// A ring of 30 states, of which state 25 is as the function says.
struct RingModel<F>(F);

impl<F: Fn(&mut Step<usize>)> Model for RingModel<F> {
    type State = usize;
    type Action = usize;

    fn actions(&self, _: &usize) -> impl IntoIterator<Item = usize> {
        [4]
    }

    fn step(&self, &state: &usize, _: &usize, step: &mut Step<usize>) {
        if state == 25 { self.0(step) } else { _ = step.reward(state as f64).outcome((state + 1) % 30, 1.0) }
    }
}

const VALID_RING: RingModel<fn(&mut Step<usize>)> = RingModel(|step| _ = step.outcome(0, 1.0));

#[test]
fn an_error_in_one_state_is_named_on_every_rank() {
    type StepFunction = fn(&mut Step<usize>);
    let invalid_steps: [(StepFunction, &str); 7] = [
        (|step| _ = step.outcome(0, 0.9), "state 25, action 4: the probabilities sum to 0.9"),
        (|_| (), "state 25, action 4: the probabilities sum to 0"),
        (|step| _ = step.outcome(30, 1.0), "state 25, action 4: next state 30 does not exist"),
        (
            |step| _ = step.outcome(1, 1.5).outcome(1, -0.5),
            "state 25, action 4: the probability of next state 1 is -0.5",
        ),
        (|step| _ = step.outcome(1, f64::NAN), "state 25, action 4: the probability of next state 1 is NaN"),
        (|step| _ = step.reward(f64::NAN).outcome(1, 1.0), "state 25, action 4: the reward is NaN"),
        (|step| _ = step.reward(f64::NEG_INFINITY).outcome(1, 1.0), "state 25: it has no available action"),
    ];
    for (step_function, expected) in invalid_steps {
        for (ranks, rows) in [(1, RowStorage::Generated), (3, RowStorage::Generated), (3, RowStorage::Stored)]
        {
            for result in run_on_ranks(ranks, |exchange| {
                solve_on_rank(exchange, rows, (&RingModel(step_function), 30), 0.9, &Settings::default())
            }) {
                let message = result.unwrap_err().to_string();
                assert!(message.starts_with(expected), "{rows:?}: {message}");
            }
        }
    }
}

#[test]
fn a_nondeterministic_model_is_rejected() {
    let calls = AtomicUsize::new(0);
    let model =
        RingModel(|step: &mut Step<usize>| _ = step.outcome(calls.fetch_add(1, Ordering::Relaxed) % 30, 1.0));
    let error = solve_matrix_free(&model, 30, Objective::Discounted(0.9), &Settings::default()).unwrap_err();
    assert!(error.to_string().starts_with("state 25: the model gave two different answers"), "{error}");
}

#[test]
fn a_panic_in_the_model_reaches_the_caller() {
    let model = RingModel(|_: &mut Step<usize>| panic!("the model's own"));
    let solve = || solve_matrix_free(&model, 1 << 20, Objective::Discounted(0.9), &Settings::default());
    assert_eq!(std::panic::catch_unwind(solve).unwrap_err().downcast_ref(), Some(&"the model's own"));
}

#[test]
fn unsupported_requests_are_rejected() {
    let get_error_message = |n_states, objective, settings| {
        solve_matrix_free(&VALID_RING, n_states, objective, &settings).unwrap_err().to_string()
    };
    let (discounted, defaults) = (Objective::Discounted(0.9), Settings::default);
    assert!(get_error_message(30, Objective::Average, defaults()).contains("requires `discount` below 1"));
    assert!(
        get_error_message(30, discounted, Settings::with_method(Method::PolicyIteration))
            .contains("is not supported")
    );
    assert!(
        get_error_message(30, discounted, Settings { initial_values: Some(vec![0.0]), ..defaults() })
            .contains("initial values: there are 1 values for 30")
    );
    assert!(
        get_error_message(
            30,
            discounted,
            Settings { initial_values: Some(vec![f64::NAN; 30]), ..defaults() }
        )
        .contains("initial values: state 0: the value is NaN")
    );
    assert!(get_error_message(0, discounted, defaults()).contains("has 0 states"));
    assert!(get_error_message(usize::MAX, discounted, defaults()).contains("at most 2147483647"));
}

#[test]
fn ranks_must_have_the_same_task_and_their_own_shares() {
    let settings = Settings::default();
    let discount = |rank| if rank == 2 { 0.8 } else { 0.9 };
    for result in run_on_ranks(3, |exchange| {
        solve_on_rank(exchange, RowStorage::Stored, (&VALID_RING, 30), discount(exchange.rank()), &settings)
    }) {
        assert!(result.unwrap_err().to_string().contains("rank 2 has (30 states, Maximize, Discounted(0.8)"));
    }
    let first = run_on_ranks(2, |exchange| store_share(exchange, &VALID_RING, 30).unwrap()).swap_remove(0);
    for result in
        run_on_ranks(2, |exchange| solve_share(exchange, &first, Objective::Discounted(0.9), &settings))
    {
        assert!(result.unwrap_err().to_string().contains("rank 1 was given the states 0..15"));
    }
}

#[test]
fn a_time_limit_on_one_rank_stops_all() {
    let stops = run_on_ranks(3, |exchange| {
        let settings =
            Settings { time_limit: (exchange.rank() == 1).then_some(Duration::ZERO), ..Settings::default() };
        get_best_solution(solve_on_rank(exchange, RowStorage::Generated, (&VALID_RING, 30), 0.999, &settings))
            .stop
    });
    assert_eq!(stops, [Stop::TimeLimit; 3]);
}
