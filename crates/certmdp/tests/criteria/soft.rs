use certmdp::{Builder, Mdp, Method, Objective, Sense, Settings, examples, log_choice_probabilities, solve};
use num_traits::{Signed, ToPrimitive};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::{DISCOUNTS, compute_policy_values, exact, generate_small_model, get_best_solution};
use crate::{assert_close, assert_verified, example, unsupported};

fn soft_objective(discount: f64, temperature: f64) -> Objective {
    Objective::Soft { discount, temperature }
}

fn build_single_state(rewards: &[f64], sense: Sense) -> Mdp {
    let mut builder = Builder::new(sense);
    rewards
        .iter()
        .enumerate()
        .for_each(|(action, &reward)| _ = builder.pair(0, action).reward(reward).outcome(0, 1.0));
    builder.build().unwrap()
}

#[test]
fn one_state_has_its_closed_form_at_any_temperature() {
    for temperature in [1e-300, 1e-9, 1e-3, 1.0, 1e6, 1e200] {
        for (sense, sign) in [(Sense::Maximize, 1.0), (Sense::Minimize, -1.0)] {
            let mdp = build_single_state(&[2.0 * sign, sign, -1e300 * sign], sense);
            let solution = solve(&mdp, soft_objective(0.75, temperature), &Settings::default()).unwrap();
            let log_sum = (-1.0 / temperature).exp().ln_1p();
            let value = 4.0 * sign * (2.0 + temperature * log_sum);
            assert_close(&solution.values, &[value], solution.certificate.error_bound);
            let log_probabilities = log_choice_probabilities(&mdp, &solution).unwrap();
            assert_close(
                &log_probabilities[..2],
                &[-log_sum, -1.0 / temperature - log_sum],
                1e-12 * (1.0 + 1.0 / temperature),
            );
            assert_verified(&mdp, &solution);
        }
    }
}

#[test]
fn random_models_converge_and_are_verified() {
    let mut random = Pcg64::seed_from_u64(3);
    for _ in 0..1500 {
        let (mdp, discount) = (generate_small_model(&mut random), *DISCOUNTS.choose(&mut random).unwrap());
        let objective = soft_objective(discount, 10f64.powi(random.random_range(-12..=9)));
        let method = *[Method::Auto, Method::PolicyIteration].choose(&mut random).unwrap();
        let max_iterations = Some(if random.random_bool(0.2) { 2 } else { 200 });
        let solution = get_best_solution(solve(
            &mdp,
            objective,
            &Settings { max_iterations, ..Settings::with_method(method) },
        ));
        assert!(solution.converged() || max_iterations == Some(2), "{mdp:?}\n{solution:?}");
        assert!(solution.iterations < 200, "{mdp:?}\n{solution:?}");
        assert_verified(&mdp, &solution);
    }
}

#[test]
fn the_logit_policy_earns_the_values_with_its_entropy() {
    let mut random = Pcg64::seed_from_u64(4);
    for _ in 0..100 {
        let (mdp, temperature) = (generate_small_model(&mut random), random.random_range(0.1..3.0));
        let solution = solve(&mdp, soft_objective(0.9, temperature), &Settings::default()).unwrap();
        let log_probabilities = log_choice_probabilities(&mdp, &solution).unwrap();
        let (sign, mut rewards) = (crate::sign(&mdp).to_f64().unwrap(), vec![0.0; mdp.n_inputs()]);
        for (pair, log) in log_probabilities.iter().enumerate() {
            mdp.input_position(pair)
                .into_iter()
                .for_each(|k| rewards[k] = mdp.reward(pair) - sign * temperature * log);
        }
        let mixture = (0..mdp.n_states())
            .map(|state| mdp.pairs(state).map(|pair| (pair, log_probabilities[pair].exp())).collect());
        let earned =
            compute_policy_values(&mdp.with_rewards(&rewards, mdp.sense()).unwrap(), &mixture.collect(), 0.9);
        let size = solution.values.iter().fold(1.0_f64, |size, value| size.max(value.abs()));
        let allowed =
            solution.certificate.error_bound + solution.certificate.policy_loss_bound + 1e-14 * size;
        assert!(
            earned
                .iter()
                .zip(&solution.values)
                .all(|(earned, &value)| (earned - exact(value)).abs() <= exact(allowed))
        );
    }
}

