//! The entry points for a discounted model whose rows are generated, distributed over ranks, or both.

use std::ops::Range;

use certmdp_linalg::backend::{Communicator, Exchange, Halo, RemoteIndexSet, with_thread_limit, zeros};

use super::consensus::{all_reduce_error, check_equal_requests};
use crate::algorithm::tolerance::validate_reward_magnitude;
use crate::algorithm::{SolverState, run_method};
use crate::bellman::{DiscountedOperator, GeneratedOperator, OperatorContext, StoredOperator};

use crate::memory::check_available;
use crate::model::{MatrixStatistics, ModelScan, RewardStatistics, RowGenerator, check_determinism};
use crate::monitor::SolveMonitor;
use crate::{
    Error, Labels, MAX_COUNT, Method, Model, ModelError, Objective, Parameter, Sense, Settings, Share, Size,
    Solution, message, share_of,
};

/// [`solve_matrix_free`](crate::solve_matrix_free) on several ranks. Each generates only its own states' rows.
pub fn solve_matrix_free<M: Model<State = usize, Action = usize> + Sync>(
    exchange: &dyn Exchange,
    model: &M,
    n_states: usize,
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    with_thread_limit(settings.threads, || solve_generated(exchange, model, n_states, objective, settings))
}

fn solve_generated(
    exchange: &dyn Exchange,
    model: &dyn RowGenerator,
    n_states: usize,
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    let (cpu, sense) = (settings.get_cpu_context(), model.sense());
    let request = DistributedRequest::new(exchange, n_states, sense, objective, settings)?;
    let remote_states = RemoteIndexSet::new(n_states, request.states.clone());
    let scan_model = || {
        check_determinism(model, request.states.clone())?;
        Ok(ModelScan::new(
            model,
            (n_states, request.states.clone()),
            &|state| remote_states.mark(state),
            cpu.parallelism,
        )?)
    };
    let ModelScan { matrix, reward_statistics, terminals } = all_reduce_error(exchange, scan_model())?;
    let local = OperatorContext {
        discount: request.discount,
        state_count: request.states.len(),
        terminals: &terminals,
        matrix,
        reward_error: 0.0,
        cpu,
        communicator: Communicator::SELF,
    };
    let halo = build_halo(exchange, n_states, remote_states);
    request.solve(
        GeneratedOperator::new(model, connect_ranks(local, &halo)),
        reward_statistics,
        Communicator::new(&halo),
    )
}

/// Stores this rank's share of a model whose states are the numbers below `n_states`.
pub fn store_share<M: Model<State = usize, Action = usize> + Sync>(
    exchange: &dyn Exchange,
    model: &M,
    n_states: usize,
) -> Result<Share, Error> {
    let local_states = share_of(n_states, exchange.rank(), exchange.ranks());
    all_reduce_error(exchange, Share::generate(model, n_states, local_states).map_err(Error::from))
}

/// Solves a discounted model of which each rank stores a share. The method is `auto` or value iteration.
pub fn solve_share(
    exchange: &dyn Exchange,
    share: &Share,
    objective: Objective,
    settings: &Settings,
) -> Result<Solution, Error> {
    let request = DistributedRequest::new(exchange, share.n_states(), share.sense(), objective, settings)?;
    let (rank, local_states, share_states, mdp) =
        (exchange.rank(), &request.states, share.states(), &share.stored);
    let describe_mismatch = || {
        format!(
            "rank {rank} was given the states {share_states:?}, but its share is {local_states:?}; see share_of"
        )
    };
    all_reduce_error(
        exchange,
        if share_states == *local_states { Ok(()) } else { Err(ModelError::new(describe_mismatch()).into()) },
    )?;
    let (rows, remote_states) = (&mdp.transitions.rows, RemoteIndexSet::new(request.n_states, share_states));
    if exchange.ranks() > 1 {
        (0..rows.row_count())
            .for_each(|row| rows.entries(row).for_each(|(next, _)| remote_states.mark(next)));
    }
    let (halo, local) = (
        build_halo(exchange, request.n_states, remote_states),
        StoredOperator::new(mdp, request.discount, settings.get_cpu_context()),
    );
    let operator = StoredOperator { context: connect_ranks(local.context, &halo), ..local };
    request.solve(operator, mdp.rewards.statistics, Communicator::new(&halo))
}

/// Turns the context of this rank's own states into that of the distributed operator.
fn connect_ranks<'a>(local: OperatorContext<'a>, halo: &'a Halo<'a>) -> OperatorContext<'a> {
    let communicator = Communicator::new(halo);
    OperatorContext {
        matrix: communicator.all_reduce(local.matrix, MatrixStatistics::join),
        communicator,
        ..local
    }
}

/// A request that is the same on all ranks.
struct DistributedRequest<'a> {
    exchange: &'a dyn Exchange,
    n_states: usize,
    /// This rank's states.
    states: Range<usize>,
    discount: f64,
    settings: &'a Settings,
}

