//! A predator-prey fishery, solved matrix-free or with each rank storing its partition of the model.
//!
//!     mpiexec -n 2 fishery LEVELS [generated|stored] [THREADS]
//!
//! There are LEVELS^2 states, 25 actions and 100 outcomes. Rank 0 prints one line of JSON.

use std::error::Error;
use std::time::Instant;

use certmdp::cluster::{collect, solve_matrix_free, solve_share, store_share};
use certmdp::{Model, Objective, Settings, Step};

const EFFORT_COUNT: usize = 5;
const SHOCK_COUNT: usize = 10;

struct Fishery {
    levels: usize,
}

impl Fishery {
    /// A stock's next levels around the expected one, with their probabilities. Small stocks are the more volatile.
    fn compute_next_levels(&self, expected: f64) -> [(usize, f64); SHOCK_COUNT] {
        let (max_level, volatility) = ((self.levels - 1) as f64, 0.08 - 0.04 * expected);
        let mut outcomes = std::array::from_fn(|k| {
            let shock = 0.03 * (k as f64 - 4.5);
            let level = (max_level * (expected + shock * (0.2 + expected))).clamp(0.0, max_level).round();
            (level as usize, (-0.5 * (shock / volatility).powi(2)).exp())
        });
        let sum: f64 = outcomes.iter().map(|(_, weight)| weight).sum();
        outcomes.iter_mut().for_each(|(_, weight)| *weight /= sum);
        outcomes
    }
}

impl Model for Fishery {
    type State = usize;
    type Action = usize;

    fn actions(&self, _: &usize) -> impl IntoIterator<Item = usize> {
        0..EFFORT_COUNT * EFFORT_COUNT
    }

    fn step(&self, state: &usize, action: &usize, step: &mut Step<usize>) {
        let stocks =
            [state / self.levels, state % self.levels].map(|level| level as f64 / (self.levels - 1) as f64);
        let harvest_rates = [action / EFFORT_COUNT, action % EFFORT_COUNT].map(|effort| 0.1 * effort as f64);
        let [prey, predator] = [0, 1].map(|k| stocks[k] * (1.0 - harvest_rates[k]));
        step.reward(
            (stocks[0] * harvest_rates[0]).sqrt() + 2.0 * (stocks[1] * harvest_rates[1]).sqrt()
                - 0.3 * (harvest_rates[0] + harvest_rates[1]),
        );
        let predator_outcomes = self.compute_next_levels(predator * (1.0 + 0.4 * prey - 0.3 * predator));
        for (row, prey_probability) in self.compute_next_levels(prey * (1.5 - 0.6 * prey - 0.2 * predator)) {
            for (column, predator_probability) in predator_outcomes {
                step.outcome(row * self.levels + column, prey_probability * predator_probability);
            }
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let model =
        Fishery { levels: arguments.first().ok_or("give the number of levels")?.parse::<usize>()?.max(2) };
    let (n_states, objective) = (model.levels * model.levels, Objective::Discounted(0.95));
    let threads = arguments.get(2).map(|text| text.parse()).transpose()?;
    certmdp_mpi::run(|world| {
        let (settings, started_at) =
            (Settings { threads: threads.or(Some(world.threads())), ..Settings::default() }, Instant::now());
        let local_solution = if arguments.get(1).is_some_and(|mode| mode == "stored") {
            solve_share(world, &store_share(world, &model, n_states)?, objective, &settings)?
        } else {
            solve_matrix_free(world, &model, n_states, objective, &settings)?
        };
        let (seconds, bytes_sent) =
            (started_at.elapsed().as_secs_f64(), collect(world, &[world.bytes_sent()]));
        if let Some(last) = collect(world, &local_solution.values[local_solution.values.len() - 1..]).last() {
            let (work, bound) = (local_solution.work, local_solution.certificate.error_bound);
            let result = serde_json::json!({
                "seconds": seconds, "last_value": last, "error_bound": bound, "reason": local_solution.reason,
                "backups": work.backups, "sweeps": work.sweeps, "rows_read": work.rows_read, "bytes_sent": bytes_sent,
            });
            println!("{result}");
        }
        Ok(())
    })
}
