//! Columns that describe the model or a state, not an outcome: the discount factor, the initial
//! distribution and the state sets.

use std::collections::{BTreeMap, BTreeSet};

use certmdp::{Labels, StateSet, is_near_one};

use crate::Error;
use crate::text::{Name, escape_name, normalize_keyword, trim};

const DISCOUNT_COLUMN: &str = "model:discount";
const START_COLUMN: &str = "model:start";
const AVERAGED_COLUMN: &str = "model:averaged";
const VERSION_COLUMN: &str = "model:version";
const SET_PREFIX: &str = "set:";

/// The version of the attribute columns. A table without `VERSION_COLUMN` has version 1, so writers omit it. A change
/// that this reader would misinterpret must increment the version and write the column.
const VERSION: f64 = 1.0;

/// What an attribute column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Attribute {
    Version,
    Discount,
    /// Whether the amounts are only the expectations of amounts that depend on the outcome.
    Averaged,
    /// The probability of starting in the row's state.
    Start,
    /// Whether the row's state belongs to the set with this index.
    Set(usize),
}

pub(crate) fn is_attribute_column(heading: &str) -> bool {
    AttributeReader::default().add_column(heading).is_some()
}

/// Collects attributes by the caller's state identifiers. A value may be in any row of its state, or in several.
#[derive(Debug, Default)]
pub(crate) struct AttributeReader {
    pub(crate) is_averaged: bool,
    discount: Option<f64>,
    start: BTreeMap<u32, f64>,
    sets: Vec<(String, BTreeSet<u32>)>,
}

impl AttributeReader {
    /// The attribute that a column holds, if its heading names one.
    pub(crate) fn add_column(&mut self, heading: &str) -> Option<Attribute> {
        if let Some(name) = heading.strip_prefix(SET_PREFIX) {
            self.sets.push((Name::read(trim(name)).text.into(), BTreeSet::new()));
            return Some(Attribute::Set(self.sets.len() - 1));
        }
        match normalize_keyword(heading).as_str() {
            VERSION_COLUMN => Some(Attribute::Version),
            DISCOUNT_COLUMN => Some(Attribute::Discount),
            AVERAGED_COLUMN => Some(Attribute::Averaged),
            START_COLUMN => Some(Attribute::Start),
            _ => None,
        }
    }

    pub(crate) fn add_value(&mut self, attribute: Attribute, state: u32, value: f64) -> Result<(), String> {
        let (heading, previous) = match attribute {
            Attribute::Version if value == VERSION => return Ok(()),
            Attribute::Version => {
                return Err(format!(
                    "{VERSION_COLUMN} is {value}, but this release reads only version {VERSION}; upgrade certmdp"
                ));
            }
            Attribute::Averaged => {
                self.is_averaged |= value != 0.0;
                return Ok(());
            }
            Attribute::Set(_) if value == 0.0 => return Ok(()),
            Attribute::Set(index) if value == 1.0 => {
                self.sets[index].1.insert(state);
                return Ok(());
            }
            Attribute::Set(index) => {
                let name = &self.sets[index].0;
                return Err(format!(
                    "{SET_PREFIX}{name} is {value}; write 1 for a member, and otherwise 0 or nothing"
                ));
            }
            Attribute::Discount => (DISCOUNT_COLUMN, *self.discount.get_or_insert(value)),
            Attribute::Start => (START_COLUMN, *self.start.entry(state).or_insert(value)),
        };
        if !(0.0..=1.0).contains(&value) {
            Err(format!("{heading} is {value}; it must be from 0 to 1"))
        } else if previous != value {
            Err(format!("{heading} is {value} here but {previous} in an earlier row; keep one value"))
        } else {
            Ok(())
        }
    }

    /// Stores the attributes in `labels`. `get_index` maps an identifier to its state's index in the model.
    pub(crate) fn finish(
        self,
        labels: &mut Labels,
        mut get_index: impl FnMut(u32) -> usize,
    ) -> Result<(), Error> {
        labels.discount = self.discount.or(labels.discount);
        if !self.start.is_empty() {
            let sum: f64 = self.start.values().sum();
            if !is_near_one(sum) {
                return Err(Error::invalid_input(format!(
                    "the probabilities under {START_COLUMN} sum to {sum} over the states; they must sum to 1"
                )));
            }
            if !labels.start.is_empty() {
                return Err(Error::invalid_input(format!(
                    "both a start state and {START_COLUMN} are given; remove one"
                )));
            }
            labels.start =
                self.start.into_iter().map(|(id, probability)| (get_index(id), probability)).collect();
            labels.start.sort_by_key(|&(state, _)| state);
        }
        for (name, members) in self.sets {
            let mut states: Vec<usize> = members.into_iter().map(&mut get_index).collect();
            states.sort_unstable();
            labels.sets.push(StateSet { name, states });
        }
        Ok(())
    }
}

/// An attribute column to write: its heading, and its non-blank cells by state.
pub(crate) struct AttributeColumn {
    pub(crate) heading: String,
    pub(crate) values: BTreeMap<usize, f64>,
}

pub(crate) fn build_attribute_columns(
    discount: Option<f64>,
    start: &[(usize, f64)],
    sets: &[StateSet],
    is_averaged: bool,
) -> Vec<AttributeColumn> {
    let mut columns = Vec::new();
    if let Some(discount) = discount {
        columns.push(AttributeColumn { heading: DISCOUNT_COLUMN.into(), values: [(0, discount)].into() });
    }
    if is_averaged {
        columns.push(AttributeColumn { heading: AVERAGED_COLUMN.into(), values: [(0, 1.0)].into() });
    }
    if !start.is_empty() {
        let mut values = BTreeMap::<usize, f64>::new();
        for &(state, probability) in start {
            let sum = values.entry(state).or_default();
            *sum = (*sum + probability).min(1.0);
        }
        columns.push(AttributeColumn { heading: START_COLUMN.into(), values });
    }
    columns.extend(sets.iter().map(|set| AttributeColumn {
        heading: format!("{SET_PREFIX}{}", escape_name(&set.name)),
        values: set.states.iter().map(|&state| (state, 1.0)).collect(),
    }));
    columns
}
