//! Detects a table's header row, below any title, and the separator.

use std::cmp::Reverse;

use super::{Records, trim};

/// The row that names the columns.
pub(crate) struct Header {
    pub(crate) line: usize,
    pub(crate) separator: u8,
    pub(crate) names: Vec<String>,
}

impl Header {
    /// Searches the first 100 rows under each separator for the row with the most names that
    /// `is_known` accepts. It must have at least `min_known_count`.
    pub(crate) fn find(head: &[u8], min_known_count: usize, is_known: impl Fn(&str) -> bool) -> Option<Self> {
        // Decode lossily, so that a title in another encoding does not hide the header.
        let head = String::from_utf8_lossy(head);
        let mut candidates = Vec::new();
        // Tabs come first, so that a single column, which every separator matches, may contain
        // decimal commas.
        for separator in *b"\t,;|" {
            let mut records = Records::new(head.as_bytes(), separator);
            for _ in 0..100 {
                let Ok(Some(record)) = records.next() else { break };
                let known_count = record.texts().filter(|name| is_known(name)).count();
                if known_count >= min_known_count {
                    let names: Vec<_> = record.texts().map(|name| trim(name).to_owned()).collect();
                    let rank = (Reverse(known_count), record.line, Reverse(names.len()));
                    candidates.push((rank, Self { line: record.line, separator, names }));
                }
            }
        }
        candidates.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, header)| header)
    }

    /// The number of columns up to the last that has a name.
    pub(crate) fn width(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    pub(crate) fn is_commented(&self) -> bool {
        self.names.iter().any(|name| name.contains('#'))
    }

    /// A note for the user if lines above the header were skipped.
    pub(crate) fn build_note(&self) -> Option<String> {
        (self.line > 1).then(|| format!("the header is on line {}; what is above it was ignored", self.line))
    }
}

/// Normalizes a column name for comparison, so that "Next State", "next-state" and "next_state" are
/// equal. Apostrophes are kept, so that `'cost'` is not the column `cost`.
pub(crate) fn normalize_keyword(name: &str) -> String {
    let is_significant =
        |c: &char| !(c.is_whitespace() || matches!(c, '_' | '-' | '.' | '\u{200b}' | '\u{feff}'));
    trim(name).trim_start_matches('#').chars().filter(is_significant).flat_map(char::to_lowercase).collect()
}
