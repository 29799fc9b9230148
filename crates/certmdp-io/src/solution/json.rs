//! Converts between a solution and its JSON document, exactly.

use std::borrow::Cow;
use std::io::{self, Write};

use certmdp::{Certificate, Detail, Iterate, Labels, Layer, Objective, Solution};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use super::consistency::validate_document;
use super::detail::{Program, Stages, Start};
use super::document::{self, Document, FORMAT, FormatHeader, VERSION};
use super::float::Float;
use super::numbering::Numbering;
use super::policy::name_actions;
use super::{SavedSolution, Subject};
use crate::file::write_buffered;
use crate::{Error, Place};

/// Writes a solution as one JSON object and a line feed.
pub fn write_solution_json(output: impl Write, solution: &Solution, subject: &Subject) -> io::Result<()> {
    write_buffered(output, |output| {
        serde_json::to_writer(&mut *output, &solution_object(solution, subject))?;
        output.write_all(b"\n")
    })
}

/// The object that [`write_solution_json`] writes, for callers that add keys. Readers ignore such keys.
pub fn solution_object<'a>(solution: &'a Solution, subject: &'a Subject) -> impl Serialize + 'a {
    let (Solution { values, certificate, objective, detail, .. }, labels) = (solution, &subject.labels);
    let names = |policy: &[i32]| name_actions(policy, labels);
    let witness = certificate.witness.iter();
    let iterates = solution.iterates.iter().map(|iterate| document::Iterate {
        values: (&iterate.values).into(),
        policy: names(&iterate.policy),
        change: Float(iterate.change),
        q_values: iterate.q_values.as_ref().map(Into::into),
    });
    Document {
        format: FORMAT.into(),
        format_version: VERSION,
        fingerprint: (&subject.fingerprint).into(),
        criterion: objective.name().into(),
        discount: objective.discount().unwrap_or(f64::NAN),
        discount_rate: objective.discount_rate(),
        horizon: objective.horizon(),
        temperature: objective.temperature(),
        targets: subject
            .targets
            .as_ref()
            .map(|states| states.iter().map(|&state| labels.state_name(state)).collect()),
        start: Start::list(&labels.start, labels),
        gain: if let Detail::Gain(gain) = detail { Some(gain.into()) } else { None },
        stages: detail.stages().map(|tables| Stages::new(tables, labels)),
        program: detail.program().map(|program| Program::new(program, labels)),
        sense: solution.sense,
        evaluated: solution.evaluated,
        converged: solution.converged(),
        stop: solution.stop,
        tolerance: solution.tolerance.map(Float),
        error_bound: Float(certificate.error_bound),
        policy_loss_bound: Float(certificate.policy_loss_bound),
        residual: Float(certificate.residual),
        method: solution.method.name().into(),
        reason: (&solution.reason).into(),
        techniques: solution.techniques.iter().map(|technique| technique.name().into()).collect(),
        iterations: solution.iterations,
        work: solution.work,
        states: (0..values.len()).map(|state| labels.state_name(state)).collect(),
        actions: labels.action_names.as_ref().map(Into::into),
        values: values.into(),
        policy: names(&solution.policy),
        lower: (&certificate.lower).into(),
        upper: (&certificate.upper).into(),
        witness: witness
            .map(|layer| document::Layer { offset: Float(layer.offset), centred: (&layer.centred).into() })
            .collect(),
        iterates: iterates.collect(),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json).map_err(|error| {
        let remedy = match error.classify() {
            Category::Eof => "; the file is truncated",
            Category::Syntax => "; JSON allows no NaN, Infinity, comments or trailing commas",
            _ => "",
        };
        Error::at(Place::Line(error.line().max(1)), format!("this JSON cannot be read: {error}{remedy}"))
    })
}

/// Whether `json` declares itself a saved solution. An unsupported version is an error.
pub(crate) fn is_saved_solution(json: &[u8]) -> Result<bool, Error> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Ok(false);
    }
    let FormatHeader { format, format_version } = parse(json)?;
    match (format.is_some_and(|format| format == FORMAT), format_version.unwrap_or_default()) {
        (true, version) if version != VERSION => Err(Error::invalid_input(format!(
            "this solution has format version {version}, but only version {VERSION} can be read; use the \
             certmdp that wrote it, or solve again"
        ))),
        (is_solution, _) => Ok(is_solution),
    }
}

