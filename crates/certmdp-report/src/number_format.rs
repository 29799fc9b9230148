//! Compact number formatting for plots and sentences.

use crate::numbers::{Digits, bound, grouped};

/// Formats `number` to about `digits` significant digits, without trailing zeros.
pub(crate) fn format_significant(number: f64, digits: usize) -> String {
    if number == 0.0 || !number.is_finite() {
        return typeset_number(&(number + 0.0).to_string());
    }
    let power = number.abs().log10().floor() as i32;
    if !(-4..9).contains(&power) {
        let nearest: f64 = format!("{number:.*e}", digits - 1).parse().expect("a formatted float parses");
        return typeset_number(&format!("{nearest:e}"));
    }
    let text = format!("{number:.*}", (digits as i32 - 1 - power).max(0) as usize);
    typeset_number(if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text })
}

/// Formats `number` to five significant digits.
pub(crate) fn format_short(number: f64) -> String {
    format_significant(number, 5)
}

/// The number of significant digits, at least `min_digits`, that distinguishes numbers of `magnitude` that are
/// `distance` apart.
pub(crate) fn count_resolving_digits(magnitude: f64, distance: f64, min_digits: usize) -> usize {
    let required_digits = (magnitude / distance).log10().ceil() + 1.0;
    if required_digits.is_finite() { (required_digits as usize).clamp(min_digits, 15) } else { min_digits }
}

/// Formats `number` to at most five significant digits, omitting those that `error` makes uncertain.
pub(crate) fn format_with_error(number: f64, error: f64) -> String {
    if number.abs() <= error && number.is_finite() {
        return "0".into();
    }
    format_significant(number, (number.abs() / (2.0 * error)).log10().clamp(1.0, 5.0) as usize)
}

pub(crate) fn format_percent(fraction: f64) -> String {
    format!("{}%", format_significant(100.0 * fraction, 3))
}

pub(crate) fn format_upper_bound(value: f64) -> String {
    typeset_number(&bound(value))
}

/// Formats the ends of an interval, rounded outwards.
pub(crate) fn format_interval(low: f64, high: f64) -> [String; 2] {
    let digits = Digits::resolving(&[low, high], if (high - low).is_finite() { high - low } else { 0.0 });
    let end = |end: f64, round: fn(Digits, f64) -> String| match end.is_finite() {
        true => typeset_number(&round(digits, end)),
        false => format_short(end),
    };
    [end(low, Digits::below), end(high, Digits::above)]
}

/// Adds thousands separators and the Unicode minus and infinity signs to a formatted number.
pub(crate) fn typeset_number(text: &str) -> String {
    let (sign, magnitude) = text.strip_prefix('-').map_or(("", text), |magnitude| ("−", magnitude));
    let (integer_part, rest) = magnitude.split_at(magnitude.find(['.', 'e']).unwrap_or(magnitude.len()));
    match integer_part.parse() {
        Ok(integer_part) => format!("{sign}{}{}", grouped(integer_part), rest.replace('-', "−")),
        Err(_) => format!("{sign}{}", magnitude.replace("inf", "∞").replace("NaN", "undefined")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_short_keeps_the_magnitude() {
        let formatted = [0.0, -0.0, 1200.0, -1864.4412, 0.000_123_456, 1.5e-7, 99_999.9, -f64::INFINITY]
            .map(format_short);
        assert_eq!(formatted, ["0", "0", "1,200", "−1,864.4", "0.00012346", "1.5e−7", "100,000", "−∞"]);
    }

    #[test]
    fn format_with_error_drops_uncertain_digits() {
        assert_eq!(
            [
                format_with_error(3.017084, 1e-9),
                format_with_error(3.017084, 1e-3),
                format_with_error(1e-9, 1e-8)
            ],
            ["3.0171", "3.02", "0"]
        );
        assert_eq!(format_with_error(f64::INFINITY, 0.0), "∞");
    }
}
