//! Builds a model in continuous time.

use super::input_matrix::{InputMatrix, InputRow};
use super::rate_rows::RateRows;
use crate::ModelError;
use crate::error::check_len;
use crate::model::continuous_time::{Timing, round_up_to_power_of_two};
use crate::model::{Labels, Matrix, Mdp, Options, Pairs, expected_amounts, is_near_one};

/// The maximum rate, low enough that sums and products of rates stay finite.
const MAX_RATE: f64 = 1e100;

/// Amounts that are paid at an instant, in a continuous-time model. Pairs are in the order of the input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lumps<'a> {
    /// The reward or cost of each pair that is paid when it is chosen: at the start, and after every event.
    pub decisions: Option<&'a [f64]>,
    /// The reward or cost of each transition, by pair and next state.
    pub transitions: Option<Matrix<'a>>,
    /// The same for measures, each after its position in [`Options::measures`].
    pub measures: &'a [(usize, Matrix<'a>)],
}

impl Mdp {
    /// Builds a model in continuous time. `pairs.transitions` holds rates, and `pairs.rewards` and the measures
    /// are per unit of time. Solve it for [`DiscountRate`](crate::Objective::DiscountRate), the average, the
    /// total or the probability of reaching a set.
    ///
    /// A negative rate to the pair's own state is a generator's diagonal, and must match the others. A positive one
    /// is an event like any other. A row of zeros stays in its state for ever.
    ///
    /// ```
    /// use certmdp::{Lumps, Matrix, Mdp, Objective, Options, Pairs, Settings, solve};
    ///
    /// let machine = Pairs {
    ///     n_states: 2,
    ///     states: [0, 1][..].into(),
    ///     actions: [0, 0][..].into(),
    ///     rewards: &[10.0, 0.0],
    ///     transitions: Matrix::Dense(&[-1.0, 1.0, 3.0, -3.0]),
    ///     rows: None,
    ///     available: None,
    /// };
    /// let repairs = Lumps { decisions: Some(&[0.0, -2.0]), ..Lumps::default() };
    /// let mdp = Mdp::from_rates(&machine, repairs, Options::default())?;
    /// let solution = solve(&mdp, Objective::Average, &Settings::default())?;
    /// assert!((solution.certified_values()[0] - 6.0).abs() < 1e-6);
    /// # Ok::<(), certmdp::Error>(())
    /// ```
    pub fn from_rates(pairs: &Pairs, lumps: Lumps, mut options: Options) -> Result<Self, ModelError> {
        if options.normalize {
            return Err(ModelError::new(
                "rates need not sum to 1, so they are not normalized; leave that out",
            ));
        }
        if options.labels.discount.is_some() {
            return Err(ModelError::new(
                "a continuous-time model has no periods, so it stores no discount; give a discount rate when solving",
            ));
        }
        let (n_pairs, unavailable) = (pairs.states.len(), options.sense.worst());
        let rows = read_rows(pairs, &options)?;
        let totals: Vec<f64> = (0..n_pairs).map(|pair| rows.row(pair).map(|(_, rate)| rate).sum()).collect();
        let add_lumps = |amounts: &mut [f64], lumps: Matrix| -> Result<(), ModelError> {
            let means = expected_amounts(pairs.n_states, rows.matrix(), None, lumps)?;
            amounts.iter_mut().zip(means).zip(&totals).for_each(|((sum, mean), total)| *sum += mean * total);
            Ok(())
        };
        for &(measure, lumps) in lumps.measures {
            let missing =
                || ModelError::new(format!("lumps are given for measure {measure}, which does not exist"));
            add_lumps(&mut options.measures.get_mut(measure).ok_or_else(missing)?.amounts, lumps)?;
        }
        let mut rewards = pairs.rewards.to_vec();
        lumps.transitions.map_or(Ok(()), |lumps| add_lumps(&mut rewards, lumps))?;
        check_len("lumps on decisions", lumps.decisions.map_or(n_pairs, <[f64]>::len), n_pairs, "pairs")?;
        let decisions = lumps.decisions.filter(|lumps| lumps.iter().any(|&lump| lump != 0.0)).map(|lumps| {
            let rate_lump_pairs = rewards.iter().copied().zip(lumps.iter().copied()).collect();
            for ((reward, &lump), total) in rewards.iter_mut().zip(lumps).zip(&totals) {
                *reward = if lump == unavailable || *reward == unavailable {
                    unavailable
                } else {
                    *reward + lump * total
                };
            }
            rate_lump_pairs
        });

        let speed = round_up_to_power_of_two(rows.max_exit_rate());
        let find_self_loop = |pair: usize| rows.row(pair).find(|entry| entry.0 == pairs.states.get(pair));
        let returns = (0..n_pairs).map(|pair| find_self_loop(pair).map_or(0.0, |entry| entry.1)).collect();
        let uniformized_rows = rows.uniformize(speed, &options.labels)?;
        let pairs = Pairs { rewards: &rewards, transitions: uniformized_rows.matrix(), rows: None, ..*pairs };
        Self::from_pairs(&pairs, options)?.with_timing(Timing { speed, returns, decisions })
    }
}

