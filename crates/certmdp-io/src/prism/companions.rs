//! Finds the files that belong to a `.tra` file.

use std::io;
use std::path::{Path, PathBuf};

use super::Kind;
use crate::Error;

const EXTENSIONS: [(&str, Kind); 6] = [
    (".lab", Kind::Labels),
    (".sta", Kind::Variables),
    (".srew", Kind::StateRewards),
    (".trew", Kind::TransitionRewards),
    (".state.rew", Kind::StateRewards),
    (".trans.rew", Kind::TransitionRewards),
];

pub(super) struct Companion {
    pub(super) path: PathBuf,
    pub(super) kind: Kind,
    /// The file stem. State and transition reward files with the same group form one reward model.
    pub(super) group: String,
    /// The reward model's name, as in Storm's `stem.name.state.rew`.
    pub(super) structure: Option<String>,
    /// PRISM's reward files start with counts, and Storm's do not.
    pub(super) has_header: bool,
}

impl Companion {
    pub(super) fn from_path(path: &Path) -> Option<Self> {
        let name = get_uncompressed_name(path)?;
        let (stem, kind) = EXTENSIONS
            .into_iter()
            .find_map(|(extension, kind)| Some((name.strip_suffix(extension)?, kind)))?;
        Some(Self {
            path: path.into(),
            kind,
            group: stem.into(),
            structure: None,
            has_header: !name.ends_with(".rew"),
        })
    }

    fn has_rewards(&self) -> bool {
        matches!(self.kind, Kind::StateRewards | Kind::TransitionRewards)
    }

    fn extract_structure_name(&self, stem: &str) -> Option<String> {
        self.group.strip_prefix(stem)?.strip_prefix('.').filter(|_| !self.has_header).map(Into::into)
    }
}

/// The file name without a compression extension.
fn get_uncompressed_name(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    Some(name.strip_suffix(".gz").or(name.strip_suffix(".xz")).unwrap_or(name))
}

fn get_stem(model: &Path) -> Option<&str> {
    get_uncompressed_name(model)?.strip_suffix(".tra")
}

/// The files in the model's directory that share its stem: `stem.lab`, `stem.srew`, `stem2.srew`,
/// `stem.name.state.rew`.
pub(super) fn find_in_directory(model: &Path) -> io::Result<Vec<Companion>> {
    let (Some(model_stem), Some(directory)) = (get_stem(model), model.parent()) else {
        return Ok(Vec::new());
    };
    let entries = if directory.is_empty() { Path::new(".") } else { directory }.read_dir()?;
    let paths =
        entries.map(|entry| Ok(directory.join(entry?.file_name()))).collect::<io::Result<Vec<_>>>()?;
    let belongs_to_model = |companion: &Companion| match companion.group.strip_prefix(model_stem) {
        Some("") => true,
        Some(rest) if companion.has_rewards() => {
            let matches_pattern = if companion.has_header {
                rest.bytes().all(|byte| byte.is_ascii_digit())
            } else {
                rest.starts_with('.')
            };
            // model12.srew does not belong to model1.tra if model12.tra exists.
            let is_longer_match =
                |other: &str| other.len() > model_stem.len() && companion.group.starts_with(other);
            matches_pattern && !paths.iter().filter_map(|path| get_stem(path)).any(is_longer_match)
        }
        _ => false,
    };
    let mut found: Vec<_> =
        paths.iter().filter_map(|path| Companion::from_path(path)).filter(belongs_to_model).collect();
    found.sort_by_cached_key(|file| (file.group.len(), file.group.clone(), file.kind, file.path.clone()));
    // A file may exist both uncompressed and compressed.
    found.dedup_by(|later, earlier| {
        get_uncompressed_name(&later.path) == get_uncompressed_name(&earlier.path)
    });
    Ok(found)
}

/// The files in `named`, plus the discovered companions of other kinds.
pub(super) fn select_companions(model: Option<&Path>, named: &[PathBuf]) -> Result<Vec<Companion>, Error> {
    let unknown = |path: &Path| {
        let extensions = EXTENSIONS.map(|(extension, _)| extension).join(", ");
        Error::invalid_input(format!("the name of a companion must end in one of {extensions}")).in_file(path)
    };
    let mut selected = named
        .iter()
        .map(|path| Companion::from_path(path).ok_or_else(|| unknown(path)))
        .collect::<Result<Vec<_>, _>>()?;
    let mut found = model.map_or(Ok(Vec::new()), find_in_directory)?;
    let is_same_kind =
        |a: &Companion, b: &Companion| a.kind == b.kind || (a.has_rewards() && b.has_rewards());
    found.retain(|file| !selected.iter().any(|named| is_same_kind(named, file)));
    for file in selected.iter_mut().chain(&mut found) {
        file.structure = model.and_then(get_stem).and_then(|stem| file.extract_structure_name(stem));
    }
    // One named file of state rewards and one of transition rewards form one reward model, whatever
    // their stems.
    if let [first, second] =
        &mut selected.iter_mut().filter(|file| file.has_rewards()).collect::<Vec<_>>()[..]
        && first.kind != second.kind
    {
        second.group.clone_from(&first.group);
    }
    selected.extend(found);
    Ok(selected)
}
