//! Continuous-time models, against closed forms and exact rational solutions.

use certmdp::analysis::{Chain, Episodes, compare, forecast, simulate};
use certmdp::{
    Builder, Error, Limit, Lumps, Matrix, Mdp, Measure, Method, ModelError, Objective, Options, Pairs,
    Policy, Sense, Settings, Side, Solution, evaluate, evaluate_columns, solve, solve_within,
};

use crate::common::exact;
use crate::{Exact, assert_close, assert_verified};

/// A state, an action, a row of rates, a reward rate and a lump on the decision.
pub(crate) type Row = (usize, usize, Vec<f64>, f64, f64);

pub(crate) fn build_model(
    rows: &[Row],
    transitions: Option<&[f64]>,
    options: Options,
) -> Result<Mdp, ModelError> {
    let (states, actions): (Vec<_>, Vec<_>) = rows.iter().map(|row| (row.0, row.1)).unzip();
    let (rewards, lumps): (Vec<_>, Vec<_>) = rows.iter().map(|row| (row.3, row.4)).unzip();
    let rates: Vec<f64> = rows.iter().flat_map(|row| row.2.clone()).collect();
    let pairs = Pairs {
        n_states: rows[0].2.len(),
        states: states[..].into(),
        actions: actions[..].into(),
        rewards: &rewards,
        transitions: Matrix::Dense(&rates),
        rows: None,
        available: None,
    };
    let lumps = Lumps { decisions: Some(&lumps), transitions: transitions.map(Matrix::Dense), measures: &[] };
    Mdp::from_rates(&pairs, lumps, options)
}

fn solve_and_verify(mdp: &Mdp, objective: Objective) -> Solution {
    let solution = solve(mdp, objective, &Settings::default()).unwrap();
    assert_verified(mdp, &solution);
    solution
}

const ARRIVAL: f64 = 3.0;
const SERVICE: f64 = 4.0;
const FEE: f64 = 2.5;
const CAPACITY: usize = 12;

/// M/M/1/K: action 1 admits arrivals, each of which pays the fee. A customer costs 1 per unit of time.
fn build_queue() -> Mdp {
    let (mut rows, mut fees) = (Vec::new(), Vec::new());
    for (length, admits) in
        (0..=CAPACITY).flat_map(|n| [(n, 0), (n, 1)]).filter(|&pair| pair != (CAPACITY, 1))
    {
        let indicator =
            |next: usize, amount: f64| move |state: usize| if state == next { amount } else { 0.0 };
        let (up, down) =
            (indicator(length + 1, ARRIVAL * admits as f64), indicator(length.wrapping_sub(1), SERVICE));
        rows.push((length, admits, (0..=CAPACITY).map(|n| up(n) + down(n)).collect(), -(length as f64), 0.0));
        fees.extend((0..=CAPACITY).map(indicator(length + 1, FEE)));
    }
    let waiting = Measure { name: "waiting".into(), amounts: rows.iter().map(|row: &Row| -row.3).collect() };
    build_model(&rows, Some(&fees), Options { measures: vec![waiting], ..Options::default() }).unwrap()
}

fn build_threshold_policy(limit: usize) -> Vec<i32> {
    (0..=CAPACITY).map(|length| i32::from(length < limit)).collect()
}

/// The truncated geometric stationary distribution under a threshold policy, the mean queue length and the gain.
fn compute_closed_form(limit: usize) -> (Vec<f64>, f64, f64) {
    let load = ARRIVAL / SERVICE;
    let get_probability = |n: usize| (1.0 - load) * load.powi(n as i32) / (1.0 - load.powi(limit as i32 + 1));
    let distribution: Vec<f64> =
        (0..=CAPACITY).map(|n| if n <= limit { get_probability(n) } else { 0.0 }).collect();
    let length: f64 =
        distribution.iter().enumerate().map(|(n, get_probability)| n as f64 * get_probability).sum();
    (distribution.clone(), length, FEE * ARRIVAL * (1.0 - distribution[limit]) - length)
}

