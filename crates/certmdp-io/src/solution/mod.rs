//! Saved solutions. JSON is lossless; CSV and workbooks have the values, the policy and the bounds.

mod consistency;
mod derived;
mod detail;
mod document;
mod fingerprint;
mod float;
mod json;
mod numbering;
mod policy;
mod table;
mod workbook;

use std::path::Path;

use certmdp::{Labels, Mdp, Solution};

pub(crate) use derived::DerivedTables;
pub use fingerprint::Fingerprint;
pub(crate) use json::{is_saved_solution, parse, read_solution};
pub use json::{solution_object, write_solution_json};
pub use table::write_solution_csv;
pub use workbook::write_solution_workbook;

use crate::file::read_file;
use crate::text::Text;
use crate::{Error, Separator, is_workbook, write_whole};

/// What a solution file records about the model that was solved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    /// The names of states and actions, if they are not just indices, and the initial distribution.
    pub labels: Labels,
    /// The model's [`Fingerprint`], in hexadecimal.
    pub fingerprint: String,
    /// The states given to [`Mdp::until`], if the model came from it.
    pub targets: Option<Vec<usize>>,
    /// A randomized policy, as `(state, action, probability)` sorted by state, which a table shows
    /// instead of the most probable actions: see [`Solution::randomized_policy`].
    pub choices: Option<Vec<(usize, usize, f64)>>,
}

impl Subject {
    /// The subject for `mdp`, without `choices`.
    pub fn of(mdp: &Mdp) -> Self {
        let targets = mdp.targets().map(<[usize]>::to_vec);
        Self {
            labels: mdp.labels().clone(),
            fingerprint: Fingerprint::of(mdp).to_string(),
            targets,
            choices: None,
        }
    }
}

/// A solution read back from JSON, with what is needed to show it or save it again.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedSolution {
    /// The solution, exactly as it was saved.
    pub solution: Solution,
    /// Its model.
    pub subject: Subject,
}

/// Saves a solution: as a table if the name ends in `.csv`, `.tsv` or `.tab`, as a workbook for `.xlsx`, and
/// otherwise as JSON.
pub fn save_solution(path: impl AsRef<Path>, solution: &Solution, subject: &Subject) -> Result<(), Error> {
    let path = path.as_ref();
    write_whole(path, |output| match Separator::of_extension(path) {
        Some(separator) => write_solution_csv(output, solution, subject, separator),
        None if is_workbook(path) => write_solution_workbook(output, solution, subject),
        None => write_solution_json(output, solution, subject),
    })
}

/// Loads a solution that was saved as JSON.
pub fn load_solution(path: impl AsRef<Path>) -> Result<SavedSolution, Error> {
    read_file(path.as_ref(), |file| read_solution(&Text::open(file)?.into_bytes()?))
}
