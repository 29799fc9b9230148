//! The regulator, operator equations and event models.

mod events;
mod lqr;
mod operators;

#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance;
    assert!(actual.iter().zip(expected).all(is_near), "{actual:?} is not {expected:?}");
}

#[track_caller]
fn assert_error<T>(result: Result<T, impl ToString>, substring: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(substring), "no {substring:?} in: {message}");
}
