//! The independent checker. It uses none of the solvers' kernels or error bounds, and computes every residual that
//! can affect the result exactly. From the Bellman residuals it derives the MacQueen bounds (MacQueen, 1966). Only
//! the undiscounted criteria and uniformisation are delegated, to `undiscounted` and `rates`.

mod ball;
mod constraints;
mod exact;
mod fields;
mod occupancy;
mod rates;
mod soft;
mod stage_enclosure;
mod stages;
mod state_errors;

use certmdp_linalg::backend::Parallelism;

use crate::error::check_len;
use crate::interrupt::InterruptToken;
use crate::rates::UniformizedProblem;
use crate::{Certificate, Claim, Detail, Error, Horizon, Layer, Mdp, ModelError, Objective, Verdict};
use exact::{Expansion, Interval};

const STATES_PER_JOB: usize = 512;

/// Derives bounds from a claim's witness or, without one, from its values, and compares them with any that
/// it claims. The values and the policy may come from any tool.
pub fn verify(mdp: &Mdp, objective: Objective, claim: &Claim) -> Result<Verdict, Error> {
    let uniformized = UniformizedProblem::new(mdp, objective)?;
    let rates = objective.discount_rate().map(|discount_rate| (mdp, discount_rate));
    let (mdp, objective) = uniformized
        .as_ref()
        .map_or((mdp, objective), |uniformized| (&uniformized.mdp, uniformized.objective));
    let mut verdict = verify_bounds(mdp, objective, rates, claim)?;
    let duration = uniformized.as_ref().map_or(1.0, |uniformized| uniformized.duration);
    verdict.unsupported.extend(fields::check_fields(mdp, objective, duration, claim)?);
    Ok(verdict)
}

/// `rates` has the original model and the discount rate, if `mdp` and `objective` are their uniformisation.
fn verify_bounds(
    mdp: &Mdp,
    objective: Objective,
    rates: Option<(&Mdp, f64)>,
    claim: &Claim,
) -> Result<Verdict, Error> {
    if objective.is_undiscounted() {
        let verdict = crate::undiscounted::verify(mdp, objective, claim);
        crate::interrupt::check_interrupt()?;
        return verdict;
    }
    let discount = objective.discount()?;
    if let Some(stages) = objective.horizon() {
        let terminal_values = claim.detail.and_then(Detail::stages).map(|tables| &tables.terminal_values[..]);
        return Horizon { terminal_values, ..Horizon::new(mdp, stages, discount) }.verify(claim);
    }
    validate_claim(mdp, claim)?;
    if let (Objective::Discounted(_), Some(program)) = (objective, claim.detail.and_then(Detail::limited)) {
        rates.map_or(Ok(()), |(original, _)| original.require_periods("a constraint on a measure"))?;
        return program.verify(mdp, discount, claim);
    }
    let value_layers = [Layer { offset: 0.0, centred: claim.values.to_vec() }];
    let vector = ValueVector {
        mdp,
        discount,
        layers: if claim.witness.is_empty() { &value_layers } else { claim.witness },
    };
    let given_pairs = claim.policy.map(|policy| mdp.actions_to_pairs(policy)).transpose()?;
    let residuals = vector.map_states(|evaluator, state| {
        let given_pair = given_pairs.as_ref().map(|pairs| pairs[state] as usize);
        match (objective.temperature(), rates) {
            (Some(temperature), _) => evaluator.compute_soft_residuals(state, given_pair, temperature),
            (None, Some((original, discount_rate))) => {
                evaluator.maximize_residuals(state, given_pair, |evaluator, pair| {
                    evaluator.enclose_rate_residual(original, discount_rate, state, pair)
                })
            }
            (None, None) => evaluator.compute_residuals(state, given_pair),
        }
    })?;
    let certificate = vector.build_certificate(claim.values, &residuals);
    let policy = residuals.iter().map(|state| mdp.transitions.actions[state.pair]).collect();
    Ok(Verdict { unsupported: claim.find_unsupported(&certificate, mdp), certificate, policy })
}

fn validate_claim(mdp: &Mdp, claim: &Claim) -> Result<(), ModelError> {
    mdp.check_values(claim.values)?;
    for bounds in [claim.lower, claim.upper].into_iter().flatten() {
        check_len("bounds", bounds.len(), mdp.n_states(), "states")?;
    }
    claim.witness.iter().try_for_each(|layer| {
        mdp.check_values(&layer.centred)?;
        mdp.check_values(&vec![layer.offset; mdp.n_states()])
    })
}

