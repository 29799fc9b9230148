use std::ops::ControlFlow;
use std::sync::Arc;

use certmdp::lqr::{Error, Feedback, Problem};

use crate::{assert_error, assert_near};

const IDENTITY: [[f64; 2]; 2] = [[1.0, 0.0], [0.0, 1.0]];

fn build_scalar_problem(a: f64, b: f64, q: f64, r: f64) -> Problem {
    Problem::new([[a]], [[b]], [[q]], [[r]])
}

fn build_cart_problem() -> Problem {
    let problem = Problem::new([[1.0, 1.0], [0.0, 1.0]], [[0.5], [1.0]], IDENTITY, [[0.5]]);
    Problem { noise: Some([[0.1, 0.0], [0.0, 0.1]].into()), ..problem }
}

#[track_caller]
fn assert_solves(problem: &Problem, cost_matrix: &[f64], gain: &[f64]) {
    let regulator = problem.solve().unwrap();
    assert_near(regulator.cost_matrix.entries(), cost_matrix, 1e-12);
    assert_near(regulator.gain.entries(), gain, 1e-12);
    assert!(regulator.residual < 1e-13 && regulator.error_estimate < 1e-12, "{regulator:?}");
}

#[test]
fn cart_matches_the_textbook_values() {
    // By stages left: the gain, X11, X12, X22 and the constant.
    let table = [
        (1, [0.0, 0.0, 1.0, 0.0, 1.0, 0.0]),
        (2, [0.285714285714, 0.857142857143, 1.857142857143, 0.571428571429, 1.714285714286, 0.2]),
        (3, [0.461538461538, 1.076923076923, 2.164835164835, 0.813186813187, 1.945054945055, 0.557142857143]),
        (4, [0.498915401302, 1.117859725235, 2.219088937093, 0.859002169197, 1.988430947216, 0.968131868132]),
        (5, [0.504470283041, 1.124102469079, 2.226015657572, 0.865242970306, 1.994672719692, 1.388883856563]),
        (
            200,
            [0.505189259103, 1.124986535795, 2.226861548466, 0.866025403784, 1.995505969790, 83.724861476325],
        ),
    ];
    let schedule = build_cart_problem().solve_for(200).unwrap();
    for (remaining_stages, [k1, k2, x11, x12, x22, constant]) in table {
        assert_near(schedule.gains[200 - remaining_stages].entries(), &[k1, k2], 1e-12);
        assert_near(schedule.cost_matrices[200 - remaining_stages].entries(), &[x11, x12, x12, x22], 1e-12);
        assert_near(&[schedule.constants[200 - remaining_stages]], &[constant], 1e-12);
    }
    assert_solves(&build_cart_problem(), schedule.cost_matrices[0].entries(), schedule.gains[0].entries());
    assert_eq!(Problem { noise: None, ..build_cart_problem() }.solve_for(200).unwrap().gains, schedule.gains);
}

#[test]
fn solve_selects_the_stabilizing_solution() {
    assert_solves(&build_scalar_problem(2.0, 1.0, 0.0, 1.0), &[3.0], &[1.5]);
}

#[test]
fn singular_matrices_are_solved() {
    let delay = Problem::new([[0.0, 2.0], [0.0, 0.0]], [[0.0], [1.0]], IDENTITY, [[1.0]]);
    assert_solves(&delay, &[1.0, 0.0, 0.0, 5.0], &[0.0, 0.0]);
    assert_solves(&build_scalar_problem(2.0, 1.0, 1.0, 0.0), &[1.0], &[2.0]);
    assert_solves(&build_scalar_problem(0.5, 1.0, 0.0, 1.0), &[0.0], &[0.0]);
    let duplicate_inputs = Problem::new([[2.0]], [[1.0, 1.0]], [[1.0]], [[0.0; 2]; 2]);
    assert_solves(&duplicate_inputs, &[1.0], &[1.0, 1.0]);
    let zero_control_cost = build_scalar_problem(2.0, 1.0, 1.0, 0.0).solve_for(2).unwrap();
    assert_eq!([zero_control_cost.gains[0][(0, 0)], zero_control_cost.gains[1][(0, 0)]], [2.0, 0.0]);
    assert!(build_scalar_problem(2.0, 1.0, 0.0, 0.0).solve().unwrap().spectral_radius < 1.0);
}

#[test]
fn symmetry_is_needed_only_up_to_rounding() {
    let c = [0.3, 0.7, 0.1];
    let mut q = c.map(|row| c.map(|column| row * column));
    let a = [[0.9, 1.0, 0.0], [0.0, 0.9, 1.0], [0.0, 0.0, 1.1]];
    let solve = |q| Problem::new(a, [[0.0], [0.0], [1.0]], q, [[1.0]]).solve();
    let exact = solve(q).unwrap();
    q[0][1] += 1e-12;
    assert_near(solve(q).unwrap().gain.entries(), exact.gain.entries(), 1e-10);
    q[0][1] = 1.0;
    assert_error(solve(q), "state_cost must be symmetric, but [0, 1] is 1 and [1, 0] is 0.21");
}