pub(crate) fn read_solution(json: &[u8]) -> Result<SavedSolution, Error> {
    if !is_saved_solution(json)? {
        return Err(Error::invalid_input(
            "this is not a solution saved by certmdp as JSON, the only form that holds all of one",
        ));
    }
    let document: Document = parse(json)?;
    let Document { discount, discount_rate, horizon, temperature, sense, .. } = document;
    let discount =
        if document.criterion == "discount-rate" { discount_rate.unwrap_or(0.0) } else { discount };
    let objective = Objective::from_parts(&document.criterion, discount, horizon, temperature, sense)
        .map_err(Error::invalid_input)?;
    validate_document(&document, objective)?;
    let action_names = document.actions.map(Vec::from);
    let numbering = Numbering::new(&document.states, action_names.as_deref());
    let iterate = |iterate: document::Iterate| {
        let (values, q_values) =
            (numbering.read_state_values("iterates", iterate.values)?, iterate.q_values.map(Into::into));
        Ok(Iterate {
            values,
            policy: numbering.read_policy("iterates", iterate.policy)?,
            change: iterate.change.0,
            q_values,
        })
    };
    let layer = |layer: document::Layer| {
        Ok(Layer { offset: layer.offset.0, centred: numbering.read_state_values("witness", layer.centred)? })
    };
    let missing = |key: &str| Error::invalid_input(format!("\"{key}\" is missing"));
    let detail = match (objective, document.program) {
        (Objective::Average, _) => {
            Detail::Gain(numbering.read_state_values("gain", document.gain.ok_or(missing("gain"))?)?)
        }
        (Objective::Horizon { stages, .. }, _) => {
            Detail::Stages(Box::new(document.stages.ok_or(missing("stages"))?.read(&numbering, stages)?))
        }
        (Objective::Discounted(_) | Objective::DiscountRate(_), Some(program)) => {
            Detail::Program(Box::new(program.read(&numbering)?))
        }
        _ => Detail::None,
    };
    let states =
        |names: Vec<Cow<str>>| names.iter().map(|name| numbering.find_state(name)).collect::<Result<_, _>>();
    let targets = document.targets.map(states).transpose()?;
    let start = Start::read(&document.start, &numbering)?;
    let solution = Solution {
        detail,
        values: numbering.read_state_values("values", document.values)?,
        policy: numbering.read_policy("policy", document.policy)?,
        certificate: Certificate {
            lower: numbering.read_state_values("lower", document.lower)?,
            upper: numbering.read_state_values("upper", document.upper)?,
            error_bound: document.error_bound.0,
            policy_loss_bound: document.policy_loss_bound.0,
            residual: document.residual.0,
            witness: document.witness.into_iter().map(layer).collect::<Result<_, Error>>()?,
        },
        evaluated: document.evaluated,
        objective,
        sense: document.sense,
        tolerance: document.tolerance.map(|tolerance| tolerance.0),
        stop: document.stop,
        method: document.method.parse().map_err(Error::invalid_input)?,
        reason: document.reason.into(),
        techniques: document
            .techniques
            .iter()
            .filter_map(|name| certmdp::Technique::from_name(name))
            .collect(),
        iterations: document.iterations,
        work: document.work,
        iterates: document.iterates.into_iter().map(iterate).collect::<Result<_, Error>>()?,
    };
    drop(numbering);
    let is_numbered =
        document.states.iter().enumerate().all(|(state, name)| name == itoa::Buffer::new().format(state));
    let state_names = (!is_numbered).then(|| document.states.into_iter().map(Into::into).collect());
    let labels = Labels { state_names, action_names, start, ..Labels::default() };
    let subject = Subject { labels, fingerprint: document.fingerprint.into(), targets, choices: None };
    Ok(SavedSolution { solution, subject })
}
