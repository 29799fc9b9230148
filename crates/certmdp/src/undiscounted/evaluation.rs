//! Undiscounted policy evaluation, as the optimum of the Markov chain that the policy induces.

use itertools::Either;

use super::{solve_best_effort, solve_with_tolerance_fraction};
use crate::model::{WeightedPair, find_most_probable_pair};
use crate::{Detail, Error, Mdp, ModelError, Objective, Settings, Solution};

/// Evaluates the policy with these choices. Its loss is not bounded, as that would take a full solve.
pub(crate) fn evaluate(
    mdp: &Mdp,
    choices_by_state: &[&[WeightedPair]],
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    let pairs: Vec<u32> = choices_by_state.iter().copied().map(find_most_probable_pair).collect();
    let mut settings = Settings { initial_policy: None, ..settings.clone() };
    let mut solution = if choices_by_state.iter().all(|choices| choices.len() == 1) {
        solve_best_effort(&mdp.restrict_to_pairs(&pairs)?, objective, &settings)?
    } else {
        (settings.initial_values, settings.keep_iterates) = (None, false);
        if objective == Objective::Average {
            settings.tolerance = settings.tolerance.map(|tolerance| tolerance / 2.0);
        }
        // The gains of the two-step chain are doubled, and so are their errors.
        let fraction = if objective == Objective::Average { 0.5 } else { 1.0 };
        let mut solution = solve_with_tolerance_fraction(
            &build_two_step_chain(mdp, choices_by_state)?,
            objective,
            &settings,
            fraction,
        )?;
        restrict_to_original_states(&mut solution, mdp.n_states());
        solution
    };
    solution.policy = mdp.pairs_to_actions(&pairs);
    (solution.evaluated, solution.certificate.policy_loss_bound) = (true, f64::INFINITY);
    solution.certificate.witness.clear();
    Ok(solution)
}

/// The chain in which a period has two steps: one selects the action, and one makes the transition. Unlike a mixture
/// of rows, it keeps the model's rows exactly. The policy's probabilities are rescaled only if a model's would be.
fn build_two_step_chain(mdp: &Mdp, choices_by_state: &[&[WeightedPair]]) -> Result<Mdp, ModelError> {
    let mut names: Vec<_> =
        (0..mdp.n_states()).map(|state| mdp.labels().state_name(state).into_owned()).collect();
    let (mut selection_rows, mut rewards, mut selected_pairs) =
        (Vec::new(), vec![0.0; mdp.n_states()], Vec::new());
    for (state, choices) in choices_by_state.iter().enumerate() {
        if mdp.is_terminal(state) {
            selection_rows.push(vec![(state, 1.0)]);
            continue;
        }
        let sum: f64 = choices.iter().map(|choice| choice.weight).sum();
        let sum = if (sum - 1.0).abs() > choices.len() as f64 * f64::EPSILON { sum } else { 1.0 };
        selection_rows.push((names.len()..).zip(choices.iter().map(|choice| choice.weight / sum)).collect());
        for (choice, number) in choices.iter().zip(1..) {
            selected_pairs.push(choice.pair);
            rewards.push(mdp.reward(choice.pair));
            names.push(format!("{} (choice {number})", names[state]));
        }
    }
    let selection_steps = selection_rows.into_iter().map(|row| Either::Left(row.into_iter()));
    mdp.build_exact_chain(
        names,
        selection_steps.chain(selected_pairs.iter().map(|&pair| Either::Right(mdp.outcomes(pair)))),
        &rewards,
    )
}

/// Converts the solution of the two-step chain to the policy's.
fn restrict_to_original_states(solution: &mut Solution, n_states: usize) {
    let certificate = &mut solution.certificate;
    [&mut solution.values, &mut certificate.lower, &mut certificate.upper]
        .into_iter()
        .for_each(|vector| vector.truncate(n_states));
    if let Detail::Gain(gains) = &mut solution.detail {
        gains.truncate(n_states);
        // The bias of the transition steps exceeds that of the selection steps by one step's gain.
        solution.values.iter_mut().zip(&*gains).for_each(|(bias, gain)| *bias += gain / 2.0);
        let bounds = certificate.lower.iter_mut().chain(&mut certificate.upper);
        let scalars = [&mut certificate.error_bound, &mut certificate.residual]
            .into_iter()
            .chain(&mut solution.tolerance);
        gains.iter_mut().chain(bounds).chain(scalars).for_each(|per_step| *per_step *= 2.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Matrix, Options, Pairs, Policy};

    #[test]
    fn transition_steps_keep_the_model_rows_exactly() {
        // The row sum is within the tolerance for 20 entries, but not within that for its 16 non-zero ones.
        let mut row = [0.0625; 20];
        row[1..5].fill(0.0);
        row[0] += 18.0 * f64::EPSILON;
        let (states, actions): (Vec<u32>, Vec<u32>) = (0..40).map(|pair| (pair / 2, pair % 2)).unzip();
        let pairs = Pairs {
            n_states: 20,
            states: states[..].into(),
            actions: actions[..].into(),
            rewards: &[1.0; 40],
            transitions: Matrix::Dense(&row.repeat(40)),
            rows: None,
            available: None,
        };
        let mdp = Mdp::from_pairs(&pairs, Options::default()).unwrap();
        assert_eq!(mdp.outcomes(0).next(), Some((0, row[0])));
        let entries: Vec<_> = (0..40).map(|pair| (pair / 2, pair % 2, 0.5)).collect();
        let choices = mdp.build_choices(Policy::Randomized(&entries)).unwrap();
        let chain = build_two_step_chain(&mdp, &choices.chunks(2).collect::<Vec<_>>()).unwrap();
        assert!((0..40).all(|pair| chain.outcomes(20 + pair).eq(mdp.outcomes(pair))));
    }
}