#[test]
fn admission_control_has_the_best_threshold_of_the_closed_form() {
    let (mdp, settings) = (build_queue(), Settings::default());
    let best = (0..=CAPACITY)
        .max_by(|&a, &b| compute_closed_form(a).2.total_cmp(&compute_closed_form(b).2))
        .unwrap();
    let ((distribution, length, gain), solution) =
        (compute_closed_form(best), solve_and_verify(&mdp, Objective::Average));
    assert!((2..CAPACITY).contains(&best));
    assert_eq!(solution.policy[..=best], build_threshold_policy(best)[..=best]);
    assert_close(
        solution.certified_values(),
        &[gain; CAPACITY + 1],
        solution.certificate.error_bound + 1e-14,
    );
    // In the empty state, gain = arrival * (fee + bias(1) - bias(0)).
    assert_close(&[ARRIVAL * (FEE + solution.values[1] - solution.values[0])], &[gain], 1e-5);
    assert_close(&solution.q_values(&mdp, 0).unwrap()[1..2], &solution.values[..1], 1e-5);

    let visits = Chain::new(&mdp, Policy::Of(&solution)).unwrap().stationary(&[], None, &settings).unwrap();
    assert_close(&visits.by_state, &distribution, 1e-12);
    assert_close(&visits.totals, &[gain, length], 1e-11);
    let admit_all = build_threshold_policy(CAPACITY);
    let comparison =
        compare(&mdp, &[Policy::Deterministic(&admit_all)], Objective::Average, &[], None, &settings)
            .unwrap();
    let (assessment, gap) = (&comparison.assessments[1], gain - compute_closed_form(CAPACITY).2);
    assert_close(
        &[assessment.gap, assessment.differences.iter().map(|difference| difference.loss).sum()],
        &[gap; 2],
        1e-5,
    );
    assert_close(&assessment.visits, &compute_closed_form(CAPACITY).0, 1e-12);
}

#[test]
fn discounted_time_and_measures_are_in_the_users_units() {
    let (mdp, settings, objective) = (build_queue(), Settings::default(), Objective::DiscountRate(0.25));
    let admit_all = build_threshold_policy(CAPACITY);
    let policy = Policy::Deterministic(&admit_all);
    let assessment =
        &compare(&mdp, &[policy], objective, &[(0, 1.0)], None, &settings).unwrap().assessments[1];
    let waiting =
        evaluate_columns(&mdp, policy, &[&mdp.measures()[0].amounts], objective, &settings).unwrap();
    assert_close(&assessment.totals, &[assessment.value, waiting[0].values[0]], 1e-6);
    assert_close(
        &[assessment.differences.iter().map(|difference| difference.visits * difference.cost).sum()],
        &[assessment.gap],
        1e-6,
    );
    let program = solve(&mdp, objective, &Settings::with_method(Method::LinearProgram)).unwrap();
    let time =
        [&assessment.visits, &program.detail.program().unwrap().visits].map(|visits| visits.iter().sum());
    assert_close(&time, &[4.0; 2], 1e-8);
}

/// A server that is idle, busy or down: 900 events a second, and failures at 1e-5 a second. Action 1 repairs faster.
fn build_stiff_rows() -> Vec<Row> {
    vec![
        (0, 0, vec![0.0, 400.0, 1e-5], 0.0, 0.0),
        (1, 0, vec![500.0, 400.0, 1e-5], 7.0, 0.001),
        (2, 0, vec![1e-4, 0.0, 0.0], -1.0, 0.0),
        (2, 1, vec![1e-2, 0.0, 0.0], -2.0, -300.0),
    ]
}

/// Solves `(rho + q) v = (rho + q) k + r + sum of rate * v(next)` exactly, for one row in each state.
pub(crate) fn solve_exactly(rows: [&Row; 3], rho: &Exact) -> Vec<Exact> {
    let equation = |(state, _, rates, reward, lump): &Row| {
        let total_rate = rates.iter().map(|&rate| exact(rate)).sum::<Exact>() + rho;
        let mut terms: Vec<Exact> = rates.iter().map(|&rate| -exact(rate)).collect();
        terms[*state] += &total_rate;
        terms.push(exact(*reward) + total_rate * exact(*lump));
        terms
    };
    let mut system = rows.map(equation);
    for pivot in 0..3 {
        let pivot_row: Vec<Exact> = system[pivot].iter().map(|term| term / &system[pivot][pivot]).collect();
        for row in &mut system {
            let factor = row[pivot].clone();
            row.iter_mut().zip(&pivot_row).for_each(|(term, entry)| *term -= &factor * entry);
        }
        system[pivot] = pivot_row;
    }
    system.map(|row| row[3].clone()).into()
}

