//! A model with its solution, and the labels that describe them.

use certmdp::analysis::{known_start, start_or_anywhere};
use certmdp::{Detail, Mdp, ModelError, Objective, Sense, Solution};

use crate::html::{capitalize, truncate_name};
use crate::number_format::format_short;
use crate::numbers::{count, factor, look_ahead};
use crate::view::{PlotData, Slices, View};

pub(crate) struct SolvedModel<'a> {
    pub(crate) mdp: &'a Mdp,
    pub(crate) solution: &'a Solution,
    /// The initial distribution, as states with positive weights. Empty if none is specified.
    pub(crate) start: Vec<(usize, f64)>,
    /// `start`, or the uniform distribution over nonterminal states if `start` is empty.
    pub(crate) effective_start: Vec<(usize, f64)>,
    pub(crate) slices: Slices<'a>,
    /// The view of the start slice.
    pub(crate) view: View,
    /// The name of the certified quantity, such as "expected cost".
    pub(crate) value_name: String,
    /// The values to plot, and their title.
    plotted: (&'a [f64], String),
}

impl<'a> SolvedModel<'a> {
    pub(crate) fn new(
        mdp: &'a Mdp,
        solution: &'a Solution,
        start: &[(usize, f64)],
    ) -> Result<Self, ModelError> {
        let is_valid_action = |(state, &action): (usize, &i32)| {
            action < mdp.n_actions() as i32 && (action < 0) == mdp.is_terminal(state)
        };
        if solution.policy.len() != mdp.n_states() || !solution.policy.iter().enumerate().all(is_valid_action)
        {
            return Err(ModelError::new(
                "the solution belongs to another model; pass the model that was solved",
            ));
        }
        let constrained = solution.detail.limited().filter(|_| start.is_empty());
        let start = known_start(mdp, constrained.map_or(start, |program| &program.start))?;
        let effective_start = start_or_anywhere(mdp, &start)?;
        let reward_name = solution.sense.noun();
        let value_name = match solution.objective {
            Objective::Reach(_) => "probability".into(),
            Objective::Average => format!("{reward_name} per period"),
            Objective::Soft { .. } => {
                format!("soft {}", if reward_name == "cost" { reward_name } else { "value" })
            }
            _ => format!("expected {reward_name}"),
        };
        let estimate_suffix = if solution.converged() { "" } else { " (estimate)" };
        let plotted = match &solution.detail {
            // A constant gain carries no information about states, so plot the bias.
            Detail::Gain(gain)
                if solution.has_bias() && is_constant(gain, solution.certificate.error_bound) =>
            {
                (&solution.values[..], format!("Relative {reward_name} (not proven)"))
            }
            _ => (solution.certified_values(), capitalize(&value_name) + estimate_suffix),
        };
        let slices = Slices::new(mdp, &start);
        Ok(Self {
            mdp,
            solution,
            start,
            effective_start,
            view: slices.build_view(slices.start_slice, plotted.0),
            slices,
            value_name,
            plotted,
        })
    }

    pub(crate) fn get_plot_data(&self) -> PlotData<'_> {
        let (values, title) = (self.plotted.0, &self.plotted.1);
        PlotData {
            mdp: self.mdp,
            title,
            values,
            policy: Some(&self.solution.policy),
            range: None,
            is_compact: true,
        }
    }

    pub(crate) fn state_name(&self, state: usize) -> String {
        truncate_name(&self.mdp.labels().state_name(state), 60)
    }

    pub(crate) fn action_name(&self, action: Option<usize>) -> String {
        action.map_or("(terminal)".into(), |action| truncate_name(&self.mdp.labels().action_name(action), 60))
    }

    /// Describes the initial distribution, to follow a phrase such as "Expected cost".
    pub(crate) fn describe_start(&self) -> String {
        match self.start[..] {
            [] => "from a random state".into(),
            [(state, _)] => format!("from {}", qualify_numeric_name("state", self.state_name(state))),
            _ => format!("from an initial distribution over {}", count(self.start.len(), "state")),
        }
    }

    /// A one-line description of the model and the criterion.
    pub(crate) fn describe_problem(&self) -> String {
        let (objective, value_name) = (self.solution.objective, self.solution.sense.noun());
        let criterion = match objective {
            Objective::Reach(_) => "probability of reaching the target".into(),
            Objective::Average => format!("{value_name} per period in the long run"),
            Objective::Horizon { stages, discount: 1.0 } => {
                format!("{value_name} over {}", count(stages, "period"))
            }
            Objective::Horizon { stages, discount } => {
                format!("{value_name} over {} at discount {}", count(stages, "period"), factor(discount))
            }
            Objective::Soft { discount, temperature } => {
                format!(
                    "{value_name}, with entropy at temperature {} and {}",
                    format_short(temperature),
                    look_ahead(discount)
                )
            }
            Objective::Discounted(discount) => format!("{value_name} at {}", look_ahead(discount)),
            _ => format!("total {value_name}"),
        };
        let is_constrained = self.solution.detail.limited().is_some();
        let qualifier = match self.solution.sense {
            _ if self.solution.evaluated && !is_constrained => "A given policy's",
            Sense::Maximize => "The highest",
            Sense::Minimize => "The lowest",
        };
        format!(
            "{}. {qualifier} {criterion}{}.",
            describe_size(self.mdp),
            if is_constrained { ", subject to constraints" } else { "" }
        )
    }
}

/// Prefixes `kind` to a numeric name, which would be ambiguous in a sentence.
pub(crate) fn qualify_numeric_name(kind: &str, name: String) -> String {
    if name.parse::<f64>().is_ok() { format!("{kind} {name}") } else { name }
}

pub(crate) fn describe_size(mdp: &Mdp) -> String {
    format!("{}, {}", count(mdp.n_states(), "state"), count(mdp.n_actions(), "action"))
}

fn is_constant(numbers: &[f64], error: f64) -> bool {
    numbers.iter().all(|number| (number - numbers[0]).abs() <= 2.0 * error)
}
