//! Formats numbers with no more digits than their error bounds justify.

/// Formats an integer with thousands separators.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

/// Formats a count with its noun, such as "1 state" or "2,435 iterations".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// Formats an error bound, rounded up to two significant digits.
pub fn bound(amount: f64) -> String {
    if !amount.is_normal() {
        return if amount == 0.0 { "0".into() } else { format!("{amount:e}") };
    }
    let digits = Digits { last_exponent: get_exponent(amount) - 1 };
    let rounded = parse_float(&digits.above(amount));
    if (1e-3..1e6).contains(&rounded) { format!("{rounded}") } else { format!("{rounded:e}") }
}

/// The decimal exponent of the leading digit, or -330 for 0.
fn get_exponent(number: f64) -> i32 {
    number.abs().log10().floor().clamp(-330.0, 308.0) as i32
}

fn parse_float(text: &str) -> f64 {
    text.parse().expect("a formatted float parses")
}

/// Formats a discount factor. A short decimal is printed exactly. Any other gets at least six significant digits,
/// and five of `1 - discount`.
pub fn factor(discount: f64) -> String {
    let exact = format!("{discount:?}");
    if discount == 0.0 || discount >= 1.0 || exact.len() <= 12 {
        return exact.strip_suffix(".0").unwrap_or(&exact).into();
    }
    format!(
        "{:?}",
        parse_float(&format!("{discount:.*e}", (3 - get_exponent(1.0 - discount)).max(5) as usize))
    )
}

/// Formats a discount factor with its effective horizon `1 / (1 - discount)`, which exposes an interest rate passed
/// by mistake.
pub fn look_ahead(discount: f64) -> String {
    if discount >= 1.0 {
        return format!("discount {discount}");
    }
    let periods = 1.0 / (1.0 - discount);
    let unit = 10f64.powi((periods.log10() as i32 - 2).max(0));
    let periods = ((periods / unit).round() * unit) as usize;
    format!("discount {}, effective horizon about {}", factor(discount), count(periods, "period"))
}

/// The precision of the numbers in a table.
#[derive(Clone, Copy)]
pub struct Digits {
    /// The decimal exponent of the last printed digit.
    last_exponent: i32,
}

impl Digits {
    /// Six decimals, or seven significant digits of the largest number if that is more.
    pub fn ample(numbers: &[f64]) -> Self {
        let largest = numbers.iter().filter(|number| number.is_finite()).fold(0.0, |max, n| n.abs().max(max));
        Self { last_exponent: if largest == 0.0 { -6 } else { (get_exponent(largest) - 6).min(-6) } }
    }

    /// The highest precision at which a number with this `error` is correct to one unit in the last digit. `None` if
    /// the units digit, or one of the first three digits of the largest number, would be uncertain.
    pub fn proven(numbers: &[f64], error: f64) -> Option<Self> {
        let (ample, last_exponent) = (Self::ample(numbers), get_exponent(2.0 * error) + 1);
        let has_three_digits =
            numbers.iter().any(|&number| number.is_finite() && get_exponent(number) - last_exponent >= 2);
        (last_exponent <= ample.last_exponent || (last_exponent <= 0 && has_three_digits))
            .then(|| ample.limit_precision(last_exponent))
    }

    /// A precision that resolves intervals of this `width`.
    pub fn resolving(numbers: &[f64], width: f64) -> Self {
        Self::ample(numbers).limit_precision(get_exponent(width) - 3)
    }

    fn limit_precision(self, last_exponent: i32) -> Self {
        Self { last_exponent: self.last_exponent.max(last_exponent) }
    }

    /// Formats `number`, rounded to nearest.
    pub fn nearest(self, number: f64) -> String {
        let text = if self.last_exponent >= -12 && self.last_exponent <= 0 && number.abs() < 1e15 {
            format!("{number:.*}", -self.last_exponent as usize)
        } else if let Ok(decimals) = usize::try_from(get_exponent(number) - self.last_exponent) {
            format!("{number:.*e}", decimals.min(16))
        } else if 2.0 * number.abs() < self.unit() {
            "0".into()
        } else {
            format!("{:e}", self.unit().copysign(number))
        };
        if parse_float(&text) == 0.0 { text.replace('-', "") } else { text }
    }

