//! Writes PRISM's explicit files, separately or as the sections of one `.pexp` file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::companions;
use crate::export::{Dependence, Export, Part, RewardModels, ShortestFloat, is_identifier_character};
use crate::file::write_buffered;
use crate::metadata::MetadataComment;
use crate::unpack::Cancellable;
use crate::{Error, write_whole};

const FORMAT: &str = "PRISM's format";

#[derive(Clone, Copy)]
enum Section {
    Transitions,
    Variables,
    Labels,
    Rewards(usize),
}

struct Writer<'a> {
    export: &'a Export<'a>,
    models: RewardModels<'a>,
    metadata: MetadataComment,
    sections: Vec<Section>,
}

pub(crate) fn write(output: &mut impl Write, export: &Export) -> io::Result<()> {
    let writer = Writer::new(export);
    for &section in &writer.sections {
        match section {
            Section::Transitions => writeln!(output, "# Transitions (MDP)")?,
            Section::Variables => writeln!(output, "\n# States")?,
            Section::Labels => writeln!(output, "\n# Labels")?,
            Section::Rewards(_) => writeln!(output)?,
        }
        writer.write_section(output, section)?;
    }
    Ok(())
}

/// Writes a `.tra` file and its companions. None is renamed to its final path until all are
/// written.
pub(crate) fn save(path: &Path, export: &Export) -> Result<(), Error> {
    if path.extension().is_none_or(|extension| extension != "tra") {
        return Err(
            Error::invalid_input("end this name in .tra, so that its companions can be found").in_file(path)
        );
    }
    let writer = Writer::new(export);
    let name = |&section: &Section| match section {
        Section::Transitions => (path.into(), section),
        Section::Variables => (path.with_extension("sta"), section),
        Section::Labels => (path.with_extension("lab"), section),
        Section::Rewards(_) if writer.models.names.len() == 1 => (path.with_extension("trew"), section),
        Section::Rewards(model) => {
            let mut name = path.with_extension("").into_os_string();
            name.push(format!("{}.trew", model + 1));
            (name.into(), section)
        }
    };
    let files: Vec<(PathBuf, Section)> = writer.sections.iter().map(name).collect();
    let existing = companions::find_in_directory(path).map_err(|error| Error::from(error).in_file(path))?;
    if let Some(stale) = existing.iter().find(|found| files.iter().all(|(path, _)| *path != found.path)) {
        let text = "this file would be read as a part of the new model; remove it, or choose another name";
        return Err(Error::invalid_input(text).in_file(&stale.path));
    }
    // Such a file belongs to a model with a longer stem, and must not be overwritten.
    let belongs_to_other_model = |file: &&(PathBuf, Section)| {
        file.0.with_extension("tra") != path && file.0.with_extension("tra").exists()
    };
    if let Some((conflict, _)) = files.iter().find(belongs_to_other_model) {
        return Err(Error::invalid_input("this name belongs to another .tra file; choose another stem")
            .in_file(conflict));
    }
    writer.write_files(&files)
}

impl<'a> Writer<'a> {
    fn new(export: &'a Export<'a>) -> Self {
        let mut models = export.reward_models();
        models.names = export.sanitize_names("reward models", &models.names, is_identifier_character);
        let grid = export.mdp.labels().coordinates.as_ref();
        let has_all_coordinates =
            grid.is_some_and(|grid| (0..export.mdp.n_states()).all(|state| grid.of(state).is_some()));
        let unsupported = [Part::StateNames, Part::UnevenStart, Part::Coordinates];
        export
            .report_unsupported(FORMAT, &unsupported[..unsupported.len() - usize::from(has_all_coordinates)]);
        let sections = [
            Some(Section::Transitions),
            has_all_coordinates.then_some(Section::Variables),
            Some(Section::Labels),
        ];
        let sections =
            sections.into_iter().flatten().chain((0..models.names.len()).map(Section::Rewards)).collect();
        // PRISM rejects an MDP whose transition rewards differ within a choice.
        let averaged_outcomes = export.report_averaging(FORMAT, models.iter_columns(), Dependence::Pair);
        Self {
            export,
            metadata: MetadataComment { averaged_outcomes, ..export.build_metadata(FORMAT, &models) },
            models,
            sections,
        }
    }

