//! Monte Carlo simulation, with common random numbers across policies.
//!
//! Each episode has three random streams: one for its initial state and its length, one for the actions of a
//! randomized policy, and one with a number per period for the outcome. So period `t` of episode `e` uses the same
//! number under every policy, whatever the number of threads or of episodes.

mod episode_runner;
mod estimate;
mod guide_table;
mod policy_sampler;
mod termination;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use certmdp_linalg::backend::{Parallelism, apply_thread_limit, with_thread_limit};
use episode_runner::EpisodeRunner;
pub use estimate::Estimate;
use policy_sampler::PolicySampler;

use super::{
    Chain, Result, Rule, ValueQuantity, check_result_size, initial_distribution, invalid_value_error,
};
use crate::monitor::SolveMonitor;
use crate::{Error, Horizon, Mdp, Objective, Settings};

/// A block of longer episodes can keep a thread busy for a noticeable time after the others have finished.
const MAX_UNSUPERVISED_STEPS: usize = 1 << 16;
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// The options of a simulation.
#[derive(Clone, Debug, PartialEq)]
pub struct Episodes {
    /// The number of episodes. The default is 1,000.
    pub count: usize,
    /// The maximum number of periods per episode. If `None`, an episode runs to a terminal state, or until the
    /// discounted weight of a period is below 1e-9 and the weighted largest amount is below 1e-6 of the smallest.
    pub steps: Option<usize>,
    /// The discount factor. The default is 1.
    pub discount: f64,
    /// Terminates an episode after each period with probability `1 - discount`, instead of discounting its amounts.
    pub geometric: bool,
    /// The value of each state after the last of `steps`. It is added to the total of the reward or cost.
    pub terminal_values: Option<Vec<f64>>,
    /// The initial distribution. If empty, the model's is used.
    pub start: Vec<(usize, f64)>,
    /// The seed of all random numbers.
    pub seed: u64,
    /// The number of episodes, from the first, whose paths are recorded.
    pub paths: usize,
    /// The criterion whose value is to be estimated. Its [`ValueQuantity`], if any, is added up as a last quantity.
    pub objective: Option<Objective>,
}

impl Default for Episodes {
    fn default() -> Self {
        Self {
            count: 1000,
            steps: None,
            discount: 1.0,
            geometric: false,
            terminal_values: None,
            start: Vec::new(),
            seed: 0,
            paths: 0,
            objective: None,
        }
    }
}

/// One policy's episodes.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// For each of the [quantities](super::list_quantities), its total in each episode. It is NaN where an episode
    /// entered a recurrent class that pays the quantity forever. The list is empty if the model
    /// [has averaged outcomes](Mdp::has_averaged_outcomes), as the totals would vary less than the model's.
    pub totals: Vec<Vec<f64>>,
    /// The paths of the first episodes.
    pub paths: Vec<Path>,
    /// The number of episodes that had not reached a terminal state after `steps` periods.
    pub truncated_count: usize,
    /// The totals of a model with averaged outcomes, which serve only for means and their standard errors.
    averaged_totals: Vec<Vec<f64>>,
}

/// One episode.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    /// The state as each period begins, then the last one.
    pub states: Vec<u32>,
    /// The action in each period.
    pub actions: Vec<i32>,
    /// For each period, the undiscounted amount of each quantity.
    pub amounts: Vec<f64>,
}

impl Sample {
    fn iter_totals(&self) -> impl Iterator<Item = &Vec<f64>> {
        self.totals.iter().chain(&self.averaged_totals)
    }

    /// The mean total of each quantity.
    pub fn estimates(&self) -> Vec<Estimate> {
        self.iter_totals().map(|totals| Estimate::of(totals.iter().copied())).collect()
    }

    /// The mean difference between each quantity's total and that under `other`, paired by episode.
    pub fn differences(&self, other: &Self) -> Vec<Estimate> {
        let estimate_difference = |(first, other): (&Vec<f64>, &Vec<f64>)| {
            Estimate::of(first.iter().zip(other).map(|(a, b)| a - b))
        };
        self.iter_totals().zip(other.iter_totals()).map(estimate_difference).collect()
    }
}

/// Runs the same episodes under each policy. Outcomes are drawn unmerged, by inverse CDF in the model's order.
///
/// ```
/// use certmdp::analysis::{Episodes, simulate};
/// use certmdp::{Policy, Settings, examples::Drone};
///
/// let (drone, policy) = (Drone::default().build()?, Policy::Deterministic(&[0, 1]));
/// let episodes = Episodes { discount: 0.9, start: vec![(0, 1.0)], ..Episodes::default() };
/// let reward = simulate(&drone, &[policy.into()], &episodes, &Settings::default())?[0].estimates()[0];
/// assert!((reward.mean - 4100.0 / 59.0).abs() < 4.0 * reward.standard_error);
/// # Ok::<(), certmdp::analysis::AnalysisError>(())
/// ```
pub fn simulate(mdp: &Mdp, rules: &[Rule], episodes: &Episodes, settings: &Settings) -> Result<Vec<Sample>> {
    with_thread_limit(settings.threads, || run_episodes(mdp, rules, episodes, settings))
}

