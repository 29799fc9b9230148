//! Renders a regulator as text and as JSON.

use std::io::{self, Write};

use certmdp::lqr::{Matrix, Regulator, Schedule, Trajectory};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::render::look_ahead;
use crate::render::numbers::{Digits, bound, count};
use crate::render::table::Table;

/// Wider tables wrap on any screen.
const MAX_COLUMNS: usize = 12;

pub(super) enum LqrSolution {
    Infinite(Regulator),
    Finite(Schedule),
}

pub(super) struct LqrOutput {
    pub(super) discount: f64,
    pub(super) solution: LqrSolution,
    pub(super) trajectory: Option<Trajectory>,
}

fn collect_rows(matrix: &Matrix) -> Vec<&[f64]> {
    matrix.rows().collect()
}

impl Serialize for LqrOutput {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("discount", &self.discount)?;
        match &self.solution {
            LqrSolution::Infinite(regulator) => {
                let constant = regulator.constant;
                let constant =
                    if constant.is_finite() { json!(constant) } else { json!(constant.to_string()) };
                object.serialize_entry("gain", &collect_rows(&regulator.gain))?;
                object.serialize_entry("cost_matrix", &collect_rows(&regulator.cost_matrix))?;
                object.serialize_entry("constant", &constant)?;
                object.serialize_entry("average_cost", &regulator.average_cost)?;
                object.serialize_entry("residual", &regulator.residual)?;
                object.serialize_entry("error_estimate", &regulator.error_estimate)?;
                object.serialize_entry("spectral_radius", &regulator.spectral_radius)?;
                object.serialize_entry("iterations", &regulator.iterations)?;
            }
            LqrSolution::Finite(Schedule { gains, cost_matrices, constants }) => {
                object.serialize_entry("horizon", &gains.len())?;
                object.serialize_entry("gain", &Vec::from_iter(gains.iter().map(collect_rows)))?;
                object.serialize_entry(
                    "cost_matrix",
                    &Vec::from_iter(cost_matrices.iter().map(collect_rows)),
                )?;
                object.serialize_entry("constant", constants)?;
            }
        }
        if let Some(trajectory) = &self.trajectory {
            object.serialize_entry("states", &collect_rows(&trajectory.states))?;
            object.serialize_entry("controls", &collect_rows(&trajectory.controls))?;
            object.serialize_entry("costs", &trajectory.costs)?;
            object.serialize_entry("total_cost", &trajectory.total_cost)?;
        }
        object.end()
    }
}

fn format_number(amount: f64) -> String {
    Digits::ample(&[amount]).nearest(amount)
}

fn list_variable_names(letter: char, len: usize) -> impl Iterator<Item = String> {
    (0..len).map(move |k| format!("{letter}{k}"))
}

impl LqrOutput {
    pub(super) fn write_text(&self, out: &mut dyn Write, all: bool) -> io::Result<()> {
        let (gains, cost_matrix, constant, horizon) = match &self.solution {
            LqrSolution::Infinite(Regulator { gain, cost_matrix, constant, .. }) => {
                (std::slice::from_ref(gain), cost_matrix, *constant, "infinite horizon".into())
            }
            LqrSolution::Finite(Schedule { gains, cost_matrices, constants }) => {
                (&gains[..], &cost_matrices[0], constants[0], count(gains.len(), "stage"))
            }
        };
        let (m, n) = gains[0].shape();
        let discount = look_ahead(self.discount);
        writeln!(out, "Solved: {}, {}, {horizon}, {discount}.", count(n, "state"), count(m, "control"))?;
        if let LqrSolution::Infinite(regulator) = &self.solution {
            let (residual, error) = (bound(regulator.residual), bound(regulator.error_estimate));
            writeln!(out, "The Riccati residual is {residual}, and the error in X is estimated at {error}.")?;
            let stability = if regulator.spectral_radius < 1.0 {
                "is stable"
            } else {
                "is not stable, and only discounting keeps the cost finite"
            };
            writeln!(
                out,
                "The closed loop {stability}: its spectral radius is {}.",
                format_number(regulator.spectral_radius)
            )?;
        }
        match &self.solution {
            LqrSolution::Infinite(Regulator { average_cost: Some(average), .. }) if constant != 0.0 => {
                writeln!(
                    out,
                    "Noise makes the total cost infinite. The average cost is {} per period.",
                    format_number(*average)
                )?
            }
            _ if constant != 0.0 => {
                writeln!(out, "Noise adds {} to the expected cost.", format_number(constant))?
            }
            _ => {}
        }

        let is_finite_horizon = matches!(self.solution, LqrSolution::Finite(_));
        let stage =
            |row: usize| if is_finite_horizon { format!("stage {}, ", row / m) } else { String::new() };
        let gain_rows: Vec<_> = gains.iter().flat_map(Matrix::rows).collect();
        let states = Vec::from_iter(list_variable_names('x', n));
        write_table(
            out,
            "Gain K (u = -Kx)",
            &states,
            &gain_rows,
            |row| format!("{}u{}", stage(row), row % m),
            all,
        )?;
        write_table(
            out,
            "Cost matrix X",
            &states,
            &collect_rows(cost_matrix),
            |row| format!("{}x{row}", stage(0)),
            all,
        )?;

        let Some(trajectory) = &self.trajectory else { return Ok(()) };
        let mut periods: Vec<Vec<f64>> = trajectory.states.rows().map(<[f64]>::to_vec).collect();
        for ((period, controls), cost) in
            periods.iter_mut().zip(trajectory.controls.rows()).zip(&trajectory.costs)
        {
            period.extend(controls.iter().chain([cost]));
        }
        let columns = Vec::from_iter(
            list_variable_names('x', n).chain(list_variable_names('u', m)).chain(["cost".into()]),
        );
        write_table(out, "Period", &columns, &periods, |row| row.to_string(), all)?;
        writeln!(out, "\nThe total cost of this simulation is {}.", format_number(trajectory.total_cost))
    }
}

fn write_table(
    out: &mut dyn Write,
    title: &str,
    columns: &[String],
    rows: &[impl AsRef<[f64]>],
    label: impl Fn(usize) -> String,
    all: bool,
) -> io::Result<()> {
    let shown_count = if all { columns.len() } else { columns.len().min(MAX_COLUMNS) };
    let header: Vec<&str> =
        [title].into_iter().chain(columns[..shown_count].iter().map(String::as_str)).collect();
    let digits = Digits::ample(&Vec::from_iter(rows.iter().flat_map(AsRef::as_ref).copied()));
    let mut table = Table::new(&header, &Vec::from_iter(1..=shown_count));
    let omitted_count = table.add_rows(rows.len(), all, |row| {
        let cells = rows[row].as_ref().iter().take(shown_count).map(|&entry| digits.nearest(entry));
        [label(row)].into_iter().chain(cells).collect()
    });
    table.write(out, omitted_count)?;
    if shown_count < columns.len() {
        writeln!(
            out,
            " (only the first {shown_count} columns are shown; --all, --json and -o give all columns)"
        )?;
    }
    Ok(())
}
