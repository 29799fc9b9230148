//! LU factorisations of `I - M`.

mod dense;
mod skyline;
mod sparse;

pub use dense::DenseLu;
pub(super) use skyline::SkylineFactors;
pub use skyline::SkylineLu;
pub use sparse::{SparseLu, ThresholdLu};

use super::SetupError;
use crate::{CsrView, LinearOperator};

/// The operator's entries and its discount, if this process stores all rows.
fn get_local_view(operator: &dyn LinearOperator) -> Result<(CsrView<'_>, f64), SetupError> {
    let properties = operator.properties();
    let view = operator.as_csr().filter(|_| properties.is_stored_locally()).ok_or(SetupError::Unsupported)?;
    Ok((view, properties.discount))
}

/// The `(row, column, value)` triplets of `I - M`; a diagonal entry can occur twice. An off-diagonal entry below
/// `drop_tolerance` times the largest of its row is omitted.
fn generate_triplets(
    view: CsrView<'_>,
    discount: f64,
    drop_tolerance: f64,
) -> impl Iterator<Item = (usize, usize, f64)> {
    (0..view.row_count()).flat_map(move |row| {
        let largest =
            view.entries(row).filter(|&(column, _)| column != row).map(|(_, p)| p).fold(0.0, f64::max);
        let kept =
            view.entries(row).filter(move |&(column, p)| p >= drop_tolerance * largest || column == row);
        kept.map(move |(column, p)| (row, column, -discount * p)).chain([(row, row, 1.0)])
    })
}
