//! Selects the sections that apply to a solution, and assembles the page.

use askama::Template;
use certmdp::analysis::AnalysisError;
use certmdp::{Error, Objective, Solution};

use crate::context::{ReportContext, Result, is_numerical_failure};
use crate::draw::graph::render_graph;
use crate::html::{Html, truncate_name};
use crate::numbers::count;
use crate::sections::{comparison, discount, forecast, iteration, policy, replay, states, summary};
use crate::{Report, SECTIONS};

struct Section {
    id: &'static str,
    title: &'static str,
    blocks: Vec<Html>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    title: String,
    description: String,
    summary: Html,
    sections: Vec<Section>,
    omissions: Vec<String>,
    method: String,
}

enum SectionResult {
    Rendered(Vec<Html>),
    /// The section applies but cannot be computed. The footer gives this reason.
    Omitted(String),
    NotApplicable,
}

struct SectionRenderer<'a> {
    context: ReportContext<'a>,
    time_fractions: Option<Vec<f64>>,
    comparison_card: Option<summary::Card>,
}

impl SectionRenderer<'_> {
    fn render_section(&mut self, id: &str) -> Result<SectionResult> {
        let (context, time_fractions) = (&self.context, self.time_fractions.as_deref());
        let Report { mdp, solution, policies, discounts, sweeps, varies_by_stage, .. } = *context.report;
        let omit = |reason: &str| Ok(SectionResult::Omitted(reason.into()));
        Ok(SectionResult::Rendered(match (id, solution.objective) {
            ("policy", _) => policy::render_blocks(&context.solved, time_fractions),
            ("states", _) => states::render_blocks(&context.solved, time_fractions)?,
            ("model", _) => match render_graph(mdp, Some(&solution.policy)).filter(|_| !varies_by_stage) {
                Some(graph) => vec![graph],
                None => return Ok(SectionResult::NotApplicable),
            },
            ("comparison", _) if policies.is_empty() => return Ok(SectionResult::NotApplicable),
            ("comparison" | "forecast" | "replay", _) if varies_by_stage => {
                return omit("the model changes by stage");
            }
            ("comparison", _) => {
                if let Some(reason) = comparison::find_omission_reason(solution) {
                    return omit(reason);
                }
                let result = comparison::run_comparison(context)?;
                self.comparison_card = Some(comparison::build_card(context, &result));
                comparison::render_blocks(context, &result)
            }
            ("forecast", _) if context.has_full_policy() => forecast::render_blocks(context)?,
            ("replay", _) if mdp.has_averaged_outcomes() => {
                return omit("the model has only the expected amounts of its outcomes");
            }
            ("replay", _) if context.has_full_policy() => replay::render_blocks(context)?,
            (_, Objective::Discounted(_)) if solution.evaluated => return Ok(SectionResult::NotApplicable),
            (_, Objective::Discounted(_)) if !solution.converged() => {
                return omit("the solve did not converge");
            }
            ("discount", Objective::Discounted(solved_discount))
                if discounts.is_some() || discount::is_affordable(context) =>
            {
                discount::render_blocks(context, solved_discount)?
            }
            ("convergence", Objective::Discounted(solved_discount))
                if sweeps.is_some() || iteration::is_affordable(context) =>
            {
                iteration::render_blocks(context, solved_discount)?
            }
            ("discount", Objective::Discounted(_)) => {
                return omit("the model is large; set discounts to include this section");
            }
            (_, Objective::Discounted(_)) => {
                return omit("the model is large; set sweeps to include this section");
            }
            _ => return Ok(SectionResult::NotApplicable),
        }))
    }
}

pub(crate) fn render_page(report: &Report) -> Result<String> {
    let (context, Report { solution, policies, .. }) = (ReportContext::new(report)?, report);
    if !context.has_full_policy() && !policies.is_empty() {
        let message =
            "policies are compared with the optimum; report on a solved model, and list this policy too";
        return Err(Error::incompatible(message).into());
    }
    let is_requested = |id| report.sections.is_none_or(|requested| requested.contains(&id));
    let (mut sections, mut omissions) = (Vec::new(), Vec::new());
    let mut omit = |title: &str, reason: String| {
        omissions.push(format!("Left out: {}, because {reason}.", title.to_lowercase()))
    };
    let time_fractions = match (is_requested("policy") || is_requested("states"))
        .then(|| context.compute_time_fractions())
        .transpose()
    {
        Err(AnalysisError::Unbalanced) => {
            omit("the share of time in each state", "computing it exceeds the work limit".into());
            None
        }
        time_fractions => time_fractions?.flatten(),
    };
    let mut renderer = SectionRenderer { context, time_fractions, comparison_card: None };
    for (id, title) in SECTIONS.into_iter().filter(|&(id, _)| is_requested(id)) {
        match renderer.render_section(id) {
            Ok(SectionResult::Rendered(blocks)) => sections.push(Section { id, title, blocks }),
            Ok(SectionResult::Omitted(reason)) => omit(title, reason),
            Ok(SectionResult::NotApplicable) => {}
            Err(error) if is_numerical_failure(&error) => omit(title, format!("it failed ({error})")),
            Err(error) => return Err(error),
        }
    }
    let (Solution { method, iterations, reason, .. }, solved) = (solution, &renderer.context.solved);
    let (version, iterations) = (env!("CARGO_PKG_VERSION"), count(*iterations, "iteration"));
    let page = Page {
        title: truncate_name(report.title.unwrap_or("Policy report"), 200),
        description: solved.describe_problem(),
        summary: summary::draw(solved, renderer.comparison_card),
        sections,
        omissions,
        method: format!(
            "Generated by certmdp {version}. Method {method}, {iterations}: {}.",
            truncate_name(reason, 1000)
        ),
    };
    Ok(Html::render(&page).to_string())
}
