//! Reads and writes the files of certmdp: models, solutions, and values or policies from elsewhere.
//!
//! `docs/formats.md` describes the formats.
//!
//! ```
//! let table = "state,action,next_state,probability,reward\nrich,spend,poor,100%,5\npoor\n";
//! let loaded = certmdp_io::read(table.as_bytes(), &Default::default())?;
//! assert!(loaded.mdp.is_terminal(1));
//! # Ok::<(), certmdp_io::Error>(())
//! ```

// Imports run one way. A module uses only its own layer, without cycles, and the layers before it:
// 1. Shared types and utilities: error, text, unpack, file, format, options, metadata, coordinates.
// 2. Shared stages: parsed_model, reward, assemble, load_context, explicit, export.
// 3. Model formats: table, workbook, cassandra, drn, prism, umb, npz.
// 4. Entry points: load, save, overwrite, spot_check, solution, answer, checkpoint.

mod answer;
mod assemble;
mod cassandra;
mod checkpoint;
mod coordinates;
mod drn;
mod error;
mod explicit;
mod export;
mod file;
mod format;
mod load;
mod load_context;
mod metadata;
mod npz;
mod options;
mod overwrite;
mod parsed_model;
mod prism;
mod reward;
mod save;
mod solution;
mod spot_check;
mod table;
mod text;
mod umb;
mod unpack;
mod workbook;

pub use answer::{Answer, Wanted, load_answer, renumber_actions};
pub use assemble::Loaded;
pub use checkpoint::{CheckpointFile, Identity, Reached};
pub use error::{Error, Invalid, Place, Problem, first_few, printable};
pub use file::{read_text, rehearse, write_whole};
pub use format::{Format, Target};
pub use load::{load, load_interruptibly, read};
pub use options::{Layout, LoadOptions, SaveOptions};
pub use overwrite::{check_overwrite, find_companions, is_same_file};
pub use reward::choose_reward;
pub use save::{save, write};
pub use solution::{
    Fingerprint, SavedSolution, Subject, load_solution, save_solution, solution_object, write_solution_csv,
    write_solution_json, write_solution_workbook,
};
pub use spot_check::spot_check;
pub use table::{TableBuilder, is_reserved_column, write_table};
pub use text::{Cell, Separator, write_row};
pub use umb::{Part, load_labels, load_part};
pub use unpack::Interrupted;
pub use workbook::{ResultWorkbook, is_workbook};
