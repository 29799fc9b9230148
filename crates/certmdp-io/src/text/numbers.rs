//! Parses numbers in localized and spreadsheet notation: `0,6`, `30%`, `1/3`, `$1,200.50`, `(6)`.
//!
//! "1,234" and "1.234" are ambiguous. The file's other numbers determine the decimal mark; if they
//! do not, that is an error.

use super::Cell;

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// Characters that can only be thousands separators.
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Parses the numbers of one table, and infers its decimal mark from them.
#[derive(Clone, Debug, Default)]
pub(crate) struct NumberParser {
    /// Whether some number could only be read with a decimal point.
    has_decimal_point: bool,
    /// The same for a decimal comma.
    has_decimal_comma: bool,
    /// Whether the column separator is a semicolon, as in locales with a decimal comma.
    has_semicolon_separator: bool,
    /// Whether a number such as "1.234" was read with a decimal point by default.
    assumed_point: bool,
    /// The first number whose only mark was read as a thousands separator.
    first_grouped: Option<String>,
}

/// Why a cell could not be parsed as a number.
pub(crate) enum NumberError {
    NotANumber,
    Ambiguous(String),
}

impl NumberError {
    pub(crate) fn is_ambiguous(&self) -> bool {
        matches!(self, Self::Ambiguous(_))
    }

    pub(crate) fn describe(&self, column: &str, cell: Cell) -> String {
        let remedy = match (self, cell) {
            (Self::Ambiguous(reason), _) => reason,
            (_, Cell::Text(text)) if is_date(text) => {
                "looks like a date, which a spreadsheet makes of a fraction; type it again as a decimal"
            }
            _ => "is not a number; write it like 0.25, 25% or 1/4",
        };
        format!("the {column} {} {remedy}", cell.format_for_message())
    }
}

impl NumberParser {
    pub(crate) fn for_separator(separator: u8) -> Self {
        Self { has_semicolon_separator: separator == b';', ..Self::default() }
    }

    /// Infers the decimal mark from a cell that will be parsed later.
    pub(crate) fn preview(&mut self, cell: Cell) {
        let mut trial = Self::default();
        if trial.read(cell.trimmed()).is_ok() {
            self.has_decimal_point |= trial.has_decimal_point;
            self.has_decimal_comma |= trial.has_decimal_comma;
        }
    }

    pub(crate) fn build_note(&self) -> Option<String> {
        let text = self.first_grouped.as_ref()?;
        let digits = text.replace([',', '.'], "");
        Some(format!("{text} was read as {digits}, based on the decimal mark of the other numbers"))
    }

