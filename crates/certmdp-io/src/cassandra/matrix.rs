//! A sparse matrix stored as a list of rules, where later rules override earlier ones. Rows are
//! expanded on demand.

use std::cell::Cell;

use super::WILDCARD;
use crate::parsed_model::Outcomes;

/// The effect of a statement on each row that it matches.
#[derive(Clone, Debug)]
pub(super) enum Effect {
    /// Sets individual entries, one for each of a run of consecutive statements. The other effects
    /// replace the row.
    Entries(Start, Len),
    Fill(f64),
    Identity,
    /// Replaces the row by these non-zero entries.
    Listed(Start, Len),
}

/// An offset in `Matrix::explicit_entries`. A `Range` would make each rule 20% larger.
type Start = usize;
type Len = u32;

struct Rule {
    state: u32,
    action: u32,
    /// The statement's sequence number. The highest rank takes precedence.
    rank: usize,
    /// The line number; 0 if it overflows.
    line: u32,
    effect: Effect,
}

/// A row for each state and action.
pub(super) struct Matrix {
    pub(super) width: usize,
    pub(super) explicit_entries: Outcomes,
    rules: Vec<Rule>,
    /// The rank of the last statement.
    pub(super) rank: usize,
    /// After `build_index`, the index of the first rule whose state is a wildcard.
    wildcard_start: usize,
    /// The state of the last lookup, and the range of its rules.
    last_lookup: Cell<(u32, usize, usize)>,
}

/// The storage requirements of one row.
pub(super) struct RowSize {
    pub(super) entries: usize,
    /// Whether the other columns are non-zero too.
    pub(super) is_filled: bool,
    /// The smallest offset in `Matrix::explicit_entries` that the row reads.
    pub(super) first_entry_offset: usize,
}

impl RowSize {
    /// An upper bound on the row's number of non-zeros.
    pub(super) fn max_nonzeros(&self, width: usize) -> usize {
        self.entries + if self.is_filled { width } else { 0 }
    }
}

/// A row that equals `fill` except at `entries`, which are sorted by column.
#[derive(Default)]
pub(super) struct Row {
    fill: f64,
    /// The rank of the rule that set `fill`; 0 if there is none.
    fill_rank: usize,
    /// The line of the last statement that affects the row.
    pub(super) line: u32,
    /// Column, rank and probability.
    entries: Vec<(u32, usize, f64)>,
}

impl Matrix {
    pub(super) fn new(width: usize) -> Self {
        Self {
            width,
            explicit_entries: Outcomes::default(),
            rules: Vec::new(),
            rank: 0,
            wildcard_start: 0,
            last_lookup: Cell::new((WILDCARD, 0, 0)),
        }
    }

    pub(super) fn push(&mut self, action: u32, state: u32, line: usize, effect: Effect) {
        self.rank += 1;
        self.rules.push(Rule {
            state,
            action,
            rank: self.rank,
            line: u32::try_from(line).unwrap_or(0),
            effect,
        });
    }

    /// Sets one entry of the matching rows, or all their entries if `column` is `WILDCARD`.
    #[inline]
    pub(super) fn set(&mut self, [action, state, column]: [u32; 3], line: usize, value: f64) {
        if column == WILDCARD {
            return self.push(action, state, line, Effect::Fill(value));
        }
        self.explicit_entries.push(column, value);
        match self.rules.last_mut() {
            Some(Rule {
                effect: Effect::Entries(_, len),
                rank,
                line: last_line,
                state: rule_state,
                action: rule_action,
            }) if (*rule_state, *rule_action, *rank + *len as usize) == (state, action, self.rank + 1)
                && *len < Len::MAX =>
            {
                (*len, *last_line, self.rank) = (*len + 1, u32::try_from(line).unwrap_or(0), self.rank + 1);
            }
            _ => self.push(action, state, line, Effect::Entries(self.explicit_entries.len() - 1, 1)),
        }
    }

    /// The number of rules and entries that the file lists explicitly.
    pub(super) fn count_explicit_entries(&self) -> usize {
        self.rules.len() + self.explicit_entries.len()
    }

    #[inline]
    pub(super) fn count_bytes(&self) -> usize {
        size_of_val(&self.rules[..]) + self.explicit_entries.count_bytes()
    }

    /// Sorts the rules for lookup and drops overridden ones. Afterwards, only the first rule for a
    /// state and action can replace the row.
    pub(super) fn build_index(&mut self) {
        self.rules.sort_unstable_by_key(|rule| std::cmp::Reverse((rule.state, rule.action, rule.rank)));
        self.rules.dedup_by(|earlier, next| {
            (earlier.state, earlier.action) == (next.state, next.action) && !next.is_entry()
        });
        self.rules.reverse();
        self.wildcard_start = self.rules.partition_point(|rule| rule.state != WILDCARD);
    }

