//! Solves without stored rows, and on several ranks, which are threads here.

mod agreement;
#[path = "../common/mod.rs"]
mod common;
mod failures;
mod threads;

use certmdp::cluster::{self, Exchange, collect_solution};
use certmdp::{Error, Mdp, Model, Objective, Sense, Settings, Solution, Step, share_of};

/// A stored model, asked for its rows one at a time.
struct GeneratedView<'a>(&'a Mdp);

impl Model for GeneratedView<'_> {
    type State = usize;
    type Action = usize;

    fn actions(&self, &state: &usize) -> impl IntoIterator<Item = usize> {
        self.0.pairs(state).filter_map(|pair| self.0.action(pair))
    }

    fn step(&self, &state: &usize, &action: &usize, step: &mut Step<usize>) {
        let pair = self.0.find_pair(state, action).unwrap();
        step.reward(self.0.reward(pair));
        self.0.outcomes(pair).for_each(|(next, probability)| _ = step.outcome(next, probability));
    }

    fn is_terminal(&self, &state: &usize) -> bool {
        self.0.is_terminal(state)
    }

    fn sense(&self) -> Sense {
        self.0.sense()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum RowStorage {
    Stored,
    Generated,
}

/// One rank's part in a solve.
fn solve_on_rank<M: Model<State = usize, Action = usize> + Sync>(
    exchange: &dyn Exchange,
    rows: RowStorage,
    (model, n_states): (&M, usize),
    discount: f64,
    settings: &Settings,
) -> Result<Solution, Error> {
    let objective = Objective::Discounted(discount);
    if rows == RowStorage::Generated {
        return cluster::solve_matrix_free(exchange, model, n_states, objective, settings);
    }
    cluster::solve_share(exchange, &cluster::store_share(exchange, model, n_states)?, objective, settings)
}

/// The whole solution, converged or not.
fn solve_and_collect(
    ranks: usize,
    rows: RowStorage,
    mdp: &Mdp,
    discount: f64,
    settings: &Settings,
) -> Solution {
    let solve = |exchange: &dyn Exchange| {
        let local_states = share_of(mdp.n_states(), exchange.rank(), ranks);
        let initial_values = settings.initial_values.as_ref().map(|values| values[local_states].to_vec());
        let settings = Settings { initial_values, ..settings.clone() };
        let part = solve_on_rank(exchange, rows, (&GeneratedView(mdp), mdp.n_states()), discount, &settings);
        collect_solution(exchange, common::get_best_solution(part))
    };
    threads::run_on_ranks(ranks, solve).swap_remove(0).unwrap()
}
