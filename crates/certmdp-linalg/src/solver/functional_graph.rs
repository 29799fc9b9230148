//! A linear-time direct solver for matrices with one entry per row, whose graph is a functional graph.
//!
//! Every path ends in a cycle. The solution on the cycle is a geometric series, and back substitution along the path
//! gives the rest, as in the value determination of Cochet-Terrasson et al. (1998).

use super::{
    ConvergenceRate, Correction, LinearSolver, LinearSolverKind, SetupError, SolveContext, StoppingCriterion,
};
use crate::LinearOperator;
use crate::backend::{Interrupt, zeros};

/// The bit of a successor index that marks a row as solved or on the current path.
const VISITED: u32 = 1 << 31;

/// The direct solver for deterministic chains. It needs a locally stored operator with one entry per row.
pub struct FunctionalGraphSolver;

impl LinearSolver for FunctionalGraphSolver {
    fn kind(&self) -> LinearSolverKind {
        LinearSolverKind::FunctionalGraph
    }

    fn set_operator(
        &mut self,
        operator: &dyn LinearOperator,
        _: &mut SolveContext,
    ) -> Result<(), SetupError> {
        let properties = operator.properties();
        let is_supported = properties.is_stored_locally()
            && properties.max_row_len == 1
            && properties.row_count <= VISITED as usize;
        if is_supported { Ok(()) } else { Err(SetupError::Unsupported) }
    }

    fn solve(
        &mut self,
        operator: &dyn LinearOperator,
        correction: &mut Correction,
        _: StoppingCriterion,
        _: &mut SolveContext,
    ) -> Result<ConvergenceRate, Interrupt> {
        let view = operator.as_csr().expect(super::OPERATOR_NOT_SET);
        let mut successors: Vec<u32> = zeros(view.row_count());
        for (row, successor) in successors.iter_mut().enumerate() {
            *successor = view.entries(row).next().map_or(row, |(column, _)| column) as u32;
        }
        correction.solve_directly(|x| solve_in_place(&mut successors, operator.properties().discount, x));
        Ok(ConvergenceRate::default())
    }
}

fn solve_in_place(successors: &mut [u32], discount: f64, x: &mut [f64]) {
    let (mut is_solved, mut path) = (vec![false; x.len()], Vec::new());
    for mut row in 0..x.len() {
        while successors[row] & VISITED == 0 {
            path.push(row);
            successors[row] |= VISITED;
            row = (successors[row] & !VISITED) as usize;
        }
        let mut next_value = x[row];
        if !is_solved[row] {
            let cycle = &path[path.iter().rposition(|&earlier| earlier == row).unwrap_or(0)..];
            let cycle_sum = cycle.iter().rev().fold(0.0, |sum, &row| x[row] + discount * sum);
            next_value = cycle_sum / -(cycle.len() as f64 * discount.ln()).exp_m1();
        }
        for row in path.drain(..).rev() {
            next_value = x[row] + discount * next_value;
            (x[row], is_solved[row]) = (next_value, true);
        }
    }
}
