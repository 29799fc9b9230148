//! Constrained solves and the linear program.

use certmdp::{
    Builder, Detail, Error, Limit, Mdp, Method, Objective, Sense, Settings, Solution, solve, solve_within,
};
use itertools::Itertools;
use num_rational::BigRational as Exact;
use num_traits::Signed;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::{Mixture, compute_policy_values, exact, generate_small_model};
use crate::{assert_close, assert_verified, example, sign, unsupported};

fn solve_constrained(mdp: &Mdp, discount: f64, limits: &[Limit]) -> Result<Solution, Error> {
    solve_within(mdp, Objective::Discounted(discount), limits, &[(0, 1.0)], &Settings::default())
}

/// A random model with measures "0", "1", ..., and for each measure the model that has it as its reward.
fn build_random_model(count: usize, random: &mut Pcg64) -> (Mdp, Vec<Mdp>) {
    let base = generate_small_model(random);
    let mut builder = Builder::new(base.sense());
    let mut amounts = vec![Vec::new(); count];
    (0..count).for_each(|index| _ = builder.add_measure(index.to_string()));
    for state in 0..base.n_states() {
        for pair in base.pairs(state) {
            let Some(action) = base.action(pair) else {
                builder.terminal(state);
                continue;
            };
            let mut copy = builder.pair(state, action);
            base.outcomes(pair).for_each(|(next, p)| _ = copy.outcome(next, p));
            copy.reward(base.reward(pair));
            for (index, amounts) in amounts.iter_mut().enumerate() {
                amounts.push(f64::from(random.random_range(-1..4)));
                copy.measure(index, amounts[amounts.len() - 1]);
            }
        }
    }
    let mdp = builder.build().unwrap();
    let measure_models =
        amounts.iter().map(|amounts| mdp.with_rewards(amounts, Sense::Maximize).unwrap()).collect();
    (mdp, measure_models)
}

pub fn extract_mixture(mdp: &Mdp, solution: &Solution) -> Mixture {
    let mut mixture = vec![Vec::new(); mdp.n_states()];
    for &(state, action, probability) in &solution.detail.program().unwrap().policy {
        mixture[state].push((mdp.find_pair(state, action).unwrap(), probability));
    }
    (0..mdp.n_states())
        .filter(|&state| mdp.is_terminal(state))
        .for_each(|index| mixture[index].push((mdp.pairs(index).start, 1.0)));
    mixture
}

#[test]
fn one_constraint_matches_exact_enumeration() {
    let (mut random, mut counts) = (Pcg64::seed_from_u64(6), [0; 3]);
    for _ in 0..200 {
        let ((mdp, measure_models), discount) =
            (build_random_model(1, &mut random), *[0.0, 0.5, 0.9, 0.999].choose(&mut random).unwrap());
        let policies = (0..mdp.n_states()).map(|state| mdp.pairs(state).take(3)).multi_cartesian_product();
        if mdp.n_pairs() > 8 {
            continue;
        }
        let totals = |mixture: &Mixture| {
            (
                sign(&mdp) * &compute_policy_values(&mdp, mixture, discount)[0],
                compute_policy_values(&measure_models[0], mixture, discount).remove(0),
            )
        };
        let vertices: Vec<_> = policies
            .map(|pairs| totals(&pairs.into_iter().map(|pair| vec![(pair, 1.0)]).collect()))
            .collect();
        let amount = random.random_range(-0.5..2.5) / (1.0 - discount);
        // The optimum is a feasible vertex, or the point at the limit between a feasible and an infeasible one.
        let (feasible, infeasible): (Vec<_>, Vec<_>) =
            vertices.iter().partition(|vertex| vertex.1 <= exact(amount));
        let on_boundary = feasible
            .iter()
            .cartesian_product(&infeasible)
            .map(|(a, b)| &a.0 + (&b.0 - &a.0) * (exact(amount) - &a.1) / (&b.1 - &a.1));
        let optimum: Option<Exact> = on_boundary.chain(feasible.iter().map(|vertex| vertex.0.clone())).max();
        let (solution, optimum) =
            match (solve_constrained(&mdp, discount, &[Limit::at_most("0", amount)]), optimum) {
                (Err(Error::Infeasible(_)), None) => {
                    counts[0] += 1;
                    continue;
                }
                (Ok(solution), Some(optimum)) => (solution, optimum),
                other => panic!("{other:?}\n{mdp:?}"),
            };
        let ((value, total), priced) =
            (totals(&extract_mixture(&mdp, &solution)), &solution.detail.program().unwrap().limits[0]);
        assert!(optimum - &value <= exact(solution.certificate.policy_loss_bound));
        assert!(
            (sign(&mdp) * value - exact(solution.values[0])).abs() <= exact(solution.certificate.error_bound)
        );
        assert!((&total - exact(priced.total)).abs() <= exact(priced.error_bound));
        assert!(total <= exact(amount + 1e-11 / (1.0 - discount)));
        counts[1 + usize::from(priced.shadow_price > 0.0)] += 1;
        assert_verified(&mdp, &solution);
    }
    assert!(counts.iter().all(|&count| count >= 5), "{counts:?}");
}

