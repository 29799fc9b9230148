//! The layout suits the states, and the page size is bounded.

use certmdp::{Builder, Coordinates, Mdp, Objective, Sense};
use certmdp_report::{Report, draw_model, draw_solution};

use crate::{assert_contains_all, build_example, render_report, solve_and_render, solve_default};

fn draw_plot(mdp: &Mdp) -> String {
    let html = draw_solution(mdp, &solve_default(mdp, Objective::Discounted(0.9))).unwrap();
    html.split_once("</style>").unwrap().1.into()
}

/// Absorbing states with pseudo-random rewards, and two actions of which either can be optimal.
fn build_model_with_coordinates(axes: &[&str], coordinates: Vec<i64>) -> Mdp {
    let mut builder = Builder::new(Sense::Maximize);
    for state in 0..coordinates.len() / axes.len() {
        for action in 0..2 {
            builder
                .pair(state, action)
                .reward(((state * 2 + action) as f64).powi(2).sin())
                .outcome(state, 1.0);
        }
    }
    builder.labels().coordinates =
        Some(Coordinates { axes: axes.iter().map(|&axis| axis.into()).collect(), values: coordinates });
    builder.build().unwrap()
}

/// The screen direction of each arrow of a heat map, dark arrows first.
fn parse_arrows(plot: &str) -> Vec<[i32; 2]> {
    let heat_map = plot.split("<figure").last().unwrap();
    let paths = heat_map.split("class=\"arrows\"").skip(1).map(|rest| rest.split('"').nth(3).unwrap());
    let shafts = paths.flat_map(|path| path.split('M').skip(1).step_by(2));
    let direction = |shaft: &str| {
        let ends: Vec<i32> = shaft.split([' ', 'L']).map(|number| number.parse().unwrap()).collect();
        [(ends[2] - ends[0]).signum(), (ends[3] - ends[1]).signum()]
    };
    shafts.map(direction).collect()
}

#[test]
fn arrows_point_where_the_rover_goes() {
    let plot = draw_plot(&build_example("rover", &[]));
    assert_contains_all(&plot, &["wall", ">goal<", ">crater<", ">4.82<"]);
    let count = |direction| parse_arrows(&plot).iter().filter(|&&arrow| arrow == direction).count();
    let [north, east, south, west] = [[0, -1], [1, 0], [0, 1], [-1, 0]].map(count);
    assert_eq!([north, east, south, west], [8, 5, 0, 2]);
}

#[test]
fn the_scheduler_has_a_switching_curve_and_no_arrows() {
    let server = build_example("scheduler", &[]);
    let plot = draw_solution(&server, &solve_default(&server, Objective::Discounted(0.99))).unwrap();
    let curve = plot.split("class=\"switch\" d=\"").last().unwrap().split('"').next().unwrap();
    // Six edges between the columns, four above the row of the empty queue, one step, and one beside idling.
    assert_eq!(curve.matches('M').count(), 12);
    assert!(parse_arrows(&plot).is_empty());
}

#[test]
fn states_without_two_coordinates_get_bars_or_a_line() {
    assert_contains_all(&draw_plot(&build_example("drone", &[])), &["class=\"bars\"", "class=\"graph\""]);
    assert_contains_all(
        &draw_plot(&build_example("forest", &[("states", "500")])),
        &["class=\"strip\"", "up to 3 states"],
    );
    assert_contains_all(&draw_plot(&build_example("garnet", &[])), &["from the lowest to the highest"]);
    assert_contains_all(
        &draw_plot(&build_model_with_coordinates(
            &["age", "fixed"],
            (0..30).flat_map(|age| [age, 7]).collect(),
        )),
        &["against age"],
    );
    assert_contains_all(&draw_model(&build_example("scheduler", &[])).unwrap(), &["Best immediate cost"]);
}

#[test]
fn coordinates_may_be_far_apart_or_shared() {
    let far = [i64::MIN + 1, i64::MAX, i64::MAX, 0, 0, i64::MIN + 1, 0, i64::MIN + 1];
    assert_contains_all(
        &solve_and_render(&build_model_with_coordinates(&["a", "b"], far.into()), Objective::Discounted(0.5)),
        &["the first is shown"],
    );
    assert_contains_all(
        &solve_and_render(
            &build_model_with_coordinates(&["a"], vec![i64::MIN + 1, i64::MAX]),
            Objective::Discounted(0.5),
        ),
        &["against a"],
    );
    assert_contains_all(
        &solve_and_render(
            &build_model_with_coordinates(&["a"], vec![Coordinates::NOWHERE; 2]),
            Objective::Discounted(0.5),
        ),
        &["class=\"bars\""],
    );
}

#[test]
fn large_model_has_a_plot_of_the_most_visited_region() {
    let server = build_example("scheduler", &[("queue_cap", "1500")]);
    let solution = solve_default(&server, Objective::Discounted(0.99));
    let page =
        render_report(Report { sections: Some(&["policy", "states"]), ..Report::new(&server, &solution) });
    assert_contains_all(
        &page,
        &["Where the time is spent", "a block 1 wide and 7 high", "most visited", "[[\"(0, 0)\",\"idle\""],
    );
}

#[test]
fn page_of_incompressible_plots_stays_under_five_megabytes() {
    let coordinates = (0..4).flat_map(|z| (0..250).flat_map(move |x| (0..250).flat_map(move |y| [x, y, z])));
    let page = solve_and_render(
        &build_model_with_coordinates(&["x", "y", "z"], coordinates.collect()),
        Objective::Discounted(0.5),
    );
    assert_contains_all(&page, &["id=\"slices\"", "id=\"sweeps\"", "id=\"discounts\""]);
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
}

#[test]
fn long_names_are_truncated_and_escaped() {
    let mut builder = Builder::new(Sense::Maximize);
    (0..9000).for_each(|state| _ = builder.pair(state, 0).reward(state as f64).outcome(state, 1.0));
    builder.labels().state_names =
        Some((0..9000).map(|state| format!("{state}\u{7}{}", "<'".repeat(500))).collect());
    builder.labels().action_names = Some(vec!["&".repeat(10_000)]);
    let page = solve_and_render(&builder.build().unwrap(), Objective::Discounted(0.5));
    assert!(page.len() < 5_000_000 && !page.contains("<'") && !page.contains('\u{7}'));
    assert_contains_all(&page, &["the first ones"]);
}
