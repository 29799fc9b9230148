//! Algebraic multigrid by double pairwise aggregation, with a K-cycle (Notay, 2010).
//!
//! Gauss-Seidel smoothing removes the error components that differ between neighbours. The remaining error is nearly
//! constant on aggregates of strongly coupled rows, and is corrected on a coarse level. Each rank has its own hierarchy.

mod coarsening;

use coarsening::{aggregate_pairwise, build_coarse_matrix};

use super::aggregates::{Aggregates, allows_double_cycle};
use super::lu::SkylineFactors;
use super::{LinearSolverKind, OPERATOR_NOT_SET, Preconditioner, SetupError, SolveContext};
use crate::LinearOperator;
use crate::backend::{Interrupt, Poller};
use crate::sparse::system::SystemMatrix;
use crate::tuning::amg::{
    COARSE_SOLVE_SWEEPS, MAX_COARSE_SOLVE_ROWS, MAX_COARSENING_RATIO, SMOOTHING_SWEEPS,
};
use crate::vector::{add_multiple, dot};

/// The rows that one cycle counts for each row of a level: the smoothing sweeps and a product.
pub(super) const READS_PER_ROW: usize = 2 * SMOOTHING_SWEEPS + 1;

/// The AMG preconditioner. It needs a stored operator.
#[derive(Default)]
pub struct Amg {
    hierarchy: Option<AmgHierarchy>,
}

impl Preconditioner for Amg {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::GcrAmg
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        context: &mut SolveContext,
    ) -> Result<(), SetupError> {
        self.hierarchy = None;
        let system = context.workspace.assemble(operator)?;
        let mut poller = Poller::for_local_work(context.monitor, operator.properties().communicator);
        self.hierarchy =
            Some(AmgHierarchy::new(system, COARSE_SOLVE_SWEEPS * system.sweep_cost(), &mut poller)?);
        Ok(())
    }

    fn apply(
        &mut self,
        operator: &dyn LinearOperator,
        rhs: &[f64],
        x: &mut [f64],
        a_x: &mut [f64],
        context: &mut SolveContext,
    ) -> Result<usize, Interrupt> {
        let (system, communicator) = (&context.workspace.system, operator.properties().communicator);
        let mut poller = Poller::for_local_work(context.monitor, communicator);
        let rows_read =
            self.hierarchy.as_mut().expect(OPERATOR_NOT_SET).run_cycle(system, rhs, x, a_x, &mut poller)?;
        system.off_rank().for_each_product(communicator, |row| x[row], |_, row, product| a_x[row] -= product);
        Ok(rows_read)
    }
}

/// How one level is solved.
enum AmgHierarchy {
    Factored(SkylineFactors),
    /// Aggregation does not reduce the level enough.
    SmootherOnly,
    Coarsened(Box<CoarseLevel>),
}

struct CoarseLevel {
    aggregates: Aggregates,
    system: SystemMatrix,
    hierarchy: AmgHierarchy,
    /// Whether two GCR iterations solve this level, which compensates for the piecewise-constant prolongation.
    uses_k_cycle: bool,
    /// Each has an entry for every aggregate, and a last one for the excluded rows.
    scratch: [Vec<f64>; 5],
}

impl AmgHierarchy {
    /// `max_factor_work` limits the multiply-adds for factoring the coarsest level.
    fn new(system: &SystemMatrix, max_factor_work: usize, poller: &mut Poller) -> Result<Self, Interrupt> {
        if system.row_count() < MAX_COARSE_SOLVE_ROWS
            && let Some(factors) = SkylineFactors::new(system, max_factor_work, poller)?
        {
            return Ok(Self::Factored(factors));
        }
        let first_pass = aggregate_pairwise(system, poller)?;
        if first_pass.count == 0 {
            return Ok(Self::SmootherOnly);
        }
        let intermediate = build_coarse_matrix(system, &first_pass, poller)?;
        let second_pass = aggregate_pairwise(&intermediate, poller)?;
        if second_pass.count == 0
            || second_pass.count as f64 > MAX_COARSENING_RATIO * system.row_count() as f64
        {
            return Ok(Self::SmootherOnly);
        }
        let coarse = build_coarse_matrix(&intermediate, &second_pass, poller)?;
        drop(intermediate);
        let (aggregates, hierarchy) =
            (first_pass.compose(&second_pass), Self::new(&coarse, max_factor_work, poller)?);
        let scratch = std::array::from_fn(|_| vec![0.0; aggregates.count + 1]);
        let uses_k_cycle = !matches!(hierarchy, Self::Factored(_))
            && allows_double_cycle(coarse.sweep_cost(), system.sweep_cost());
        Ok(Self::Coarsened(Box::new(CoarseLevel {
            aggregates,
            system: coarse,
            hierarchy,
            uses_k_cycle,
            scratch,
        })))
    }

    /// Writes an approximate solution to `x`, and its product with `system` to `a_x`. Returns the number of rows read.
    fn run_cycle(
        &mut self,
        system: &SystemMatrix,
        rhs: &[f64],
        x: &mut [f64],
        a_x: &mut [f64],
        poller: &mut Poller,
    ) -> Result<usize, Interrupt> {
        let mut rows_read = READS_PER_ROW * system.row_count();
        match self {
            Self::Factored(factors) => {
                x.copy_from_slice(rhs);
                factors.solve_in_place(x);
            }
            Self::SmootherOnly => x.fill(0.0),
            Self::Coarsened(level) => rows_read += level.compute_correction(rhs, x, poller)?,
        }
        if !matches!(self, Self::Factored(_)) {
            for _ in 0..SMOOTHING_SWEEPS {
                system.sweep_symmetric(rhs, x);
                poller.add_work(2 * system.sweep_cost())?;
            }
        }
        system.multiply(x, a_x);
        Ok(rows_read)
    }
}

impl CoarseLevel {
    /// Writes the coarse-grid correction for `fine_rhs` to `fine_x`. Returns the number of rows read.
    fn compute_correction(
        &mut self,
        fine_rhs: &[f64],
        fine_x: &mut [f64],
        poller: &mut Poller,
    ) -> Result<usize, Interrupt> {
        let Self {
            aggregates,
            system,
            hierarchy,
            uses_k_cycle,
            scratch: [residual, first, a_first, second, a_second],
        } = self;
        aggregates.restrict(fine_rhs, residual);
        let count = aggregates.count;
        let (residual, a_first, a_second) =
            (&mut residual[..count], &mut a_first[..count], &mut a_second[..count]);
        let mut rows_read = hierarchy.run_cycle(system, residual, &mut first[..count], a_first, poller)?;
        if *uses_k_cycle {
            let norm2 = dot(a_first, a_first);
            let first_alpha = dot(a_first, residual) / norm2;
            add_multiple(residual, -first_alpha, a_first);
            rows_read += hierarchy.run_cycle(system, residual, &mut second[..count], a_second, poller)?;
            let beta = dot(a_second, a_first) / norm2;
            add_multiple(a_second, -beta, a_first);
            let second_alpha = dot(a_second, residual) / dot(a_second, a_second);
            if second_alpha.is_finite() {
                for (first, second) in first.iter_mut().zip(&*second) {
                    *first = (first_alpha - second_alpha * beta) * *first + second_alpha * second;
                }
            }
        }
        aggregates.prolong(first, fine_x, |_, coarse| coarse);
        Ok(rows_read)
    }
}
