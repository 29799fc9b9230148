//! Checks a constrained solution: its totals by their residuals, and its optimality by weak Lagrangian duality.

use super::occupancy::Occupancy;
use super::state_errors::PolicyEstimate;
use super::{Expansion, Interval, Residuals, ValueVector};
use crate::model::WeightedPair;
use crate::{Certificate, Claim, Error, Layer, Mdp, PricedLimit, Program, Sense, Verdict};

/// A constraint may be violated by this fraction of the measure's largest total in a reachable state.
const RELATIVE_ALLOWANCE: f64 = 1e-9;
/// The violation must also be below this fraction of the constraint's bound, or of the expected total of the
/// measure's magnitude.
const MAX_RELATIVE_ALLOWANCE: f64 = 1e-6;

/// What is proven about a measure's total.
pub(crate) struct Total {
    pub(crate) error_bound: f64,
    pub(crate) is_within_limit: bool,
    /// Whether the totals by state solve the policy's linear system, to rounding.
    has_accurate_values: bool,
}

/// The residuals of `values` under the policy with these choices, and the bounds on its values that they prove.
fn bound_policy(
    mdp: &Mdp,
    discount: f64,
    choices_by_state: &[&[WeightedPair]],
    values: &[f64],
) -> Result<(Certificate, Vec<Residuals>), Error> {
    mdp.check_values(values)?;
    let vector = ValueVector { mdp, discount, layers: &[Layer { offset: 0.0, centred: values.to_vec() }] };
    let residuals = vector.map_states(|evaluator, state| {
        let terms = choices_by_state[state]
            .iter()
            .map(|choice| (choice.weight, evaluator.enclose_pair_residual(state, choice.pair)));
        let mixed_residual = enclose_mean(terms);
        Residuals { best: mixed_residual, chosen: mixed_residual, pair: choices_by_state[state][0].pair }
    })?;
    let mut certificate = vector.build_certificate(values, &residuals);
    PolicyEstimate { mdp, discount, choices: choices_by_state, values, residuals: &residuals }
        .tighten_bounds(&mut certificate)?;
    Ok((certificate, residuals))
}

/// Encloses the weighted mean of some intervals.
pub(super) fn enclose_mean(terms: impl Iterator<Item = (f64, Interval)>) -> Interval {
    let [mut weights, mut low, mut high] = <[Expansion; 3]>::default();
    let mut underflow = 0.0;
    for (weight, term) in terms {
        weights.add(weight);
        low.add_product(weight, term.low);
        high.add_product(weight, term.high);
        underflow += 1e-315;
    }
    let sum = Interval { low: low.enclose().low, high: high.enclose().high };
    if (sum.high - sum.low).is_finite() {
        sum.widen(underflow).divide(weights.enclose())
    } else {
        Interval { low: f64::NEG_INFINITY, high: f64::INFINITY }
    }
}

/// The largest proven violation at which a constraint still counts as satisfied. Unreachable states have no
/// influence.
fn compute_allowance(priced: &PricedLimit, amounts: &[f64], occupancy: &Occupancy, discount: f64) -> f64 {
    let (limit, rounding) = (priced.limit.amount.abs(), 64.0 * f64::EPSILON / (1.0 - discount));
    let (mut max_total, mut max_amount, mut expected_magnitude) = (limit, 0.0_f64, 0.0);
    for state in (0..occupancy.choices_by_state.len()).filter(|&state| occupancy.is_reachable[state]) {
        let min_visits = (occupancy.visits[state] - occupancy.error_bound).max(0.0);
        max_total = max_total.max(priced.values[state].abs());
        for choice in occupancy.choices_by_state[state] {
            max_amount = max_amount.max(amounts[choice.pair].abs());
            expected_magnitude += min_visits * choice.weight * amounts[choice.pair].abs();
        }
    }
    let floor = rounding * max_total.max(max_amount);
    let cap = MAX_RELATIVE_ALLOWANCE.max(rounding) * limit.max(expected_magnitude);
    // A bound of 0 provides no scale, yet the probabilities of a randomized policy are rounded.
    let cap = if limit == 0.0 { cap.max(floor) } else { cap };
    (RELATIVE_ALLOWANCE * max_total).max(floor).min(cap) + 1e-290
}

impl Program {
    fn enclose_start_value(&self, bounds: &Certificate) -> Interval {
        let term = |&(state, probability): &(usize, f64)| {
            (probability, Interval { low: bounds.lower[state], high: bounds.upper[state] })
        };
        enclose_mean(self.start.iter().map(term))
    }

