//! Selects the stationary method.
//!
//! Small chains and narrow envelopes are eliminated at once. Others get Gauss-Seidel. If that is slow or its result is
//! not accepted, multilevel aggregation runs for as long as elimination would take, and then elimination does.

use super::generator::{CooGenerator, CsrGenerator, GeneratorMatrix};
use super::gth::{MultifrontalGth, SkylineGth};
use super::iteration::{run_gauss_seidel, run_multilevel};
use super::probability::normalize;
use super::{StationaryContext, StationaryDistribution, StationaryError, StationaryMethod};
use crate::sparse::CsrMatrix;
use crate::tuning::stationary::{
    MAX_DIRECT_MULTIPLY_ADDS, MAX_DIRECT_SWEEPS, MIN_BORROWED_FRACTION, MIN_DISSECTION_SWEEPS,
    MIN_REORDERING_SWEEPS, MULTIPLY_ADDS_PER_ENTRY,
};

type Solved = Result<StationaryDistribution, StationaryError>;

/// The stationary distribution of a closed irreducible `class` of the transition `matrix`, in the order of `class`.
///
/// `class` and each row of `matrix` are sorted, and `matrix` has fewer than 2^32 entries. `guess` has a non-negative
/// weight for every state of `matrix`, with a positive sum on `class`.
pub fn solve_closed_class(
    matrix: &CsrMatrix,
    class: &[usize],
    guess: Option<&[f64]>,
    context: &mut StationaryContext,
) -> Solved {
    let restrict = |vector: &[f64]| Vec::from_iter(class.iter().map(|&state| vector[state]));
    let mut pending = None;
    if class.len() as f64 >= MIN_BORROWED_FRACTION * matrix.row_count() as f64 {
        let generator = CsrGenerator::new(matrix, class, context.cpu);
        let mask = |(&weight, &time): (&f64, &f64)| if time > 0.0 { weight } else { 0.0 };
        let guess = guess.map(|guess| guess.iter().zip(generator.holding_times()).map(mask).collect());
        match try_cheap_methods(&generator, guess, context)? {
            Attempt::Solved(distribution) => {
                let distribution = check_residual(&generator, distribution, context)?;
                return Ok(StationaryDistribution {
                    probabilities: restrict(&distribution.probabilities),
                    scaled: None,
                    ..distribution
                });
            }
            Attempt::Pending(iterate) => pending = Some(iterate.as_deref().map(restrict)),
        }
    }
    let positions = &mut context.class_positions;
    positions.resize(matrix.row_count(), 0);
    class.iter().zip(0..).for_each(|(&state, position)| positions[state] = position);
    let get_row =
        |index: usize| matrix.entries(class[index]).map(|(target, rate)| (positions[target] as usize, rate));
    let generator = CooGenerator::from_rows(class.len(), get_row);
    let distribution = match pending {
        Some(iterate) => run_expensive_methods(&generator, iterate, context)?,
        None => solve_generator(&generator, guess.map(restrict), context)?,
    };
    check_residual(&generator, distribution, context)
}

pub(super) fn solve_generator(
    generator: &CooGenerator,
    guess: Option<Vec<f64>>,
    context: &mut StationaryContext,
) -> Solved {
    match try_cheap_methods(generator, guess, context)? {
        Attempt::Solved(distribution) => Ok(distribution),
        Attempt::Pending(iterate) => run_expensive_methods(generator, iterate, context),
    }
}

/// Sets the residual of `distribution`, and fails if it exceeds the tolerance.
pub(super) fn check_residual(
    generator: &impl GeneratorMatrix,
    distribution: StationaryDistribution,
    context: &StationaryContext,
) -> Solved {
    let residual = generator.compute_residual(&distribution.probabilities);
    if residual <= context.tolerance {
        Ok(StationaryDistribution { residual, ..distribution })
    } else {
        Err(StationaryError::NotConverged)
    }
}

enum Attempt {
    Solved(StationaryDistribution),
    /// With the last Gauss-Seidel iterate, or `None` if elimination is cheap but needs the class on its own.
    Pending(Option<Vec<f64>>),
}

fn try_cheap_methods(
    generator: &impl GeneratorMatrix,
    guess: Option<Vec<f64>>,
    context: &mut StationaryContext,
) -> Result<Attempt, StationaryError> {
    let mut skyline = SkylineGth::new(generator);
    let skyline_sweeps = context.convert_to_sweeps(skyline.cost(), generator.sweep_cost());
    if skyline_sweeps <= MAX_DIRECT_SWEEPS || skyline.cost() <= MAX_DIRECT_MULTIPLY_ADDS {
        if generator.holding_times().contains(&0.0) {
            return Ok(Attempt::Pending(None));
        }
        // On a grid, breadth-first levels are diagonals, most of which are shorter than a row.
        let positions =
            (skyline_sweeps > MIN_REORDERING_SWEEPS).then(|| generator.order_breadth_first()).flatten();
        let reordered = positions.map(|positions| SkylineGth::with_order(generator, positions));
        skyline = reordered.filter(|reordered| reordered.cost() < skyline.cost()).unwrap_or(skyline);
        return skyline.solve(generator, context).map(Attempt::Solved);
    }
    let mut iterate = guess
        .unwrap_or_else(|| generator.holding_times().iter().map(|&time| f64::from(time > 0.0)).collect());
    normalize(&mut iterate);
    Ok(match run_gauss_seidel(generator, &mut iterate, skyline_sweeps, context)? {
        true => Attempt::Solved(StationaryDistribution::new(iterate, StationaryMethod::GaussSeidel)),
        false => Attempt::Pending(Some(iterate)),
    })
}

fn run_expensive_methods(
    generator: &CooGenerator,
    iterate: Option<Vec<f64>>,
    context: &mut StationaryContext,
) -> Solved {
    let skyline = SkylineGth::new(generator);
    let mut elimination_sweeps = context.convert_to_sweeps(skyline.cost(), generator.sweep_cost());
    let is_skyline_cheap =
        iterate.is_none() && elimination_sweeps.is_finite() || elimination_sweeps <= MIN_DISSECTION_SWEEPS;
    let mut iterate = iterate.unwrap_or_else(|| vec![1.0; generator.state_count()]);
    let mut multifrontal = None;
    if !is_skyline_cheap {
        let mode = (0..iterate.len()).max_by(|&a, &b| iterate[a].total_cmp(&iterate[b])).unwrap_or(0);
        let max_cost = skyline.cost().min(MULTIPLY_ADDS_PER_ENTRY * context.remaining_work);
        multifrontal = MultifrontalGth::new(generator, mode, max_cost, context)?;
        if let Some(multifrontal) = &multifrontal {
            elimination_sweeps = context.convert_to_sweeps(multifrontal.cost(), generator.sweep_cost());
        }
        if run_multilevel(generator, &mut iterate, elimination_sweeps, context)? {
            return Ok(StationaryDistribution::new(iterate, StationaryMethod::MultilevelAggregation));
        }
    }
    let result = match multifrontal {
        Some(multifrontal) => multifrontal.solve(context),
        None if elimination_sweeps.is_finite() => skyline.solve(generator, context),
        None => Err(StationaryError::NotConverged),
    };
    if matches!(result, Err(StationaryError::OutOfMemory { .. }))
        && run_multilevel(generator, &mut iterate, f64::INFINITY, context)?
    {
        return Ok(StationaryDistribution::new(iterate, StationaryMethod::MultilevelAggregation));
    }
    result
}