#[test]
fn newton_steps_are_few_and_agree_with_value_iteration() {
    let mdp = example("scheduler");
    let [newton, plain] = [Method::PolicyIteration, Method::ValueIteration]
        .map(|method| solve(&mdp, soft_objective(0.99, 1.0), &Settings::with_method(method)).unwrap());
    assert_close(&newton.values, &plain.values, 2e-6);
    assert!(newton.iterations <= 10 && plain.iterations > 500, "{} {}", newton.iterations, plain.iterations);
    let mut edited = newton;
    edited.certificate.witness[0].centred[3] += 1e-3;
    assert!(!unsupported(&mdp, &edited).is_empty());
}

#[test]
fn a_low_temperature_gives_the_plain_optimum_in_few_steps() {
    let mdp = examples::find("forest").unwrap().build(&[("states", "5000")]).unwrap();
    let plain = solve(&mdp, Objective::Discounted(0.999), &Settings::default()).unwrap();
    let low_temperature = solve(&mdp, soft_objective(0.999, 1e-12), &Settings::default()).unwrap();
    assert_close(&low_temperature.values, &plain.values, 3e-6);
    assert!(low_temperature.iterations < 12);
}

#[test]
fn a_forecast_follows_the_logit_policy() {
    use certmdp::analysis::{Rule, forecast};

    let (mdp, settings) = (crate::example("drone"), Settings::default());
    let solution = solve(&mdp, Objective::Soft { discount: 0.9, temperature: 5.0 }, &settings).unwrap();
    let logit = solution.randomized_policy(&mdp).unwrap().unwrap();
    let totals = |rule: Rule| forecast(&mdp, rule, &[(0, 1.0)], 9, 1.0, false, &settings).unwrap().totals;
    assert_eq!(totals((&solution).into()), totals(certmdp::Policy::Randomized(&logit).into()));
    assert_ne!(totals((&solution).into()), totals(certmdp::Policy::Deterministic(&solution.policy).into()));
}

#[test]
fn a_state_without_entropy_meets_the_default_tolerance_at_any_temperature() {
    for (discount, temperature) in [(0.999999, 100.0), (1.0 - 1e-9, 100.0), (0.9, 1e9), (0.999, 1e12)] {
        let mut builder = Builder::new(Sense::Maximize);
        builder.pair(0, 0).outcome(0, 1.0);
        builder.pair(0, 1).outcome(0, 1.0);
        builder.pair(1, 0).reward(1.0 - discount).outcome(1, 1.0);
        let mdp = builder.build().unwrap();
        let solution = solve(&mdp, soft_objective(discount, temperature), &Settings::default()).unwrap();
        let (lower, upper) = (&solution.certificate.lower, &solution.certificate.upper);
        assert!(lower[1] <= 1.0 && 1.0 <= upper[1] && upper[1] - lower[1] <= 1e-6, "{solution:?}");
        let expected = temperature * std::f64::consts::LN_2 / (1.0 - discount);
        assert_close(&solution.values[..1], &[expected], solution.certificate.error_bound);
        assert_verified(&mdp, &solution);
    }
}

#[test]
fn entropy_that_cancels_the_rewards_is_bounded_to_the_default_tolerance() {
    // The value is `t (ln 2 - LN_2) / (1 - g)`, so it consists of the constant's rounding error alone.
    const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;
    let (discount, temperature) = (1.0 - 0.5_f64.powi(20), 2.0_f64.powi(36));
    let mdp = build_single_state(&[-temperature * std::f64::consts::LN_2; 2], Sense::Maximize);
    let solution = solve(&mdp, soft_objective(discount, temperature), &Settings::default()).unwrap();
    let expected = temperature * LN_2_REMAINDER / (1.0 - discount);
    assert!(solution.certificate.error_bound <= 1e-6 * expected);
    assert_close(&solution.values, &[expected], solution.certificate.error_bound);
    assert_verified(&mdp, &solution);
}