    /// Formats `number`, rounded up.
    pub fn above(self, number: f64) -> String {
        let nearest = self.nearest(number);
        if parse_float(&nearest) >= number {
            nearest
        } else {
            self.nearest(parse_float(&nearest) + self.unit())
        }
    }

    /// Formats `number`, rounded down.
    pub fn below(self, number: f64) -> String {
        let nearest = self.nearest(number);
        if parse_float(&nearest) <= number {
            nearest
        } else {
            self.nearest(parse_float(&nearest) - self.unit())
        }
    }

    fn unit(self) -> f64 {
        parse_float(&format!("1e{}", self.last_exponent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Numbers of every magnitude, at and next to rounding boundaries.
    fn generate_edge_cases() -> impl Iterator<Item = f64> {
        let mantissas = ["1", "1.04", "1.05", "2.5", "4.999999", "9.94", "9.96", "9.9999999999"];
        let numbers = (-300..290)
            .flat_map(move |power| mantissas.map(|mantissa| parse_float(&format!("{mantissa}e{power}"))));
        numbers.flat_map(|number| [number.next_down(), number, number.next_up()])
    }

    #[test]
    fn bound_rounds_up_tightly() {
        for amount in generate_edge_cases() {
            let formatted = parse_float(&bound(amount));
            assert!(amount <= formatted && formatted <= 1.11 * amount, "{amount:e} as {formatted:e}");
        }
        let formatted = [0.0, 1.01e-7, 0.0991, 1234.0, f64::INFINITY].map(bound);
        assert_eq!(formatted, ["0", "1.1e-7", "0.1", "1300", "inf"]);
    }

    #[test]
    fn factor_preserves_the_effective_horizon() {
        let discounts = [0.0, 1.0, 0.95, 0.9999999999, 1.0 / 1.04, 1.0 / 1.0001, 1.0 / 3e9, 1f64.next_down()];
        let formatted =
            ["0", "1", "0.95", "0.9999999999", "0.961538", "0.99990001", "3.33333e-10", "0.9999999999999999"];
        assert_eq!(discounts.map(factor), formatted);
        assert_eq!(look_ahead(1.0 / 1.04), "discount 0.961538, effective horizon about 26 periods");
    }

    #[test]
    fn intervals_round_outwards() {
        for number in generate_edge_cases().flat_map(|number| [number, -number]) {
            for width in [0.0, 1e-9, 1.0, 1e4].map(|fraction| fraction * number.abs()) {
                let digits = Digits::resolving(&[number], width);
                let (low, high) = (digits.below(number), digits.above(number));
                assert!(
                    parse_float(&low) <= number && number <= parse_float(&high),
                    "{number:e} in [{low}, {high}]"
                );
            }
        }
    }

    #[test]
    fn only_proven_digits_are_printed() {
        let format_proven =
            |value: f64, error| Digits::proven(&[value], error).map(|digits| digits.nearest(value));
        assert_eq!(format_proven(69.49152542, 1e-12).unwrap(), "69.491525");
        assert_eq!(format_proven(69.49152542, 9e-6).unwrap(), "69.4915");
        assert_eq!(format_proven(69.49152542, 0.04).unwrap(), "69.5");
        assert_eq!(format_proven(69.49152542, 0.3), None);
        assert_eq!(format_proven(1e9, 2.0), None);
        assert_eq!(format_proven(1.23456789e-20, 1e-30).unwrap(), "1.234568e-20");
        assert_eq!(format_proven(0.0, 0.0).unwrap(), "0.000000");
        assert_eq!(Digits::ample(&[1.0]).nearest(-1e-9), "0.000000");
    }
}
