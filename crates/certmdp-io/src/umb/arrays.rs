//! Decodes the arrays in the archive's members, in full or for selected index ranges.

use std::io::Read;
use std::ops::Range;

use bytemuck::cast_slice;

use super::fraction::fraction_to_f64;
use super::members::{AlignedBytes, Members, describe_read_error, read_narrowed};
use super::{PROBABILITIES, TARGETS, describe_missing_member};

/// A subset of a model's states, choices or branches.
pub(super) struct IndexSelection {
    /// The total number in the model.
    pub(super) count: usize,
    /// Sorted, non-empty and non-adjacent.
    pub(super) ranges: Vec<Range<usize>>,
}

impl IndexSelection {
    pub(super) fn none(count: usize) -> Self {
        Self { count, ranges: Vec::new() }
    }

    pub(super) fn all(count: usize) -> Self {
        let mut all = Self::none(count);
        all.add(0..count);
        all
    }

    /// Appends a range that follows all existing ones.
    pub(super) fn add(&mut self, range: Range<usize>) {
        match self.ranges.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ if range.is_empty() => {}
            _ => self.ranges.push(range),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.ranges.iter().map(Range::len).sum()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.ranges.iter().cloned().flatten()
    }
}

impl Members<'_> {
    /// Whether the member exists. Fails unless it has `count` items of `width` bytes.
    fn check_member(&self, name: &str, count: usize, width: usize) -> Result<bool, String> {
        match self.size(name) {
            Some(size) if Some(size) != (count as u64).checked_mul(width as u64) => {
                Err(format!("{name} has {} entries, but the index declares {count}", size / width as u64))
            }
            size => Ok(size.is_some()),
        }
    }

    fn open_items(&mut self, name: &str, items: Range<usize>, width: usize) -> std::io::Result<impl Read> {
        self.open(name, items.start as u64 * width as u64..items.end as u64 * width as u64)
    }

    /// Checks `n_branches`, and so the counts that it bounds, against the member size before any
    /// loop uses them.
    pub(super) fn require_rows(&self, n_branches: usize, probability_width: usize) -> Result<(), String> {
        self.check_member(PROBABILITIES, n_branches, probability_width)?
            .then_some(())
            .ok_or_else(|| describe_missing_member(PROBABILITIES))
    }

    /// Reads a complete member, if it exists.
    pub(super) fn read_member(&mut self, name: &str) -> Result<Option<AlignedBytes>, String> {
        self.size(name).map_or(Ok(None), |size| self.read_array(name, &IndexSelection::all(size as usize), 1))
    }

    /// Reads items of `width` bytes, if the member exists. Targets are narrowed to half that width.
    pub(super) fn read_array(
        &mut self,
        name: &str,
        selection: &IndexSelection,
        width: usize,
    ) -> Result<Option<AlignedBytes>, String> {
        if !self.check_member(name, selection.count, width)? {
            return Ok(None);
        }
        if let Some(bytes) = self.take_buffer(name) {
            return Ok(Some(bytes));
        }
        let stored_width = if name == TARGETS { width / 2 } else { width };
        let mut bytes = AlignedBytes::zeroed(selection.len() as u64 * stored_width as u64)?;
        let mut unfilled = bytes.items::<u8>();
        for range in &selection.ranges {
            let destination = unfilled.split_off_mut(..range.len() * stored_width).unwrap_or_default();
            let read = self.open_items(name, range.clone(), width).and_then(|mut content| match name {
                TARGETS => read_narrowed(content, bytemuck::cast_slice_mut(destination)),
                _ => content.read_exact(destination),
            });
            read.map_err(|error| describe_read_error(name, &error))?;
        }
        Ok(Some(bytes))
    }

    /// Visits consecutive items without storing them.
    fn for_each_item<const WIDTH: usize>(
        &mut self,
        name: &str,
        items: Range<usize>,
        mut visit: impl FnMut([u8; WIDTH]) -> Result<(), String>,
    ) -> Result<(), String> {
        const BLOCK: usize = 1 << 13;
        let (mut remaining, mut buffer) = (items.len(), vec![[0; WIDTH]; items.len().min(BLOCK)]);
        let mut content =
            self.open_items(name, items, WIDTH).map_err(|error| describe_read_error(name, &error))?;
        while remaining > 0 {
            let block = &mut buffer[..remaining.min(BLOCK)];
            content
                .read_exact(block.as_flattened_mut())
                .map_err(|error| describe_read_error(name, &error))?;
            block.iter().try_for_each(|&item| visit(item))?;
            remaining -= block.len();
        }
        Ok(())
    }

    /// Visits `u32` items, or zeros if the member is absent.
    pub(super) fn for_each_u32(
        &mut self,
        name: &str,
        selection: &IndexSelection,
        mut visit: impl FnMut(u32) -> Result<(), String>,
    ) -> Result<(), String> {
        if !self.check_member(name, selection.count, 4)? {
            return selection.iter().try_for_each(|_| visit(0));
        }
        selection.ranges.iter().try_for_each(|range| {
            self.for_each_item(name, range.clone(), |item| visit(u32::from_le_bytes(item)))
        })
    }

    /// Visits the CSR range of each row in `rows`, among `total` items. If the member is absent,
    /// each row has one item.
    pub(super) fn for_each_span(
        &mut self,
        name: &str,
        rows: &IndexSelection,
        total: usize,
        mut visit: impl FnMut(Range<usize>),
    ) -> Result<(), String> {
        let describe_invalid_offsets =
            || format!("{name} is damaged: its offsets must increase from 0 to {total}");
        match self.check_member(name, rows.count + 1, 8)? {
            false if rows.count != total => {
                return Err(format!("the archive lacks {name}; is it truncated?"));
            }
            false => rows.iter().for_each(|row| visit(row..row + 1)),
            true if rows.count == 0 && total > 0 => return Err(describe_invalid_offsets()),
            true => {
                let mut start = 0;
                for range in &rows.ranges {
                    let mut position = range.start;
                    self.for_each_item(name, range.start..range.end + 1, |item| {
                        let end = u64::from_le_bytes(item) as usize;
                        let (min_end, max_end) = (
                            if position == rows.count { total } else { start },
                            if position == 0 { 0 } else { total },
                        );
                        if end < min_end || end > max_end {
                            return Err(describe_invalid_offsets());
                        }
                        if position > range.start {
                            visit(start..end);
                        }
                        (start, position) = (end, position + 1);
                        Ok(())
                    })?;
                }
            }
        }
        Ok(())
    }

    /// The CSR offsets of `rows` into `items`, which must be exactly the items of those rows.
    pub(super) fn read_offsets(
        &mut self,
        name: &str,
        rows: &IndexSelection,
        items: &IndexSelection,
    ) -> Result<Vec<usize>, String> {
        let (mut starts, mut end) = (vec![0], 0);
        self.for_each_span(name, rows, items.count, |span| {
            end += span.len();
            starts.push(end);
        })?;
        self.take_buffer(name);
        if end == items.len() { Ok(starts) } else { Err(format!("{name} changed while it was read")) }
    }

    /// Reads doubles, or converts fractions of `width` bytes to doubles.
    pub(super) fn read_doubles(
        &mut self,
        name: &str,
        selection: &IndexSelection,
        width: usize,
    ) -> Result<Option<AlignedBytes>, String> {
        let Some(mut bytes) = self.read_array(name, selection, width)? else { return Ok(None) };
        if width == 8 {
            bytes.items::<u64>().iter_mut().for_each(|bits| *bits = u64::from_le(*bits));
            return Ok(Some(bytes));
        }
        let mut doubles = AlignedBytes::zeroed(8 * selection.len() as u64)?;
        for (double, fraction) in doubles.items().iter_mut().zip(bytes.bytes().chunks(width)) {
            *double = fraction_to_f64(cast_slice(fraction));
        }
        Ok(Some(doubles))
    }

    /// Reads a bit set as a list of states.
    pub(super) fn read_state_set(&mut self, name: &str, n_states: usize) -> Result<Vec<usize>, String> {
        let Some(bits) = self.read_array(name, &IndexSelection::all(n_states.div_ceil(64)), 8)? else {
            return Ok(Vec::new());
        };
        let bits = bits.bytes();
        Ok((0..n_states).filter(|state| bits[state / 8] >> (state % 8) & 1 == 1).collect())
    }
}
