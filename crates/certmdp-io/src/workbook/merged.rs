//! Merged cells. A range displays the value of its top-left cell, and hides any values stored in the others.

use std::collections::{BTreeMap, BTreeSet};

use calamine::Dimensions;
use certmdp::memory::GrowthGuard;

use super::sheet::{CELL_BYTES, Sheet, Value};
use crate::Error;

/// Finds the range that covers a cell, for cells in order of row.
pub(super) struct MergedRanges {
    /// The ranges that begin below the current row, in reverse order.
    pending: Vec<Dimensions>,
    /// The ranges that have begun, by first column. They do not overlap in columns.
    active: BTreeMap<u32, Dimensions>,
}

impl MergedRanges {
    pub(super) fn new(mut ranges: Vec<Dimensions>) -> Self {
        ranges.retain(|range| range.start.0 <= range.end.0 && range.start.1 <= range.end.1);
        ranges.sort_by_key(|range| std::cmp::Reverse(range.start));
        Self { pending: ranges, active: BTreeMap::new() }
    }

    /// The range that contains a cell.
    pub(super) fn find_range(&mut self, (row, column): (u32, u32)) -> Option<Dimensions> {
        while let Some(range) = self.pending.pop_if(|range| range.start.0 <= row) {
            self.active.retain(|_, other| other.end.0 >= row);
            self.active.extend((range.end.0 >= row).then_some((range.start.1, range)));
        }
        let (_, range) = self.active.range(..=column).next_back()?;
        range.contains(row, column).then_some(*range)
    }
}

/// Copies each merged number, `n/a` or `terminal` to the cells that it covers. Rows and columns without a value of
/// their own only add height or width, and stay empty. Titles and names are not copied.
pub(super) fn fill_merged_entries(sheet: &mut Sheet, ranges: &[Dimensions]) -> Result<(), Error> {
    if ranges.is_empty() {
        return Ok(());
    }
    let (rows, columns): (BTreeSet<u32>, BTreeSet<u32>) = sheet.cells.keys().copied().unzip();
    let mut guard = GrowthGuard::default();
    for &Dimensions { start, end } in ranges.iter().filter(|range| range.contains(range.end.0, range.end.1)) {
        let is_entry = |value: &&Value| value.is_entry() && !sheet.is_setting(start);
        let Some(value) = sheet.cells.get(&start).filter(is_entry).cloned() else { continue };
        for &row in rows.range(start.0..=end.0) {
            sheet.cells.extend(columns.range(start.1..=end.1).map(|&column| ((row, column), value.clone())));
            guard
                .check(CELL_BYTES * sheet.cells.len(), || "reading this workbook".into())
                .map_err(Error::invalid_input)?;
        }
    }
    Ok(())
}
