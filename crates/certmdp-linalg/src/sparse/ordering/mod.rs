//! Fill-reducing orderings.

mod nested_dissection;

pub(crate) use nested_dissection::{Front, NestedDissection};

use super::CsrMatrix;

/// The Cuthill-McKee ordering (1969) without its sort by degree: each row's position in a breadth-first search from
/// row 0. `None` if some row is unreachable.
pub(crate) fn order_breadth_first(matrix: &CsrMatrix) -> Option<Vec<u32>> {
    let (mut positions, mut queue) =
        (vec![u32::MAX; matrix.row_count()], Vec::with_capacity(matrix.row_count()));
    positions[0] = 0;
    queue.push(0);
    for index in 0..matrix.row_count() {
        matrix.for_each_stored_entry(*queue.get(index)?, |column, _| {
            if positions[column] == u32::MAX {
                positions[column] = queue.len() as u32;
                queue.push(column);
            }
        });
    }
    Some(positions)
}
