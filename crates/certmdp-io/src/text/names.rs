//! Escapes and parses names in cells. `escape_name` and `Name::read` are inverses, and no escaped
//! name is evaluated as a spreadsheet formula.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Cell, trim};

/// The characters that start a formula in a spreadsheet.
const FORMULA_PREFIXES: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A name parsed from a cell.
pub(crate) struct Name<'a> {
    pub(crate) text: Cow<'a, str>,
    /// Whether it was enclosed in apostrophes. If so, it is never treated as a number or a typo.
    pub(crate) verbatim: bool,
}

impl<'a> Name<'a> {
    /// The name in a trimmed cell.
    #[inline]
    pub(crate) fn from_cell(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Blank => Self::read(""),
            Cell::Text(text) => Self::read(text),
            Cell::Number(number) => Self { text: (number + 0.0).to_string().into(), verbatim: false },
        }
    }

    #[inline]
    pub(crate) fn read(text: &'a str) -> Self {
        // Normalize to NFC, since composed and decomposed accents look the same.
        let normalize_name = |text: &'a str| Self {
            text: if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() },
            verbatim: false,
        };
        if let Some(rest) = text.strip_prefix('\'') {
            return match rest.strip_suffix('\'') {
                Some(inner) => Self { text: inner.into(), verbatim: true },
                None if rest.starts_with(FORMULA_PREFIXES) => normalize_name(rest),
                None => normalize_name(text),
            };
        }
        // pandas writes 3 as "3.0" in a column that has blanks.
        let integer = text.trim_end_matches('0').strip_suffix('.').filter(|_| text.ends_with('0'));
        normalize_name(integer.filter(|integer| parse_canonical_integer(integer).is_some()).unwrap_or(text))
    }
}

/// Parses an integer in canonical form only, so that "007" is a name.
#[inline]
pub(crate) fn parse_canonical_integer(text: &str) -> Option<i64> {
    match text.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

/// The key for case-insensitive comparison.
pub(crate) fn fold_case(name: &str) -> Cow<'_, str> {
    let is_folded = name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_folded { name.into() } else { name.to_lowercase().into() }
}

/// Rejects a name that contains U+FFFD, which a decoder substitutes for invalid bytes.
pub(crate) fn validate_name(name: &str) -> Result<(), String> {
    if name.contains(char::REPLACEMENT_CHARACTER) {
        let name = crate::error::quote_text(name);
        return Err(format!("the name {name} is not valid text; retype it, and save the file as UTF-8"));
    }
    Ok(())
}

pub(crate) fn quote_verbatim(name: &str) -> String {
    format!("'{name}'")
}

/// The cell text with the least escaping that parses back to `name`.
pub(crate) fn escape_name(name: &str) -> Cow<'_, str> {
    let is_negative_number =
        name.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            && name.parse::<f64>().is_ok();
    let escaped: Cow<str> = if name.starts_with(FORMULA_PREFIXES) && !is_negative_number {
        format!("'{name}").into()
    } else {
        name.into()
    };
    // A row that begins with `#` is a comment.
    let round_trips = !name.is_empty()
        && !name.starts_with('#')
        && !name.contains(char::REPLACEMENT_CHARACTER)
        && Name::read(trim(&escaped)).text == name;
    if round_trips { escaped } else { quote_verbatim(name).into() }
}
