//! The suite that every solver passes on its own, so that no fallback can hide a defect.

use certmdp_linalg::backend::{CpuContext, Interrupt, SweepCounter};
use certmdp_linalg::solver::*;
use certmdp_linalg::{LinearOperator, MinMax};

use crate::fixtures::{LimitedMonitor, STRUCTURES, Structure, TestOperator, add_correction};

const CRITERION: StoppingCriterion = StoppingCriterion {
    target_span: 0.0,
    final_span: 1e-13,
    max_iterations: 4000,
    max_stalled_iterations: 4000,
};

struct SolverCase {
    create: fn() -> Box<dyn LinearSolver>,
    structures: &'static [Structure],
    supports_matrix_free: bool,
    /// The limit on the total iterations of `check_convergence`. A defective preconditioner converges too, but slowly.
    max_iterations: usize,
}

/// Solves a system by iterative refinement, and checks the solution. Returns it, with the iteration count.
fn solve_and_check(
    solver: &mut dyn LinearSolver,
    operator: &TestOperator,
    workspace: &mut Workspace,
) -> (Vec<f64>, usize) {
    let (expected, rhs) = operator.generate_system();
    let mut context = SolveContext { workspace, monitor: &mut SweepCounter::default() };
    let (mut x, mut iteration_count) = (vec![0.0; rhs.len()], 0);
    for _ in 0..10 {
        let mut correction = operator.compute_residual(&rhs, &x);
        if correction.residual_range.magnitude() < 1e-11 {
            break;
        }
        let criterion = StoppingCriterion {
            target_span: (1e-4 * correction.residual_range.span()).max(1e-14),
            ..CRITERION
        };
        solver.set_operator(operator, &mut context).unwrap();
        iteration_count +=
            solver.solve(operator, &mut correction, criterion, &mut context).unwrap().iteration_count;
        add_correction(&correction, &mut x);
    }
    // The span of the residual bounds the error only up to a constant.
    let error = MinMax::of_change(&x, &expected);
    assert!(
        error.span() < 1e-7 && error.magnitude() < 1e-5,
        "{:?}: the error lies in {error:?}",
        solver.kind()
    );
    (x, iteration_count)
}

impl SolverCase {
    fn check_convergence(&self) {
        let systems = itertools::iproduct!(self.structures, [2, 5, 24], [0.0, 0.9, 0.999]);
        let count_iterations = |(&structure, side, discount)| {
            let operator = TestOperator::new(structure, side, discount);
            solve_and_check(&mut *(self.create)(), &operator, &mut Workspace::default()).1
        };
        let total: usize = systems.map(count_iterations).sum();
        assert!(total <= self.max_iterations, "{total} iterations");
    }

    fn check_reuse(&self) {
        let (mut solver, mut workspace) = ((self.create)(), Workspace::default());
        for (&structure, side) in itertools::iproduct!(self.structures, [20, 9]) {
            let mut operator = TestOperator::new(structure, side, 0.99);
            solve_and_check(&mut *solver, &operator, &mut workspace);
            operator.change_rows();
            solve_and_check(&mut *solver, &operator, &mut workspace);
            operator.discount = 0.5;
            solve_and_check(&mut *solver, &operator, &mut workspace);
        }
    }

    fn check_zero_rhs(&self) {
        let (mut solver, operator, zeros) =
            ((self.create)(), TestOperator::new(self.structures[0], 5, 0.9), [0.0; 25]);
        let mut context =
            SolveContext { workspace: &mut Workspace::default(), monitor: &mut SweepCounter::default() };
        let mut correction = operator.compute_residual(&zeros, &zeros);
        solver.set_operator(&operator, &mut context).unwrap();
        solver.solve(&operator, &mut correction, CRITERION, &mut context).unwrap();
        assert_eq!((&correction.step[..], correction.constant), (&zeros[..], 0.0));
    }

    fn check_matrix_free(&self) {
        let (mut solver, mut operator) = ((self.create)(), TestOperator::new(self.structures[0], 12, 0.9));
        operator.is_stored = false;
        let mut context =
            SolveContext { workspace: &mut Workspace::default(), monitor: &mut SweepCounter::default() };
        if self.supports_matrix_free {
            solve_and_check(&mut *solver, &operator, context.workspace);
        } else {
            assert_eq!(solver.set_operator(&operator, &mut context), Err(SetupError::Unsupported));
        }
    }

    fn check_thread_independence(&self) {
        // Large enough for several blocks, except for dense LU, which is serial.
        let side = if (self.create)().kind() == LinearSolverKind::DenseLu { 12 } else { 125 };
        let structure = self
            .structures
            .iter()
            .find(|&&structure| structure == Structure::Banded)
            .unwrap_or(&self.structures[0]);
        let mut operator = TestOperator::new(*structure, side, 0.8);
        let oversubscribed = std::thread::available_parallelism().unwrap().get() + 3;
        let [serial, parallel] = [1, oversubscribed].map(|threads| {
            operator.cpu = CpuContext::new(Some(threads), false);
            solve_and_check(&mut *(self.create)(), &operator, &mut Workspace::default())
        });
        assert!(serial == parallel);
        operator.cpu = CpuContext::new(None, true);
        solve_and_check(&mut *(self.create)(), &operator, &mut Workspace::default());
    }

