//! Forward propagation of the state distribution (the Chapman-Kolmogorov equation), with the expected amounts of
//! each period.

use certmdp_linalg::vector::add_multiple;

use super::chain::totals;
use super::{Result, Rule, ValueQuantity, check_result_size, initial_distribution};
use crate::model::WeightedPair;
use crate::monitor::SolveMonitor;
use crate::{Horizon, Mdp, Objective, Settings};

/// Expected counts and amounts. Each table has a row for each period, the first being period 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forecast {
    /// The expected count in each state at the beginning of each period, and after the last. Empty unless `by_state`
    /// is set.
    pub states: Vec<f64>,
    /// The expected count that takes each action.
    pub actions: Vec<f64>,
    /// The amount of each of the [`quantities`](super::quantities), and then of a [`ValueQuantity`] if one was given.
    pub amounts: Vec<f64>,
    /// The sum of each quantity over the periods.
    pub totals: Vec<f64>,
    /// The same, with period `t` weighted by `discount^t`.
    pub discounted_totals: Vec<f64>,
    /// The count in each state after the last period.
    pub ending: Vec<f64>,
}

impl Forecast {
    /// Adds the expected terminal value to both totals of the reward or cost, and returns it undiscounted. `mdp` and
    /// `discount` must be those of the forecast.
    pub fn add_terminal_values(&mut self, mdp: &Mdp, values: &[f64], discount: f64) -> Result<f64> {
        Horizon { terminal_values: Some(values), ..Horizon::new(mdp, 1, discount) }.validate()?;
        let (expected_value, periods) = (
            initial_distribution::compute_expectation(&self.ending, values),
            self.amounts.len() / self.totals.len(),
        );
        self.totals[0] += expected_value;
        self.discounted_totals[0] += discount.powf(periods as f64) * expected_value;
        Ok(expected_value)
    }
}

/// Propagates `start` under a policy. Its weights can be probabilities or counts, and are not normalised.
///
/// ```
/// use certmdp::{Policy, Settings, analysis::forecast, examples::Drone};
///
/// let (drone, policy) = (Drone::default().build()?, Policy::Deterministic(&[0, 1]));
/// let fleet = forecast(&drone, policy.into(), &[(0, 50.0)], 1, 1.0, true, &Settings::default())?;
/// assert_eq!((fleet.states, fleet.amounts), (vec![50.0, 0.0, 30.0, 20.0], vec![500.0]));
/// # Ok::<(), certmdp::analysis::AnalysisError>(())
/// ```
pub fn forecast(
    mdp: &Mdp,
    rule: Rule,
    start: &[(usize, f64)],
    periods: usize,
    discount: f64,
    by_state: bool,
    settings: &Settings,
) -> Result<Forecast> {
    forecast_value(mdp, rule, start, periods, (discount, None), by_state, settings)
}

/// [`forecast`], with `value_quantity` as an additional quantity. An initial state that is a target counts in period
/// 0.
pub fn forecast_value(
    mdp: &Mdp,
    rule: Rule,
    start: &[(usize, f64)],
    periods: usize,
    (discount, value_quantity): (f64, Option<ValueQuantity>),
    by_state: bool,
    settings: &Settings,
) -> Result<Forecast> {
    mdp.require_periods("a forecast")?;
    Objective::from_discount(discount)?;
    let (n_actions, n_quantities) =
        (mdp.n_actions(), 1 + mdp.measures().len() + usize::from(value_quantity.is_some()));
    let column_count = n_actions + n_quantities + if by_state { mdp.n_states() } else { 0 };
    let remedy = if by_state { "take fewer periods, or omit the states" } else { "take fewer periods" };
    check_result_size((periods as f64 + 1.0) * column_count as f64, remedy)?;
    let zeros = vec![0.0; n_quantities];
    let mut forecast = Forecast { totals: zeros.clone(), discounted_totals: zeros, ..Forecast::default() };
    forecast.actions = vec![0.0; periods * n_actions];
    forecast.amounts.reserve_exact(periods * n_quantities);
    forecast.states.reserve_exact(if by_state { (periods + 1) * mdp.n_states() } else { 0 });
    forecast.ending = propagate_counts(
        mdp,
        rule,
        initial_distribution::build_dense_counts(mdp, start)?,
        periods,
        settings,
        |period, choices, counts| {
            if by_state {
                forecast.states.extend(counts);
            }
            for choice in choices.iter().filter(|choice| counts[choice.state] != 0.0) {
                if let Some(action) = mdp.action(choice.pair) {
                    forecast.actions[period * n_actions + action] += choice.weight * counts[choice.state];
                }
            }
            let mut amounts = totals(mdp, choices, counts);
            amounts.extend(value_quantity.map(|quantity| {
                let initial_states = 0..if period == 0 { counts.len() } else { 0 };
                let initial =
                    initial_states.map(|state| counts[state] * quantity.get_initial_amount(mdp, state));
                quantity.compute_expected_amount(mdp, choices, counts) + initial.sum::<f64>()
            }));
            add_multiple(&mut forecast.totals, 1.0, &amounts);
            add_multiple(&mut forecast.discounted_totals, discount.powf(period as f64), &amounts);
            forecast.amounts.extend(amounts);
        },
    )?;
    forecast.states.extend(forecast.ending.iter().filter(|_| by_state));
    Ok(forecast)
}

/// Calls `visit` with each period, its choices and its counts. Returns the counts after the last.
pub(super) fn propagate_counts(
    mdp: &Mdp,
    rule: Rule,
    mut counts: Vec<f64>,
    periods: usize,
    settings: &Settings,
    mut visit: impl FnMut(usize, &[WeightedPair], &[f64]),
) -> Result<Vec<f64>> {
    let (stages, mut monitor) = (rule.count_stages(mdp, Some(periods))?, SolveMonitor::new(settings));
    let (mut choices, mut next) = (rule.list_choices(mdp, 0)?, vec![0.0; counts.len()]);
    for period in 0..periods {
        if (1..stages).contains(&period) {
            choices = rule.list_choices(mdp, period)?;
        }
        visit(period, &choices, &counts);
        // Dropping tiny counts keeps the tail of the distribution from decaying to slow subnormal numbers.
        for choice in choices.iter().filter(|choice| counts[choice.state] > 1e-290) {
            let count = choice.weight * counts[choice.state];
            mdp.outcomes(choice.pair).for_each(|(state, p)| next[state] += count * p);
        }
        std::mem::swap(&mut counts, &mut next);
        next.fill(0.0);
        monitor.count_sweep(counts.len())?;
    }
    Ok(counts)
}
