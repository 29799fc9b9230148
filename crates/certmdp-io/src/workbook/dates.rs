//! Dates, times of day and durations as text, so that they can be names.

use calamine::ExcelDateTime;

/// `2027-01-03`, `2027-01-03 08:00:00`, `08:00:00` or, for a duration, `36:00:00`. Milliseconds follow if nonzero.
pub(super) fn format_date(value: &ExcelDateTime) -> String {
    let days = value.as_f64();
    let format_time = |milliseconds: u64| {
        let (seconds, fraction) = (milliseconds / 1000, milliseconds % 1000);
        let fraction = if fraction == 0 { String::new() } else { format!(".{fraction:03}") };
        format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    };
    if value.is_duration() || (0.0..1.0).contains(&days) {
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{}", format_time((days.abs() * 86_400_000.0).round() as u64));
    }
    if !(0.0..3e6).contains(&days) {
        return "#VALUE!".into();
    }
    let (year, month, day, hour, minute, second, millisecond) = value.to_ymd_hms_milli();
    let seconds = 3600 * u64::from(hour) + 60 * u64::from(minute) + u64::from(second);
    match 1000 * seconds + u64::from(millisecond) {
        0 => format!("{year}-{month:02}-{day:02}"),
        milliseconds => format!("{year}-{month:02}-{day:02} {}", format_time(milliseconds)),
    }
}

/// The same text for a date that is stored in ISO 8601.
pub(super) fn format_iso_date(text: &str) -> String {
    text.trim_end_matches('Z').trim_end_matches("T00:00:00").replace('T', " ")
}
