use certmdp::examples::{Contraction, Drone, Factory, Forest};
use certmdp::{Builder, Error, Sense, Stop};

use super::*;

#[test]
fn drone_optimum() {
    let solution = solve_tightly(&Drone::default().build().unwrap());
    assert_eq!(solution.policy, [0, 1]);
    assert_close(&solution.values, &[4100.0 / 59.0, 3600.0 / 59.0], 1e-10);
}

#[test]
fn drone_sweeps() {
    let mdp = Drone::default().build().unwrap();
    let solution = solve(&mdp, &textbook_settings(Method::ValueIteration));
    assert_eq!((solution.iterations, solution.iterates.len()), (151, 151));
    let first = [[10.0, 0.0], [15.4, 7.2], [20.908, 12.384], [25.74856, 17.28288], [30.1260592, 21.6498816]];
    for (iterate, expected) in solution.iterates.iter().zip(first) {
        assert_close(&iterate.values, &expected, 1e-13);
    }
    assert_eq!(count_sweeps(&mdp, Method::GaussSeidel), 114);
}

#[test]
fn drone_policy_iteration() {
    let solution = run_policy_iteration(&Drone::default().build().unwrap());
    assert_eq!((solution.iterations, solution.iterates.len()), (3, 3));
    let expected =
        [([0, 0], [-25.217391304348, -60.0]), ([1, 1], [0.0, 0.0]), ([0, 1], [4100.0 / 59.0, 3600.0 / 59.0])];
    for (iterate, (policy, values)) in solution.iterates.iter().zip(expected) {
        assert_eq!(iterate.policy, policy);
        assert_close(&iterate.values, &values, 1e-12);
    }
}

#[test]
fn factory() {
    let mdp = Factory::default().build().unwrap();
    let solution = solve(&mdp, &textbook_settings(Method::ValueIteration));
    assert_eq!(solution.iterations, 145);
    let by_steps_left = [([5.0, 0.0], 0), ([9.05, 0.0], 0), ([12.3305, 1.7015], 1)];
    for (iterate, (values, when_broken)) in solution.iterates.iter().zip(by_steps_left) {
        assert_close(&iterate.values, &values, 1e-13);
        assert_eq!(iterate.policy[1], when_broken);
    }
    let solution = solve_tightly(&mdp);
    assert_eq!(solution.policy, [0, 1]);
    assert_close(&solution.values, &[1645.0 / 41.0, 1195.0 / 41.0], 1e-10);
}

#[test]
fn two_state_chain() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).reward(2.0).outcome(0, 0.5).outcome(1, 0.5);
    builder.pair(1, 0).reward(1.0).outcome(1, 1.0);
    builder.labels().discount = Some(0.5);
    assert_close(&evaluate_policy(&builder.build().unwrap(), &[0, 0]), &[10.0 / 3.0, 2.0], 1e-11);
}

#[test]
fn near_or_far_flips_at_the_cube_root() {
    let (near, far, done) = (0, 1, 8);
    let mut builder = Builder::new(Sense::Maximize);
    for (action, path, reward) in [(near, &[1, 2][..], 3.0), (far, &[3, 4, 5, 6, 7], 10.0)] {
        builder.pair(0, action).outcome(path[0], 1.0);
        for &[here, next] in path.array_windows() {
            builder.pair(here, 0).outcome(next, 1.0);
        }
        builder.pair(path[path.len() - 1], 0).reward(reward).outcome(done, 1.0);
    }
    builder.terminal(done);
    let mdp = builder.build().unwrap();
    let solve_at =
        |discount| certmdp::solve(&mdp, Objective::Discounted(discount), &tight_settings()).unwrap();
    let flip = 0.6694329500821695;
    assert_eq!(solve_at(flip - 1e-10).action(0), Some(near));
    assert_eq!(solve_at(flip + 1e-10).action(0), Some(far));
    assert_close(&solve_at(flip).values[..1], &[3.0 * flip * flip], 1e-11);
}

#[test]
fn contraction_after_thirty_sweeps() {
    let mdp = Contraction::default().build().unwrap();
    let best = solve_tightly(&mdp);
    assert_eq!(best.policy, [0, 1]);
    assert_close(&best.values, &[15.84, 14.24], 1e-10);

    let settings = Settings { max_iterations: Some(30), ..textbook_settings(Method::ValueIteration) };
    let Err(Error::NotConverged(stopped)) = certmdp::solve(&mdp, get_objective(&mdp), &settings) else {
        panic!("30 sweeps are too few");
    };
    assert_eq!((stopped.stop, stopped.iterates.len()), (Stop::IterationLimit, 30));
    let last = &stopped.iterates[29];
    assert_close(&last.values, &[15.178697930907, 13.578697930907], 1e-12);
    let error = |sweep: usize| max_distance(&stopped.iterates[sweep - 1].values, &[15.84, 14.24]);
    let envelope = |sweep: usize| 0.9f64.powi(sweep as i32) * 15.84;
    assert_close(
        &[last.change, error(30), envelope(30)],
        &[0.073478007677, 0.661302069093, 0.671475947079],
        1e-12,
    );
    assert!((1..=30).all(|sweep| error(sweep) <= envelope(sweep)));
}

#[test]
fn forest_always_waits() {
    // Waiting at the two older ages has the same row, so their values differ by the reward of 4.
    let solution = solve_tightly(&Forest::default().build().unwrap());
    assert_eq!(solution.policy, [0, 0, 0]);
    assert_close(&solution.values, &[26.244, 29.484, 33.484], 1e-10);
}
