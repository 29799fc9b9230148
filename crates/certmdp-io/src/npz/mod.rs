//! NumPy's `.npz`: one sparse row for each pair, as certmdp writes it, or the dense arrays of other tools.

mod dense;
mod labels;
mod npy;
mod outcomes;
mod successors;
mod unread;
mod write;

use std::io::{Read, Seek};

use certmdp::input_rules::check_terminal_amounts;
use certmdp::{MAX_COUNT, Parameter, Sense, message};
use zip::ZipArchive;

pub(crate) use write::write;

use self::npy::{Arrays, array_error};
use crate::error::{format_names, quote_text};
use crate::explicit::get_declared_size;
use crate::parsed_model::{Outcomes, ParsedModel};
use crate::{Error, Format, LoadOptions, Loaded};

// The conventional names of each array.
const TRANSITIONS: &[&str] = &["transitions", "P", "T", "Q", "tx_mat"];
const REWARDS: &[&str] = &["rewards", "reward", "R", "r", "r_mat"];
const COSTS: &[&str] = &["costs", "cost", "C"];
const STATES: &[&str] = &["states", "s_indices"];
const ACTIONS: &[&str] = &["actions", "a_indices"];

const VERSION_NAME: &str = "certmdp_version";
/// Version 1 had no such array. Version 2 added the unmerged outcomes.
const VERSION: u32 = 2;

/// The transitions and the rewards, in whichever form the archive has them.
struct Model {
    parsed: ParsedModel,
    outcomes: Outcomes,
    /// One for each pair.
    rewards: Vec<f64>,
    /// The rewards as the archive has them, if it has one for each state; otherwise empty.
    rewards_by_state: Vec<f64>,
    /// The shape of an array with an entry for each pair.
    pair_shape: Vec<usize>,
    /// Whether some outcome leads to a terminal state that the archive does not list.
    has_end_state: bool,
}

impl Model {
    fn new(parsed: ParsedModel, outcomes: Outcomes, pair_shape: Vec<usize>) -> Self {
        Self {
            parsed,
            outcomes,
            rewards: Vec::new(),
            rewards_by_state: Vec::new(),
            pair_shape,
            has_end_state: false,
        }
    }

    /// A model without rewards yet, in which every state has `n_actions` pairs.
    fn from_product(mut parsed: ParsedModel, outcomes: Outcomes, n_actions: usize) -> Self {
        let (n_states, pairs) = (parsed.n_states, 0..parsed.n_states * n_actions);
        (parsed.states, parsed.actions) =
            pairs.map(|pair| ((pair / n_actions) as u32, (pair % n_actions) as u32)).unzip();
        Self::new(parsed, outcomes, vec![n_states, n_actions])
    }

    /// Reads the rewards of such a model: by state and action, or by state.
    fn read_product_rewards(
        &mut self,
        arrays: &mut Arrays<impl Read + Seek>,
        name: &str,
    ) -> Result<(), Error> {
        let (shape, n_states) = (arrays.get_header(name)?.shape, self.parsed.n_states);
        if shape == self.pair_shape {
            self.rewards = arrays.read_numbers(name)?;
        } else if shape == [n_states] {
            self.rewards_by_state = arrays.read_numbers(name)?;
            self.rewards =
                self.parsed.states.iter().map(|&state| self.rewards_by_state[state as usize]).collect();
        } else {
            let text = format!(
                "has the shape {shape:?}, but needs [{n_states}], {:?} or that of the transitions",
                self.pair_shape
            );
            return Err(array_error(name, &text));
        }
        Ok(())
    }

    /// A model that lists its pairs, with the rewards of the array `name`.
    fn read_by_pair(
        arrays: &mut Arrays<impl Read + Seek>,
        name: &str,
        parsed: ParsedModel,
        outcomes: Outcomes,
    ) -> Result<Self, Error> {
        let pair_shape = vec![parsed.states.len()];
        let rewards = arrays.read_shaped(name, &pair_shape, "pair")?;
        Ok(Self { rewards, ..Self::new(parsed, outcomes, pair_shape) })
    }
}

pub(crate) fn read(
    archive: ZipArchive<impl Read + Seek>,
    size: u64,
    options: &LoadOptions,
) -> Result<Loaded, Error> {
    let arrays = &mut Arrays::open(archive, size)?;
    if arrays.contains(VERSION_NAME) && arrays.read_shaped::<u32>(VERSION_NAME, &[1], "model")?[0] > VERSION {
        return Err(array_error(
            VERSION_NAME,
            &format!("is above {VERSION}, which this release reads; upgrade certmdp"),
        ));
    }
    let rewards_name = match options.reward.as_deref().filter(|name| arrays.contains(name)) {
        Some(name) => name,
        None => find_required_array(arrays, &[REWARDS, COSTS].concat(), "rewards", Parameter::Reward)?,
    };
    let Model { mut parsed, mut outcomes, mut rewards, rewards_by_state, pair_shape, has_end_state } =
        read_model(arrays, rewards_name, options)?;
    let sense = if COSTS.contains(&rewards_name) { Sense::Minimize } else { Sense::Maximize };
    let mask: Vec<u8> = match arrays.contains("available") {
        true => arrays.read_shaped("available", &pair_shape, "pair")?,
        false => Vec::new(),
    };
    if let Some(entry) = mask.iter().find(|&&entry| entry > 1) {
        return Err(array_error(
            "available",
            &format!("holds {entry}, but a mask needs Booleans, or zeros and ones"),
        ));
    }
    for (pair, reward) in rewards.iter_mut().enumerate() {
        let has_no_outcome =
            outcomes.probabilities[parsed.span(pair)].iter().all(|&probability| probability == 0.0);
        if has_no_outcome || mask.get(pair) == Some(&0) {
            *reward = sense.worst();
        }
    }
    parsed.set_objective(sense, rewards);
    labels::read_labels(arrays, &mut parsed, &pair_shape)?;
    outcomes::read_outcomes(arrays, &mut parsed)?;
    check_terminal_amounts(rewards_name, &rewards_by_state, &parsed.terminals, &parsed.labels)
        .map_err(Error::invalid_input)?;
    if has_end_state {
        successors::add_end_state(&mut parsed);
    }
    parsed.notes.extend(unread::check_unread_arrays(&arrays.list_unread_names(), options)?);
    let options =
        LoadOptions { reward: options.reward.clone().filter(|name| name != rewards_name), ..options.clone() };
    parsed.build(&mut outcomes, &options, |_| None)
}

