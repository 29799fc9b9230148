//! The header of a checkpoint file: the identity of the problem, and the progress of the solve.

use std::io::Read;

use bytemuck::{Pod, Zeroable};
use certmdp::{Mdp, Objective, Sense};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Fingerprint};

const MAGIC: [u8; 16] = *b"certmdp-checkpt\n";
/// Increment this for any change that older readers would misinterpret.
const VERSION: u32 = 1;
const MINIMIZE: u32 = 1;
const HAS_FINGERPRINT: u32 = 2;
const HAS_RATE: u32 = 4;

/// The problem that a checkpoint belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identity {
    /// The number of states in the whole model.
    pub n_states: usize,
    /// Whether its values are rewards or costs.
    pub sense: Sense,
    /// A discount factor or a discount rate.
    pub objective: Objective,
    /// `None` for a model that is not stored. It is compared only if both sides have one.
    pub fingerprint: Option<Fingerprint>,
}

impl Identity {
    /// The identity of a stored model. Computing the fingerprint takes one pass over the rows.
    pub fn of(mdp: &Mdp, objective: Objective) -> Self {
        Self {
            n_states: mdp.n_states(),
            sense: mdp.sense(),
            objective,
            fingerprint: Some(Fingerprint::of(mdp)),
        }
    }

    /// Describes how the `saved` problem differs from this one, if it does.
    pub(super) fn describe_difference(&self, saved: &Self) -> Option<String> {
        let describe_objective = |objective: Objective| match encode_discount(objective) {
            (HAS_RATE, rate) => format!("the discount rate {rate}"),
            (_, discount) => format!("the discount {discount}"),
        };
        if saved.n_states != self.n_states {
            Some(format!("a model of {} states, not {}", saved.n_states, self.n_states))
        } else if saved.sense != self.sense {
            Some(format!("a model of {}s, not {}s", saved.sense.noun(), self.sense.noun()))
        } else if saved.objective != self.objective {
            Some(format!(
                "{}, not {}",
                describe_objective(saved.objective),
                describe_objective(self.objective)
            ))
        } else {
            let differs =
                saved.fingerprint.zip(self.fingerprint).is_some_and(|(saved, current)| saved != current);
            differs.then(|| "a model with other transitions, rewards or action names".into())
        }
    }
}

fn encode_discount(objective: Objective) -> (u32, f64) {
    objective
        .discount_rate()
        .map_or_else(|| (0, objective.discount().unwrap_or(f64::NAN)), |rate| (HAS_RATE, rate))
}

/// The on-disk layout. Numbers are little-endian.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    magic: [u8; 16],
    version: [u8; 4],
    flags: [u8; 4],
    n_states: [u8; 8],
    discount: [u8; 8],
    fingerprint: [u8; 16],
    pub(super) iterations: [u8; 8],
    pub(super) bound: [u8; 8],
    pub(super) checksum: [u8; 8],
}

impl Header {
    pub(super) fn new(identity: &Identity, iterations: usize, bound: f64) -> Self {
        let (rate, discount) = encode_discount(identity.objective);
        let minimize = if identity.sense == Sense::Minimize { MINIMIZE } else { 0 };
        let header = Self {
            magic: MAGIC,
            version: VERSION.to_le_bytes(),
            flags: (minimize | identity.fingerprint.map_or(0, |_| HAS_FINGERPRINT) | rate).to_le_bytes(),
            n_states: (identity.n_states as u64).to_le_bytes(),
            discount: discount.to_le_bytes(),
            fingerprint: identity.fingerprint.unwrap_or_default().0.to_le_bytes(),
            iterations: (iterations as u64).to_le_bytes(),
            bound: bound.to_le_bytes(),
            checksum: [0; 8],
        };
        Self { checksum: header.digest(), ..header }
    }

    pub(super) fn read(input: impl Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        input.take(size_of::<Self>() as u64).read_to_end(&mut bytes)?;
        if !bytes.starts_with(&MAGIC) {
            return Err(Error::invalid_input(
                "this file contains no checkpoint, so it is left as it is; name another file",
            ));
        }
        let header: Self = bytemuck::try_pod_read_unaligned(&bytes).map_err(|_| corruption_error())?;
        match u32::from_le_bytes(header.version) {
            VERSION if header.checksum == header.digest() => Ok(header),
            VERSION => Err(corruption_error()),
            other => Err(Error::invalid_input(format!(
                "this checkpoint has version {other}, but only version {VERSION} can be read; name another file"
            ))),
        }
    }

    pub(super) fn identity(&self) -> Identity {
        let (has_flag, discount) =
            (|flag| u32::from_le_bytes(self.flags) & flag != 0, f64::from_le_bytes(self.discount));
        Identity {
            n_states: u64::from_le_bytes(self.n_states) as usize,
            sense: if has_flag(MINIMIZE) { Sense::Minimize } else { Sense::Maximize },
            objective: if has_flag(HAS_RATE) {
                Objective::DiscountRate(discount)
            } else {
                Objective::Discounted(discount)
            },
            fingerprint: has_flag(HAS_FINGERPRINT)
                .then(|| Fingerprint(u128::from_le_bytes(self.fingerprint))),
        }
    }

    fn digest(&self) -> [u8; 8] {
        xxh3_64(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)]).to_le_bytes()
    }
}

pub(super) fn corruption_error() -> Error {
    Error::invalid_input("this checkpoint is damaged or truncated; delete it to start over")
}
