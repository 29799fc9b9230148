use std::io::{self, Write};
use std::path::PathBuf;

use certmdp::examples;
use certmdp_io::SaveOptions;
use clap::Args;

use crate::ExitStatus;
use crate::error::{CommandError, Result};
use crate::monitor::Monitor;
use crate::options::{ExampleParameterArgs, format_example_names};
use crate::output::{print_model, print_note, print_stdout, save_model, validate_output_path};
use crate::render::table::Table;

/// The examples whose rewards or costs are monetary.
const MONETARY_EXAMPLES: [&str; 2] = ["maintenance", "bridge-deck"];

/// List the built-in examples, or write one as a table or a workbook
#[derive(Args)]
pub(crate) struct Example {
    /// The example to write; without it, all are listed
    #[arg(long_help = format_example_names())]
    name: Option<String>,
    /// Write a .csv or .tsv table, or an .xlsx workbook to edit, in place of standard output
    #[arg(short, long, value_name = "FILE", requires = "name")]
    output: Option<PathBuf>,
    /// Explain the parameters, in place of writing the table
    #[arg(long, conflicts_with_all = ["output", "set"])]
    describe: bool,
    #[command(flatten)]
    parameters: ExampleParameterArgs,
}

impl Example {
    pub(crate) fn run(self, monitor: &Monitor) -> Result<ExitStatus> {
        match (&self.name, self.describe) {
            (Some(name), false) => self.write_model(name, monitor)?,
            (Some(name), true) => {
                let example = examples::find(name)?;
                print_stdout(|out| write_description(out, example))?;
            }
            (None, true) => print_stdout(|out| {
                examples::ALL.iter().try_for_each(|example| write_description(out, example))
            })?,
            (None, false) if self.parameters.is_empty() => print_stdout(write_example_list)?,
            (None, false) => return Err(CommandError::new("name the example that --set is for")),
        }
        Ok(ExitStatus::Success)
    }

    fn write_model(&self, name: &str, monitor: &Monitor) -> Result<()> {
        if let Some(path) = &self.output {
            validate_output_path(path, &["csv", "tsv", "xlsx"], self.parameters.files())?;
        }
        let mdp = self.parameters.build_example(name, monitor)?;
        let currency = MONETARY_EXAMPLES.contains(&examples::find(name)?.name).then_some("$");
        let options = SaveOptions { currency, ..SaveOptions::default() };
        let notes = match &self.output {
            Some(path) => save_model(path, &mdp, options, monitor)?,
            None => print_model(&mdp, &options)?,
        };
        notes.iter().for_each(print_note);
        Ok(())
    }
}

fn write_example_list(out: &mut dyn Write) -> io::Result<()> {
    for example in examples::ALL {
        let names: Vec<_> = example.parameters().iter().map(|parameter| parameter.name).collect();
        writeln!(out, "{:13}{}\n{:15}{}", example.name, example.summary, "", names.join(", "))?;
    }
    writeln!(out, "\ncertmdp example NAME --describe                        explains its parameters")?;
    writeln!(out, "certmdp example NAME --set PARAMETER=VALUE -o FILE.csv writes it as a table")?;
    writeln!(out, "certmdp solve --example NAME --set PARAMETER=VALUE     solves it")
}

fn write_description(out: &mut dyn Write, example: &examples::Example) -> io::Result<()> {
    let mut table = Table::new(&["parameter", "default", "meaning"], &[]);
    for parameter in example.parameters() {
        table.add_row([parameter.name, &parameter.default, &parameter.description]);
    }
    writeln!(out, "{}: {}\n\n{table}\n", example.name, example.summary)
}