#[track_caller]
pub(crate) fn assert_brackets(solution: &Solution, values: &[Exact]) {
    for (state, value) in values.iter().enumerate() {
        let (lower, upper) = (solution.certificate.lower[state], solution.certificate.upper[state]);
        assert!(exact(lower) <= *value && *value <= exact(upper), "{state}: {solution:?}");
    }
}

#[test]
fn the_stiff_model_has_true_bounds_under_both_criteria() {
    let rows = build_stiff_rows();
    let (mdp, best) = (build_model(&rows, None, Options::default()).unwrap(), [&rows[0], &rows[1], &rows[3]]);
    for rate in [1e-3, 1e-5, 1.3e-7, 1.6e-9] {
        let objective = Objective::DiscountRate(rate);
        let solution = solve_and_verify(&mdp, objective);
        assert_eq!((solution.objective, solution.action(2)), (objective, Some(1)));
        assert_brackets(&solution, &solve_exactly(best, &exact(rate)));
        // A rounded discount would be off by 1e-16 * 900 / rate of the values.
        let tight = Settings { relative_tolerance: Some(1e-13), ..Settings::default() };
        assert_brackets(&solve(&mdp, objective, &tight).unwrap(), &solve_exactly(best, &exact(rate)));
        let slow = evaluate(&mdp, Policy::Deterministic(&[0, 0, 0]), objective, &tight).unwrap();
        assert_brackets(&slow, &solve_exactly([&rows[0], &rows[1], &rows[2]], &exact(rate)));
        assert_eq!(solution.optimal_actions(&mdp, 0).unwrap()[2], [1]);
    }
    // The gain is the limit of the discount rate times the values.
    let small_rate = exact(1e-40);
    let gains: Vec<Exact> =
        solve_exactly(best, &small_rate).iter().map(|value| value * &small_rate).collect();
    let average = solve_and_verify(&mdp, Objective::Average);
    assert!(average.certificate.error_bound <= 1e-7 && average.action(2) == Some(1));
    assert_brackets(&average, &gains);
}

#[test]
fn a_tolerance_beyond_a_discount_near_one_points_to_the_average() {
    let mdp = build_model(&build_stiff_rows(), None, Options::default()).unwrap();
    let get_solve_error = |mdp: &Mdp, objective, tolerance| {
        solve(mdp, objective, &Settings { tolerance: Some(tolerance), ..Settings::default() }).unwrap_err()
    };
    let error = get_solve_error(&mdp, Objective::DiscountRate(1e-9), 1e-9);
    assert!(matches!(&error, Error::NotConverged(best) if best.objective == Objective::DiscountRate(1e-9)));
    let drone = crate::example("drone");
    let errors = [
        error,
        get_solve_error(&mdp, Objective::DiscountRate(1e-15), 1.0),
        get_solve_error(&drone, Objective::Discounted(1.0 - 1e-9), 1e-9),
    ];
    for message in errors.map(|error| error.to_string()) {
        assert!(message.contains("too near 1") && message.contains("average"), "{message}");
    }
    assert!(!get_solve_error(&drone, Objective::Discounted(0.9), 1e-20).to_string().contains("average"));
}

#[test]
fn lump_is_paid_once_per_sojourn() {
    // The fast pair of state 2 makes most steps of state 0 fictitious. Its events at rate 3 are real.
    let rows = [(0, 0, vec![3.0, 2.0, 0.0], 1.0, 10.0), (2, 0, vec![0.0, 1000.0, -1000.0], 0.0, 0.0)];
    let lumps = [0.5, 7.0, 0.0, 0.0, 0.0, 99.0];
    let mdp = build_model(&rows, Some(&lumps), Options { terminals: vec![1], ..Options::default() }).unwrap();
    let flow = 1.0 + 3.0 * 0.5 + 2.0 * 7.0;
    for rate in [0.5, 1e6] {
        let solution = solve_and_verify(&mdp, Objective::DiscountRate(rate));
        assert_close(&solution.values, &[(flow + 10.0 * (5.0 + rate)) / (2.0 + rate), 0.0, 0.0], 1e-6);
        assert_close(&solution.q_values(&mdp, 0).unwrap(), &solution.values, 1e-6);
    }
    let stopped = mdp.until(&[1]).unwrap();
    assert_close(
        &solve_and_verify(&stopped, Objective::Total).values,
        &[(flow + 50.0) / 2.0, 0.0, 0.0],
        1e-6,
    );
    assert_eq!(mdp.rates(0, 0).collect::<Vec<_>>(), [(0, 3.0), (1, 2.0)]);
}

