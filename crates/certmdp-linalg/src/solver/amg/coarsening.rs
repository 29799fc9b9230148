//! Pairwise aggregation, and the Galerkin coarse matrix.

use crate::backend::{Interrupt, Poller};
use crate::solver::aggregates::{Aggregates, UNASSIGNED};
use crate::sparse::row_block::RowBlock;
use crate::sparse::system::SystemMatrix;
use crate::tuning::amg::{DOMINANCE_THRESHOLD, MAX_AGGREGATE_SIZE, STRENGTH_THRESHOLD};
use crate::tuning::monitor::GRAPH_WORK_PER_ENTRY;

/// Pairs each row with its most strongly coupled unassigned neighbour, or else adds it to a small aggregate. Strongly
/// diagonally dominant rows are excluded, because the smoother alone solves them.
pub(super) fn aggregate_pairwise(
    system: &SystemMatrix,
    poller: &mut Poller,
) -> Result<Aggregates, Interrupt> {
    const EXCLUDED: u32 = UNASSIGNED - 1;

    let (mut indices, mut sizes) = (vec![UNASSIGNED; system.row_count()], Vec::<u32>::new());
    let rows = || system.blocks().iter().flat_map(|block| block.rows().map(move |row| (block, row)));
    let is_dominant = |&(block, row): &(&RowBlock, usize)| {
        system.row_sums()[row] > DOMINANCE_THRESHOLD * block.diagonal(row)
    };
    rows().filter(is_dominant).for_each(|(_, row)| indices[row] = EXCLUDED);
    let row_work = estimate_row_work(system);
    for (block, row) in rows() {
        if indices[row] != UNASSIGNED {
            continue;
        }
        // The strongest `(column, weight)` among the neighbours of each kind.
        let (mut max_weight, mut assigned, mut unassigned) = (0.0_f32, (0, 0.0), (0, 0.0));
        block.for_each_entry(row, |column, weight| {
            max_weight = max_weight.max(weight);
            match indices[column] {
                UNASSIGNED if weight > unassigned.1 => unassigned = (column, weight),
                index
                    if index < EXCLUDED
                        && weight > assigned.1
                        && sizes[index as usize] < MAX_AGGREGATE_SIZE =>
                {
                    assigned = (column, weight)
                }
                _ => {}
            }
        });
        indices[row] = sizes.len() as u32;
        if unassigned.1 > STRENGTH_THRESHOLD * max_weight {
            indices[unassigned.0] = indices[row];
            sizes.push(2);
        } else if assigned.1 > STRENGTH_THRESHOLD * max_weight {
            indices[row] = indices[assigned.0];
            sizes[indices[row] as usize] += 1;
        } else {
            sizes.push(1);
        }
        poller.add_work(row_work)?;
    }
    indices.iter_mut().for_each(|index| *index = (*index).min(sizes.len() as u32));
    Ok(Aggregates { indices, count: sizes.len() })
}

/// Sums the rows and the columns of each aggregate. The weight of an excluded column is added to the row sum.
pub(super) fn build_coarse_matrix(
    system: &SystemMatrix,
    aggregates: &Aggregates,
    poller: &mut Poller,
) -> Result<SystemMatrix, Interrupt> {
    // The members of each aggregate, as linked lists.
    let (count, row_work) = (aggregates.count, estimate_row_work(system));
    let (mut last_members, mut previous_members) =
        (vec![UNASSIGNED; count + 1], vec![UNASSIGNED; system.row_count()]);
    for (row, &index) in aggregates.indices.iter().enumerate() {
        previous_members[row] = std::mem::replace(&mut last_members[index as usize], row as u32);
    }
    let (mut block, mut row_sums) = (RowBlock::default(), Vec::with_capacity(count));
    block.reset(system.arch(), 0..count, count, 2);
    let (mut accumulator, mut nonzero_columns) = (vec![0.0_f32; count], Vec::new());
    for &(mut row) in &last_members[..count] {
        let mut row_sum = 0.0;
        while row != UNASSIGNED {
            row_sum += system.row_sums()[row as usize];
            system.find_block(row as usize).for_each_entry(row as usize, |column, weight| {
                let coarse_column = aggregates.indices[column];
                let Some(sum) = accumulator.get_mut(coarse_column as usize) else {
                    return row_sum += f64::from(weight);
                };
                if *sum == 0.0 {
                    nonzero_columns.push(coarse_column);
                }
                *sum += weight;
            });
            row = previous_members[row as usize];
        }
        block.push_row(
            row_sum,
            nonzero_columns
                .drain(..)
                .map(|column| (column, std::mem::take(&mut accumulator[column as usize]))),
        );
        row_sums.push(row_sum);
        poller.add_work(2 * row_work)?;
    }
    Ok(SystemMatrix::from_block(block, row_sums))
}

fn estimate_row_work(system: &SystemMatrix) -> usize {
    GRAPH_WORK_PER_ENTRY * system.sweep_cost() / system.row_count()
}