    /// Parses a trimmed cell. The result is infinite only if the cell says so, and never NaN.
    #[inline]
    pub(crate) fn read(&mut self, cell: Cell) -> Result<f64, NumberError> {
        let text = match cell {
            Cell::Text(text) => text,
            Cell::Number(number) if !number.is_nan() => return Ok(number),
            _ => return Err(NumberError::NotANumber),
        };
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() && self.has_decimal_point && !self.has_decimal_comma => {
                Ok(number)
            }
            Ok(number) if number.is_finite() && !text.contains('.') => Ok(number),
            _ => self.parse_formatted(text),
        }
    }

    fn parse_formatted(&mut self, text: &str) -> Result<f64, NumberError> {
        // East Asian input methods type full-width forms, at a fixed offset from ASCII.
        let to_ascii =
            |c: char| matches!(c, '\u{ff01}'..='\u{ff5e}').then(|| char::from((u32::from(c) - 0xfee0) as u8));
        if text.chars().any(|c| to_ascii(c).is_some()) {
            return self.parse_formatted(&text.chars().map(|c| to_ascii(c).unwrap_or(c)).collect::<String>());
        }
        let is_padding = |c: char| c.is_whitespace() || CURRENCIES.contains(&c);
        let text = text.trim_matches(is_padding);
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        // Accounting systems export a trailing minus. After a mark, as in `6,-`, it stands for no cents instead.
        let trailing =
            || text.strip_suffix('-').filter(|magnitude| magnitude.ends_with(|c: char| c.is_ascii_digit()));
        let (sign, magnitude) =
            match bracketed.or_else(|| text.strip_prefix(['-', '−', '–'])).or_else(trailing) {
                Some(magnitude) => (-1.0, magnitude),
                None => (1.0, text.strip_prefix('+').unwrap_or(text)),
            };
        let magnitude = magnitude.trim_matches(is_padding);
        if ["inf", "infinity", "∞"].iter().any(|word| magnitude.eq_ignore_ascii_case(word)) {
            return Ok(sign * f64::INFINITY);
        }
        let magnitude = if let Some((numerator, denominator)) = magnitude.split_once('/') {
            self.parse_decimal(numerator.trim(), 0)? / self.parse_decimal(denominator.trim(), 0)?
        } else if let Some(percentage) = magnitude.strip_suffix('%') {
            self.parse_decimal(percentage.trim_end(), -2)?
        } else {
            self.parse_decimal(magnitude, 0)?
        };
        if magnitude.is_finite() { Ok(sign * magnitude) } else { Err(NumberError::NotANumber) }
    }

    /// Parses an unsigned decimal and scales it by 10^`power`, with a single rounding.
    fn parse_decimal(&mut self, text: &str, power: i64) -> Result<f64, NumberError> {
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i32 = exponent.parse().map_err(|_| NumberError::NotANumber)?;
        let last_mark = digits.rfind(['.', ',']).map(|index| (index, char::from(digits.as_bytes()[index])));
        // A mark that occurs twice is a thousands separator.
        let last_mark = last_mark.filter(|&(index, mark)| !digits[..index].contains(mark));
        let (integer_part, fraction) =
            last_mark.map_or((digits, ""), |(index, _)| (&digits[..index], &digits[index + 1..]));
        if !(is_all_digits(fraction) && (is_all_digits(integer_part) || is_grouped(integer_part))) {
            return Err(NumberError::NotANumber);
        }
        let could_be_thousands = digits == text && is_all_digits(integer_part) && is_grouped(digits);
        let mark = match last_mark {
            Some((_, mark)) if could_be_thousands && !self.is_decimal_mark(mark, text)? => "",
            Some((_, mark)) if !could_be_thousands => self.record_decimal_mark(mark).map(|()| ".")?,
            _ => ".",
        };
        let integer_part = integer_part.replace(|c: char| !c.is_ascii_digit(), "");
        format!("{integer_part}{mark}{fraction}e{}", i64::from(exponent) + power)
            .parse()
            .map_err(|_| NumberError::NotANumber)
    }

    fn record_decimal_mark(&mut self, mark: char) -> Result<(), NumberError> {
        self.has_decimal_point |= mark == '.';
        self.has_decimal_comma |= mark == ',';
        if mark == ',' && !self.has_decimal_point && std::mem::take(&mut self.assumed_point) {
            return Err(NumberError::Ambiguous(
                "has a decimal comma, so the point in an earlier number such as 1.234 may be a thousands separator; \
                 write the numbers without thousands separators"
                    .into(),
            ));
        }
        Ok(())
    }

    fn is_decimal_mark(&mut self, mark: char, text: &str) -> Result<bool, NumberError> {
        if self.has_decimal_point != self.has_decimal_comma {
            let is_decimal = self.has_decimal_point == (mark == '.');
            if !is_decimal {
                self.first_grouped.get_or_insert_with(|| text.into());
            }
            return Ok(is_decimal);
        }
        if mark == '.' && !self.has_decimal_point && !self.has_semicolon_separator {
            self.assumed_point = true;
            return Ok(true);
        }
        let thousands = text.replace(mark, "");
        Err(NumberError::Ambiguous(format!(
            "is ambiguous: its mark may be a decimal mark or a thousands separator; write {text}0 or {thousands}"
        )))
    }
}

fn is_all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is an integer with one kind of thousands separator.
fn is_grouped(text: &str) -> bool {
    let Some(mark) = text.chars().find(|c| matches!(c, '.' | ',') || GROUP_SEPARATORS.contains(c)) else {
        return false;
    };
    let is_valid_group = |(k, group): (usize, &str)| {
        is_all_digits(group) && if k == 0 { (1..=3).contains(&group.len()) } else { group.len() == 3 }
    };
    !text.starts_with('0') && text.split(mark).enumerate().all(is_valid_group)
}

/// Whether `text` is like "01-Mar", "1/3/2027" or "2027-03-01".
fn is_date(text: &str) -> bool {
    let parts: Vec<_> = text.split(['-', '/', '.']).map(str::trim).collect();
    let numbers = parts.iter().filter(|part| !part.is_empty() && is_all_digits(part)).count();
    let words = parts.iter().filter(|part| part.len() == 3 && part.chars().all(char::is_alphabetic)).count();
    matches!((parts.len(), numbers, words), (3, 3, 0) | (3, 2, 1) | (2, 1, 1))
}
