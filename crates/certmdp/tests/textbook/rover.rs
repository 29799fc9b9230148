use certmdp::examples::Rover;

use super::*;

fn build_rover(discount: f64) -> Mdp {
    Rover { discount, ..Rover::default() }.build().unwrap()
}

/// The default map with an arrow in every open cell.
fn draw_policy(policy: &[i32]) -> String {
    let arrows = format_policy(policy, "^>v<");
    let mut arrows = arrows.chars();
    let cell = |symbol| match symbol {
        '/' | '#' => symbol,
        _ => arrows.next().filter(|_| symbol == '.').unwrap_or(symbol),
    };
    Rover::default().map.chars().map(cell).collect()
}

const OPTIMAL: &str = ">>>>G/^#^^X/^#^^</R>^^<";

#[test]
fn sweep_counts() {
    assert_eq!(
        [0.5, 0.9, 0.99].map(|discount| count_sweeps(&build_rover(discount), Method::ValueIteration)),
        [17, 41, 61]
    );
    assert_eq!(count_sweeps(&build_rover(0.9), Method::GaussSeidel), 28);
}

#[test]
fn policy_iteration_improves_three_times() {
    let solution = run_policy_iteration(&build_rover(0.9));
    let steps: Vec<_> = solution.iterates.iter().map(|iterate| draw_policy(&iterate.policy)).collect();
    assert_eq!(
        steps,
        ["^^^^G/^#^^X/^#^^^/R^^^^", ">>>>G/v#>^X/v#^^</R<<<<", ">>>>G/^#^^X/v#^^</R<^^<", OPTIMAL]
    );
    assert_eq!(solution.iterations, 4);
}

#[test]
fn low_discount_factor_selects_the_sample() {
    let solution = solve_tightly(&build_rover(0.5));
    assert_eq!(draw_policy(&solution.policy), ">>>>G/v#^^X/v#^^</R<<<<");
    let expected = "
        0.2536108771 0.5838389676 1.4650700771 3.8075350112  10
        0.4781230151              0.5997474195 0.8780951364 -10
        1.1932290564              0.2616152943 0.3094102300 -0.4096403666
        3            1.1923915791 0.4630484245 0.1895637172  0.0509614252
        0";
    assert_close(&solution.values, &parse_numbers(expected), 6e-11);
}

#[test]
fn high_discount_factor_selects_the_goal() {
    let solution = solve_tightly(&build_rover(0.9));
    assert_eq!(draw_policy(&solution.policy), OPTIMAL);
    let expected = "
        4.8205903322 5.6909678143 6.7186356791 8.0893421651  10
        4.0841594374              5.6165088963 5.0736017681 -10
        3.4670981043              4.6850939855 4.1314489270  2.1637669463
        3            3.3444288184 3.9244946525 3.5409147691  2.9579455240
        0";
    assert_close(&solution.values, &parse_numbers(expected), 6e-11);
}