fn read_model(
    arrays: &mut Arrays<impl Read + Seek>,
    rewards: &str,
    options: &LoadOptions,
) -> Result<Model, Error> {
    let transitions = match options.transitions.as_deref() {
        None if arrays.contains("indptr") => return read_sparse(arrays, rewards),
        None => find_required_array(arrays, TRANSITIONS, "transitions", Parameter::Transitions)?,
        Some(name) => name,
    };
    let header = arrays.get_header(transitions)?;
    if header.shape.len() == 2 {
        let lists_pairs =
            STATES.iter().any(|name| arrays.get_header(name).is_ok_and(|states| states.is_integer()));
        if arrays.contains("s_indices") || (lists_pairs && !header.is_integer()) {
            return dense::read_by_pair(arrays, transitions, rewards);
        } else if header.is_integer() {
            return successors::read(arrays, transitions, rewards);
        }
    }
    let stored_layout = arrays.read_strings("layout")?.map(|layout| layout.concat().parse()).transpose()?;
    dense::read(arrays, transitions, rewards, options.layout.or(stored_layout))
}

/// Reads the state and the action of each of `n_pairs` pairs.
fn read_pair_indices(
    arrays: &mut Arrays<impl Read + Seek>,
    parsed: &mut ParsedModel,
    n_pairs: usize,
) -> Result<(), Error> {
    for (indices, aliases) in [(&mut parsed.states, STATES), (&mut parsed.actions, ACTIONS)] {
        *indices =
            arrays.read_shaped(arrays.find_alias(aliases)?.unwrap_or(aliases[0]), &[n_pairs], "pair")?;
    }
    Ok(())
}

/// The only array that has one of the names in `aliases`.
fn find_required_array<'a>(
    arrays: &Arrays<impl Read + Seek>,
    aliases: &[&'a str],
    description: &str,
    option: Parameter,
) -> Result<&'a str, Error> {
    match aliases.iter().filter(|name| arrays.contains(name)).collect::<Vec<_>>()[..] {
        [name] => Ok(name),
        _ => {
            let text = message!(
                "it is unclear which array holds the {description}; with {}, choose one of {}",
                option,
                format_names(&arrays.names())
            );
            Err(Error::invalid_input(text))
        }
    }
}

fn read_sparse(arrays: &mut Arrays<impl Read + Seek>, rewards: &str) -> Result<Model, Error> {
    if let Some(format) = arrays.read_strings("format")?.filter(|format| format != &["csr"]) {
        return Err(array_error(
            "format",
            &format!("is {}; save the matrix as CSR", quote_text(&format.concat())),
        ));
    }
    // SciPy writes this flag, which says only whether the matrix is a `csr_array` or a `csr_matrix`.
    if arrays.contains("_is_array") {
        arrays.read_numbers::<u8>("_is_array")?;
    }
    let shape: Vec<usize> = arrays.read_shaped("shape", &[2], "axis")?;
    let (n_pairs, mut parsed) = (shape[0], ParsedModel::new(Format::Npz, shape[1]));
    if n_pairs.max(parsed.n_states) > MAX_COUNT {
        return Err(array_error(
            "shape",
            &format!("claims more states or pairs than the limit of {MAX_COUNT}"),
        ));
    }
    let nonzeros = arrays.get_header("indices")?.count() as u64;
    get_declared_size(parsed.n_states as u64, n_pairs as u64, nonzeros)
        .check()
        .map_err(Error::invalid_input)?;
    read_pair_indices(arrays, &mut parsed, n_pairs)?;
    parsed.starts = arrays.read_shaped("indptr", &[n_pairs + 1], "pair, and one more")?;
    let targets: Vec<u32> = arrays.read_numbers("indices")?;
    if parsed.starts[0] != 0 || parsed.starts[n_pairs] != targets.len() || !parsed.starts.is_sorted() {
        return Err(array_error("indptr", &format!("must increase from 0 to {}", targets.len())));
    }
    if targets.iter().any(|&target| target as usize >= parsed.n_states) {
        return Err(array_error(
            "indices",
            &format!("names a state outside the range of {} states", parsed.n_states),
        ));
    }
    let probabilities = arrays.read_shaped("data", &[targets.len()], "index")?;
    Model::read_by_pair(arrays, rewards, parsed, Outcomes { targets, probabilities })
}
