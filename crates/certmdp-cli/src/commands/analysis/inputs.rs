//! The options that the analysis commands share: policies, initial distribution, terminal values and tolerance.

use std::path::{Path, PathBuf};

use certmdp::analysis::{Rule, priority};
use certmdp::{Horizon, Mdp, Objective, Policy, Settings, Solution};
use certmdp_io::{Answer, Wanted};
use clap::Args;

use crate::error::{CommandError, Result};
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::{load_answer, load_values, parse_positive, parse_weighted_states};
use crate::output::print_note;
use crate::render::numbers::factor;
use crate::render::{join_first_names, look_ahead};

#[derive(Args)]
pub(super) struct PolicyArgs {
    /// A policy in a file: a table with the columns state and action, a list, or a solution
    #[arg(long, value_name = "FILE", help_heading = "Policies")]
    policy: Vec<PathBuf>,
    /// The policy that takes the first of these actions that is available, such as repair,run
    #[arg(long, value_name = "ACTIONS", help_heading = "Policies")]
    priority: Vec<String>,
}

pub(super) struct NamedPolicy {
    pub(super) name: String,
    data: PolicyData,
}

enum PolicyData {
    /// With the actions of all stages, if they differ.
    File(Box<Answer>, Option<Vec<i32>>),
    Actions(Vec<i32>),
    Optimal(Box<Solution>),
}

impl NamedPolicy {
    pub(super) fn solve_optimal(
        mdp: &Mdp,
        objective: Objective,
        terminal_values: Option<&[f64]>,
        settings: &Settings,
        monitor: &Monitor,
    ) -> Result<Self> {
        let solution = monitor.run_stage("Solving", OnInterrupt::Quit, || match objective {
            Objective::Horizon { stages, discount } => {
                Horizon { terminal_values, ..Horizon::new(mdp, stages, discount) }.solve(settings)
            }
            _ => certmdp::solve(mdp, objective, settings),
        });
        Ok(Self { name: "optimal".into(), data: PolicyData::Optimal(solution?.into()) })
    }

    pub(super) fn rule(&self) -> Result<Rule<'_>> {
        Ok(match &self.data {
            PolicyData::File(_, Some(actions)) => Rule::Staged(actions),
            PolicyData::File(answer, None) => answer.policy()?.into(),
            PolicyData::Actions(actions) => Policy::Deterministic(actions).into(),
            PolicyData::Optimal(solution) => (&**solution).into(),
        })
    }

    pub(super) fn policy(&self) -> Result<Policy<'_>> {
        match (self.rule()?, &self.data) {
            (Rule::Stationary(policy), _) => Ok(policy),
            (_, PolicyData::File(answer, _)) => Ok(answer.policy()?),
            _ => Err(CommandError::new(
                "a non-stationary policy does not define a single Markov chain; omit --horizon",
            )),
        }
    }
}

impl PolicyArgs {
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.policy.iter().map(|path| &**path)
    }

    /// Loads the policy files, then builds the priority policies.
    pub(super) fn load(&self, mdp: &Mdp, monitor: &Monitor) -> Result<Vec<NamedPolicy>> {
        let mut policies = Vec::new();
        for path in &self.policy {
            let answer = load_answer(path, mdp, Wanted::Policy, monitor)?;
            let staged_actions = answer.staged_actions();
            policies.push(NamedPolicy {
                name: path.display().to_string(),
                data: PolicyData::File(answer.into(), staged_actions),
            });
        }
        let names = || (0..mdp.n_actions()).map(|action| mdp.labels().action_name(action));
        for list in &self.priority {
            let find_action = |name: &str| {
                names().position(|candidate| candidate == name.trim()).ok_or_else(|| {
                    CommandError::new(format!(
                        "--priority names {name:?}, which is not an action; choose from {}",
                        join_first_names(names())
                    ))
                })
            };
            let actions = list.split(',').map(find_action).collect::<Result<Vec<_>, _>>()?;
            policies.push(NamedPolicy {
                name: list.clone(),
                data: PolicyData::Actions(priority(mdp, &actions)?),
            });
        }
        Ok(policies)
    }

    /// The single policy on the command line, or the result of `solve_optimal` if there is none.
    pub(super) fn load_single(
        &self,
        mdp: &Mdp,
        monitor: &Monitor,
        solve_optimal: impl FnOnce() -> Result<NamedPolicy>,
    ) -> Result<NamedPolicy> {
        if self.policy.len() + self.priority.len() > 1 {
            return Err(CommandError::new(
                "give one --policy or --priority; compare and simulate take several",
            ));
        }
        self.load(mdp, monitor)?.pop().map_or_else(solve_optimal, Ok)
    }
}

