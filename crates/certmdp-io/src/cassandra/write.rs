//! Writes the strict grammar of the reference parser: one entry per line, and no exponents.

use std::fmt;
use std::io::{self, Write};

use certmdp::Sense;

use super::MAX_PAIR_COUNT;
use crate::export::{Dependence, Export, Part};
use crate::metadata::MetadataComment;

const FORMAT: &str = "Cassandra's format";
const RESERVED: &str = "discount values states actions observations T O OO R uniform identity reward cost start include \
                        exclude reset";

/// With `as_pomdp`, the model gets one observation for each state, for tools that read only POMDPs.
pub(crate) fn write(output: &mut impl Write, export: &Export, as_pomdp: bool) -> io::Result<()> {
    let (mdp, labels) = (export.mdp, export.mdp.labels());
    let (n_states, n_actions) = (mdp.n_states(), mdp.n_actions().max(1));
    if n_states.saturating_mul(n_actions) > MAX_PAIR_COUNT {
        let text = format!(
            "{n_states} states with {n_actions} actions are more than the limit of {MAX_PAIR_COUNT} pairs for this format"
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, text));
    }
    let (states, actions) =
        (filter_valid_names(&labels.state_names), filter_valid_names(&labels.action_names));
    let unsupported = [
        Some(Part::Sets),
        Some(Part::Measures),
        Some(Part::Coordinates),
        states.is_none().then_some(Part::StateNames),
        actions.is_none().then_some(Part::ActionNames),
        (!as_pomdp && labels.start.len() > 1).then_some(Part::Start),
    ];
    export.report_unsupported(FORMAT, &unsupported.into_iter().flatten().collect::<Vec<_>>());
    if export.iter_pairs().any(|pair| mdp.action(pair).is_none())
        || mdp.n_available_pairs() < n_states * n_actions
    {
        export.add_note(format!(
            "in {FORMAT} every state has every action, so a missing one repeats the state's first, and a terminal \
             state stays where it is"
        ));
    }

    let minimize = mdp.sense() == Sense::Minimize;
    let averaged_outcomes = export.report_averaging(FORMAT, [0], Dependence::NextState);
    writeln!(
        output,
        "# {}",
        MetadataComment {
            minimize,
            fully_observed: as_pomdp,
            averaged_outcomes,
            ..MetadataComment::default()
        }
    )?;
    match export.discount {
        Some(discount) => writeln!(output, "discount: {}", FixedPoint(discount))?,
        None => export
            .add_note("the model has no discount, which other tools need in this format; give one".into()),
    }
    let list =
        |names: Option<&[String]>, count: usize| names.map_or(count.to_string(), |names| names.join(" "));
    writeln!(output, "values: {}", mdp.sense().noun())?;
    writeln!(output, "states: {}\nactions: {}", list(states, n_states), list(actions, n_actions))?;
    if as_pomdp {
        writeln!(output, "observations: {n_states}")?;
    }
    match labels.start[..] {
        [(state, _)] if !as_pomdp => writeln!(output, "start: {state}")?,
        [_, ..] if as_pomdp => {
            let mut start = vec![0.0; n_states];
            labels.start.iter().for_each(|&(state, probability)| start[state] += probability);
            write!(output, "start:")?;
            start.into_iter().try_for_each(|probability| write!(output, " {}", FixedPoint(probability)))?;
            writeln!(output)?;
        }
        _ => {}
    }
    writeln!(output)?;
    if as_pomdp {
        (0..n_states).try_for_each(|state| writeln!(output, "O: * : {state} : {state} 1.0"))?;
    }
    let (states, actions) = (PackedNames::new(states), PackedNames::new(actions));
    let mut prefix = Vec::new();
    for (state, action) in (0..n_states).flat_map(|state| (0..n_actions).map(move |action| (state, action))) {
        let Some(pair) = mdp.find_pair(state, action).or_else(|| mdp.available_pairs(state).next()) else {
            continue;
        };
        prefix.clear();
        prefix.extend(b"T: ");
        for (names, number) in [(&actions, action), (&states, state)] {
            names.write(&mut prefix, number)?;
            prefix.extend(b" : ");
        }
        for (next, probability) in mdp.outcomes(pair) {
            output.write_all(&prefix)?;
            states.write(output, next)?;
            FixedPoint(probability).end_line(output)?;
        }
        prefix[0] = b'R';
        if let Some(amounts) = export.list_amounts_by_next_state(pair, 0) {
            for (next, amount) in amounts.into_iter().filter(|&(_, amount)| amount != 0.0) {
                output.write_all(&prefix)?;
                states.write(output, next)?;
                output.write_all(if as_pomdp { b" : *" } else { b"" })?;
                FixedPoint(amount).end_line(output)?;
            }
        } else if mdp.reward(pair) != 0.0 {
            prefix.extend_from_slice(if as_pomdp { b"* : *" } else { b"*" });
            output.write_all(&prefix)?;
            FixedPoint(mdp.reward(pair)).end_line(output)?;
        }
    }
    Ok(())
}

/// Names concatenated in one string, which avoids two cache misses per random lookup. If there are
/// no names, indices are written.
struct PackedNames {
    text: String,
    starts: Vec<usize>,
}

impl PackedNames {
    fn new(names: Option<&[String]>) -> Self {
        let (names, mut starts) = (names.unwrap_or_default(), vec![0]);
        names.iter().for_each(|name| starts.push(starts[starts.len() - 1] + name.len()));
        Self { text: names.concat(), starts }
    }

    fn write(&self, output: &mut impl Write, number: usize) -> io::Result<()> {
        match self.starts.get(number..=number + 1) {
            Some(&[start, end]) => output.write_all(&self.text.as_bytes()[start..end]),
            _ => output.write_all(itoa::Buffer::new().format(number).as_bytes()),
        }
    }
}

/// The names, if all are valid in this format.
fn filter_valid_names(names: &Option<Vec<String>>) -> Option<&[String]> {
    let is_valid = |name: &String| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
            && !RESERVED.split(' ').any(|word| word == name)
    };
    names.as_deref().filter(|names| !names.is_empty() && names.iter().all(is_valid))
}

/// Displays a number with digits on both sides of the decimal point.
struct FixedPoint(f64);

impl FixedPoint {
    /// Writes the number and a line feed. `Display` is several times slower, so it is used only if
    /// ryu would write an exponent.
    fn end_line(self, output: &mut impl Write) -> io::Result<()> {
        if !(1e-4..1e15).contains(&self.0.abs()) {
            return writeln!(output, " {self}");
        }
        [" ", ryu::Buffer::new().format_finite(self.0), "\n"]
            .iter()
            .try_for_each(|part| output.write_all(part.as_bytes()))
    }
}

impl fmt::Display for FixedPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, if self.0.fract() == 0.0 { ".0" } else { "" })
    }
}