    fn check_interruption(&self) {
        let mut solver = (self.create)();
        // Each factorisation here takes longer than the interval between two polls.
        let (structure, side) = match solver.kind() {
            LinearSolverKind::FunctionalGraph => return,
            LinearSolverKind::Richardson
            | LinearSolverKind::GaussSeidel
            | LinearSolverKind::GcrRelaxation => (Structure::Grid, 20),
            LinearSolverKind::DenseLu => (Structure::Grid, 30),
            LinearSolverKind::GcrAmg => (Structure::Grid, 350),
            _ => (Structure::Grid, 100),
        };
        let operator = TestOperator::new(structure, side, 0.99);
        let monitor = &mut LimitedMonitor { remaining_calls: 0, max_bytes: usize::MAX };
        let mut context = SolveContext { workspace: &mut Workspace::default(), monitor };
        let setup_result = solver.set_operator(&operator, &mut context);
        if side > 20 {
            return assert_eq!(setup_result, Err(SetupError::Interrupted(Interrupt::Cancelled)));
        }
        let mut correction = operator
            .compute_residual(&operator.generate_system().1, &vec![0.0; operator.properties().row_count]);
        assert_eq!(
            solver.solve(&operator, &mut correction, CRITERION, &mut context).err(),
            Some(Interrupt::Cancelled)
        );
    }
}

macro_rules! test_solvers {
    ($($name:ident: $solver:expr, $structures:expr, matrix_free: $matrix_free:expr, max_iterations: $max_iterations:expr;)*) => {$(
        mod $name {
            use super::*;

            const CASE: SolverCase = SolverCase {
                create: || Box::new($solver),
                structures: &$structures,
                supports_matrix_free: $matrix_free,
                max_iterations: $max_iterations,
            };

            #[test]
            fn converges_within_its_iteration_limit() {
                CASE.check_convergence();
            }

            #[test]
            fn accepts_a_sequence_of_different_operators() {
                CASE.check_reuse();
            }

            #[test]
            fn returns_zero_for_a_zero_rhs() {
                CASE.check_zero_rhs();
            }

            #[test]
            fn solves_or_rejects_a_matrix_free_operator() {
                CASE.check_matrix_free();
            }

            #[test]
            fn is_independent_of_the_thread_count() {
                CASE.check_thread_independence();
            }

            #[test]
            fn stops_when_cancelled() {
                CASE.check_interruption();
            }
        }
    )*};
}

const MIXING_STRUCTURES: [Structure; 3] = [Structure::Random, Structure::Grid, Structure::AbsorbingGrid];

test_solvers! {
    richardson: Richardson::new(SinglePrecision::Never), MIXING_STRUCTURES, matrix_free: true, max_iterations: 32000;
    richardson_f32: Richardson::new(SinglePrecision::Eager), MIXING_STRUCTURES, matrix_free: true, max_iterations: 32000;
    gauss_seidel: GaussSeidel::default(), STRUCTURES, matrix_free: false, max_iterations: 71000;
    gcr_amg: Gcr::new(Amg::default()), STRUCTURES, matrix_free: false, max_iterations: 540;
    gcr_threshold_lu: Gcr::new(ThresholdLu::default()), STRUCTURES, matrix_free: false, max_iterations: 94;
    gcr_relaxation: Gcr::new(Relaxation), MIXING_STRUCTURES, matrix_free: true, max_iterations: 1200;
    skyline_lu: SkylineLu::new(usize::MAX), STRUCTURES, matrix_free: false, max_iterations: 0;
    sparse_lu: SparseLu::default(), STRUCTURES, matrix_free: false, max_iterations: 0;
    dense_lu: DenseLu::default(), STRUCTURES, matrix_free: false, max_iterations: 0;
    functional_graph: FunctionalGraphSolver, [Structure::Deterministic], matrix_free: false, max_iterations: 0;
}

#[test]
fn factorisations_check_memory_first() {
    let operator = TestOperator::new(Structure::Grid, 30, 0.9);
    let solvers: [Box<dyn LinearSolver>; 4] = [
        Box::new(DenseLu::default()),
        Box::new(SparseLu::default()),
        Box::new(SkylineLu::new(usize::MAX)),
        Box::new(Gcr::new(ThresholdLu::default())),
    ];
    for mut solver in solvers {
        let monitor = &mut LimitedMonitor { remaining_calls: usize::MAX, max_bytes: 300_000 };
        let mut context = SolveContext { workspace: &mut Workspace::default(), monitor };
        assert_eq!(
            solver.set_operator(&operator, &mut context),
            Err(SetupError::TooLarge),
            "{:?}",
            solver.kind()
        );
    }
}

#[test]
fn amg_iteration_count_is_nearly_independent_of_the_grid_size() {
    let [small, large] = [30, 120].map(|side| {
        let operator = TestOperator::new(Structure::Grid, side, 0.9999);
        solve_and_check(&mut Gcr::new(Amg::default()), &operator, &mut Workspace::default()).1
    });
    assert!(large <= 2 * small, "{small} and {large} iterations");
}
