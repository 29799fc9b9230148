use certmdp::examples::{HexWorld, Tiles};

use super::*;

#[test]
fn standard_values_and_actions() {
    let mdp = HexWorld::default().build().unwrap();
    let expected = "
         4.137781460376 4.290229357221 -10            0.711472376791 5              4.308361926450
         3.357815247498 4.137781460376 4.290229357221 3.746754035301 3.079491445840 3.013494043188
         3.729921669091 4.798163203867 6.035966887021 7.044382701914 6.912224111606 3.013494043188
         3.371243165298 4.382551604234 5.554385192208 6.912224111606 8.219178082192 10 0";
    assert_close(&run_policy_iteration(&mdp).values, &parse_numbers(expected), 1e-12);

    let name = |actions: &Vec<usize>| match actions[..] {
        [] => "-",
        [action] => ["E", "NE", "NW", "W", "SW", "SE"][action],
        [0, 1, 2, 3, 4, 5] => "any",
        _ => "some",
    };
    let actions: Vec<_> = solve_tightly(&mdp).optimal_actions(&mdp, 0).unwrap().iter().map(name).collect();
    assert_eq!(actions.join(" "), "NE NW any NW any W NW SE SW SW W E E E E SE SW NE E E NE E SE any -");
}

#[test]
fn standard_counts() {
    let mdp = HexWorld::default().build().unwrap();
    assert_eq!(count_sweeps(&mdp, Method::ValueIteration), 25);
    assert_eq!((count_sweeps(&mdp, Method::GaussSeidel), count_reverse_sweeps(&mdp)), (24, 18));
    assert_eq!(run_policy_iteration(&mdp).iterations, 5);
}

#[test]
fn straight_line() {
    let mdp = HexWorld { tiles: Tiles::StraightLine, ..HexWorld::default() }.build().unwrap();
    let expected =
        "2.370929951859 3.223458515646 4.211309073685 5.355961307604 6.682304372302 8.219178082192 10 0";
    assert_close(&run_policy_iteration(&mdp).values, &parse_numbers(expected), 1e-12);
    assert_eq!(solve_tightly(&mdp).policy[..6], [0; 6]);
    assert_eq!(count_sweeps(&mdp, Method::ValueIteration), 26);
    assert_eq!((count_sweeps(&mdp, Method::GaussSeidel), count_reverse_sweeps(&mdp)), (26, 20));
}
