//! Writes one sparse row for each pair. `scipy.sparse.load_npz` reads the matrix, and `numpy.load` all of it.

use std::io::{self, Write};

use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipWriter};

use super::npy::MAGIC;
use super::{VERSION, VERSION_NAME, outcomes};
use crate::export::{Dependence, Export, list_outcomes};
use crate::file::write_buffered;

pub(crate) fn write(output: &mut impl Write, export: &Export) -> io::Result<()> {
    let (mdp, labels, mut archive) =
        (export.mdp, export.mdp.labels(), Archive(ZipWriter::new_stream(output)));
    let (n_states, index) = (mdp.n_states(), |number: usize| (number as i32).to_le_bytes());
    let terminals: Vec<_> = (0..n_states).filter(|&state| mdp.is_terminal(state)).collect();
    let (n_pairs, size) = (mdp.n_available_pairs() - terminals.len(), mdp.count_nonzeros() - terminals.len());
    let pairs = || export.iter_pairs().filter(|&pair| mdp.action(pair).is_some());
    let outcomes = || pairs().flat_map(|pair| mdp.outcomes(pair));
    let ends = pairs().scan(0, |end, pair| {
        *end += mdp.outcomes(pair).count() as u64;
        Some(*end)
    });
    let non_terminal_states = (0..n_states).filter(|&state| !mdp.is_terminal(state));

    archive.add("format", "|S3", &[], [*b"csr"])?;
    archive.add("shape", "<i4", &[2], [n_pairs, n_states].map(index))?;
    archive.add("indptr", "<i8", &[n_pairs + 1], [0].into_iter().chain(ends).map(u64::to_le_bytes))?;
    archive.add("indices", "<i4", &[size], outcomes().map(|(next, _)| index(next)))?;
    archive.add("data", "<f8", &[size], outcomes().map(|(_, probability)| probability.to_le_bytes()))?;
    archive.add(
        "states",
        "<i4",
        &[n_pairs],
        non_terminal_states.flat_map(|state| mdp.available_pairs(state).map(move |_| index(state))),
    )?;
    archive.add("actions", "<i4", &[n_pairs], pairs().filter_map(|pair| mdp.action(pair)).map(index))?;
    let rewards = pairs().map(|pair| mdp.reward(pair).to_le_bytes());
    archive.add(&format!("{}s", mdp.sense().noun()), "<f8", &[n_pairs], rewards)?;
    archive.add("terminals", "<i4", &[terminals.len()], terminals.into_iter().map(index))?;

    if let Some(discount) = export.discount {
        archive.add("discount", "<f8", &[], [discount.to_le_bytes()])?;
    }
    if !labels.start.is_empty() {
        let mut start = vec![0.0; n_states];
        labels.start.iter().for_each(|&(state, probability)| start[state] += probability);
        archive.add("start", "<f8", &[n_states], start.into_iter().map(f64::to_le_bytes))?;
    }
    archive.add_strings("state_names", labels.state_names.iter().flatten())?;
    archive.add_strings("action_names", labels.action_names.iter().flatten())?;
    if let Some(grid) = &labels.coordinates {
        archive.add_strings("axes", grid.axes.iter())?;
        archive.add(
            "coordinates",
            "<i8",
            &[n_states, grid.axes.len()],
            grid.values.iter().map(|x| x.to_le_bytes()),
        )?;
    }
    if archive.add_strings("set_names", labels.sets.iter().map(|set| &set.name))? {
        let masks = labels.sets.iter().flat_map(|set| {
            let mut mask = vec![[0]; n_states];
            set.states.iter().for_each(|&state| mask[state] = [1]);
            mask
        });
        archive.add("sets", "|b1", &[labels.sets.len(), n_states], masks)?;
    }
    if archive.add_strings("measure_names", mdp.measures().iter().map(|measure| &measure.name))? {
        let amounts =
            mdp.measures().iter().flat_map(|measure| pairs().map(|pair| measure.amounts[pair].to_le_bytes()));
        archive.add("measures", "<f8", &[mdp.measures().len(), n_pairs], amounts)?;
    }
    write_outcomes(&mut archive, export)?;
    archive.add(VERSION_NAME, "<u4", &[], [VERSION.to_le_bytes()])?;
    Ok(archive.0.finish().map(drop)?)
}

/// Writes the unmerged outcomes, if the rewards or some measure depend on them.
fn write_outcomes(archive: &mut Archive<impl Write>, export: &Export) -> io::Result<()> {
    let mdp = export.mdp;
    if mdp.has_averaged_outcomes() {
        return archive.add(outcomes::IS_AVERAGED, "|b1", &[], [[1]]);
    }
    let columns: Vec<_> = (0..=mdp.measures().len())
        .filter(|&column| export.get_dependence(column) > Dependence::Pair)
        .collect();
    if columns.is_empty() {
        return Ok(());
    }
    let pairs = || export.iter_pairs().filter(|&pair| mdp.action(pair).is_some());
    let rows = |column| pairs().map(move |pair| list_outcomes(mdp, pair, column));
    let mut count = 0;
    let ends = rows(0).map(|row| {
        count += row.len();
        count as u64
    });
    archive.add(
        outcomes::STARTS,
        "<i8",
        &[pairs().count() + 1],
        [0].into_iter().chain(ends).map(u64::to_le_bytes),
    )?;
    let next_states = rows(0).flatten().map(|outcome| (outcome.next_state as i32).to_le_bytes());
    archive.add(outcomes::NEXT_STATES, "<i4", &[count], next_states)?;
    let probabilities = rows(0).flatten().map(|outcome| outcome.probability.to_le_bytes());
    archive.add(outcomes::PROBABILITIES, "<f8", &[count], probabilities)?;
    columns.into_iter().try_for_each(|column| {
        let amounts = rows(column).flatten().map(|outcome| outcome.amount.to_le_bytes());
        archive.add(&outcomes::get_amounts_name(column), "<f8", &[count], amounts)
    })
}

struct Archive<W: Write>(ZipWriter<StreamWriter<W>>);

impl<W: Write> Archive<W> {
    fn add<const WIDTH: usize>(
        &mut self,
        name: &str,
        kind: &str,
        shape: &[usize],
        items: impl IntoIterator<Item = [u8; WIDTH]>,
    ) -> io::Result<()> {
        /// The header length, which pads the preamble and header to a multiple of 64 bytes.
        const HEADER_BYTES: usize = 118;
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        self.0.start_file(format!("{name}.npy"), options)?;
        let shape: String = shape.iter().map(|length| format!("{length},")).collect();
        let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape}), }}");
        write_buffered(&mut self.0, |output| {
            output.write_all(&[MAGIC, &[1, 0, HEADER_BYTES as u8, 0]].concat())?;
            writeln!(output, "{header:width$}", width = HEADER_BYTES - 1)?;
            items.into_iter().try_for_each(|item| output.write_all(&item))
        })
    }

    /// Writes an array of strings, unless `texts` is empty. Returns whether it wrote one.
    fn add_strings<'a>(
        &mut self,
        name: &str,
        texts: impl Iterator<Item = &'a String> + Clone,
    ) -> io::Result<bool> {
        let Some(length) = texts.clone().map(|text| text.chars().count().max(1)).max() else {
            return Ok(false);
        };
        let characters =
            texts.clone().flat_map(|text| text.chars().chain(std::iter::repeat('\0')).take(length));
        self.add(
            name,
            &format!("<U{length}"),
            &[texts.count()],
            characters.map(|character| u32::from(character).to_le_bytes()),
        )?;
        Ok(true)
    }
}
