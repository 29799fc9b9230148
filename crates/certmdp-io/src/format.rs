//! The model file formats, and their file extensions.

use std::fmt;
use std::path::Path;

use certmdp::Mdp;

use crate::Error;

/// A model file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One row for each outcome, as text or on a sheet.
    Table,
    /// A workbook with a matrix for each action, and a grid of costs or rewards.
    Workbook,
    /// Cassandra's `.mdp` and `.pomdp`.
    Cassandra,
    /// Storm's `.drn`.
    Drn,
    /// PRISM's `.tra` and its companions, or `.pexp`.
    Prism,
    /// Storm's `.tra` and its companions.
    Storm,
    /// The unified Markov binary format, `.umb`.
    Umb,
    /// NumPy's `.npz`.
    Npz,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Table => "table",
            Self::Workbook => "workbook",
            Self::Cassandra => "Cassandra",
            Self::Drn => "DRN",
            Self::Prism => "PRISM explicit",
            Self::Storm => "Storm explicit",
            Self::Umb => "UMB",
            Self::Npz => "NumPy",
        })
    }
}

const EXTENSIONS: [(&str, Format); 11] = [
    ("csv", Format::Table),
    ("tsv", Format::Table),
    ("tab", Format::Table),
    ("xlsx", Format::Workbook),
    ("mdp", Format::Cassandra),
    ("pomdp", Format::Cassandra),
    ("drn", Format::Drn),
    ("tra", Format::Prism),
    ("pexp", Format::Prism),
    ("umb", Format::Umb),
    ("npz", Format::Npz),
];

/// An output format and compression, as a file extension specifies them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) format: Format,
    pub(crate) extension: &'static str,
    pub(crate) compression: Option<&'static str>,
}

impl Target {
    /// The target for an extension such as `drn` or `csv.gz`.
    pub fn of_ending(extension: &str) -> Result<Self, Error> {
        let extension = extension.trim_start_matches('.').to_ascii_lowercase();
        let (inner, outer) =
            extension.split_once('.').map_or((&*extension, None), |(inner, outer)| (inner, Some(outer)));
        let compression = ["gz", "xz"].into_iter().find(|&known| Some(known) == outer);
        match EXTENSIONS.into_iter().find(|&(known, _)| known == inner) {
            Some(("tra" | "npz" | "xlsx", _)) if compression.is_some() => Err(Error::invalid_input(format!(
                "a .{inner} file cannot be compressed; try .pexp.gz or .umb.gz"
            ))),
            Some((extension, format)) if compression == outer => Ok(Self { format, extension, compression }),
            _ => Err(Error::invalid_input(format!(
                "cannot write this kind of file; end the name in .{}, and add .gz or .xz to compress it",
                EXTENSIONS.map(|(extension, _)| extension).join(", .")
            ))),
        }
    }

    /// The target for the extension of `path`; CSV if it has none.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        let get_extension = |path: &Path| {
            path.extension().map_or("csv".into(), |extension| extension.to_string_lossy().to_lowercase())
        };
        let extension = match get_extension(path) {
            outer if outer == "gz" || outer == "xz" => {
                format!("{}.{outer}", get_extension(&path.with_extension("")))
            }
            extension => extension,
        };
        Self::of_ending(&extension).map_err(|error| error.in_file(path))
    }

    /// The format.
    pub fn format(self) -> Format {
        self.format
    }

    /// Whether this format can store reward models without declaring an objective.
    pub fn has_reward_models(self) -> bool {
        matches!(self.format, Format::Drn | Format::Prism | Format::Umb)
    }

    /// Rejects a continuous-time model if the format would store its rates as probabilities.
    pub(crate) fn validate_model(self, mdp: &Mdp) -> Result<(), Error> {
        if !mdp.has_rates() || matches!(self.format, Format::Table | Format::Workbook) {
            return Ok(());
        }
        Err(Error::invalid_input(format!(
            "rates cannot be written to a .{} file; write a table, such as .csv",
            self.extension
        )))
    }

    /// Whether the output is binary.
    pub fn is_binary(self) -> bool {
        self.compression.is_some() || matches!(self.format, Format::Umb | Format::Npz | Format::Workbook)
    }
}

/// Storm's action name for an unlabelled choice.
pub(crate) const NO_LABEL: &str = "__NOLABEL__";
