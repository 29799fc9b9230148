//! A file from which a discounted solve can resume. `docs/large-models.md` gives its layout.

mod header;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use certmdp::{Checkpoints, Method, Objective, Settings};
use xxhash_rust::xxh3::Xxh3;

pub use self::header::Identity;
use self::header::{Header, corruption_error};
use crate::{Error, file, write_whole};

/// A checkpoint file, which need not exist yet, and the problem that it is for.
///
/// ```
/// use certmdp::{Objective, Settings, examples::Drone, solve};
/// use certmdp_io::{CheckpointFile, Identity};
///
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("drone.checkpoint");
/// let (mdp, objective, mut settings) = (Drone::default().build()?, Objective::Discounted(0.9), Settings::default());
/// let file = CheckpointFile::new(path, Identity::of(&mdp, objective))?;
/// file.attach(&mut settings, CheckpointFile::INTERVAL, |error| eprintln!("{error}"))?;
/// solve(&mdp, objective, &settings)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct CheckpointFile {
    path: PathBuf,
    identity: Identity,
}

/// The progress of a solve at a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reached {
    /// The number of completed iterations.
    pub iterations: usize,
    /// The best policy loss bound so far; infinite if there was none.
    pub bound: f64,
}

impl CheckpointFile {
    /// The default time between checkpoints.
    pub const INTERVAL: Duration = Duration::from_secs(300);

    /// Fails for a criterion that does not support checkpoints. It does not access the file.
    pub fn new(path: impl Into<PathBuf>, identity: Identity) -> Result<Self, Error> {
        match identity.objective {
            Objective::Discounted(_) | Objective::DiscountRate(_) => Ok(Self { path: path.into(), identity }),
            other => Err(Error::invalid_input(format!(
                "only a discounted solve can save checkpoints, and this criterion is \"{}\"; leave the checkpoint out",
                other.name()
            ))),
        }
    }

    /// Checks, without the model, that `path` is writable, and is either a checkpoint or absent.
    pub fn check_path(path: &Path) -> Result<(), Error> {
        open(path).map_err(|error| error.in_file(path))?;
        file::rehearse(path)
    }

    /// Configures `settings` to resume from the file, if it exists, and to save to it every
    /// `interval`. Returns the saved progress. A later save error is passed to `on_failure`, and
    /// the solve continues.
    pub fn attach(
        self,
        settings: &mut Settings,
        interval: Duration,
        on_failure: impl Fn(Error) + Send + Sync + 'static,
    ) -> Result<Option<Reached>, Error> {
        if settings.method == Method::LinearProgram {
            return Err(Error::invalid_input(
                "a linear program cannot resume; leave the checkpoint out, or use another method",
            ));
        }
        Self::check_path(&self.path)?;
        let (resumed, values) = self.read()?.unzip();
        if values.is_some() {
            (settings.initial_values, settings.initial_policy) = (values, None);
        }
        let previous_iterations = resumed.map_or(0, |reached| reached.iterations);
        let save = move |checkpoint: &certmdp::Checkpoint| {
            let reached = Reached {
                iterations: previous_iterations.saturating_add(checkpoint.iterations),
                bound: checkpoint.bound,
            };
            self.write(reached, checkpoint.values).unwrap_or_else(&on_failure);
            ControlFlow::Continue(())
        };
        settings.checkpoints = Some(Checkpoints { interval, save: Arc::new(save) });
        Ok(resumed)
    }

    /// The saved progress and values; `None` if the file does not exist.
    pub fn read(&self) -> Result<Option<(Reached, Vec<f64>)>, Error> {
        let n_states = self.identity.n_states;
        let read = |(mut file, header): (File, Header)| {
            if file.metadata()?.len() != (size_of::<Header>() + 8 * (n_states + 1)) as u64 {
                return Err(corruption_error());
            }
            let (mut values, mut stored_checksum, mut digest) =
                (vec![0.0_f64; n_states], [0; 8], create_hasher(&header));
            file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
            file.read_exact(&mut stored_checksum)?;
            digest.update(bytemuck::cast_slice(&values));
            if stored_checksum != digest.digest().to_le_bytes() {
                return Err(corruption_error());
            }
            values.iter_mut().for_each(|value| *value = f64::from_le_bytes(value.to_ne_bytes()));
            let (iterations, bound) =
                (u64::from_le_bytes(header.iterations) as usize, f64::from_le_bytes(header.bound));
            Ok((Reached { iterations, bound }, values))
        };
        self.open_matching()?.map(read).transpose().map_err(|error| error.in_file(&self.path))
    }

    /// Replaces the file atomically, unless it belongs to another problem. A crash leaves the old
    /// checkpoint or the new one.
    pub fn write(&self, reached: Reached, values: &[f64]) -> Result<(), Error> {
        self.open_matching()?;
        let (count, n_states) = (values.len(), self.identity.n_states);
        if count != n_states {
            return Err(Error::invalid_input(format!("there are {count} values for {n_states} states")));
        }
        let header = Header::new(&self.identity, reached.iterations, reached.bound);
        write_whole(&self.path, |output: &mut dyn Write| {
            output.write_all(bytemuck::bytes_of(&header))?;
            let mut digest = create_hasher(&header);
            for block in values.chunks(1 << 13) {
                let words: Vec<_> = block.iter().map(|value| value.to_le_bytes()).collect();
                digest.update(words.as_flattened());
                output.write_all(words.as_flattened())?;
            }
            output.write_all(&digest.digest().to_le_bytes())
        })?;
        // Sync the directory, so that the rename survives a power failure. Only Unix can open a
        // directory.
        if cfg!(unix) {
            let synced = fs::canonicalize(&self.path)
                .and_then(|canonical_path| File::open(canonical_path.with_file_name(""))?.sync_all());
            synced.map_err(|error| Error::from(error).in_file(&self.path))?;
        }
        Ok(())
    }

    fn open_matching(&self) -> Result<Option<(File, Header)>, Error> {
        let opened = open(&self.path).map_err(|error| error.in_file(&self.path))?;
        match opened.as_ref().and_then(|(_, header)| self.identity.describe_difference(&header.identity())) {
            None => Ok(opened),
            Some(difference) => Err(Error::invalid_input(format!(
                "this checkpoint is for {difference}, so it is left as it is; name another file, or delete it"
            ))
            .in_file(&self.path)),
        }
    }
}

fn open(path: &Path) -> Result<Option<(File, Header)>, Error> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        // Opening a pipe would block indefinitely.
        Ok(metadata) if !metadata.is_file() => {
            Err(Error::invalid_input("a checkpoint needs a regular file; name one"))
        }
        _ => {
            let file = File::open(path)?;
            Header::read(&file).map(|header| Some((file, header)))
        }
    }
}

/// Seeding with the header's checksum binds the values to their header.
fn create_hasher(header: &Header) -> Xxh3 {
    Xxh3::with_seed(u64::from_le_bytes(header.checksum))
}