#[test]
fn noise_without_a_discount_has_an_average_cost() {
    let noisy = Problem { noise: Some([[1.0]].into()), ..build_scalar_problem(1.0, 1.0, 1.0, 1.0) };
    let (regulator, golden) = (noisy.solve().unwrap(), 1f64.midpoint(5f64.sqrt()));
    assert_near(&[regulator.cost_matrix[(0, 0)], regulator.average_cost.unwrap()], &[golden; 2], 1e-14);
    assert_eq!(regulator.constant, f64::INFINITY);
    assert_eq!(build_scalar_problem(1.0, 1.0, 1.0, 1.0).solve().unwrap().constant, 0.0);

    let discounted = Problem { discount: 0.9, ..noisy };
    let (limit, long) = (discounted.solve().unwrap(), discounted.solve_for(400).unwrap());
    assert_near(&[limit.constant], &[long.constants[0]], 1e-12);
    assert_eq!(limit.average_cost, None);
}

#[test]
fn poor_scaling_loses_no_precision() {
    let regulator = build_scalar_problem(1.0, 1e-10, 1.0, 1.0).solve().unwrap();
    assert!((regulator.cost_matrix[(0, 0)] - (1e10 + 0.5)).abs() <= regulator.error_estimate);
    assert!(regulator.error_estimate < 1e-4);
}

#[test]
fn discounting_compensates_for_an_uncontrollable_mode() {
    let problem = Problem::new([[1.0, 0.0], [0.0, 0.5]], [[0.0], [1.0]], IDENTITY, [[1.0]]);
    let regulator = Problem { discount: 0.9, ..problem.clone() }.solve().unwrap();
    assert_near(regulator.cost_matrix.entries(), &[10.0, 0.0, 0.0, 1.125822], 5e-7);
    assert_near(&[regulator.spectral_radius], &[1.0], 1e-15);
    assert_error(problem.solve(), "not stabilizable");
}

#[test]
fn errors_identify_why_no_solution_exists() {
    assert_eq!(
        build_scalar_problem(2.0, 0.0, 1.0, 1.0).solve(),
        Err(Error::NotStabilizable { modulus: 2.0 })
    );
    assert_error(build_scalar_problem(2.0, 0.0, 1.0, 1.0).solve(), "a discount below 0.25");
    assert_eq!(build_scalar_problem(1.0, 1.0, 0.0, 1.0).solve(), Err(Error::Marginal));
    assert_eq!(build_scalar_problem(0.5, 1.0, -1.0, -1.0).solve(), Err(Error::Unbounded));
    assert_eq!(build_scalar_problem(0.5, 1.0, 1.0, -1.0).solve_for(1), Err(Error::Unbounded));
    assert!(matches!(build_scalar_problem(2.0, 0.0, 1.0, 1.0).solve_for(600), Err(Error::Overflow(_))));
}

#[test]
fn invalid_input_is_rejected() {
    let wide = Problem { input: [[0.5, 1.0]].into(), ..build_cart_problem() };
    assert_error(wide.solve(), "B is 1 by 2, but must be 2 by 2");
    assert_error(build_scalar_problem(f64::NAN, 1.0, 1.0, 1.0).solve(), "A[0, 0] is NaN");
    assert_error(Problem { discount: 1.5, ..build_cart_problem() }.solve(), "between 0 and 1, not 1.5");
    assert_error(
        Problem { noise: Some([[1.0, 2.0], [2.0, 1.0]].into()), ..build_cart_problem() }.solve(),
        "negative variance",
    );
    assert_error(
        Problem { terminal_cost: Some(IDENTITY.into()), ..build_cart_problem() }.solve(),
        "needs a horizon",
    );
    assert_error(build_cart_problem().solve_for(usize::MAX), "GB of memory");
    let stopped = Problem { progress: Some(Arc::new(|_| ControlFlow::Break(()))), ..build_cart_problem() };
    assert_eq!(stopped.solve(), Err(Error::Interrupted));
}

#[test]
fn simulated_costs_are_the_predicted_ones() {
    let problem = Problem {
        cross_cost: Some([[0.2], [-0.1]].into()),
        terminal_cost: Some([[3.0, 1.0], [1.0, 2.0]].into()),
        noise: Some([[0.4, 0.2], [0.2, 0.1]].into()),
        discount: 0.9,
        ..build_cart_problem()
    };
    let schedule = problem.solve_for(6).unwrap();
    let total = |problem: &Problem, seed| {
        problem.simulate(Feedback::ByStage(&schedule.gains), &[1.0, 0.0], seed).unwrap().total_cost
    };
    let noiseless_cost = schedule.cost_matrices[0][(0, 0)];
    assert_near(&[total(&Problem { noise: None, ..problem.clone() }, 0)], &[noiseless_cost], 1e-13);
    let mean = (0..4000).map(|seed| total(&problem, seed)).sum::<f64>() / 4000.0;
    assert_near(&[mean], &[noiseless_cost + schedule.constants[0]], 0.25);
    assert!(schedule.constants[0] > 5.0);
}
