//! Converts between bit-packed state variables and coordinates.

use certmdp::Coordinates;

use super::VALUATIONS;
use super::arrays::IndexSelection;
use super::index::{Class, Type, Valuation, Variable};
use super::members::Members;
use crate::parsed_model::check_memory;

struct Field {
    /// The offset of the first bit, after the presence bit of an optional variable.
    start: usize,
    bits: u32,
    is_optional: bool,
    is_signed: bool,
    is_boolean: bool,
    offset: i64,
}

/// Reads the integer and Boolean variables, if all states have the same variables.
pub(super) fn read(
    valuation: &Valuation,
    members: &mut Members,
    n_states: usize,
) -> Result<Option<Coordinates>, String> {
    let [Class { variables }] = &valuation.classes[..] else { return Ok(None) };
    let (mut axes, mut fields, mut end) = (Vec::new(), Vec::new(), 0);
    for variable in variables {
        let (name, is_optional, kind, offset) = match variable {
            Variable::Padding { padding } => {
                end += *padding as usize;
                continue;
            }
            Variable::Value { name, is_optional, kind, offset } => (name, *is_optional, kind, *offset),
        };
        let (is_signed, is_boolean) = (kind.name == "int", kind.name == "bool");
        let bits = kind.size.unwrap_or(match &*kind.name {
            "bool" => 1,
            "rational" => 128,
            _ => 64,
        });
        let start = end + usize::from(is_optional);
        end = start + bits as usize;
        if (is_signed || is_boolean || kind.name == "uint") && (1..=64).contains(&bits) {
            axes.push(name.clone());
            fields.push(Field { start, bits, is_optional, is_signed, is_boolean, offset });
        }
    }
    if axes.is_empty() {
        return Ok(None);
    }
    let width = end.div_ceil(8);
    let Some(packed) = members.read_array(VALUATIONS, &IndexSelection::all(n_states), width)? else {
        return Ok(None);
    };
    check_memory(8.0 * n_states as f64 * axes.len() as f64, "storing the state variables")?;
    let mut values = Vec::with_capacity(n_states * axes.len());
    values.extend(
        packed.bytes().chunks(width).flat_map(|state| fields.iter().map(|field| field.decode(state))),
    );
    Ok(Some(Coordinates { axes, values }))
}

impl Field {
    fn decode(&self, packed: &[u8]) -> i64 {
        if self.is_optional && packed[(self.start - 1) / 8] >> ((self.start - 1) % 8) & 1 == 0 {
            return Coordinates::NOWHERE;
        }
        let bytes = &packed[self.start / 8..(self.start + self.bits as usize).div_ceil(8)];
        let window = bytes.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte));
        let left_aligned = ((window >> (self.start % 8)) as u64) << (64 - self.bits);
        match (self.is_boolean, self.is_signed) {
            (true, _) => i64::from(left_aligned != 0),
            (_, true) => (left_aligned as i64 >> (64 - self.bits)).wrapping_add(self.offset),
            _ => ((left_aligned >> (64 - self.bits)) as i64).wrapping_add(self.offset),
        }
    }
}

/// Encodes coordinates as a valuation and its bytes. If some are missing, a presence byte precedes
/// each value.
pub(super) fn pack(coordinates: &Coordinates) -> (Valuation, Vec<u8>) {
    let is_optional = coordinates.values.contains(&Coordinates::NOWHERE);
    let variables = coordinates.axes.iter().cloned().flat_map(|name| {
        let value = Variable::Value { name, is_optional, kind: Type::new("int", 64), offset: 0 };
        is_optional.then_some(Variable::Padding { padding: 7 }).into_iter().chain([value])
    });
    let bytes = coordinates.values.iter().flat_map(|&value| {
        let (flag, value) = if value == Coordinates::NOWHERE { (0, 0) } else { (0x80, value) };
        is_optional.then_some(flag).into_iter().chain(value.to_le_bytes())
    });
    (Valuation { unique: false, classes: vec![Class { variables: variables.collect() }] }, bytes.collect())
}
