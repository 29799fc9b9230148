//! A self-contained HTML report on a solution, and the same plots for notebooks.
//!
//! All numbers and plots are computed in Rust. The page's script only switches between frames and filters a table.
//!
//! ```
//! use certmdp::{Objective, Policy, Settings, examples::Drone, solve};
//! use certmdp_report::Report;
//!
//! let drone = Drone::default().build()?;
//! let solution = solve(&drone, Objective::Discounted(0.9), &Settings::default())?;
//! let policies = [("always deliver", Policy::Deterministic(&[0, 0]))];
//! let page = Report { title: Some("Drone"), policies: &policies, ..Report::new(&drone, &solution) }.to_html()?;
//! assert!(page.contains("69.492"));
//! # Ok::<(), certmdp::analysis::AnalysisError>(())
//! ```

mod context;
mod draw;
mod fragments;
mod html;
mod number_format;
pub mod numbers;
mod page;
mod sections;
mod slider;
mod solved;
mod view;

use certmdp::analysis::AnalysisError;
use certmdp::{Error, Mdp, Policy, Settings, Solution};

pub use fragments::{draw_model, draw_solution};

/// The name and the heading of each section that a page can have.
pub const SECTIONS: [(&str, &str); 8] = [
    ("policy", "Policy and values"),
    ("model", "Model"),
    ("comparison", "Comparison"),
    ("forecast", "Forecast"),
    ("replay", "Replay"),
    ("discount", "Other discount factors"),
    ("convergence", "Convergence"),
    ("states", "States"),
];
/// The maximum number of policies to compare with the solution's. Each needs a distinct palette colour.
const MAX_POLICIES: usize = 7;
/// The maximum number of forecast periods, and of value iteration sweeps.
const MAX_STEPS: usize = 100_000;
/// The maximum number of discount factors on the slider.
const MAX_DISCOUNTS: usize = 200;

/// The options of a report. [`new`](Self::new) sets defaults that depend on the model.
#[derive(Clone)]
pub struct Report<'a> {
    /// The model.
    pub mdp: &'a Mdp,
    /// Its solution, under any criterion, converged or not.
    pub solution: &'a Solution,
    /// The heading.
    pub title: Option<&'a str>,
    /// The names of the [`SECTIONS`] to include. By default, all that apply to the solution.
    pub sections: Option<&'a [&'a str]>,
    /// Named policies to compare with the optimum.
    pub policies: &'a [(&'a str, Policy<'a>)],
    /// The initial distribution, as probabilities or counts. If empty, the model's is used, or else the uniform one.
    pub start: &'a [(usize, f64)],
    /// The number of periods of the forecast and the replay.
    pub periods: Option<usize>,
    /// The seed of the replay.
    pub seed: u64,
    /// The discount factors of the slider. If set, the section is included even for a large model.
    pub discounts: Option<&'a [f64]>,
    /// The maximum number of value iteration sweeps. If set, the section is included even for a large model.
    pub sweeps: Option<usize>,
    /// The initial values of these sweeps; 0 by default.
    pub initial_values: Option<&'a [f64]>,
    /// Whether `mdp` is only the model of the first stage. Sections that need the other stages' models are omitted.
    pub varies_by_stage: bool,
    /// Only `threads`, `portable` and `progress` are used.
    pub settings: Settings,
}

impl<'a> Report<'a> {
    /// A report with default options and no policies to compare.
    pub fn new(mdp: &'a Mdp, solution: &'a Solution) -> Self {
        Self {
            mdp,
            solution,
            title: None,
            sections: None,
            varies_by_stage: false,
            policies: &[],
            start: &[],
            periods: None,
            seed: 0,
            discounts: None,
            sweeps: None,
            initial_values: None,
            settings: Settings::default(),
        }
    }

    /// Runs the analyses and returns the page. Its footer lists each omitted section with the reason.
    ///
    /// # Errors
    /// The input is invalid, or the progress callback interrupted an analysis.
    pub fn to_html(&self) -> Result<String, AnalysisError> {
        self.validate()?;
        certmdp::with_thread_limit(self.settings.threads, || page::render_page(self))
    }

    fn validate(&self) -> Result<(), Error> {
        self.mdp.require_periods("a report")?;
        for (name, value, min, max) in [
            ("policies", Some(self.policies.len()), 0, MAX_POLICIES),
            ("periods", self.periods, 1, MAX_STEPS),
            ("sweeps", self.sweeps, 1, MAX_STEPS),
            ("discounts", self.discounts.map(<[f64]>::len), 1, MAX_DISCOUNTS),
        ] {
            if let Some(value) = value.filter(|value| !(min..=max).contains(value)) {
                return Err(Error::invalid_value(format!(
                    "a report accepts from {min} to {max} {name}, not {value}"
                )));
            }
        }
        let names = SECTIONS.map(|(name, _)| name);
        if let Some(name) = self.sections.unwrap_or_default().iter().find(|name| !names.contains(name)) {
            return Err(Error::invalid_value(format!(
                "there is no section {name:?}; choose from {}",
                names.join(", ")
            )));
        }
        let discounts = self.discounts.unwrap_or_default();
        discounts
            .iter()
            .try_for_each(|&discount| certmdp::Objective::Discounted(discount).discount().map(drop))
    }
}
