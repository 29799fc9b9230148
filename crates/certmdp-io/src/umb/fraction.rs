//! Converts fractions of any width to the nearest doubles.

/// Divides a signed numerator by an unsigned denominator. Each is half of `words`, least
/// significant word first.
pub(super) fn fraction_to_f64(words: &[u64]) -> f64 {
    /// The two most significant words as an integer, and the number of words below them.
    fn get_leading_words(words: impl Iterator<Item = u64>) -> (u128, i32) {
        let (mut top, mut previous) = ((0, 0), 0);
        for (position, word) in words.enumerate() {
            if word != 0 {
                top = if position == 0 {
                    (word.into(), 0)
                } else {
                    (u128::from(word) << 64 | previous, position as i32 - 1)
                };
            }
            previous = word.into();
        }
        top
    }
    let (numerator, denominator) = words.split_at(words.len() / 2);
    let is_negative = numerator.last().is_some_and(|&word| (u64::from_le(word) as i64) < 0);
    let sign_mask = if is_negative { u64::MAX } else { 0 };
    let (magnitude, magnitude_shift) =
        get_leading_words(numerator.iter().map(|&word| u64::from_le(word) ^ sign_mask));
    let (divisor, divisor_shift) = get_leading_words(denominator.iter().map(|&word| u64::from_le(word)));
    let magnitude = if is_negative { -(magnitude.saturating_add(1) as f64) } else { magnitude as f64 };
    magnitude / divisor as f64 * 2_f64.powi(64).powi(magnitude_shift - divisor_shift)
}
