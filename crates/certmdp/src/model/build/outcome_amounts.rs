//! Reduces a matrix of amounts, by pair and next state, to each pair's expected amount, and keeps the amounts
//! themselves for simulation.

use certmdp_linalg::backend::Parallelism;
use itertools::Itertools;

use super::input_matrix::{Columns, InputMatrix, InputRow, RowSelection};
use crate::ModelError;
use crate::error::check_len;
use crate::interrupt::{InterruptToken, check_interrupt};
use crate::memory::check_available;
use crate::model::{Expectation, Indices, Matrix, Mdp, Outcomes, is_numerically_zero};

/// Each pair's expected reward, cost or measure, from `amounts`: a row for each pair, a column for each next
/// state. `transitions` and `rows` are as in [`Pairs`](crate::model::Pairs). Repeated sparse entries add up.
///
/// The amount of an outcome with probability 0 is ignored, even if it is NaN. The probabilities are validated
/// later, when the model is built and an error can name the state and the action.
///
/// ```
/// use certmdp::{Matrix, expected_amounts};
///
/// let (transitions, rewards) = (Matrix::Dense(&[0.25, 0.75]), Matrix::Dense(&[4.0, -2.0]));
/// assert_eq!(expected_amounts(2, transitions, None, rewards)?, [-0.5]);
/// # Ok::<(), certmdp::ModelError>(())
/// ```
pub fn expected_amounts(
    n_states: usize,
    transitions: Matrix,
    rows: Option<Indices>,
    amounts: Matrix,
) -> Result<Vec<f64>, ModelError> {
    if n_states == 0 {
        return Err(ModelError::new("the model has no states"));
    }
    let (transitions, amounts) =
        (InputMatrix::new(transitions, n_states)?, InputMatrix::new(amounts, n_states)?);
    check_len("rows of amounts", amounts.n_rows, rows.map_or(transitions.n_rows, Indices::len), "pairs")?;
    let interrupt = InterruptToken::for_current_thread();
    let fold_block = |block: std::ops::Range<usize>| {
        interrupt.check()?;
        let mut sorted = Vec::new();
        let fold_pair = |pair: usize| match rows.map_or(pair, |rows| rows.get(pair)) {
            row if row < transitions.n_rows => {
                compute_expected_amount(transitions.row(row), amounts.row(pair), n_states, &mut sorted)
            }
            _ => Ok(0.0),
        };
        block.map(fold_pair).collect::<Result<Vec<f64>, ModelError>>()
    };
    let blocks = RowSelection { source: amounts, source_indices: None }.blocks(16);
    Parallelism::ALL.fold(blocks, fold_block, Ok(Vec::with_capacity(amounts.n_rows)), |all, part| {
        let mut all = all?;
        all.extend(part?);
        Ok(all)
    })
}

impl Mdp {
    /// The same model, whose simulations pay amounts that depend on the next state. `columns` holds the rewards, then
    /// each measure: none if it depends only on the pair, or else the matrix that [`expected_amounts`] was given
    /// and, unless they are in order, its row for each pair of the input.
    pub fn with_outcome_amounts(
        &self,
        columns: &[Option<(Matrix, Option<Indices>)>],
    ) -> Result<Self, ModelError> {
        check_len("matrices of amounts", columns.len(), 1 + self.measures().len(), "rewards and measures")?;
        let pairs = self.list_pairs_by_input();
        let entries = |input: usize| pairs[input].into_iter().flat_map(|pair| self.outcomes(pair));
        let (mut lists, mut sorted) = (Vec::new(), Vec::new());
        let outcome_count: usize =
            (0..self.n_pairs()).map(|pair| self.transitions.rows.row_range(self.row(pair)).len()).sum();
        for column in columns {
            let mut list = None;
            if let Some((matrix, rows)) = *column {
                let source = InputMatrix::new(matrix, self.n_states())?;
                check_len("rows of amounts", rows.map_or(source.n_rows, Indices::len), pairs.len(), "pairs")?;
                // The first pass only looks for a difference, so that equal amounts take no memory.
                let mut input = 0;
                while input < pairs.len() {
                    if input.is_multiple_of(256) {
                        check_interrupt()?;
                    }
                    let row = rows.map_or(input, |rows| rows.get(input));
                    if row >= source.n_rows {
                        return Err(ModelError::new(format!("the amounts have no row {row}")));
                    }
                    let amount = build_amount_lookup(source.row(row), self.n_states(), &mut sorted)?;
                    let mut amounts = entries(input).map(|(next, _)| amount(next));
                    input += 1;
                    if let Some(list) = &mut list {
                        Vec::extend(list, amounts);
                    } else if !amounts.all_equal() {
                        check_available(20.0 * outcome_count as f64, 0.0, || {
                            format!("storing the amounts of {outcome_count} outcomes")
                        })?;
                        (list, input) = (Some(Vec::with_capacity(outcome_count)), 0);
                    }
                }
            }
            lists.push(list);
        }
        if lists.iter().all(Option::is_none) {
            return Ok(self.clone());
        }
        let (mut starts, mut all): (_, (Vec<u32>, Vec<f64>)) =
            (vec![0], (Vec::with_capacity(outcome_count), Vec::with_capacity(outcome_count)));
        for input in 0..pairs.len() {
            all.extend(entries(input).map(|(next, p)| (next as u32, p)));
            starts.push(all.0.len());
        }
        let rewards = lists.remove(0);
        self.with_outcomes(Outcomes {
            starts,
            next_states: all.0,
            probabilities: all.1,
            rewards,
            measures: lists,
        })
    }
}