    /// A total is the start value of any `v`, plus the residuals of `v` weighted by the exact visits. So a large
    /// residual in a state that is rarely visited does not widen the result.
    fn bound_total(
        &self,
        mdp: &Mdp,
        discount: f64,
        priced: &PricedLimit,
        occupancy: &Occupancy,
    ) -> Result<Total, Error> {
        let (limit, amounts) = (&priced.limit, priced.limit.amounts(mdp)?);
        let model = mdp.with_amounts(|pair| amounts[pair], Sense::Maximize)?;
        let (bounds, residuals) =
            bound_policy(&model, discount, &occupancy.choices_by_state, &priced.values)?;
        let (mut correction, mut max_residual) = (Interval::point(0.0), 0.0_f64);
        for state in (0..mdp.n_states()).filter(|&state| occupancy.is_reachable[state]) {
            correction = correction.add(residuals[state].chosen.scale(occupancy.visits[state]));
            max_residual = max_residual.max(residuals[state].chosen.magnitude());
        }
        let estimates =
            self.start.iter().map(|&(state, weight)| (weight, Interval::point(priced.values[state])));
        let weighted =
            enclose_mean(estimates).add(correction.widen((max_residual * occupancy.error_bound).next_up()));
        let uniform = self.enclose_start_value(&bounds);
        let total = Interval { low: uniform.low.max(weighted.low), high: uniform.high.min(weighted.high) };

        let excess =
            (limit.sign() * (total.low - limit.amount)).max(limit.sign() * (total.high - limit.amount));
        let chosen_amounts =
            occupancy.choices_by_state.iter().copied().flatten().map(|choice| &amounts[choice.pair]);
        let scale = priced
            .values
            .iter()
            .chain(chosen_amounts)
            .fold(limit.amount.abs() + 1e-280, |max, value| value.abs().max(max));
        Ok(Total {
            error_bound: (total.high - priced.total).max(priced.total - total.low).next_up(),
            is_within_limit: excess <= compute_allowance(priced, amounts, occupancy, discount),
            has_accurate_values: bounds.residual <= RELATIVE_ALLOWANCE * scale,
        })
    }

    /// `values` estimate the policy's values, and `witness` the optimal values of the Lagrangian model at the shadow
    /// prices.
    pub(crate) fn prove_bounds(
        &self,
        mdp: &Mdp,
        discount: f64,
        values: &[f64],
        witness: &[Layer],
    ) -> Result<(Certificate, Vec<Total>), Error> {
        let choices = self.validate_choices(mdp)?;
        let occupancy = self.bound_occupancy(mdp, discount, 1.0, &choices);
        let as_reward = |Interval { low, high }| {
            let (low, high) = mdp.sense().ordered(mdp.sense().signed(low), mdp.sense().signed(high));
            Interval { low, high }
        };
        let (mut totals, mut priced_limits) = (Vec::new(), Interval::point(0.0));
        let (mut limits, mut prices) = (Vec::new(), Vec::new());
        for priced in &self.limits {
            let limit = &priced.limit;
            totals.push(self.bound_total(mdp, discount, priced, &occupancy)?);
            // Any prices of at least 0 give a valid bound.
            let price = priced.shadow_price.max(0.0);
            priced_limits = priced_limits.add(Interval::point(limit.sign() * limit.amount).scale(price));
            limits.push(limit.clone());
            prices.push(price);
        }
        let lagrangian = mdp.build_lagrangian(1.0, &limits, &prices)?;
        let vector = ValueVector { mdp: &lagrangian, discount, layers: witness };
        let optimum = vector.build_certificate(
            values,
            &vector.map_states(|evaluator, state| evaluator.compute_residuals(state, None))?,
        );
        let (mut policy_bounds, _) = bound_policy(mdp, discount, &occupancy.choices_by_state, values)?;
        let best = as_reward(self.enclose_start_value(&optimum)).add(priced_limits);
        let loss = (best.high - as_reward(self.enclose_start_value(&policy_bounds)).low).next_up();
        policy_bounds.policy_loss_bound = if loss.is_nan() { f64::INFINITY } else { loss.max(0.0) };
        Ok((policy_bounds, totals))
    }

    pub(super) fn verify(&self, mdp: &Mdp, discount: f64, claim: &Claim) -> Result<Verdict, Error> {
        let (certificate, totals) = self.prove_bounds(mdp, discount, claim.values, claim.witness)?;
        let mut unsupported = claim.find_unsupported(&certificate, mdp);
        for (priced, proven) in self.limits.iter().zip(totals) {
            let PricedLimit { limit, total, error_bound, shadow_price, .. } = priced;
            if !proven.is_within_limit {
                unsupported.push(format!("the policy is not proven to have {limit}"));
            }
            if total.is_nan() || !proven.error_bound.le(error_bound) {
                unsupported.push(format!(
                    "the total of {} is claimed to be within {error_bound:?} of {total:?}, but only {:?} is proven",
                    limit.measure, proven.error_bound
                ));
            }
            if !proven.has_accurate_values {
                unsupported
                    .push(format!("the totals of {} by state are not those of the policy", limit.measure));
            }
            if !(0.0..).contains(shadow_price) {
                unsupported
                    .push(format!("the shadow price of {limit} is {shadow_price:?}; it must be at least 0"));
            }
        }
        let mut most_probable = vec![(0.0, crate::NO_ACTION); mdp.n_states()];
        for &(state, action, probability) in &self.policy {
            if probability > most_probable[state].0 {
                most_probable[state] = (probability, action as i32);
            }
        }
        let policy = most_probable.into_iter().map(|(_, action)| action).collect();
        Ok(Verdict { certificate, policy, unsupported })
    }
}
