//! Each criterion gets the sections that apply to it, and its own error bounds.

use certmdp::{
    Builder, Error, Horizon, Limit, Method, Objective, Policy, Sense, Settings, Side, evaluate, examples,
    solve, solve_within,
};
use certmdp_report::{Report, draw_model, draw_solution};

use crate::{
    assert_contains_all, build_example, list_sections, render_report, solve_and_render, solve_default,
};

const EAGER: [(&str, Policy); 1] = [("eager", Policy::Deterministic(&[0, 0]))];

#[test]
fn every_example_is_drawn_under_every_criterion() {
    for example_entry in examples::ALL {
        let mdp = example_entry
            .build(if example_entry.name == "garnet" { &[("states", "60")] } else { &[] })
            .unwrap();
        assert_contains_all(&draw_model(&mdp).unwrap(), &["<figure"]);
        let soft = Objective::Soft { discount: 0.9, temperature: 1.0 };
        let horizon = Objective::Horizon { stages: 3, discount: 1.0 };
        for objective in [Objective::Discounted(0.0), Objective::Average, horizon, soft] {
            let page = solve_and_render(&mdp, objective);
            assert_contains_all(&page, &["Solved, with proof.", "id=\"forecast\"", "id=\"replay\""]);
            assert_eq!(page.contains("id=\"convergence\""), objective == Objective::Discounted(0.0));
        }
    }
}

#[test]
fn the_average_is_a_gain_and_the_bias_is_marked_as_unproven() {
    let drone = build_example("drone", &[]);
    let page = render_report(Report {
        policies: &EAGER,
        ..Report::new(&drone, &solve_default(&drone, Objective::Average))
    });
    assert_eq!(list_sections(&page), "policy model comparison forecast replay states");
    assert_contains_all(
        &page,
        &["Reward per period from High", ">6.6667<", ">12.667<", "Relative reward (not proven)"],
    );
}

#[test]
fn infinite_totals_are_shown() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).reward(1.0).outcome(0, 1.0);
    builder.pair(1, 0).reward(-1.0).outcome(1, 1.0);
    builder.pair(2, 0).reward(2.0).outcome(3, 1.0);
    builder.terminal(3);
    let mdp = builder.build().unwrap();
    let solution = solve_default(&mdp, Objective::Total);
    let render_from =
        |start: &[(usize, f64)]| render_report(Report { start, ..Report::new(&mdp, &solution) });
    assert_contains_all(&render_from(&[]), &["Undefined", "Infinite values", ">2 states<", ">−∞<"]);
    assert_contains_all(&render_from(&[(0, 1.0)]), &["\"figure\">∞<"]);
    assert_contains_all(&render_from(&[(2, 1.0)]), &["\"figure\">2<"]);

    // The last cell is enclosed by walls, and so never reaches the goal.
    let rover = build_example("rover", &[("map", "S.G/.##/.#."), ("step_reward", "-1")]);
    let rover = rover.until(&rover.labels().sets[0].states).unwrap();
    assert_contains_all(&solve_and_render(&rover, Objective::Total), &["</i>−∞</span>"]);
}

#[test]
fn a_probability_of_reaching_shows_no_rewards() {
    let rover = build_example("rover", &[("map", "XSG"), ("slip", "0.3")]);
    let rover = rover.until(&rover.labels().sets[0].states).unwrap();
    let page = solve_and_render(&rover, Objective::Reach(Sense::Maximize));
    assert_contains_all(&page, &["The highest probability of reaching", ">0.875<", "Not yet terminated"]);
    assert!(!page.contains("Reward"));
}

#[test]
fn comparison_includes_terminal_values() {
    let drone = build_example("drone", &[]);
    let horizon = Horizon { terminal_values: Some(&[50.0, 0.0]), ..Horizon::new(&drone, 4, 1.0) };
    let page = render_report(Report {
        policies: &EAGER,
        periods: Some(9),
        ..Report::new(&drone, &horizon.solve(&Settings::default()).unwrap())
    });
    assert_contains_all(
        &page,
        &[
            "Gap to the optimum",
            "periods and the terminal values",
            "Period 3: 1 decision to go",
            "trajectory over 4 periods",
        ],
    );
}

#[test]
fn forecast_uses_the_probabilities_of_a_randomized_policy() {
    let mut builder = Builder::new(Sense::Maximize);
    let wear = builder.add_measure("wear");
    builder.pair(0, 0).outcome(0, 1.0);
    builder.pair(0, 1).reward(1.0).outcome(0, 1.0).measure(wear, 1.0);
    let mdp = builder.build().unwrap();
    let soft = solve_default(&mdp, Objective::Soft { discount: 0.5, temperature: 1.0 });
    // The expected reward per period is e / (1 + e).
    assert_contains_all(&render_report(Report::new(&mdp, &soft)), &["over 10 periods", ">7.3106<"]);

    let limits = [Limit { measure: "wear".into(), side: Side::AtMost, amount: 0.5 }];
    let constrained =
        solve_within(&mdp, Objective::Discounted(0.5), &limits, &[(0, 1.0)], &Settings::default()).unwrap();
    let page = render_report(Report::new(&mdp, &constrained));
    assert_eq!(list_sections(&page), "policy model forecast replay states");
    assert_contains_all(&page, &["no policy that satisfies the constraints", "Wear, at most 0.5", ">2.5<"]);
}

#[test]
fn an_unconverged_solution_claims_only_its_bounds() {
    let drone = build_example("drone", &[]);
    let settings = Settings { max_iterations: Some(1), ..Settings::with_method(Method::ValueIteration) };
    let Err(Error::NotConverged(best)) = solve(&drone, Objective::Discounted(0.9), &settings) else {
        panic!("converged")
    };
    let page = render_report(Report { policies: &EAGER, ..Report::new(&drone, &best) });
    assert_eq!(list_sections(&page), "policy model forecast replay states");
    assert_contains_all(&page, &["Not converged: the iteration limit", "(estimate)", "Best so far", " to "]);
    assert!(!page.contains("Optimal") && !page.contains("Solved"));
}

#[test]
fn an_evaluated_policy_is_not_called_optimal() {
    let drone = build_example("drone", &[]);
    let eager = evaluate(&drone, EAGER[0].1, Objective::Discounted(0.9), &Settings::default()).unwrap();
    let page = render_report(Report::new(&drone, &eager));
    assert_eq!(list_sections(&page), "policy model states");
    assert_contains_all(&page, &["Evaluated.", "−25.217"]);
    assert!(Report { policies: &EAGER, ..Report::new(&drone, &eager) }.to_html().is_err());
    assert!(draw_solution(&build_example("rover", &[]), &eager).is_err());
}
