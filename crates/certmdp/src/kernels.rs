//! Runs single kernels, for the benchmark that compares them with the memory bandwidth.

use certmdp_linalg::backend::{compute_block_len, copy_to_vec, vectorized, zeros};
use certmdp_linalg::vector::dot;

use crate::bellman::{
    Backup, BellmanOperator, InPlaceBackup, PairIndex, SparseProduct, StoredOperator, TieBreaking,
};
use crate::{Layer, Mdp, Settings, Work};

/// A model with the arrays that kernels work on. Each method returns the number of bytes that it had to read.
pub struct Kernels<'a> {
    mdp: &'a Mdp,
    operator: StoredOperator<'a>,
    backup: Backup<StoredOperator<'a>>,
    values: Layer,
    order: Vec<u32>,
    policy: Vec<PairIndex>,
    output: Vec<f64>,
}

impl<'a> Kernels<'a> {
    /// Uses the threads and the instruction set that the settings allow.
    pub fn new(mdp: &'a Mdp, settings: &Settings) -> Self {
        let (operator, state_count) =
            (StoredOperator::new(mdp, 0.99, settings.get_cpu_context()), mdp.n_states());
        let centred = copy_to_vec(&(0..state_count).map(|state| (state as f64).sin()).collect::<Vec<_>>());
        let choose_pair = |state| PairIndex::new(mdp.pairs(state).start + state % mdp.pairs(state).len());
        let policy = (0..state_count).map(choose_pair).collect();
        let (values, order) = (Layer { offset: 0.0, centred }, (0..state_count as u32).collect());
        Self {
            mdp,
            backup: Backup::new(&operator),
            operator,
            values,
            order,
            policy,
            output: zeros(state_count),
        }
    }

    /// A backup that eliminates no action.
    pub fn run_backup(&mut self) -> usize {
        self.backup.discard_bounds();
        self.operator.apply(&mut self.values, &mut self.backup, TieBreaking::FirstBest, &mut Work::default());
        self.mdp.bytes() - 4 * self.mdp.n_pairs()
    }

    /// A product with one policy's rows, where they lie in the model.
    pub fn run_policy_sweep(&mut self) -> usize {
        let (rows, context) = (&self.operator.transitions.rows, self.operator.context);
        let row_indices = Some(bytemuck::cast_slice(&self.policy));
        let product = SparseProduct { rows, row_indices, scale: context.discount, cpu: context.cpu };
        product.apply(None, &self.values.centred, &mut self.output);
        let entry_bytes = if rows.is_contiguous() { 8 } else { 12 };
        self.policy.len() * (12 + entry_bytes * rows.entry_count() / rows.row_count())
    }

    /// A Gauss-Seidel sweep, on one thread.
    pub fn run_gauss_seidel(&mut self) -> usize {
        self.operator.sweep_in_order(&self.order, &mut self.values, &mut self.policy, &mut Work::default());
        self.mdp.bytes() - 4 * self.mdp.n_pairs()
    }
}

/// Returns a function that only reads `byte_count` bytes of memory, and returns that number.
pub fn create_memory_reader(byte_count: usize, settings: &Settings) -> impl FnMut() -> usize {
    let (cpu, mut data) = (settings.get_cpu_context(), zeros(byte_count / 8));
    data.fill(1.0);
    move || {
        let blocks = data.chunks(8 * compute_block_len(data.len(), data.len()));
        let sum_block = |block: &[f64]| {
            vectorized(
                cpu.arch,
                #[inline(always)]
                || dot(block, block),
            )
        };
        8 * cpu.parallelism.fold(blocks, sum_block, 0.0, |a, b| a + b) as usize
    }
}
