//! The dense matrix type of the public API.

use std::ops::Index;

use faer::{Mat, MatRef};

use super::Error;

/// A dense matrix, indexed by `(row, column)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    shape: (usize, usize),
    entries: Vec<f64>,
}

impl Matrix {
    /// Creates a matrix from `entries` in row-major order.
    pub fn new(rows: usize, columns: usize, entries: Vec<f64>) -> Result<Self, Error> {
        if rows.checked_mul(columns) == Some(entries.len()) {
            return Ok(Self { shape: (rows, columns), entries });
        }
        Err(Error::Invalid(format!("{} entries do not fill a {rows} by {columns} matrix", entries.len())))
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The entries, in row-major order.
    pub fn entries(&self) -> &[f64] {
        &self.entries
    }

    /// The rows, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        let (rows, columns) = self.shape;
        (0..rows).map(move |row| &self.entries[row * columns..][..columns])
    }

    pub(super) fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.entries, self.shape.0, self.shape.1)
    }

    /// Copies `matrix`, replacing -0 by 0.
    pub(super) fn from_dense(matrix: &Mat<f64>) -> Self {
        let entries = matrix.row_iter().flat_map(|row| row.iter().map(|entry| entry + 0.0)).collect();
        Self { shape: matrix.shape(), entries }
    }
}

impl<const ROWS: usize, const COLUMNS: usize> From<[[f64; COLUMNS]; ROWS]> for Matrix {
    fn from(rows: [[f64; COLUMNS]; ROWS]) -> Self {
        Self { shape: (ROWS, COLUMNS), entries: rows.as_flattened().to_vec() }
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        self.view().get(row, column)
    }
}