    fn write_files(&self, files: &[(PathBuf, Section)]) -> Result<(), Error> {
        let [(path, section), others @ ..] = files else { return Ok(()) };
        let mut remaining_result = Ok(());
        let result = write_whole(path, |file| {
            write_buffered(Cancellable(file, self.export.interrupted), |output| {
                self.write_section(output, *section)
            })?;
            remaining_result = self.write_files(others);
            if remaining_result.is_ok() { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
        });
        remaining_result.and(result)
    }

    fn write_section(&self, output: &mut impl Write, section: Section) -> io::Result<()> {
        match section {
            Section::Transitions => self.write_transitions(output),
            Section::Variables => self.write_variables(output),
            Section::Labels => self.write_labels(output),
            Section::Rewards(model) => self.write_rewards(output, model),
        }
    }

    /// Iterates over `(state, choice index, pair)`.
    fn iter_choices(&self) -> impl Iterator<Item = (usize, usize, usize)> + Clone {
        let mdp = self.export.mdp;
        (0..mdp.n_states()).flat_map(|state| {
            mdp.available_pairs(state).enumerate().map(move |(choice, pair)| (state, choice, pair))
        })
    }

    fn write_transitions(&self, output: &mut impl Write) -> io::Result<()> {
        let (mdp, labels) = (self.export.mdp, self.export.mdp.labels());
        // Unnamed choices are identified by their index.
        let are_positions = labels.action_names.is_none()
            && self
                .iter_choices()
                .all(|(_, choice, pair)| mdp.action(pair).is_none_or(|action| action == choice));
        let count = if are_positions { 0 } else { mdp.n_actions() };
        let names: Vec<String> = (0..count).map(|action| labels.action_name(action).into()).collect();
        let names = self.export.sanitize_names("actions", &names, is_identifier_character);
        writeln!(output, "{} {} {}", mdp.n_states(), mdp.n_available_pairs(), mdp.count_nonzeros())?;
        for (state, choice, pair) in self.iter_choices() {
            let name = mdp.action(pair).and_then(|action| names.get(action));
            let (prefix, suffix) =
                (format!("{state} {choice} "), name.map(|name| format!(" {name}")).unwrap_or_default());
            for (next, probability) in mdp.outcomes(pair) {
                writeln!(output, "{prefix}{next} {}{suffix}", ShortestFloat(probability))?;
            }
        }
        Ok(())
    }

    fn write_variables(&self, output: &mut impl Write) -> io::Result<()> {
        let Some(grid) = &self.export.mdp.labels().coordinates else { return Ok(()) };
        writeln!(
            output,
            "({})",
            self.export.sanitize_names("axes", &grid.axes, is_identifier_character).join(",")
        )?;
        grid.values.chunks(grid.axes.len()).enumerate().try_for_each(|(state, point)| {
            writeln!(output, "{state}:({})", point.iter().map(i64::to_string).collect::<Vec<_>>().join(","))
        })
    }

    fn write_labels(&self, output: &mut impl Write) -> io::Result<()> {
        let (names, labelled) = self.export.state_labels(is_identifier_character);
        let declared: Vec<_> =
            names.iter().enumerate().map(|(label, name)| format!("{label}=\"{name}\"")).collect();
        writeln!(output, "{}", declared.join(" "))?;
        for state_labels in labelled.chunk_by(|a, b| a.0 == b.0) {
            write!(output, "{}:", state_labels[0].0)?;
            state_labels.iter().try_for_each(|(_, label)| write!(output, " {label}"))?;
            writeln!(output)?;
        }
        Ok(())
    }

    fn write_rewards(&self, output: &mut impl Write, model: usize) -> io::Result<()> {
        let (mdp, amount) = (self.export.mdp, |pair| self.models.get_amount(model, pair));
        let nonzero_pairs = self.export.iter_pairs().filter(|&pair| amount(pair) != 0.0);
        let count: usize = nonzero_pairs.map(|pair| mdp.outcomes(pair).count()).sum();
        writeln!(
            output,
            "# Reward structure \"{}\"\n# Transition rewards\n# {}",
            self.models.names[model], self.metadata
        )?;
        writeln!(output, "{} {} {count}", mdp.n_states(), mdp.n_available_pairs())?;
        for (state, choice, pair) in self.iter_choices().filter(|&(.., pair)| amount(pair) != 0.0) {
            let (prefix, amount) = (format!("{state} {choice} "), ShortestFloat(amount(pair)).to_string());
            mdp.outcomes(pair).try_for_each(|(next, _)| writeln!(output, "{prefix}{next} {amount}"))?;
        }
        Ok(())
    }
}