/// Reads the rates of every pair. An ignored pair, or an unavailable one with invalid rates, gets no row.
fn read_rows(pairs: &Pairs, options: &Options) -> Result<RateRows, ModelError> {
    let source = super::arrays::check_shape(pairs)?;
    let mut terminals = options.terminals.clone();
    terminals.sort_unstable();
    let (mut rows, mut entries) = (RateRows::new(), Vec::new());
    for pair in 0..pairs.states.len() {
        let (state, action) = (pairs.states.get(pair), pairs.actions.get(pair));
        let is_ignored = state >= pairs.n_states
            || pairs.available.is_some_and(|mask| !mask[pair])
            || terminals.binary_search(&state).is_ok();
        let result = match pairs.rows.map_or(pair, |rows| rows.get(pair)) {
            _ if is_ignored => Err(String::new()),
            row if row < source.n_rows => {
                read_row(source, source.row(row), state, &options.labels, &mut entries)
            }
            row => Err(format!("row {} does not exist; there are {} rows", row as isize, source.n_rows)),
        };
        match result {
            Ok(()) => rows.push(state, entries.iter().copied()),
            Err(_) if is_ignored || options.sense.signed(pairs.rewards[pair]) == f64::NEG_INFINITY => {
                rows.skip()
            }
            Err(problem) => return Err(options.labels.error(state, Some(action), problem)),
        }
    }
    Ok(rows)
}

/// Writes the rates to `entries`: sorted, merged, and without a generator's diagonal.
fn read_row(
    source: InputMatrix,
    row: InputRow,
    state: usize,
    labels: &Labels,
    entries: &mut Vec<(usize, f64)>,
) -> Result<(), String> {
    entries.clear();
    let mut diagonal = 0.0;
    for (position, &rate) in row.values.iter().enumerate().filter(|(_, rate)| **rate != 0.0) {
        match row.column(position) {
            next if next >= source.n_states => {
                return Err(super::canonicalize::RowError::Target(next)
                    .describe(labels, source.n_states)
                    .to_string());
            }
            next if next == state && rate < 0.0 => diagonal += rate,
            next if (0.0..=MAX_RATE).contains(&rate) => entries.push((next, rate)),
            next => {
                let next = labels.state_name(next);
                return Err(format!(
                    "the rate to state {next} is {rate:?}; it must be a number from 0 to 1e100"
                ));
            }
        }
    }
    entries.sort_by_key(|&(next, _)| next);
    entries.dedup_by(|duplicate, first| {
        first.1 += if duplicate.0 == first.0 { duplicate.1 } else { 0.0 };
        duplicate.0 == first.0
    });
    let exit_rate = entries.iter().filter(|entry| entry.0 != state).fold(0.0, |sum, entry| sum + entry.1);
    if diagonal == 0.0 || is_near_one(exit_rate / -diagonal) {
        return Ok(());
    }
    Err(format!(
        "the diagonal is {diagonal}, but the other rates sum to {exit_rate}; look for a missing or mistyped rate, or \
         leave the diagonal out"
    ))
}