#[derive(Args)]
pub(super) struct StartArgs {
    /// An initial state, with its count or probability if that is not 1. May be repeated [default: the model's]
    #[arg(long, value_name = "STATE[=WEIGHT]", allow_hyphen_values = true, help_heading = "Start")]
    start: Vec<String>,
    /// Counts or probabilities: a table with the columns state and count, where unlisted states have 0, or a list
    #[arg(long, value_name = "FILE", conflicts_with = "start", help_heading = "Start")]
    start_file: Option<PathBuf>,
}

impl StartArgs {
    pub(super) fn file(&self) -> Option<&Path> {
        self.start_file.as_deref()
    }

    pub(super) fn load_weights(&self, mdp: &Mdp, monitor: &Monitor) -> Result<Vec<(usize, f64)>> {
        match self.file() {
            Some(path) => Ok(load_answer(path, mdp, Wanted::Start, monitor)?
                .values()?
                .iter()
                .copied()
                .enumerate()
                .collect()),
            None => parse_weighted_states(mdp, &self.start, 1.0),
        }
    }
}

#[derive(Args)]
pub(super) struct TerminalValueArgs {
    /// With --horizon: the value of each state after the last stage [default: a saved solution's, or 0]
    #[arg(long, value_name = "FILE", requires = "horizon", help_heading = "Objective")]
    terminal_values: Option<PathBuf>,
}

impl TerminalValueArgs {
    pub(super) fn file(&self) -> Option<&Path> {
        self.terminal_values.as_deref()
    }

    pub(super) fn load(&self, mdp: &Mdp, monitor: &Monitor) -> Result<Option<Vec<f64>>> {
        load_values(self.file(), mdp, monitor)
    }
}

/// The terminal values of those `policies` that are saved solutions for this `horizon`, so that by default the
/// totals estimate the saved values.
pub(super) fn find_saved_terminal_values(
    policies: &[NamedPolicy],
    horizon: Option<usize>,
) -> Result<Option<Vec<f64>>> {
    let mut first: Option<(&str, Option<&[f64]>)> = None;
    for NamedPolicy { name, data } in policies {
        let PolicyData::File(answer, _) = data else { continue };
        let Some(saved_horizon) = answer.objective.and_then(Objective::horizon) else { continue };
        let values = answer.terminal_values();
        if horizon == Some(saved_horizon) {
            let (first_name, first_values) = *first.get_or_insert((name, values));
            if values != first_values {
                return Err(CommandError::new(format!(
                    "{first_name} and {name} were solved with different terminal values; choose with \
                     --terminal-values"
                )));
            }
        } else if values.is_some() {
            print_note(format!("the terminal values of {name} count only with --horizon {saved_horizon}"));
        }
    }
    Ok(first.and_then(|(_, values)| values).map(<[f64]>::to_vec))
}

#[derive(Args)]
pub(super) struct ToleranceArgs {
    /// The maximum error of the values, and loss of the optimal policy
    #[arg(long, value_name = "AMOUNT", value_parser = parse_positive, help_heading = "Algorithm")]
    tolerance: Option<f64>,
    /// The maximum number of threads; results do not depend on it [default: one per core]
    #[arg(long, value_name = "N", help_heading = "Algorithm")]
    threads: Option<usize>,
}

impl ToleranceArgs {
    pub(super) fn build_settings(&self) -> Settings {
        Settings { tolerance: self.tolerance, threads: self.threads, ..Settings::default() }
    }
}

pub(super) fn get_time_unit(mdp: &Mdp) -> &'static str {
    if mdp.has_rates() { "unit of time" } else { "period" }
}

/// A phrase that describes the objective in a table title.
pub(super) fn describe_objective(objective: Objective, mdp: &Mdp) -> String {
    match objective {
        Objective::Average => format!("per {} in the long run", get_time_unit(mdp)),
        Objective::DiscountRate(rate) => format!("at the discount rate {rate:?}"),
        Objective::Total => "in total".into(),
        Objective::Reach(_) => "by the probability of reaching the targets".into(),
        Objective::Horizon { stages, discount } => {
            format!("over {stages} periods at discount {}", factor(discount))
        }
        other => format!("at {}", look_ahead(other.discount().unwrap_or(1.0))),
    }
}
