//! Prevents an output from overwriting an input.

use std::path::{Path, PathBuf};

use crate::file::resolve_output_path;
use crate::{Error, prism, table};

/// The existing files that would be read together with the model at `path`, without being named.
pub fn find_companions(path: &Path) -> Vec<PathBuf> {
    prism::find_companions(path).into_iter().chain(table::find_companion(path)).collect()
}

/// Whether two paths refer to the same regular file, or would once it is created. Links are resolved.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    // The comparison opens both files, which would block on a pipe.
    if first.is_file() && second.is_file() {
        return same_file::is_same_file(first, second).unwrap_or(false);
    }
    let [first, second] = [first, second].map(|path| resolve_output_path(path).ok().flatten());
    first.is_some() && first == second
}

/// Fails if writing `output`, with any companions of its own, would overwrite one of `inputs`.
pub fn check_overwrite(output: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    let is_input = |path: &Path| inputs.iter().any(|input| is_same_file(path, input));
    if is_input(output) {
        let message = "this is an input, and the output would overwrite it; choose another output path";
        return Err(Error::invalid_input(message).in_file(output));
    }
    match prism::find_companions(output).iter().find(|path| is_input(path)) {
        Some(companion) => Err(Error::invalid_input(format!(
            "this is an input, and a companion of the output {} would overwrite it; choose another output path",
            output.display()
        ))
        .in_file(companion)),
        None => Ok(()),
    }
}
