//! Rules for input that has two possible readings, shared by the file readers and the Python package.

use crate::{Labels, ModelError};

/// Rejects rewards, costs or a measure, given by state, that hold a one-time amount in a terminal state.
///
/// Some texts pay that amount and others do not. It is no such amount if it is 0, NaN or the same in every state.
/// `name` is the input's name in the error message. Terminal states that do not exist are left to the builder.
pub fn check_terminal_amounts(
    name: &str,
    amounts_by_state: &[f64],
    terminals: &[usize],
    labels: &Labels,
) -> Result<(), ModelError> {
    let mut amounts = terminals.iter().filter_map(|&state| Some((state, *amounts_by_state.get(state)?)));
    match amounts.find(|&(_, amount)| amount != 0.0 && !amount.is_nan()) {
        Some((state, amount)) if amounts_by_state.iter().any(|&other| other != amount) => Err(labels.error(
            state,
            None,
            format!(
                "it is terminal and takes no action, but has the amount {amount} in `{name}`, which is ambiguous. \
                 To pay it once, add a terminal state with the amount 0, and make this an ordinary state that leads \
                 there. To pay nothing, set the amount to 0"
            ),
        )),
        _ => Ok(()),
    }
}

/// Reads a list of integers as state indices or as a 0/1 mask, and returns the indices.
///
/// A list of zeros and ones with an entry for each state is a mask, unless it is also a list of distinct indices.
/// That case is rejected, and so is a longer list of zeros and ones with the wrong length for a mask.
pub fn resolve_state_indices(
    name: &str,
    numbers: &[usize],
    n_states: usize,
) -> Result<Vec<usize>, ModelError> {
    let length = numbers.len();
    if numbers.iter().any(|&number| number > 1) || (length != n_states && length <= 2) {
        return Ok(numbers.to_vec());
    }
    if length != n_states {
        return Err(ModelError::new(format!(
            "`{name}` holds only 0 and 1, but has {length} entries for {n_states} states; give a mask with an entry \
             for each state, or state indices without repeats"
        )));
    }
    if matches!(numbers, [0] | [0, 1] | [1, 0]) {
        return Err(ModelError::new(format!(
            "`{name}` is {numbers:?}, which could be state indices or a 0/1 mask; give a Boolean for each state"
        )));
    }
    Ok((0..n_states).filter(|&state| numbers[state] == 1).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_distinct_nonzero_terminal_amount_is_rejected() {
        let check =
            |amounts: [f64; 3]| check_terminal_amounts("rewards", &amounts, &[0, 2], &Labels::default());
        for amounts in [[0.0, -3.0, 0.0], [-1.0; 3], [f64::NAN, 2.0, 0.0]] {
            assert_eq!(check(amounts), Ok(()));
        }
        assert_eq!(check([0.0, -3.0, 100.0]).unwrap_err().state, Some(2));
        assert_eq!(check([5.0, -3.0, 5.0]).unwrap_err().state, Some(0));
    }

    #[test]
    fn masks_and_indices_are_distinguished() {
        let resolve =
            |numbers: &[usize], n_states| resolve_state_indices("terminals", numbers, n_states).ok();
        assert_eq!(resolve(&[0, 0, 1], 3), Some(vec![2]));
        assert_eq!(resolve(&[1, 1], 2), Some(vec![0, 1]));
        assert_eq!(resolve(&[0, 1], 3), Some(vec![0, 1]));
        assert_eq!(resolve(&[0, 1, 2], 3), Some(vec![0, 1, 2]));
        assert_eq!(resolve(&[], 3), Some(vec![]));
        assert_eq!(resolve(&[0, 1], 2), None);
        assert_eq!(resolve(&[0, 0, 1], 4), None);
    }
}
