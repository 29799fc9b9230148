use certmdp::{Objective, Policy, Settings, evaluate_columns};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::{DISCOUNTS, Mixture, compute_policy_values, exact, generate_small_model};
use crate::{assert_close, example};

#[test]
fn every_column_is_within_its_bounds() {
    let mut random = Pcg64::seed_from_u64(5);
    for _ in 0..150 {
        let (mdp, discount) = (generate_small_model(&mut random), *DISCOUNTS.choose(&mut random).unwrap());
        let max_action_count = random.random_range(1..=3);
        let uniform =
            |state| mdp.pairs(state).take(max_action_count).map(|pair| (pair, 1.0)).collect::<Vec<_>>();
        let mixture: Mixture = (0..mdp.n_states()).map(uniform).collect();
        let mut entries = Vec::new();
        for (state, choices) in mixture.iter().enumerate() {
            entries.extend(
                choices
                    .iter()
                    .filter_map(|&(pair, _)| Some((state, mdp.action(pair)?, 1.0 / choices.len() as f64))),
            );
        }
        let columns = [1e-6, 1.0, 1e6].map(|size| {
            (0..mdp.n_pairs()).map(|_| size * random.random_range(-1.0..1.0)).collect::<Vec<_>>()
        });
        let (policy, objective) = (Policy::Randomized(&entries), Objective::Discounted(discount));
        let slices = columns.each_ref().map(|column| &column[..]);
        let solutions = evaluate_columns(&mdp, policy, &slices, objective, &Settings::default()).unwrap();
        for (column, solution) in columns.iter().zip(solutions) {
            let rewards: Vec<f64> = (0..mdp.n_pairs())
                .filter(|&pair| mdp.action(pair).is_some())
                .map(|pair| column[pair])
                .collect();
            let values =
                compute_policy_values(&mdp.with_rewards(&rewards, mdp.sense()).unwrap(), &mixture, discount);
            let (lower, upper) = (&solution.certificate.lower, &solution.certificate.upper);
            assert!(
                values
                    .iter()
                    .enumerate()
                    .all(|(state, value)| exact(lower[state]) <= *value && *value <= exact(upper[state]))
            );
        }
    }
}

#[test]
fn columns_follow_the_criterion_and_must_be_finite() {
    let (mdp, policy, settings) = (example("drone"), Policy::Deterministic(&[0, 1]), Settings::default());
    let horizon = Objective::Horizon { stages: 7, discount: 1.0 };
    let periods = evaluate_columns(&mdp, policy, &[&[1.0; 4]], horizon, &settings).unwrap();
    assert_close(&periods[0].values, &[7.0, 7.0], 1e-12);
    let error = evaluate_columns(&mdp, policy, &[&[1.0; 4], &[0.0, 0.0, f64::NAN, 0.0]], horizon, &settings);
    assert!(error.unwrap_err().to_string().starts_with("state Low, action deliver: column 1"));
}