fn run_episodes(mdp: &Mdp, rules: &[Rule], episodes: &Episodes, settings: &Settings) -> Result<Vec<Sample>> {
    let Episodes { count, discount, geometric, .. } = *episodes;
    mdp.require_periods("a simulation")?;
    Objective::from_discount(discount)?;
    settings.validate()?;
    if count == 0 || rules.is_empty() {
        return invalid_value_error("a simulation needs at least one episode and one policy");
    }
    if geometric && discount == 1.0 {
        return invalid_value_error("geometric stopping needs a discount factor below 1");
    }
    if let Some(values) = &episodes.terminal_values {
        if episodes.steps.is_none() {
            return invalid_value_error(
                "terminal values are paid after the last period; give a number of steps",
            );
        }
        Horizon { terminal_values: Some(values), ..Horizon::new(mdp, 1, discount) }.validate()?;
    }
    if episodes.paths > 0 && mdp.has_averaged_outcomes() {
        return Err(Error::incompatible(
            "this model has only the expected amounts of its outcomes, so a path would not be one of the model's; \
             simulate without paths, or build or save the model in a form that keeps its outcomes",
        )
        .into());
    }
    let value_quantity = episodes.objective.and_then(ValueQuantity::from_objective);
    let quantity_count = super::list_quantities(mdp, episodes.objective).len();
    check_result_size(count as f64 * (rules.len() * quantity_count) as f64, "take fewer episodes")?;
    if let Some(steps) = episodes.steps.filter(|_| !geometric && mdp.transitions.terminals.is_empty()) {
        let path_count = episodes.paths.min(count) as f64 * rules.len() as f64;
        check_result_size(
            path_count * steps as f64 * (1 + quantity_count) as f64,
            "keep fewer paths, or take fewer steps",
        )?;
    }
    let start = initial_distribution::build_dense_distribution(mdp, &episodes.start)?;

    // The callback must run on the calling thread, which signals the other threads to stop.
    let (caller, monitor, stop) =
        (thread::current().id(), Mutex::new(SolveMonitor::new(settings)), OnceLock::new());
    let should_continue = || {
        if thread::current().id() == caller
            && let Err(reason) = monitor.lock().expect("only this thread locks it").poll()
        {
            stop.get_or_init(|| reason);
        }
        stop.get().is_none()
    };
    let (mut stored_count, mut guard) = (0, crate::memory::GrowthGuard::default());
    let mut simulate_rule = |&rule: &Rule| {
        let sampler = PolicySampler::new(mdp, rule, episodes.steps, &start, value_quantity)?;
        let is_discounted = discount < 1.0 && !geometric;
        let steps = episodes
            .steps
            .or_else(|| is_discounted.then(|| termination::choose_step_count(&sampler, discount)));
        let classes = match (rule, steps, geometric) {
            (Rule::Stationary(policy), None, false) => {
                termination::find_absorbing_classes(&Chain::new(mdp, policy)?, &start, episodes.objective)?
            }
            _ => Vec::new(),
        };
        let mut absorbing = vec![None; if classes.is_empty() { 0 } else { mdp.n_states() }];
        for class in &classes {
            class.states.iter().for_each(|&state| absorbing[state] = Some(&class.is_divergent[..]));
        }
        let runner = EpisodeRunner {
            sampler: &sampler,
            episodes,
            steps: steps.unwrap_or(usize::MAX),
            absorbing: &absorbing,
            truncated_count: 0.into(),
            should_continue: &should_continue,
        };
        let thread_limit = apply_thread_limit(None);
        let run = || with_thread_limit(thread_limit, || runner.compute_totals(Parallelism::ALL));
        let is_interruptible = settings.progress.is_some() || settings.time_limit.is_some();
        let totals = if is_interruptible && runner.steps > MAX_UNSUPERVISED_STEPS {
            supervise(run, &should_continue)
        } else {
            run()
        };
        let paths = (0..episodes.paths.min(count)).take_while(|_| should_continue());
        let paths = paths
            .map(|episode| runner.record_path(episode, &mut stored_count, &mut guard))
            .collect::<Result<Vec<Path>>>()?;
        let truncated_count = runner.truncated_count.into_inner();
        let (totals, averaged_totals) =
            if mdp.has_averaged_outcomes() { (Vec::new(), totals) } else { (totals, Vec::new()) };
        match stop.get() {
            Some(&reason) => Err(reason.into()),
            None => Ok(Sample { totals, paths, truncated_count, averaged_totals }),
        }
    };
    rules.iter().map(&mut simulate_rule).collect()
}

/// Runs `work` on another thread, so that this one can call `poll` until the last block has finished.
fn supervise<T: Send>(work: impl FnOnce() -> T + Send, poll: &impl Fn() -> bool) -> T {
    let (sender, receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _disconnects_on_exit = sender;
            work()
        });
        while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            poll();
        }
        worker.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    })
}