/// The value vector at which residuals are evaluated: the exact sum of `layers`.
#[derive(Clone, Copy)]
struct ValueVector<'a> {
    mdp: &'a Mdp,
    discount: f64,
    layers: &'a [Layer],
}

impl ValueVector<'_> {
    /// Fails only on an [interrupt](crate::interrupt).
    fn map_states<T: Send + Clone>(
        self,
        check: impl Fn(&mut ResidualEvaluator, usize) -> T + Sync,
    ) -> Result<Vec<T>, ModelError> {
        let interrupt = InterruptToken::for_current_thread();
        let Self { mdp, discount, layers } = self;
        let check_states = |first: usize| -> Vec<T> {
            if interrupt.check().is_err() {
                return Vec::new();
            }
            let mut evaluator = ResidualEvaluator { mdp, discount, layers, sums: Default::default() };
            (first..mdp.n_states().min(first + STATES_PER_JOB))
                .map(|state| check(&mut evaluator, state))
                .collect()
        };
        let blocks = Parallelism::ALL.map((0..mdp.n_states()).step_by(STATES_PER_JOB), check_states);
        interrupt.check().map(|()| blocks.concat())
    }

    /// The MacQueen bounds on the fixed point, and on the error of `values` as an estimate of it.
    fn build_certificate(self, values: &[f64], residuals: &[Residuals]) -> Certificate {
        let Self { mdp, discount, layers } = self;
        let (n_states, sense) = (mdp.n_states(), mdp.sense());
        let compute_hull = |get_interval: fn(&Residuals) -> Interval| Interval {
            low: residuals.iter().map(|state| get_interval(state).low).fold(f64::INFINITY, f64::min),
            high: residuals.iter().map(|state| get_interval(state).high).fold(f64::NEG_INFINITY, f64::max),
        };
        // The geometric tail: `discount / (1 - discount)` times the extreme residuals.
        let one_minus_discount = Interval::point(1.0).add(Interval::point(-discount));
        let bound_tail = |range: Interval| {
            range.scale(discount).divide(Interval {
                low: one_minus_discount.low.max(f64::EPSILON / 2.0),
                ..one_minus_discount
            })
        };
        let (best_tail, chosen_tail) =
            (bound_tail(compute_hull(|state| state.best)), bound_tail(compute_hull(|state| state.chosen)));

        let (mut lower, mut upper) = (vec![0.0; n_states], vec![0.0; n_states]);
        let (mut error_bound, mut policy_loss_bound, mut sum) = (0.0_f64, 0.0_f64, Expansion::default());
        for (state, Residuals { best, chosen, .. }) in residuals.iter().enumerate() {
            if !mdp.is_terminal(state) {
                let gap = best.add(best_tail);
                let mut enclose_shifted_value = |gap: f64| {
                    sum.clear();
                    sum.add(sense.signed(gap));
                    layers
                        .iter()
                        .flat_map(|layer| [layer.offset, layer.centred[state]])
                        .for_each(|term| sum.add(term));
                    if gap.is_finite() { sum.enclose() } else { Interval::point(sense.signed(gap)) }
                };
                let (low, high) = sense.ordered(gap.low, gap.high);
                (lower[state], upper[state]) =
                    (enclose_shifted_value(low).low, enclose_shifted_value(high).high);
                policy_loss_bound = policy_loss_bound.max((gap.high - chosen.add(chosen_tail).low).next_up());
            }
            let value = values[state];
            error_bound = error_bound.max((value - lower[state]).max(upper[state] - value).next_up());
        }
        let best = compute_hull(|state| state.best);
        let residual = best.high.max(-best.low);
        Certificate { lower, upper, error_bound, policy_loss_bound, residual, witness: Vec::new() }
    }
}

/// `Q - v` in one state, as rewards to maximise.
#[derive(Clone, Copy)]
struct Residuals {
    best: Interval,
    /// The residual of `pair`, which is the policy's pair or else a greedy one.
    chosen: Interval,
    pair: usize,
}

struct ResidualEvaluator<'a> {
    mdp: &'a Mdp,
    discount: f64,
    layers: &'a [Layer],
    sums: [Expansion; 3],
}

