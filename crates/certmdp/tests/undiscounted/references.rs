//! Published values, and edge cases of the undiscounted criteria.

use certmdp::examples::{Rover, Sailing, Scheduler};
use certmdp::{
    Builder, Claim, Detail, Mdp, Method, Objective, Sense, Settings, Solution, StoppingRule, solve, verify,
};

/// A state, and one of its actions: the reward, and the next states with their probabilities.
type Row<'a> = (usize, f64, &'a [(usize, f64)]);

/// A state without rows is terminal.
fn build_model(sense: Sense, n_states: usize, rows: &[Row]) -> Mdp {
    let mut builder = Builder::new(sense);
    for state in 0..n_states {
        let state_rows: Vec<_> = rows.iter().filter(|row| row.0 == state).collect();
        if state_rows.is_empty() {
            builder.terminal(state);
        }
        for (action, (_, reward, outcomes)) in state_rows.into_iter().enumerate() {
            let mut pair = builder.pair(state, action);
            outcomes.iter().for_each(|&(next, p)| _ = pair.outcome(next, p));
            pair.reward(*reward);
        }
    }
    builder.build().unwrap()
}

fn build_stay_or_exit_model(sense: Sense, stay_reward: f64, exit_reward: f64) -> Mdp {
    build_model(sense, 2, &[(0, stay_reward, &[(0, 1.0)]), (0, exit_reward, &[(1, 1.0)])])
}

fn build_cycle(rewards: &[f64]) -> Mdp {
    let next: Vec<_> = (0..rewards.len()).map(|state| [((state + 1) % rewards.len(), 1.0)]).collect();
    let rows: Vec<_> = (0..rewards.len()).map(|state| (state, rewards[state], &next[state][..])).collect();
    build_model(Sense::Maximize, rewards.len(), &rows)
}

fn solve_with_defaults(mdp: &Mdp, objective: Objective) -> Solution {
    solve(mdp, objective, &Settings::default()).unwrap()
}

fn get_error_message(mdp: &Mdp) -> String {
    solve(mdp, Objective::Total, &Settings::default()).unwrap_err().to_string()
}

#[track_caller]
pub fn assert_encloses(solution: &Solution, state: usize, value: f64, rounding: f64) {
    let (lower, upper) = (solution.certificate.lower[state], solution.certificate.upper[state]);
    assert!(lower - rounding <= value && value <= upper + rounding, "{value} is not in [{lower}, {upper}]");
}

#[track_caller]
fn assert_first_state(mdp: &Mdp, value: f64, action: i32) {
    let solution = solve_with_defaults(mdp, Objective::Total);
    assert_encloses(&solution, 0, value, 0.0);
    assert_eq!(solution.policy[0], action);
}

#[test]
fn total_reward_handles_cycles_of_every_sign() {
    use Sense::*;
    assert_first_state(&build_model(Maximize, 2, &[(0, -2.0, &[(0, 0.75), (1, 0.25)])]), -8.0, 0);
    assert_first_state(&build_stay_or_exit_model(Maximize, 0.0, 1.0), 1.0, 1);
    assert_first_state(&build_stay_or_exit_model(Minimize, 0.0, 3.0), 0.0, 0);
    assert_first_state(&build_stay_or_exit_model(Minimize, 0.0, 3.0).until(&[1]).unwrap(), 3.0, 1);
    assert_first_state(&build_stay_or_exit_model(Maximize, 1.0, 5.0), f64::INFINITY, 0);
    assert_first_state(&build_stay_or_exit_model(Maximize, -1.0, -1.0), -1.0, 1);
    assert!(
        get_error_message(&build_stay_or_exit_model(Maximize, 1.0, 5.0).until(&[1]).unwrap())
            .starts_with("state 0: no policy is optimal")
    );
    assert!(get_error_message(&build_cycle(&[1.0, -1.0])).starts_with("states 0, 1: the total is undefined"));
    assert!(get_error_message(&build_cycle(&[0.1, 0.2, -0.3])).contains("cancel on average"));
}

#[test]
fn a_cycle_with_mixed_signs_is_classified_by_its_gain() {
    assert_first_state(&build_cycle(&[1.0, -0.999_999]), f64::INFINITY, 0);
    assert_first_state(&build_cycle(&[1.0, -1.000_001]), f64::NEG_INFINITY, 0);
    let mixed_sign_rows =
        [(0, 0.0, &[(1, 0.5), (2, 0.5)][..]), (1, 1.0, &[(1, 1.0)]), (2, -1.0, &[(2, 1.0)])];
    assert!(
        get_error_message(&build_model(Sense::Maximize, 3, &mixed_sign_rows))
            .starts_with("state 0: the total is undefined")
    );
}

#[test]
fn average_reward_handles_periodic_and_multichain_models() {
    let periodic = solve_with_defaults(&build_cycle(&[0.0, 2.0]), Objective::Average);
    (0..2).for_each(|state| assert_encloses(&periodic, state, 1.0, 0.0));
    assert!((periodic.values[0] + 0.5).abs() < 1e-7 && (periodic.values[1] - 0.5).abs() < 1e-7);
    let multichain = build_model(Sense::Maximize, 2, &[(0, 0.0, &[(0, 1.0)]), (1, 2.0, &[(1, 1.0)])]);
    assert_eq!(solve_with_defaults(&multichain, Objective::Average).detail, Detail::Gain(vec![0.0, 2.0]));
}