#[test]
fn constraints_around_a_known_policy_are_satisfied_and_verified() {
    let mut random = Pcg64::seed_from_u64(7);
    for _ in 0..400 {
        let ((mdp, measure_models), discount) =
            (build_random_model(3, &mut random), *[0.3, 0.9, 0.99].choose(&mut random).unwrap());
        let uniform: Mixture =
            (0..mdp.n_states()).map(|state| mdp.pairs(state).map(|pair| (pair, 1.0)).collect()).collect();
        let total = |index: usize| {
            num_traits::ToPrimitive::to_f64(
                &compute_policy_values(&measure_models[index], &uniform, discount)[0],
            )
            .unwrap()
        };
        let slack = *[1e-6, 0.1].choose(&mut random).unwrap();
        let limits = [
            Limit::at_most("0", total(0) + slack),
            Limit::at_least("1", total(1) - slack),
            Limit::at_most("2", total(2) + slack),
            Limit::at_least("2", total(2) - slack),
        ];
        let solution =
            solve_constrained(&mdp, discount, &limits).unwrap_or_else(|error| panic!("{error:?}\n{mdp:?}"));
        assert_verified(&mdp, &solution);
    }
}

#[test]
fn the_shadow_price_is_the_slope_of_the_optimum() {
    let mdp = example("scheduler");
    let program = |amount| {
        solve_constrained(&mdp, 0.99, &[Limit::at_most("energy", amount)])
            .unwrap()
            .detail
            .program()
            .unwrap()
            .clone()
    };
    let unconstrained = program(1e9);
    assert_close(
        &[unconstrained.value, unconstrained.limits[0].shadow_price],
        &[253.85525303467386, 0.0],
        1e-7,
    );
    let amount = 0.9 * unconstrained.limits[0].total;
    let (tight, looser) = (program(amount), program(amount + 1e-3));
    assert_close(&[tight.limits[0].total], &[amount], 1e-9);
    assert_close(&[(tight.value - looser.value) / 1e-3], &[tight.limits[0].shadow_price], 1e-4);
    assert!(tight.limits[0].shadow_price > 0.0 && tight.policy.len() == mdp.n_states() + 1);
    let error = solve_constrained(&mdp, 0.99, &[Limit::at_most("energy", 1.0)]).unwrap_err().to_string();
    assert_eq!(
        error,
        "the constraints cannot be met: no policy has energy at most 1.0 (the best on its own is 233.9)"
    );
}

#[test]
fn the_checker_detects_a_violated_constraint_and_a_wrong_price() {
    let mdp = example("scheduler");
    let solution = solve_constrained(&mdp, 0.99, &[Limit::at_most("energy", 400.0)]).unwrap();
    for (has_wrong_price, message) in [(true, "policy loss bound"), (false, "not proven to have energy")] {
        let mut edited = solution.clone();
        let Detail::Program(program) = &mut edited.detail else { unreachable!() };
        if has_wrong_price {
            program.limits[0].shadow_price *= 2.0
        } else {
            program.limits[0].limit.amount -= 0.01
        }
        assert!(unsupported(&mdp, &edited).concat().contains(message));
    }
}

#[test]
fn the_linear_program_gives_the_optimum_and_its_occupancies() {
    let settings = Settings::with_method(Method::LinearProgram);
    let mut builder = Builder::new(Sense::Maximize);
    for (pair, reward) in [1.0, 2.0, 4.0, 3.0, 5.0, 6.0].into_iter().enumerate() {
        builder.pair(pair / 2, pair % 2).reward(reward).outcome(pair / 2, 1.0);
    }
    let self_loops = solve(&builder.build().unwrap(), Objective::Discounted(0.5), &settings).unwrap();
    assert_close(&self_loops.values, &[4.0, 8.0, 12.0], 1e-12);
    assert_eq!(self_loops.policy, [1, 0, 1]);
    assert_close(&self_loops.detail.program().unwrap().visits, &[2.0 / 3.0; 3], 1e-12);

    let scheduler = solve(&example("scheduler"), Objective::Discounted(0.99), &settings).unwrap();
    assert!(
        scheduler.techniques.contains(&certmdp::Technique::InteriorPoint) && scheduler.work.evaluations == 1,
        "{scheduler:?}"
    );
    let drone = solve(&example("drone"), Objective::Discounted(0.9), &settings).unwrap();
    let occupancy: Vec<_> =
        drone.detail.program().unwrap().occupancy().map(|(.., occupancy)| occupancy).collect();
    assert_close(&occupancy, &[410.0 / 59.0, 180.0 / 59.0], 1e-12);
}

#[test]
fn constrained_values_may_be_far_below_the_unconstrained_ones() {
    for unconstrained_reward in [0.0, 1.0] {
        let mut builder = Builder::new(Sense::Maximize);
        let wear = builder.add_measure("wear");
        builder.pair(0, 0).reward(-2e-6).measure(wear, 1.0).outcome(0, 0.3).outcome(1, 0.7);
        builder.pair(0, 1).measure(wear, 2.0).outcome(0, 0.875).outcome(1, 0.125);
        builder.pair(0, 2).reward(unconstrained_reward).measure(wear, 1e9).outcome(0, 1.0);
        builder.pair(1, 0).measure(wear, 4.0).outcome(0, 0.875).outcome(1, 0.125);
        builder.pair(1, 1).reward(-5e-6).outcome(1, 0.5).outcome(0, 0.5);
        let mdp = builder.build().unwrap();
        let solution = solve_constrained(&mdp, 0.5, &[Limit::at_most("wear", 3.0)]).unwrap();
        assert!(solution.certificate.policy_loss_bound <= 1e-12);
    }
}