impl<'a> DistributedRequest<'a> {
    fn new(
        exchange: &'a dyn Exchange,
        n_states: usize,
        sense: Sense,
        objective: Objective,
        settings: &'a Settings,
    ) -> Result<Self, Error> {
        let Settings { method, tolerance, relative_tolerance, stopping_rule, max_iterations, .. } = settings;
        let (has_initial_values, has_checkpoints) =
            (settings.initial_values.is_some(), settings.checkpoints.is_some());
        check_equal_requests(
            exchange,
            &format!(
                "{n_states} states, {sense:?}, {objective:?}, {method}, tolerances {tolerance:?} and {relative_tolerance:?}, \
                 stopping rule {stopping_rule:?}, iterations {max_iterations:?}, initial values {has_initial_values}, checkpoints {has_checkpoints}"
            ),
        )?;
        let states = share_of(n_states, exchange.rank(), exchange.ranks());
        let request = Self { exchange, n_states, states, discount: objective.discount()?, settings };
        all_reduce_error(exchange, request.validate(objective)).map(|()| request)
    }

    fn validate(&self, objective: Objective) -> Result<(), Error> {
        let (n_states, ranks) = (self.n_states, self.exchange.ranks());
        let kind = if ranks == 1 { "a matrix-free solve" } else { "a rank's solve" };
        if !matches!(objective, Objective::Discounted(discount) if discount < 1.0) {
            return Err(Error::incompatible(message!(
                "{kind} requires {} below 1, and no other criterion",
                Parameter::Discount
            )));
        }
        self.settings.validate()?;
        self.settings.validate_supported(
            kind,
            &[Method::ValueIteration],
            &[Parameter::StoppingRule, Parameter::InitialValues, Parameter::Checkpoint],
        )?;
        if !(ranks..=MAX_COUNT).contains(&n_states) {
            let text = format!(
                "the model has {n_states} states, but needs one for each rank and can have at most {MAX_COUNT}"
            );
            return Err(ModelError::new(text).into());
        }
        if let Some(values) = &self.settings.initial_values {
            let checked = Labels::default().check_values(values, self.states.clone());
            checked
                .map_err(|error| ModelError { message: message!("initial values: {}", error), ..error })?;
        }
        self.check_memory(0, kind)
    }

    /// `halo_bytes` is the bytes that the other ranks' values take in one vector.
    fn check_memory(&self, halo_bytes: usize, kind: &str) -> Result<(), Error> {
        let size = Size { states: self.states.len(), ..Size::default() };
        Ok(check_available(size.solve_bytes() + 2.0 * halo_bytes as f64, 0.0, || {
            format!("{kind} of {} states", size.states)
        })?)
    }

    /// `reward_statistics` describes this rank alone.
    fn solve(
        &self,
        operator: impl DiscountedOperator,
        reward_statistics: RewardStatistics,
        communicator: Communicator,
    ) -> Result<Solution, Error> {
        let (reward_statistics, mut monitor) =
            (all_reduce_reward_statistics(reward_statistics, communicator), SolveMonitor::new(self.settings));
        validate_reward_magnitude(reward_statistics.max_best_magnitude, self.discount)?;
        if communicator.is_distributed() {
            let kind = "with the values that it reads from others, a rank's solve";
            all_reduce_error(self.exchange, self.check_memory(communicator.halo_bytes(), kind))?;
        }
        monitor.communicator = communicator;
        let initial_values =
            self.settings.initial_values.as_ref().map(|values| reward_statistics.sense.to_signed_vec(values));
        let solver = SolverState::new(
            operator,
            reward_statistics,
            initial_values.unwrap_or_else(|| zeros(self.states.len())),
            monitor,
        );
        let mut solution = solver.solve_with(run_method);
        solution.work.rows_read = communicator.all_reduce(solution.work.rows_read, |a, b| a + b);
        Solution::require_converged(solution)
    }
}

fn build_halo(exchange: &dyn Exchange, state_count: usize, remote_states: RemoteIndexSet) -> Halo<'_> {
    Halo::new(exchange, state_count, |rank| share_of(state_count, rank, exchange.ranks()), remote_states)
}

/// Combines the reward statistics of all ranks.
fn all_reduce_reward_statistics(local: RewardStatistics, communicator: Communicator) -> RewardStatistics {
    let pack = |statistics: RewardStatistics| {
        [statistics.min_reward, statistics.max_best_magnitude, statistics.min_nonzero_magnitude]
    };
    let unpack = |[min_reward, max_best_magnitude, min_nonzero_magnitude]: [f64; 3]| RewardStatistics {
        min_reward,
        max_best_magnitude,
        min_nonzero_magnitude,
        ..local
    };
    unpack(communicator.all_reduce(pack(local), |a, b| pack(unpack(a).join(unpack(b)))))
}