#[test]
fn reach_probability_follows_the_competing_rates() {
    let rows = [
        (0, 0, vec![5.0, 1.0, 3.0], 0.0, 0.0),
        (1, 0, vec![0.0; 3], 0.0, 0.0),
        (2, 0, vec![0.0; 3], 0.0, 4.0),
    ];
    let mdp = build_model(&rows, None, Options::default()).unwrap().until(&[1]).unwrap();
    assert_close(&solve_and_verify(&mdp, Objective::Reach(Sense::Maximize)).values, &[0.25, 1.0, 0.0], 1e-8);
    assert_close(&solve_and_verify(&mdp, Objective::DiscountRate(1.0)).values, &[2.4, 0.0, 4.0], 1e-7);
    let message = solve(&mdp, Objective::Total, &Settings::default()).unwrap_err().to_string();
    assert!(message.contains("state 2, action 0: the decision has a lump but no rates"), "{message}");
}

#[test]
fn discrete_time_operations_are_rejected() {
    let (mdp, settings, admit_all) = (build_queue(), Settings::default(), build_threshold_policy(CAPACITY));
    let (policy, rate) = (Policy::Deterministic(&admit_all), Objective::DiscountRate(0.1));
    let randomized_policy: Vec<_> =
        (0..CAPACITY).flat_map(|n| [(n, 0, 0.5), (n, 1, 0.5)]).chain([(CAPACITY, 0, 1.0)]).collect();
    let limit = Limit { measure: "waiting".into(), side: Side::AtMost, amount: 1.0 };
    let get_error_message = |objective| solve(&mdp, objective, &settings).unwrap_err().to_string();
    for (message, expected) in [
        (get_error_message(Objective::Discounted(0.9)), "give `discount_rate`"),
        (get_error_message(Objective::Horizon { stages: 3, discount: 1.0 }), "`horizon` requires"),
        (get_error_message(Objective::Soft { discount: 0.9, temperature: 1.0 }), "`temperature` requires"),
        (get_error_message(Objective::DiscountRate(0.0)), "must be from"),
        (solve(&crate::example("drone"), rate, &settings).unwrap_err().to_string(), "has probabilities"),
        (solve_within(&mdp, rate, &[limit], &[(0, 1.0)], &settings).unwrap_err().to_string(), "a limit"),
        (
            evaluate(&mdp, Policy::Randomized(&randomized_policy), rate, &settings).unwrap_err().to_string(),
            "randomized",
        ),
        (
            forecast(&mdp, policy.into(), &[(0, 1.0)], 3, 1.0, false, &settings).unwrap_err().to_string(),
            "a forecast",
        ),
        (
            simulate(&mdp, &[policy.into()], &Episodes::default(), &settings).unwrap_err().to_string(),
            "a simulation",
        ),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn invalid_rates_are_reported_with_their_pair() {
    for (rates, expected) in [
        ([-3.0, 2.0], "the diagonal is -3, but the other rates sum to 2"),
        ([0.0, -2.0], "the rate to state 1 is -2"),
        ([f64::NAN, 1.0], "the rate to state 0 is NaN"),
        ([0.0, f64::INFINITY], "the rate to state 1 is inf"),
    ] {
        let options = Options { terminals: vec![1], ..Options::default() };
        let error = build_model(&[(0, 0, rates.into(), 0.0, 0.0)], None, options).unwrap_err();
        assert!(error.message.contains(&format!("state 0, action 0: {expected}")), "{error}");
    }
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).outcome(0, 900.0);
    assert!(builder.build().unwrap_err().message.contains("from_rates"));
}
