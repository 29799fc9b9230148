//! Which solvers `AutoLinearSolver` selects.

use certmdp_linalg::solver::LinearSolverKind::{self, *};
use certmdp_linalg::solver::{
    AutoLinearSolver, AutoOptions, InnerTolerance, SolveContext, SolveOutcome, Workspace,
};
use certmdp_linalg::{LinearOperator, MinMax};

use crate::fixtures::{LimitedMonitor, Structure, TestOperator, add_correction};

const AUTOMATIC: AutoOptions =
    AutoOptions { requested_kind: None, is_memory_limited: false, outer_iteration_cost: 2 };

/// Solves a system to full accuracy, and returns the kinds that ran.
fn solve_and_list_kinds(
    operator: &TestOperator,
    options: AutoOptions,
    max_bytes: usize,
) -> Vec<LinearSolverKind> {
    let mut solver = AutoLinearSolver::new(options, &operator.properties());
    let monitor = &mut LimitedMonitor { remaining_calls: 20_000, max_bytes };
    let mut context = SolveContext { workspace: &mut Workspace::default(), monitor };
    let (expected, rhs) = operator.generate_system();
    let mut x = vec![0.0; rhs.len()];
    solver.inspect_operator(operator);
    for _ in 0..200 {
        let mut correction = operator.compute_residual(&rhs, &x);
        if correction.residual_range.span() < 1e-12 {
            break;
        }
        let tolerance = InnerTolerance {
            target_span: 0.0,
            min_span: 1e-13,
            max_krylov_span: 0.0,
            best_span: f64::INFINITY,
        };
        if solver.solve(operator, &mut correction, tolerance, &mut context).unwrap()
            != SolveOutcome::Discarded
        {
            add_correction(&correction, &mut x);
        }
    }
    assert!(MinMax::of_change(&x, &expected).span() < 1e-7);
    solver.history().iter().map(|&(kind, _)| kind).collect()
}

#[test]
fn selection_follows_the_structure() {
    let cases: [(_, _, &[LinearSolverKind]); 4] = [
        (Structure::Random, 30, &[Richardson]),
        (Structure::Deterministic, 30, &[FunctionalGraph]),
        (Structure::Banded, 30, &[SkylineLu]),
        (Structure::Grid, 150, &[GaussSeidel, GcrAmg]),
    ];
    for (structure, side, expected) in cases {
        assert_eq!(
            solve_and_list_kinds(&TestOperator::new(structure, side, 0.9999), AUTOMATIC, usize::MAX),
            expected
        );
    }
}

#[test]
fn a_matrix_free_operator_gets_only_matrix_free_solvers() {
    let mut operator = TestOperator::new(Structure::Grid, 12, 0.999);
    operator.is_stored = false;
    assert_eq!(solve_and_list_kinds(&operator, AUTOMATIC, usize::MAX), [Richardson, GcrRelaxation]);
    for kind in [GaussSeidel, GcrAmg, SparseLu, DenseLu, SkylineLu, FunctionalGraph] {
        assert_eq!(
            solve_and_list_kinds(
                &operator,
                AutoOptions { requested_kind: Some(kind), ..AUTOMATIC },
                usize::MAX
            ),
            [GcrRelaxation]
        );
    }
}

#[test]
fn memory_limits_restrict_the_selection() {
    let operator = TestOperator::new(Structure::Grid, 12, 0.99);
    assert_eq!(
        solve_and_list_kinds(&operator, AutoOptions { is_memory_limited: true, ..AUTOMATIC }, 0),
        [Richardson]
    );
    for kind in [SparseLu, DenseLu] {
        assert_eq!(
            solve_and_list_kinds(&operator, AutoOptions { requested_kind: Some(kind), ..AUTOMATIC }, 0),
            [GcrAmg]
        );
    }
}
