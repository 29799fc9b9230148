use std::borrow::Cow;
use std::io::{self, Write};

use certmdp::{Mdp, Sense, graph};
use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use serde::Serialize;

use crate::ExitStatus;
use crate::error::Result;
use crate::monitor::{Monitor, OnInterrupt};
use crate::options::ModelSourceArgs;
use crate::output::{print_stdout, write_json};
use crate::render::table::Table;
use crate::render::{join_first_names, look_ahead};

/// Check a model and describe it, without solving
#[derive(Args)]
#[command(arg_required_else_help = true)]
pub(crate) struct Inspect {
    #[command(flatten)]
    source: ModelSourceArgs,
    /// Print one JSON object, with every list in full
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        let (mdp, has_rewards) = self.source.load_with_reward_status(true, monitor)?;
        let summary =
            monitor.run_stage("Inspecting", OnInterrupt::Quit, || ModelSummary::new(&mdp, has_rewards));
        print_stdout(|out| {
            if self.json { write_json(out, &summary) } else { summary.write_text(out, mdp.sense().noun()) }
        })?;
        Ok(ExitStatus::Success)
    }
}

type Names<'a> = Vec<Cow<'a, str>>;

#[derive(Serialize)]
struct ModelSummary<'a> {
    n_states: usize,
    n_actions: usize,
    /// The available pairs. This and `n_transitions` exclude the self-loops of terminal states.
    n_pairs: usize,
    n_transitions: usize,
    bytes: usize,
    /// False if the file has no reward model, or several and none was chosen.
    has_rewards: bool,
    sense: &'static str,
    /// The minimum and maximum expected reward or cost; none if every state is terminal.
    range: Option<(f64, f64)>,
    discount: Option<f64>,
    states: Names<'a>,
    actions: Names<'a>,
    measures: Vec<&'a str>,
    axes: &'a [String],
    sets: Vec<StateSet<'a>>,
    start: Vec<(Cow<'a, str>, f64)>,
    terminal_states: Names<'a>,
    dead_ends: Names<'a>,
    unreachable_states: Names<'a>,
}

#[derive(Serialize)]
struct StateSet<'a> {
    name: &'a str,
    states: Names<'a>,
}

impl<'a> ModelSummary<'a> {
    fn new(mdp: &'a Mdp, has_rewards: bool) -> Self {
        let labels = mdp.labels();
        let to_names = |states: &[usize]| states.iter().map(|&state| labels.state_name(state)).collect();
        let terminals: Vec<_> = (0..mdp.n_states()).filter(|&state| mdp.is_terminal(state)).collect();
        let available_pairs =
            (0..mdp.n_pairs()).filter(|&pair| mdp.is_available(pair) && mdp.action(pair).is_some());
        let rewards = available_pairs.map(|pair| mdp.reward(pair));
        Self {
            n_states: mdp.n_states(),
            n_actions: mdp.n_actions(),
            n_pairs: mdp.n_available_pairs() - terminals.len(),
            n_transitions: mdp.count_nonzeros() - terminals.len(),
            bytes: mdp.bytes(),
            has_rewards,
            sense: if mdp.sense() == Sense::Maximize { "maximize" } else { "minimize" },
            range: rewards.clone().reduce(f64::min).zip(rewards.reduce(f64::max)),
            discount: labels.discount,
            states: (0..mdp.n_states()).map(|state| labels.state_name(state)).collect(),
            actions: (0..mdp.n_actions()).map(|action| labels.action_name(action)).collect(),
            measures: mdp.measures().iter().map(|measure| &*measure.name).collect(),
            axes: labels.coordinates.as_ref().map_or(&[], |coordinates| &coordinates.axes),
            sets: labels
                .sets
                .iter()
                .map(|set| StateSet { name: &set.name, states: to_names(&set.states) })
                .collect(),
            start: labels
                .start
                .iter()
                .map(|&(state, probability)| (labels.state_name(state), probability))
                .collect(),
            terminal_states: to_names(&terminals),
            dead_ends: to_names(&graph::dead_ends(mdp)),
            unreachable_states: to_names(&graph::unreachable_states(mdp)),
        }
    }

    fn write_text(&self, out: &mut dyn Write, noun: &str) -> io::Result<()> {
        let format_count = |count: usize| HumanCount(count as u64).to_string();
        let mut table = Table::new(&[], &[]);
        let mut add_row = |name: &str, text: String| table.add_row([name, &text]);
        add_row("states", format_count_and_names(self.states.iter()));
        add_row("actions", format_count_and_names(self.actions.iter()));
        add_row("state-action pairs", format_count(self.n_pairs));
        add_row("transitions", format_count(self.n_transitions));
        add_row("memory", DecimalBytes(self.bytes as u64).to_string());
        let range = self.range.map(|(min, max)| format!(", from {min:?} to {max:?} per period"));
        let objective = match (self.has_rewards, self.measures.is_empty()) {
            (true, _) => format!("{} {noun}{}", self.sense, range.unwrap_or_default()),
            (false, true) => "none: there is no reward model".into(),
            (false, false) => "none: choose one of the measures with --reward".into(),
        };
        add_row("objective", objective);
        add_row("stored", self.discount.map_or("no discount".into(), look_ahead));
        add_row("measures", format_count_and_names(self.measures.iter()));
        if !self.axes.is_empty() {
            add_row("coordinates", join_first_names(self.axes.iter()));
        }
        for set in &self.sets {
            add_row(&format!("set {}", set.name), format_count_and_names(set.states.iter()));
        }
        add_row("start states", format_count_and_names(self.start.iter().map(|(state, _)| state)));
        add_row("terminal states", format_count_and_names(self.terminal_states.iter()));
        let format_with_meaning = |states: &Names, meaning: &str| match states.is_empty() {
            true => "none".into(),
            false => format!("{} ({meaning})", format_count_and_names(states.iter())),
        };
        let has_terminals = !self.terminal_states.is_empty();
        let dead_end_meaning =
            if has_terminals { "no terminal state can be reached" } else { "no action leaves" };
        add_row("dead ends", format_with_meaning(&self.dead_ends, dead_end_meaning));
        let unreachable_meaning =
            if self.start.is_empty() { "from any other state" } else { "from the start" };
        add_row("unreachable states", format_with_meaning(&self.unreachable_states, unreachable_meaning));
        writeln!(out, "{table}")
    }
}

/// The number of names, and the first few.
fn format_count_and_names(names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    match names.len() {
        0 => "none".into(),
        len => format!("{}: {}", HumanCount(len as u64), join_first_names(names)),
    }
}
