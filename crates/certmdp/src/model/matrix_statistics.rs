//! The matrix statistics from which `auto` selects an algorithm. They describe the whole model, so that all
//! ranks make the same selection.

use super::Transitions;

#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct MatrixStatistics {
    pub(crate) n_states: usize,
    pub(crate) n_pairs: usize,
    /// Fewer than the pairs, where those share rows.
    pub(crate) n_rows: usize,
    /// The number of probabilities in the rows.
    pub(crate) entry_count: usize,
    /// The number of probabilities in rows that are stored as contiguous ranges of states.
    pub(crate) contiguous_entry_count: usize,
    /// An upper bound on the length of a row.
    pub(crate) max_row_len: usize,
}

impl MatrixStatistics {
    pub(crate) fn of(transitions: &Transitions) -> Self {
        let (rows, n_states) = (&transitions.rows, transitions.n_states());
        Self {
            n_states,
            n_pairs: transitions.first_pair[n_states] as usize,
            n_rows: rows.row_count(),
            entry_count: rows.entry_count(),
            contiguous_entry_count: if rows.is_contiguous() { rows.entry_count() } else { 0 },
            max_row_len: rows.max_row_len(),
        }
    }

    /// The statistics of the union of two disjoint sets of states.
    pub(crate) fn join(self, other: Self) -> Self {
        Self {
            n_states: self.n_states + other.n_states,
            n_pairs: self.n_pairs + other.n_pairs,
            n_rows: self.n_rows + other.n_rows,
            entry_count: self.entry_count + other.entry_count,
            contiguous_entry_count: self.contiguous_entry_count + other.contiguous_entry_count,
            max_row_len: self.max_row_len.max(other.max_row_len),
        }
    }

    /// The number of probabilities in an average row, rounded down.
    pub(crate) fn mean_row_len(self) -> usize {
        self.entry_count / self.n_rows
    }

    pub(crate) fn is_mostly_contiguous(self) -> bool {
        2 * self.contiguous_entry_count > self.entry_count
    }

    pub(crate) fn shares_rows(self) -> bool {
        self.n_rows < self.n_pairs
    }
}
