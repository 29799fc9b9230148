//! Results as tables, each defined once and then printed, or written as CSV, JSON or a workbook.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use certmdp_io::{ResultWorkbook, Separator, is_same_file, is_workbook, printable, write_row};
use clap::Args;
use serde::{Serialize, Serializer};

use crate::ExitStatus;
use crate::error::{CommandError, Result};
use crate::monitor::Monitor;
use crate::output::{print_stdout, validate_output_path, write_file, write_json};
use crate::render::numbers::Digits;
use crate::render::table::Table;

pub(super) enum Cell {
    Text(String),
    Count(usize),
    Number(f64),
    /// A number that is printed to 11 significant digits.
    Precise(f64),
}

pub(super) fn text_cell(text: impl Into<String>) -> Cell {
    Cell::Text(text.into())
}

impl Cell {
    fn format_text(&self) -> String {
        match *self {
            Self::Text(ref text) => text.clone(),
            Self::Count(count) => count.to_string(),
            Self::Number(number) if number.is_nan() => String::new(),
            Self::Number(number) if number != 0.0 && number.abs() < 1e-4 => format!("{number:.2e}"),
            Self::Number(number) => Digits::ample(&[1.0]).nearest(number),
            Self::Precise(number) => format!("{number:.10e}").parse().unwrap_or(number).to_string(),
        }
    }

    fn to_file_cell(&self) -> certmdp_io::Cell<'_> {
        match *self {
            Self::Text(ref text) => certmdp_io::Cell::Text(text),
            Self::Count(count) => certmdp_io::Cell::Number(count as f64),
            Self::Number(number) | Self::Precise(number) => certmdp_io::Cell::Number(number),
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Text(ref text) => text.serialize(serializer),
            Self::Count(count) => count.serialize(serializer),
            Self::Number(number) | Self::Precise(number) if number.is_infinite() => {
                number.to_string().serialize(serializer)
            }
            Self::Number(number) | Self::Precise(number) => number.serialize(serializer),
        }
    }
}

pub(super) struct ResultTable<'a> {
    /// Its key in JSON.
    key: &'static str,
    title: String,
    columns: Vec<String>,
    row_count: usize,
    row: Box<dyn Fn(usize) -> Vec<Cell> + 'a>,
    /// The rows to print without `--all`; if `None`, the first and the last few.
    pub(super) default_rows: Option<Vec<usize>>,
}

impl<'a> ResultTable<'a> {
    pub(super) fn new(
        key: &'static str,
        title: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
        row_count: usize,
        row: impl Fn(usize) -> Vec<Cell> + 'a,
    ) -> Self {
        // A measure may have the name of another column.
        let mut used_names = HashSet::new();
        let make_unique = |mut name: String| {
            while !used_names.insert(name.clone()) {
                name.push('_');
            }
            name
        };
        let columns = columns.into_iter().map(Into::into).map(make_unique).collect();
        Self { key, title: title.into(), columns, row_count, row: Box::new(row), default_rows: None }
    }

    fn write_text(&self, out: &mut dyn Write, all: bool) -> io::Result<()> {
        writeln!(out, "{}", printable(&self.title))?;
        if self.row_count == 0 {
            return Ok(());
        }
        let first_row = (self.row)(0);
        let numeric_columns: Vec<_> =
            (0..first_row.len()).filter(|&index| !matches!(first_row[index], Cell::Text(_))).collect();
        let mut table =
            Table::new(&self.columns.iter().map(|name| &**name).collect::<Vec<_>>(), &numeric_columns);
        let cells = |row| (self.row)(row).iter().map(Cell::format_text).collect();
        let omitted_count = match self.default_rows.as_ref().filter(|_| !all) {
            Some(rows) => {
                self.row_count - rows.len() + table.add_rows(rows.len(), true, |index| cells(rows[index]))
            }
            None => table.add_rows(self.row_count, all, cells),
        };
        table.write(out, omitted_count)
    }

    /// Saves this table alone, as delimited text or a workbook.
    pub(super) fn save(&self, path: &Path, monitor: &Monitor) -> Result<()> {
        write_file(path, monitor, |out| match is_workbook(path) {
            true => write_workbook(out, std::slice::from_ref(self)),
            false => self.write_delimited(out, Separator::for_path(path)),
        })
    }

    fn write_delimited(&self, out: &mut dyn Write, separator: Separator) -> io::Result<()> {
        write_row(&mut *out, self.columns.iter().map(|name| certmdp_io::Cell::Text(name)), separator)?;
        (0..self.row_count).try_for_each(|row| {
            write_row(&mut *out, (self.row)(row).iter().map(Cell::to_file_cell), separator)
        })
    }
}

fn write_workbook(out: &mut dyn Write, tables: &[ResultTable]) -> io::Result<()> {
    let mut workbook = ResultWorkbook::default();
    for table in tables {
        let name = table.key[..1].to_uppercase() + &table.key[1..].replace('_', " ");
        workbook.table(&name, table.title.trim_end_matches(':'), &table.columns, table.row_count)?;
        for row in (0..table.row_count).map(&table.row) {
            workbook.row(&row.iter().map(Cell::to_file_cell).collect::<Vec<_>>())?;
        }
    }
    workbook.write(out)
}

impl Serialize for ResultTable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(
            (0..self.row_count).map(|row| JsonObject(self.columns.iter().zip((self.row)(row)).collect())),
        )
    }
}

struct JsonObject<K, V>(Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for JsonObject<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Args)]
pub(super) struct OutputArgs {
    /// Print every table in one JSON object, at full precision
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Also write the first table to a .csv or .tsv file, or all of them to a .json or .xlsx file
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Do not truncate long tables
    #[arg(long, help_heading = "Output")]
    all: bool,
}

impl OutputArgs {
    /// Validates the output paths before solving. `extra_path` is a second table that the command writes.
    pub(super) fn validate<'a>(
        &self,
        extra_path: Option<&Path>,
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<()> {
        let inputs: Vec<_> = inputs.collect();
        for (path, extensions) in [
            (self.output.as_deref(), &["json", "csv", "tsv", "xlsx"][..]),
            (extra_path, &["csv", "tsv", "xlsx"]),
        ] {
            path.map_or(Ok(()), |path| validate_output_path(path, extensions, inputs.iter().copied()))?;
        }
        match extra_path
            .filter(|path| self.output.as_deref().is_some_and(|output| is_same_file(output, path)))
        {
            Some(path) => {
                Err(CommandError::new(format!("{} is named for two outputs; rename one", path.display())))
            }
            None => Ok(()),
        }
    }

    pub(super) fn write_results(&self, tables: &[ResultTable], monitor: &Monitor) -> Result<ExitStatus> {
        let write_as_json = |out: &mut dyn Write| {
            write_json(out, &JsonObject(tables.iter().map(|table| (table.key, table)).collect()))
        };
        let write_result =
            self.output.as_deref().map_or(Ok(()), |path| match Separator::of_extension(path) {
                Some(separator) => write_file(path, monitor, |out| tables[0].write_delimited(out, separator)),
                None if is_workbook(path) => write_file(path, monitor, |out| write_workbook(out, tables)),
                None => write_file(path, monitor, write_as_json),
            });
        print_stdout(|out| match self.json {
            true => write_as_json(out),
            false => tables.iter().enumerate().try_for_each(|(index, table)| {
                out.write_all(if index == 0 { b"" } else { b"\n" })?;
                table.write_text(out, self.all)
            }),
        })?;
        write_result.map(|()| ExitStatus::Success)
    }
}