fn compute_expected_amount(
    probabilities: InputRow,
    amounts: InputRow,
    n_states: usize,
    sorted: &mut Vec<(usize, f64)>,
) -> Result<f64, ModelError> {
    let (amount, mut expectation) = (build_amount_lookup(amounts, n_states, sorted)?, Expectation::default());
    for (k, &probability) in
        probabilities.values.iter().enumerate().filter(|(_, p)| !is_numerically_zero(**p))
    {
        expectation.add(probability, amount(probabilities.column(k)));
    }
    Ok(expectation.value())
}

/// Returns a function from a next state to its amount in the row. `sorted` is a scratch buffer.
pub(super) fn build_amount_lookup<'a>(
    amounts: InputRow<'a>,
    n_states: usize,
    sorted: &'a mut Vec<(usize, f64)>,
) -> Result<impl Fn(usize) -> f64 + 'a, ModelError> {
    let is_dense = matches!(amounts.columns, Columns::From(_));
    sorted.clear();
    if !is_dense {
        sorted.extend(amounts.values.iter().enumerate().map(|(k, &amount)| (amounts.column(k), amount)));
        sorted.sort_by_key(|&(next, _)| next);
    }
    if let Some(&(next, _)) = sorted.last().filter(|(next, _)| *next >= n_states) {
        return Err(ModelError::new(format!(
            "an amount is given for next state {}, but states are numbered 0 to {}",
            next as isize,
            n_states - 1
        )));
    }
    Ok(move |next: usize| {
        if is_dense {
            return amounts.values.get(next).copied().unwrap_or(0.0);
        }
        let from_next = &sorted[sorted.partition_point(|&(column, _)| column < next)..];
        from_next.iter().take_while(|&&(column, _)| column == next).map(|&(_, amount)| amount).sum()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sparse<'a>(starts: &'a [i32], columns: &'a [i32], values: &'a [f64]) -> Matrix<'a> {
        Matrix::Sparse { starts: starts.into(), columns: columns.into(), values }
    }

    #[test]
    fn dense_and_unsorted_sparse_matrices_agree() {
        let probabilities =
            [Matrix::Dense(&[0.25, 0.0, 0.75]), sparse(&[0, 3], &[2, 0, 2], &[0.5, 0.25, 0.25])];
        let amounts = [
            Matrix::Dense(&[4.0, f64::NAN, -2.0]),
            sparse(&[0, 4], &[2, 0, 1, 0], &[-2.0, 1.0, f64::NAN, 3.0]),
        ];
        for probabilities in probabilities {
            for amounts in amounts {
                assert_eq!(expected_amounts(3, probabilities, None, amounts), Ok(vec![-0.5]));
            }
        }
    }

    #[test]
    fn pairs_that_share_a_row_keep_their_own_amounts() {
        let (probabilities, amounts) = (Matrix::Dense(&[0.5, 0.5]), Matrix::Dense(&[2.0, 4.0, 0.0, 1.0]));
        assert_eq!(expected_amounts(2, probabilities, Some([0, 0][..].into()), amounts), Ok(vec![3.0, 0.5]));
    }

    #[test]
    fn a_model_keeps_the_amounts_that_depend_on_the_next_state() {
        let (probabilities, order) = (Matrix::Dense(&[0.5, 0.5, 0.0, 1.0]), Some([1, 0][..].into()));
        let (states, actions) = ([1, 0][..].into(), [0, 0][..].into());
        let pairs = crate::Pairs {
            n_states: 2,
            states,
            actions,
            rewards: &[3.0, 8.0],
            transitions: probabilities,
            rows: None,
            available: None,
        };
        let mdp = Mdp::from_pairs(&pairs, Default::default()).unwrap();
        let kept = |amounts, rows| {
            mdp.with_outcome_amounts(&[Some((amounts, rows))]).map(|mdp| mdp.unmerged_outcomes())
        };
        let actual = kept(Matrix::Dense(&[f64::NAN, 8.0, 2.0, 4.0]), order).unwrap().unwrap();
        assert_eq!((actual.next_states, actual.rewards), (vec![0, 1, 1], Some(vec![2.0, 4.0, 8.0])));
        assert_eq!(kept(sparse(&[0, 2, 3], &[1, 0, 1], &[3.0, 3.0, 8.0]), None), Ok(None));
        assert!(
            kept(Matrix::Dense(&[1.0, 4.0, 0.0, 8.0]), None).unwrap_err().message.contains("do not add up")
        );
    }

    #[test]
    fn amount_for_an_invalid_state_is_rejected() {
        let error = expected_amounts(2, Matrix::Dense(&[0.5, 0.5]), None, sparse(&[0, 1], &[-1], &[1.0]));
        assert!(error.unwrap_err().message.contains("next state -1"));
    }
}