#[test]
fn the_bias_breaks_ties_in_the_gain() {
    let rows =
        [(0, -5.0, &[(1, 1.0)][..]), (0, 7.0, &[(2, 1.0)]), (1, 1.0, &[(1, 1.0)]), (2, 1.0, &[(2, 1.0)])];
    let solution = solve_with_defaults(&build_model(Sense::Maximize, 3, &rows), Objective::Average);
    assert_eq!(solution.policy[0], 1);
    assert!((solution.values[0] - 6.0).abs() < 1e-7);
}

#[test]
fn sailing_matches_the_published_values() {
    for (shift, minutes) in [(0.0, 93.509667991878), (0.1, 84.082823235635)] {
        let mdp = Sailing { shift, ..Sailing::default() }.build().unwrap();
        assert_eq!(mdp.n_states(), 7056);
        let rule = Some((StoppingRule::Residual, 1e-9));
        let textbook = Settings { stopping_rule: rule, ..Settings::with_method(Method::ValueIteration) };
        for settings in [Settings::default(), textbook] {
            let solution = solve(&mdp, Objective::Total, &settings).unwrap();
            assert_encloses(&solution, mdp.labels().start[0].0, minutes, 1e-8);
            assert!(solution.certificate.error_bound < 1e-6);
        }
    }
}

#[test]
fn the_cemetery_gives_the_discounted_values() {
    for (mdp, discount) in
        [(Scheduler::default().build().unwrap(), 0.99), (Rover::default().build().unwrap(), 0.9)]
    {
        let discounted = solve_with_defaults(&mdp, Objective::Discounted(discount));
        let total = solve_with_defaults(&mdp.with_cemetery(discount).unwrap(), Objective::Total);
        for (state, &value) in discounted.values.iter().enumerate() {
            assert_encloses(&total, state, value, discounted.certificate.error_bound + 1e-10);
        }
        assert_eq!(total.policy[..mdp.n_states()], discounted.policy);
    }
}

#[test]
fn targets_stop_a_discounted_process_too() {
    let stopped = build_cycle(&[1.0, 2.0, 4.0]).until(&[2]).unwrap();
    let solution = solve_with_defaults(&stopped, Objective::Discounted(0.5));
    [2.0, 2.0, 0.0]
        .into_iter()
        .enumerate()
        .for_each(|(state, value)| assert_encloses(&solution, state, value, 0.0));
    assert_eq!(solution.action(2), None);
}

#[test]
fn verify_rejects_claims_that_the_witness_does_not_prove() {
    let mdp = Sailing { size: 6, ..Sailing::default() }.build().unwrap();
    let solution = solve_with_defaults(&mdp, Objective::Total);
    let (claim, check) =
        (Claim::from(&solution), |claim: &Claim| verify(&mdp, Objective::Total, claim).unwrap());
    let raised: Vec<f64> = solution.certificate.lower.iter().map(|lower| lower + 1e-3).collect();
    assert!(!check(&Claim { lower: Some(&raised), ..claim }).confirmed());
    let default_policy: Vec<i32> = (0..mdp.n_states())
        .map(|state| mdp.action(mdp.pairs(state).start).map_or(-1, |a| a as i32))
        .collect();
    assert!(!check(&Claim { policy: Some(&default_policy), ..claim }).confirmed());
    let rounded: Vec<f64> = solution.values.iter().map(|value| (value * 1e4).round() / 1e4).collect();
    let bound = check(&Claim { values: &rounded, ..Claim::default() }).certificate.error_bound;
    assert!((4e-5..0.01).contains(&bound), "{bound}");
}

#[test]
fn a_big_m_penalty_does_not_affect_other_states() {
    let (to_0, to_1, to_2, to_3) = (&[(0, 1.0)][..], &[(1, 1.0)][..], &[(2, 1.0)][..], &[(3, 1.0)][..]);
    for (reward, value) in [(1.0, 0.0), (3.0, f64::INFINITY)] {
        let rows = [(0, reward, to_1), (0, 0.0, to_2), (0, 0.0, to_3), (1, -2.0, to_0), (2, -1e15, to_0)];
        assert_encloses(
            &solve_with_defaults(&build_model(Sense::Maximize, 4, &rows), Objective::Total),
            0,
            value,
            0.0,
        );
    }
    let rows = [(0, 1.0, to_0), (1, 0.0, &[(0, 0.5), (2, 0.5)]), (2, -1e15, to_2)];
    assert_encloses(
        &solve_with_defaults(&build_model(Sense::Maximize, 3, &rows), Objective::Average),
        1,
        0.5 - 5e14,
        0.0,
    );
    let penalized = build_model(Sense::Maximize, 2, &[(0, -1e300, to_1)]).until(&[1]).unwrap();
    assert_eq!(solve_with_defaults(&penalized, Objective::Reach(Sense::Maximize)).values, [1.0, 1.0]);
}
