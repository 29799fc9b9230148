//! Reads a regulator's matrices from JSON or TOML.

use std::path::Path;

use certmdp::lqr::{Matrix, Problem};
use serde::Deserialize;
use serde_json::Value;

use crate::error::{CommandError, Result};

/// Unknown keys are rejected, so that a misspelled `discount` is not silently ignored.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with the keys A, B, state_cost and control_cost")]
struct Document {
    #[serde(rename = "A")]
    dynamics: Value,
    #[serde(rename = "B")]
    input: Value,
    #[serde(alias = "Q")]
    state_cost: Value,
    #[serde(alias = "R")]
    control_cost: Value,
    #[serde(alias = "N")]
    cross_cost: Option<Value>,
    terminal_cost: Option<Value>,
    noise: Option<Value>,
    discount: Option<f64>,
    /// A float, because many programs write integers with a decimal point.
    horizon: Option<f64>,
}

/// Reads the problem and its horizon.
pub(super) fn read_problem(path: &Path) -> Result<(Problem, Option<usize>)> {
    let text = certmdp_io::read_text(path)?;
    let has_json_extension = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let document = if text.trim_start().starts_with("```") {
        Err("this file starts with a Markdown fence; remove it".into())
    // No TOML document starts with a brace.
    } else if has_json_extension || text.trim_start().starts_with('{') {
        serde_json::from_str(&text).map_err(|error| error.to_string())
    } else {
        toml::from_str(&text).map_err(|error| {
            let count_preceding_lines =
                |span: std::ops::Range<usize>| text.bytes().take(span.start).filter(|&b| b == b'\n').count();
            format!("{} at line {}", error.message(), error.span().map_or(0, count_preceding_lines) + 1)
        })
    };
    document
        .and_then(Document::into_problem)
        .map_err(|message| CommandError::new(format!("{}: {message}", path.display())))
}

impl Document {
    fn into_problem(self) -> Result<(Problem, Option<usize>), String> {
        let parse_optional =
            |name, value: Option<Value>| value.map(|value| parse_matrix(name, &value)).transpose();
        let problem = Problem {
            dynamics: parse_matrix("A", &self.dynamics)?,
            input: parse_matrix("B", &self.input)?,
            state_cost: parse_matrix("state_cost", &self.state_cost)?,
            control_cost: parse_matrix("control_cost", &self.control_cost)?,
            cross_cost: parse_optional("cross_cost", self.cross_cost)?,
            terminal_cost: parse_optional("terminal_cost", self.terminal_cost)?,
            noise: parse_optional("noise", self.noise)?,
            discount: self.discount.unwrap_or(1.0),
            progress: None,
        };
        match self.horizon {
            Some(stages) if !(stages >= 0.0 && stages.fract() == 0.0) => {
                Err(format!("the horizon is {stages}; give an integer number of stages"))
            }
            horizon => Ok((problem, horizon.map(|stages| stages as usize))),
        }
    }
}

/// A scalar is read as a list of one element, so a number is a 1 by 1 matrix, and a list of numbers is a column.
fn as_slice_or_singleton(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn parse_matrix(name: &str, value: &Value) -> Result<Matrix, String> {
    let rows = as_slice_or_singleton(value);
    let (width, mut entries) = (rows.first().map_or(0, |row| as_slice_or_singleton(row).len()), Vec::new());
    for (i, row) in rows.iter().map(as_slice_or_singleton).enumerate() {
        if row.len() != width {
            return Err(format!(
                "the rows of {name} differ in length: row 0 has {width}, row {i} has {}",
                row.len()
            ));
        }
        for (j, entry) in row.iter().enumerate() {
            let remedy = "give a finite number, without quotes";
            entries.push(entry.as_f64().ok_or_else(|| format!("{name}[{i}, {j}] is {entry}; {remedy}"))?);
        }
    }
    Matrix::new(rows.len(), width, entries).map_err(|error| error.to_string())
}
