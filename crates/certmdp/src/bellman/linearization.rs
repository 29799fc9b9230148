//! The adapter from a policy to a [`LinearOperator`], for stored rows, generated rows and ranks.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use certmdp_linalg::backend::{compute_block_len, zeros};
use certmdp_linalg::sparse::CsrMatrix;
use certmdp_linalg::{
    BlockEpilogue, CsrView, LinearOperator, MinMax, OperatorProperties, apply_by_blocks, apply_with_epilogue,
};

use super::generated_rows::GeneratedRows;
use super::index::ActionIndex;
use super::{GeneratedOperator, OperatorContext, PairIndex, SparseProduct, StoredOperator};
use crate::model::{MatrixStatistics, Transitions};
use crate::{Layer, Mdp};

/// A smaller matrix stays in cache, so gathering its rows gains nothing.
const MIN_GATHERED_MATRIX_ENTRIES: usize = 1 << 16;
/// A larger copy would not stay in cache, and is not worth its memory.
const MAX_GATHERED_ENTRIES: usize = 1 << 24;
/// Longer rows stream well wherever they are.
const MAX_GATHERED_ROW_LEN: usize = 100;
/// The products that amortise the copy.
const MIN_GATHERED_PRODUCTS: f64 = 4.0;

/// The affine operator `v -> r + g P v` of one policy. As a [`LinearOperator`] it is `g P`.
pub(crate) struct Linearization<'a> {
    source: RowSource<'a>,
    /// Pair indices for stored rows, and action indices for generated ones.
    policy: Cow<'a, [u32]>,
    context: OperatorContext<'a>,
    /// Each state's row, where pairs share rows.
    shared_row_indices: OnceLock<Vec<u32>>,
    /// A copy of the policy's rows, once it is known that they will be read many times.
    gathered_rows: OnceLock<CsrMatrix>,
}

enum RowSource<'a> {
    Stored(&'a Transitions, &'a [f64]),
    Owned(Box<Mdp>, Vec<f64>),
    Generated(GeneratedRows<'a>),
}

impl<'a> Linearization<'a> {
    fn new(source: RowSource<'a>, policy: Cow<'a, [u32]>, context: OperatorContext<'a>) -> Self {
        Self { source, policy, context, shared_row_indices: OnceLock::new(), gathered_rows: OnceLock::new() }
    }

    pub(super) fn from_stored(operator: &'a StoredOperator, policy: &'a [PairIndex]) -> Self {
        Self::new(
            RowSource::Stored(operator.transitions, &operator.rewards),
            bytemuck::cast_slice(policy).into(),
            operator.context,
        )
    }

    pub(super) fn from_generated(operator: &'a GeneratedOperator, policy: &'a [ActionIndex]) -> Self {
        let rows = GeneratedRows { operator, actions: bytemuck::cast_slice(policy) };
        Self::new(RowSource::Generated(rows), rows.actions.into(), operator.context)
    }

    /// `chain` has one pair in each state.
    pub(super) fn from_chain(chain: Mdp, rewards: Vec<f64>, context: OperatorContext<'a>) -> Self {
        let context = OperatorContext { matrix: MatrixStatistics::of(&chain.transitions), ..context };
        Self::new(
            RowSource::Owned(Box::new(chain), rewards),
            (0..context.state_count as u32).collect(),
            context,
        )
    }

