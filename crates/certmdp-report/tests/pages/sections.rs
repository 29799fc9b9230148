//! Compares the results of the analyses with published ones.

use std::ops::ControlFlow;
use std::sync::Arc;

use certmdp::analysis::priority;
use certmdp::{Builder, Objective, Policy, Sense, Settings};
use certmdp_report::Report;

use crate::{
    assert_contains_all, build_example, list_sections, render_report, solve_and_render, solve_default,
};

#[test]
fn scheduler_page_is_correct_at_any_thread_count() {
    let server = build_example("scheduler", &[]);
    let solution = solve_default(&server, Objective::Discounted(0.99));
    let [prefill, decode] = [[0, 1, 2], [1, 0, 2]].map(|order| priority(&server, &order).unwrap());
    let policies = [("prefill", Policy::Deterministic(&prefill)), ("decode", Policy::Deterministic(&decode))];
    let render_with_threads = |threads| {
        let settings = Settings { threads: Some(threads), ..Settings::default() };
        render_report(Report { policies: &policies, settings, ..Report::new(&server, &solution) })
    };
    let page = render_with_threads(1);
    assert_eq!(list_sections(&page), "policy comparison forecast replay discount convergence states");
    assert_contains_all(
        &page,
        &[">253.86<", ">3.0171<", ">131.82<", ">13.528<", ">283.34<", ">0.19948<", ">4.4584<"],
    );
    assert!(page == render_with_threads(2));
}

#[test]
fn iteration_counts_match_the_textbook() {
    assert_contains_all(
        &solve_and_render(&build_example("rover", &[]), Objective::Discounted(0.9)),
        &["After 41 sweeps", "after 3 improvements"],
    );
    assert_contains_all(
        &solve_and_render(&build_example("factory", &[]), Objective::Discounted(0.9)),
        &["After 145 sweeps", "last changes in sweep 3"],
    );
}

#[test]
fn sweeps_continue_across_batches() {
    let mut builder = Builder::new(Sense::Maximize);
    (0..300_000).for_each(|state| _ = builder.pair(state, 0).reward(1.0).outcome(state, 1.0));
    let mdp = builder.build().unwrap();
    let solution = solve_default(&mdp, Objective::Discounted(0.5));
    let page = render_report(Report { sections: Some(&["convergence"]), ..Report::new(&mdp, &solution) });
    assert_contains_all(
        &page,
        &["Sweep 14: error 0.0001221, residual 0.0001221, envelope 0.0001221", "After 21 sweeps"],
    );
}

#[test]
fn policy_breakpoint_is_located() {
    // A reward of 1 now and a reward of 3 one period later tie at the discount factor 1/3.
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).reward(1.0).outcome(2, 1.0);
    builder.pair(0, 1).outcome(1, 1.0);
    builder.pair(1, 0).reward(3.0).outcome(2, 1.0);
    builder.terminal(2);
    let page = solve_and_render(&builder.build().unwrap(), Objective::Discounted(0.9));
    assert_contains_all(&page, &["<td>0.333333</td><td>0: 0 → 1</td>", "found from 0.333333 to 0.99."]);
}

#[test]
fn invalid_input_and_interrupts_are_errors() {
    let drone = build_example("drone", &[]);
    let solution = solve_default(&drone, Objective::Discounted(0.9));
    let (defaults, short) = (Report::new(&drone, &solution), [("short", Policy::Deterministic(&[0]))]);
    let interrupting =
        Settings { progress: Some(Arc::new(|_| ControlFlow::Break(()))), ..Settings::default() };
    for (report, message) in [
        (Report { policies: &short, ..defaults.clone() }, "1 actions in the policy"),
        (Report { policies: &[short[0]; 8], ..defaults.clone() }, "from 0 to 7 policies"),
        (Report { start: &[(2, 1.0)], ..defaults.clone() }, "there are only 2 states"),
        (Report { start: &[(0, 0.0)], ..defaults.clone() }, "0 in every state"),
        (Report { discounts: Some(&[f64::NAN]), ..defaults.clone() }, "not NaN"),
        (Report { initial_values: Some(&[1.0]), ..defaults.clone() }, "1 values for 2 states"),
        (Report { settings: interrupting, ..defaults.clone() }, "interrupted"),
    ] {
        let error = report.to_html().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn huge_value_in_one_state_does_not_hide_the_numbers_of_another() {
    let mut builder = Builder::new(Sense::Maximize);
    let wear = builder.add_measure("wear");
    builder.pair(0, 0).reward(3.5).outcome(0, 1.0);
    builder.pair(0, 1).reward(1.0).outcome(0, 1.0).measure(wear, 7.0);
    builder.pair(1, 0).reward(-1e20).outcome(1, 1.0).measure(wear, 1e20);
    let mdp = builder.build().unwrap();
    let solution = solve_default(&mdp, Objective::Discounted(0.5));
    let page = render_report(Report {
        policies: &[("worn", Policy::Deterministic(&[1, 0]))],
        start: &[(0, 1.0)],
        sections: Some(&["comparison", "forecast", "states"]),
        ..Report::new(&mdp, &solution)
    });
    assert_contains_all(
        &page.replace(" class=\"n\"", ""),
        &[
            "<td>Expected reward</td><td>7</td><td>2</td>",
            "<td>Gap to the optimum</td><td>0</td><td>5</td>",
            "<td>Largest gap in any state</td><td>0</td><td>5</td>",
            "<td>Wear, discounted</td><td>0</td><td>14</td>",
            "<td>worn</td><td>10</td><td>70</td>",
            "<td>2.5</td><td>100%</td>",
        ],
    );
}