    /// The last rule that replaces a row, and the entries set after it.
    fn find_rules(&self, state: u32, action: u32) -> (Option<&Rule>, [&[Rule]; 4]) {
        /// Most states have fewer rules than this, so the search is tried in this window first.
        const SEARCH_WINDOW: usize = 32;
        if self.rules.is_empty() {
            return (None, [&[]; 4]);
        }
        if self.last_lookup.get().0 != state {
            // States are mostly queried in order, so try the end of the previous range first.
            let (last, _, end) = self.last_lookup.get();
            let start = match self.rules.get(end) {
                next if last < state && next.is_none_or(|rule| rule.state >= state) => end,
                _ => self.rules.partition_point(|rule| rule.state < state),
            };
            let rest = &self.rules[start..];
            let window = if rest.get(SEARCH_WINDOW).is_some_and(|rule| rule.state != state) {
                &rest[..SEARCH_WINDOW]
            } else {
                rest
            };
            self.last_lookup.set((state, start, start + window.partition_point(|rule| rule.state == state)));
        }
        let (state_rules, wildcard_rules) = (
            &self.rules[self.last_lookup.get().1..self.last_lookup.get().2],
            &self.rules[self.wildcard_start..],
        );
        let groups = [
            (state_rules, action),
            (state_rules, WILDCARD),
            (wildcard_rules, action),
            (wildcard_rules, WILDCARD),
        ]
        .map(|(rules, action)| {
            let rest = &rules[rules.partition_point(|rule| rule.action < action)..];
            &rest[..rest.partition_point(|rule| rule.action == action)]
        });
        let row_rules = groups.iter().filter_map(|group| group.first()).filter(|rule| !rule.is_entry());
        let base = row_rules.max_by_key(|rule| rule.rank);
        let rank = base.map_or(0, |rule| rule.rank);
        (base, groups.map(|group| &group[group.partition_point(|rule| rule.rank <= rank)..]))
    }

    pub(super) fn compute_row_size(&self, state: u32, action: u32) -> RowSize {
        let (base, overrides) = self.find_rules(state, action);
        let mut size = RowSize { entries: 0, is_filled: false, first_entry_offset: usize::MAX };
        for rule in base.into_iter().chain(overrides.into_iter().flatten()) {
            match rule.effect {
                Effect::Fill(p) => size.is_filled = p != 0.0,
                Effect::Identity => size.entries += 1,
                Effect::Listed(start, len) | Effect::Entries(start, len) => {
                    (size.entries, size.first_entry_offset) =
                        (size.entries + len as usize, size.first_entry_offset.min(start));
                }
            }
        }
        size
    }

    /// The line of the last statement that affects a row.
    pub(super) fn find_line(&self, state: u32, action: u32) -> Option<usize> {
        let (base, overrides) = self.find_rules(state, action);
        overrides
            .iter()
            .filter_map(|rules| rules.last())
            .chain(base)
            .map(|rule| rule.line as usize)
            .max()
            .filter(|&line| line > 0)
    }

    pub(super) fn expand_row(&self, state: u32, action: u32, row: &mut Row) {
        let (base, overrides) = self.find_rules(state, action);
        (row.fill, row.fill_rank, row.line) = (0.0, 0, 0);
        row.entries.clear();
        for rule in base.into_iter().chain(overrides.into_iter().flatten()) {
            row.line = row.line.max(rule.line);
            match rule.effect {
                Effect::Fill(p) => (row.fill, row.fill_rank) = (p, rule.rank),
                Effect::Identity => row.entries.push((state, rule.rank, 1.0)),
                Effect::Listed(start, len) | Effect::Entries(start, len) => {
                    let rank = |index: usize| rule.rank + if rule.is_entry() { index - start } else { 0 };
                    let Outcomes { targets, probabilities } = &self.explicit_entries;
                    row.entries.extend(
                        (start..start + len as usize)
                            .map(|index| (targets[index], rank(index), probabilities[index])),
                    );
                }
            }
        }
        keep_latest(&mut row.entries);
    }
}

/// Sorts entries of column, rank and value, and keeps the highest rank of each column.
pub(super) fn keep_latest(entries: &mut Vec<(u32, usize, f64)>) {
    entries.sort_unstable_by_key(|&(column, rank, _)| (column, std::cmp::Reverse(rank)));
    entries.dedup_by_key(|&mut (column, ..)| column);
}

/// Looks up `column` in entries that `keep_latest` has sorted.
pub(super) fn find_entry(entries: &[(u32, usize, f64)], column: u32) -> Option<f64> {
    entries.binary_search_by_key(&column, |&(column, ..)| column).ok().map(|index| entries[index].2)
}

impl Rule {
    fn is_entry(&self) -> bool {
        matches!(self.effect, Effect::Entries(..))
    }
}

impl Row {
    /// The rank of the rule that set `column`, and its value.
    pub(super) fn get_rank_and_value(&self, column: u32) -> (usize, f64) {
        let found = self.entries.binary_search_by_key(&column, |&(column, ..)| column);
        found.map_or((self.fill_rank, self.fill), |index| (self.entries[index].1, self.entries[index].2))
    }

    pub(super) fn sum(&self, width: usize) -> f64 {
        self.fill * (width - self.entries.len()) as f64 + self.entries.iter().map(|(.., p)| p).sum::<f64>()
    }

    /// The non-zero entries, by increasing column.
    pub(super) fn nonzeros(&self, width: usize) -> impl Iterator<Item = (u32, f64)> {
        let (explicit_entries, filled) =
            if self.fill == 0.0 { (&self.entries[..], 0) } else { (&[][..], width as u32) };
        let filled =
            (0..filled).map(|column| (column, find_entry(&self.entries, column).unwrap_or(self.fill)));
        explicit_entries.iter().map(|&(column, _, p)| (column, p)).chain(filled).filter(|&(_, p)| p != 0.0)
    }
}