impl ResidualEvaluator<'_> {
    /// The exact residual, or the screening interval if the exact computation overflows.
    fn enclose_pair_residual(&mut self, state: usize, pair: usize) -> Interval {
        let exact = self.enclose_exact_residual(state, pair);
        if (exact.high - exact.low).is_finite() { exact } else { self.screen_residual(state, pair) }
    }

    fn compute_residuals(&mut self, state: usize, given_pair: Option<usize>) -> Residuals {
        self.maximize_residuals(state, given_pair, |evaluator, pair| {
            evaluator.enclose_pair_residual(state, pair)
        })
    }

    /// `enclose_residual` is called for `given_pair`, and for the pairs that screening does not eliminate.
    fn maximize_residuals(
        &mut self,
        state: usize,
        given_pair: Option<usize>,
        enclose_residual: impl Fn(&mut Self, usize) -> Interval,
    ) -> Residuals {
        let pairs = self.mdp.available_pairs(state);
        let screened: Vec<(usize, Interval)> =
            pairs.map(|pair| (pair, self.screen_residual(state, pair))).collect();
        let threshold = screened.iter().map(|(_, residual)| residual.low).fold(f64::NEG_INFINITY, f64::max);
        let minus_infinity = Interval::point(f64::NEG_INFINITY);
        let mut result = Residuals {
            best: minus_infinity,
            chosen: minus_infinity,
            pair: given_pair.unwrap_or(screened[0].0),
        };
        for (pair, _) in screened
            .into_iter()
            .filter(|&(pair, screened)| screened.high >= threshold || Some(pair) == given_pair)
        {
            let residual = enclose_residual(self, pair);
            result.best = Interval {
                low: result.best.low.max(residual.low),
                high: result.best.high.max(residual.high),
            };
            if given_pair.map_or(residual.low > result.chosen.low, |given_pair| given_pair == pair) {
                (result.chosen, result.pair) = (residual, pair);
            }
        }
        result
    }

    /// The residual in plain arithmetic with a relative margin of 1e-5, which exceeds the rounding error and the
    /// row-sum error of any row that fits in a model. It eliminates pairs that are clearly suboptimal.
    fn screen_residual(&self, state: usize, pair: usize) -> Interval {
        let reward = self.mdp.reward(pair);
        let (mut total, mut magnitude) = (reward, reward.abs());
        for Layer { offset, centred } in self.layers {
            let (mut expectation, mut absolute_expectation) = (0.0, 0.0);
            for (next, p) in self.mdp.outcomes(pair) {
                expectation += p * centred[next];
                absolute_expectation += p * centred[next].abs();
            }
            let offset_residual = (1.0 - self.discount) * offset;
            total += self.discount * expectation - centred[state] - offset_residual;
            magnitude += absolute_expectation + centred[state].abs() + offset_residual.abs();
        }
        let total = self.mdp.sense().signed(total).clamp(f64::MIN, f64::MAX);
        Interval::point(total).widen(1e-5 * magnitude.min(f64::MAX) + 1e-300)
    }

    /// `r + g (sum of p v(next)) / (sum of p) - v(state)`, exact until the division.
    fn enclose_exact_residual(&mut self, state: usize, pair: usize) -> Interval {
        self.sums.iter_mut().for_each(Expansion::clear);
        let [row_sum, expectation, total] = &mut self.sums;
        let mut product_count = 0;
        for (next, p) in self.mdp.outcomes(pair) {
            row_sum.add(p);
            self.layers.iter().for_each(|layer| expectation.add_product(p, layer.centred[next]));
            product_count += self.layers.len();
        }
        total.add_multiple(row_sum, self.mdp.reward(pair));
        for layer in self.layers {
            expectation.add_multiple(row_sum, layer.offset);
            total.add_multiple(row_sum, -layer.offset);
            total.add_multiple(row_sum, -layer.centred[state]);
        }
        total.add_multiple(expectation, self.discount);
        let underflow = (product_count + 1) as f64 * 1e-315;
        let residual = total.enclose().widen(underflow).divide(row_sum.enclose());
        let sense = self.mdp.sense();
        let (low, high) = sense.ordered(sense.signed(residual.low), sense.signed(residual.high));
        Interval { low, high }
    }
}
