//! Borrowed views of the user's transition matrix, whose entries are not yet validated.

use std::ops::Range;

use crate::ModelError;

/// A borrowed slice of state, action or row indices, in the caller's integer type.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Indices<'a> {
    I32(&'a [i32]),
    I64(&'a [i64]),
    U32(&'a [u32]),
    Usize(&'a [usize]),
}

/// Evaluates an expression on the slice inside `Indices`, whatever its type.
macro_rules! with_slice {
    ($indices:expr, $slice:ident => $body:expr) => {
        match $indices {
            Indices::I32($slice) => $body,
            Indices::I64($slice) => $body,
            Indices::U32($slice) => $body,
            #[allow(clippy::unnecessary_cast)]
            Indices::Usize($slice) => $body,
        }
    };
}
pub(super) use with_slice;

macro_rules! indices_from {
    ($($variant:ident: $integer:ty),*) => {$(
        impl<'a> From<&'a [$integer]> for Indices<'a> {
            fn from(slice: &'a [$integer]) -> Self {
                Self::$variant(slice)
            }
        }
    )*};
}
indices_from!(I32: i32, I64: i64, U32: u32, Usize: usize);

impl<'a> Indices<'a> {
    pub(crate) fn len(self) -> usize {
        with_slice!(self, slice => slice.len())
    }

    /// A negative entry wraps to more than any count, so one comparison checks both limits.
    #[inline(always)]
    pub(crate) fn get(self, position: usize) -> usize {
        with_slice!(self, slice => slice[position] as usize)
    }

    #[inline(always)]
    fn slice(self, range: Range<usize>) -> Self {
        with_slice!(self, slice => Self::from(&slice[range]))
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> &'a [u8] {
        with_slice!(self, slice => bytemuck::cast_slice(slice))
    }
}

/// Rows of transition probabilities, with a column for each state.
#[derive(Clone, Copy, Debug)]
pub enum Matrix<'a> {
    /// Dense rows, in row-major order.
    Dense(&'a [f64]),
    /// Compressed sparse rows. Within a row, columns may be in any order; repeated ones add up.
    Sparse {
        /// Where each row starts in `columns` and `values`, then where the last one ends.
        starts: Indices<'a>,
        /// The next state of each entry.
        columns: Indices<'a>,
        /// The probability of each entry.
        values: &'a [f64],
    },
}

/// The columns of one row.
#[derive(Clone, Copy)]
pub(super) enum Columns<'a> {
    /// Consecutive columns, from this index.
    From(usize),
    Listed(Indices<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct InputRow<'a> {
    pub(super) columns: Columns<'a>,
    pub(super) values: &'a [f64],
}

impl InputRow<'_> {
    #[inline(always)]
    pub(super) fn column(&self, position: usize) -> usize {
        match self.columns {
            Columns::From(first) => first + position,
            Columns::Listed(columns) => columns.get(position),
        }
    }
}

/// A matrix with a valid structure. Row `n_rows + state` is a virtual self-loop, which terminal states use.
#[derive(Clone, Copy)]
pub(super) struct InputMatrix<'a> {
    pub(super) matrix: Matrix<'a>,
    pub(super) n_rows: usize,
    pub(super) n_states: usize,
}

impl<'a> InputMatrix<'a> {
    pub(super) fn new(matrix: Matrix<'a>, n_states: usize) -> Result<Self, ModelError> {
        let n_rows = match matrix {
            Matrix::Dense(values) if values.len() % n_states == 0 => values.len() / n_states,
            Matrix::Dense(values) => {
                return Err(ModelError::new(format!(
                    "{} probabilities do not make whole rows of {n_states} states",
                    values.len()
                )));
            }
            Matrix::Sparse { starts, columns, values } => {
                let is_valid = starts.len() > 0
                    && with_slice!(starts, slice => slice.is_sorted())
                    && starts.get(0).max(starts.get(starts.len() - 1)) <= values.len().min(columns.len());
                if !is_valid {
                    return Err(ModelError::new(
                        "the sparse matrix is damaged: its row starts must not decrease, nor point outside its entries",
                    ));
                }
                starts.len() - 1
            }
        };
        Ok(Self { matrix, n_rows, n_states })
    }

    /// The number of entries in all rows.
    pub(super) fn size(&self) -> usize {
        let (Matrix::Dense(values) | Matrix::Sparse { values, .. }) = self.matrix;
        values.len()
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> InputRow<'a> {
        if row >= self.n_rows {
            return InputRow { columns: Columns::From(row - self.n_rows), values: &[1.0] };
        }
        match self.matrix {
            Matrix::Dense(values) => InputRow {
                columns: Columns::From(0),
                values: &values[row * self.n_states..][..self.n_states],
            },
            Matrix::Sparse { starts, columns, values } => {
                let span = starts.get(row)..starts.get(row + 1);
                InputRow { columns: Columns::Listed(columns.slice(span.clone())), values: &values[span] }
            }
        }
    }
}

/// A selection of the rows of an input matrix, in storage order.
#[derive(Clone, Copy)]
pub(super) struct RowSelection<'a> {
    pub(super) source: InputMatrix<'a>,
    /// `None` selects all rows in order.
    pub(super) source_indices: Option<&'a [u32]>,
}

impl<'a> RowSelection<'a> {
    pub(super) fn len(&self) -> usize {
        self.source_indices.map_or(self.source.n_rows, <[u32]>::len)
    }

    #[inline(always)]
    pub(super) fn source_index(&self, position: usize) -> usize {
        self.source_indices.map_or(position, |source_indices| source_indices[position] as usize)
    }

    #[inline(always)]
    pub(super) fn row(&self, position: usize) -> InputRow<'a> {
        self.source.row(self.source_index(position))
    }

    /// Partitions the positions into ranges that are large enough for a parallel job.
    pub(super) fn blocks(&self, scale: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send + use<> {
        let (len, width) = (self.len(), 4 + self.source.size() / self.source.n_rows.max(1));
        let block_size = scale * certmdp_linalg::backend::compute_block_len(len, len * width);
        (0..len.div_ceil(block_size)).map(move |k| k * block_size..len.min((k + 1) * block_size))
    }
}

/// Samples about `count` distinct indices below `len`, one from each equal stratum. The offset in a stratum
/// is random, so that the sample cannot alias with the period of the actions.
pub(super) fn sample_stratified(len: usize, count: usize) -> impl Iterator<Item = usize> {
    use rand::{RngExt, SeedableRng};
    let stride = (len / count.max(1)).max(1);
    let mut rng = rand_pcg::Pcg32::seed_from_u64(0);
    (0..len / stride).map(move |k| k * stride + rng.random_range(0..stride as u32) as usize)
}