    pub(crate) fn context(&self) -> &OperatorContext<'a> {
        &self.context
    }

    /// The transitions and the rewards by pair, unless the rows are generated.
    fn get_stored(&self) -> Option<(&Transitions, &[f64])> {
        match &self.source {
            RowSource::Stored(transitions, rewards) => Some((transitions, rewards)),
            RowSource::Owned(chain, rewards) => Some((&chain.transitions, rewards)),
            RowSource::Generated(_) => None,
        }
    }

    /// `g P`, unless the rows are generated.
    fn get_product(&self) -> Option<SparseProduct<'_>> {
        let (view, OperatorContext { discount, cpu, .. }) = (self.as_csr()?, self.context);
        let (rows, row_indices) =
            self.gathered_rows.get().map_or((view.matrix, Some(view.row_indices)), |rows| (rows, None));
        Some(SparseProduct { rows, row_indices, scale: discount, cpu })
    }

    /// Calls `combine(entry, reward)` for each entry of `output`, which covers the local states from `first_state` on.
    #[inline(always)]
    fn combine_rewards(&self, first_state: usize, output: &mut [f64], combine: impl Fn(f64, f64) -> f64) {
        if let Some((_, rewards)) = self.get_stored() {
            let pairs = output.iter_mut().zip(&self.policy[first_state..]);
            pairs.for_each(|(entry, &pair)| *entry = combine(*entry, rewards[pair as usize]));
        } else if let RowSource::Generated(rows) = &self.source {
            let mut rewards = vec![0.0; output.len()];
            rows.compute_rewards(first_state, &mut rewards);
            output.iter_mut().zip(rewards).for_each(|(entry, reward)| *entry = combine(*entry, reward));
        }
    }

    /// The policy's rewards, less the shift of `offset`.
    pub(crate) fn compute_rewards(&self, offset: f64) -> Vec<f64> {
        let (shift, mut rewards) = (self.context.get_shift(offset), zeros(self.policy.len()));
        self.combine_rewards(0, &mut rewards, |_, reward| reward - shift);
        rewards
    }

    /// `output = rewards + g P values`.
    pub(crate) fn apply_affine(&self, rewards: &[f64], values: &[f64], output: &mut [f64]) {
        self.apply_fused(values, output, &mut [], &|states, output, _| {
            output.iter_mut().zip(&rewards[states]).for_each(|(output, reward)| *output += reward);
            MinMax::EMPTY
        });
    }

    /// Writes `backed_up - values` to `residual`, and zeroes `step`. Returns the range of `residual`.
    pub(crate) fn compute_residual_from_backup(
        &self,
        values: &Layer,
        backed_up: &[f64],
        residual: &mut [f64],
        step: &mut [f64],
    ) -> MinMax {
        let block_len = compute_block_len(residual.len(), residual.len());
        let run_block = |(block, (residual, step)): (usize, (&mut [f64], &mut [f64]))| {
            let states = block * block_len..block * block_len + residual.len();
            residual.copy_from_slice(&backed_up[states.clone()]);
            subtract_values(values, states, residual, step)
        };
        let jobs = residual.chunks_mut(block_len).zip(step.chunks_mut(block_len)).enumerate();
        self.context.communicator.union(self.context.cpu.parallelism.fold(
            jobs,
            run_block,
            MinMax::EMPTY,
            MinMax::union,
        ))
    }

    /// Writes `r + g P values - values` to `residual`, and zeroes `step`. Returns the range of `residual`.
    pub(crate) fn compute_residual(&self, values: &Layer, residual: &mut [f64], step: &mut [f64]) -> MinMax {
        let shift = self.context.get_shift(values.offset);
        apply_with_epilogue(
            self,
            &values.centred,
            residual,
            step,
            #[inline(always)]
            |states, residual, step| {
                self.combine_rewards(states.start, residual, |product, reward| reward + product - shift);
                subtract_values(values, states, residual, step)
            },
        )
    }
}

#[inline(always)]
fn subtract_values(values: &Layer, states: Range<usize>, backed_up: &mut [f64], step: &mut [f64]) -> MinMax {
    backed_up.iter_mut().zip(&values.centred[states]).for_each(|(backed_up, value)| *backed_up -= value);
    step.fill(0.0);
    MinMax::of(backed_up)
}

impl LinearOperator for Linearization<'_> {
    fn properties(&self) -> OperatorProperties<'_> {
        let OperatorContext { discount, state_count, matrix, cpu, communicator, .. } = self.context;
        OperatorProperties {
            row_count: state_count,
            global_row_count: matrix.n_states,
            discount,
            mean_row_len: matrix.mean_row_len(),
            max_row_len: matrix.max_row_len,
            is_contiguous: matrix.is_mostly_contiguous(),
            is_stored: self.get_stored().is_some(),
            cpu,
            communicator,
        }
    }

    fn apply(&self, x: &[f64], output: &mut [f64]) {
        self.apply_fused(x, output, &mut [], &|_, _, _| MinMax::EMPTY);
    }

    fn apply_fused(
        &self,
        x: &[f64],
        output: &mut [f64],
        auxiliary: &mut [f64],
        epilogue: &BlockEpilogue,
    ) -> MinMax {
        let product = self.get_product();
        let multiply_block = |first_state: usize, x: &[f64], output: &mut [f64]| {
            if let Some(product) = product {
                product.multiply(first_state, x, output);
            } else if let RowSource::Generated(rows) = &self.source {
                rows.multiply(first_state, x, output);
            }
        };
        apply_by_blocks(&self.properties(), multiply_block, x, output, auxiliary, epilogue)
    }

    fn as_csr(&self) -> Option<CsrView<'_>> {
        let (transitions, _) = self.get_stored()?;
        let row_indices = match &transitions.row_of {
            Some(row_of) => self
                .shared_row_indices
                .get_or_init(|| self.policy.iter().map(|&pair| row_of[pair as usize]).collect()),
            None => &self.policy[..],
        };
        Some(CsrView { matrix: &transitions.rows, row_indices })
    }

    fn prepare_products(&self, product_count: f64) {
        let Some((Transitions { rows, row_of: None, .. }, _)) = self.get_stored() else { return };
        let selected_entry_count =
            rows.entry_count() as f64 / rows.row_count() as f64 * self.policy.len() as f64;
        if product_count >= MIN_GATHERED_PRODUCTS
            && rows.row_count() > self.policy.len()
            && rows.entry_count() > MIN_GATHERED_MATRIX_ENTRIES
            && selected_entry_count as usize <= MAX_GATHERED_ENTRIES
            && rows.mean_row_len() < MAX_GATHERED_ROW_LEN
        {
            self.gathered_rows.get_or_init(|| rows.select_rows(&self.policy, self.context.cpu.parallelism));
        }
    }

    fn relax(&self, rhs: &[f64], x: &mut [f64]) {
        match &self.source {
            RowSource::Generated(rows) => rows.relax(rhs, x),
            RowSource::Stored(..) | RowSource::Owned(..) => x.copy_from_slice(rhs),
        }
    }
}
