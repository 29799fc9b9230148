//! The `T:`, `O:` and `R:` statements.

use certmdp::memory::GrowthGuard;

use super::WILDCARD;
use super::matrix::{Effect, Matrix};
use super::parser::{NameTable, Parser};
use super::preamble::Preamble;
use super::rewards::Rewards;
use super::tokens::is_keyword;
use crate::{Error, Invalid, Problem};

pub(super) struct Rules {
    pub(super) transitions: Matrix,
    pub(super) observations: Matrix,
    pub(super) rewards: Rewards,
    /// The line of an `OO:` statement, which makes observations depend on the source state.
    pub(super) extended_observations: Option<usize>,
    /// One for each kind of rule within a long statement, then one for all rules between statements.
    guards: [GrowthGuard; 4],
}

impl Rules {
    pub(super) fn new(preamble: &Preamble) -> Self {
        let mut transitions = Matrix::new(preamble.states.count);
        // Every `reset` refers to this copy of the initial distribution.
        preamble.start.iter().for_each(|&(state, p)| transitions.explicit_entries.push(state as u32, p));
        let observations = Matrix::new(preamble.observations.as_ref().map_or(0, |items| items.count));
        Self {
            transitions,
            observations,
            rewards: Rewards::new(preamble.states.count),
            extended_observations: None,
            guards: Default::default(),
        }
    }

    /// Parses one chunk. If `continues` is set, its last token belongs to the next chunk.
    pub(super) fn read(
        &mut self,
        parser: &mut Parser,
        continues: bool,
        preamble: &Preamble,
        problems: &mut Invalid,
    ) -> Result<(), Error> {
        while !(parser.tokens.peek().is_empty() || (continues && parser.tokens.is_at_last_token())) {
            let result = parse_statement(parser, preamble, self);
            let bytes =
                self.transitions.count_bytes() + self.observations.count_bytes() + self.rewards.count_bytes();
            check_growth(&mut self.guards[3], bytes)?;
            if let Err(problem) = result {
                problems.push(problem);
                problems.check_error_limit()?;
                skip_statement(parser);
            }
        }
        Ok(())
    }

    /// Prepares the rules for lookup.
    pub(super) fn build_index(&mut self) {
        self.transitions.build_index();
        self.observations.build_index();
        self.rewards.pair_rewards.build_index();
    }
}

/// Fails unless there is memory for buffers of `bytes` to grow.
#[inline]
fn check_growth(guard: &mut GrowthGuard, bytes: usize) -> Result<(), Problem> {
    guard.check(bytes, || "reading this file".into()).map_err(|error| Problem::new(None, error))
}

fn skip_statement(parser: &mut Parser) {
    while !matches!(parser.tokens.peek(), b"" | b"T" | b"O" | b"OO" | b"R") {
        parser.tokens.next();
    }
}

fn parse_statement(parser: &mut Parser, preamble: &Preamble, rules: &mut Rules) -> Result<(), Problem> {
    let keyword = parser.tokens.peek();
    if !is_keyword(keyword) {
        return Err(parser.build_syntax_error("T:, O: or R:"));
    }
    parser.tokens.next();
    match (keyword, &preamble.observations) {
        (b"T", _) => {
            parse_probabilities(parser, preamble, None, &mut rules.transitions, &mut rules.guards[0])?
        }
        (b"R", _) => parse_rewards(parser, preamble, &mut rules.rewards, &mut rules.guards[2])?,
        (b"O", Some(observations)) => parse_probabilities(
            parser,
            preamble,
            Some(observations),
            &mut rules.observations,
            &mut rules.guards[1],
        )?,
        (b"OO", Some(_)) => {
            parser.record_extension("\"OO:\" statements were ignored");
            rules.extended_observations.get_or_insert(parser.tokens.last_line);
            skip_statement(parser);
        }
        (b"O" | b"OO", None) => {
            return Err(parser.build_problem("\"O:\" needs \"observations:\" at the top of the file"));
        }
        _ => {
            let keyword = keyword.escape_ascii();
            return Err(
                parser.build_problem(format!("\"{keyword}\" must come before the first T:, O: or R:"))
            );
        }
    }
    if parser.is_at_number() {
        return Err(parser.build_syntax_error("the next statement, as this one has all its numbers"));
    }
    Ok(())
}

/// Parses up to one index for each axis. Returns the indices and their count.
fn parse_indices(parser: &mut Parser, axes: &[&NameTable]) -> Result<([u32; 4], usize), Problem> {
    let (mut indices, mut index_count) = ([WILDCARD; 4], 1);
    parser.expect_colon()?;
    indices[0] = parser.parse_index_or_wildcard(axes[0])?;
    while index_count < axes.len() && parser.tokens.eat(b":") {
        indices[index_count] = parser.parse_index_or_wildcard(axes[index_count])?;
        index_count += 1;
    }
    if parser.tokens.eat(b":") {
        let description = match parser.tokens.eat(b"*") {
            true => "an extra index, \"*\", was ignored",
            false => "a colon before the number was ignored",
        };
        parser.record_extension(description);
    }
    Ok((indices, index_count))
}

/// Parses a `T:` statement or, if `observations` is set, an `O:` statement.
fn parse_probabilities(
    parser: &mut Parser,
    preamble: &Preamble,
    observations: Option<&NameTable>,
    matrix: &mut Matrix,
    guard: &mut GrowthGuard,
) -> Result<(), Problem> {
    let Preamble { states, actions, start, .. } = preamble;
    let ([action, state, column, _], index_count) =
        parse_indices(parser, &[actions, states, observations.unwrap_or(states)])?;
    let (line, width) = (parser.tokens.last_line, matrix.width);
    let effect = if index_count == 3 {
        parser.expect_more_numbers(0, 1)?;
        let p = parser.parse_probability()?;
        matrix.set([action, state, column], line, p);
        return Ok(());
    } else if parser.tokens.eat(b"uniform") {
        Effect::Fill(1.0 / width as f64)
    } else if index_count == 1 && width == states.count && parser.tokens.eat(b"identity") {
        Effect::Identity
    } else if observations.is_none() && parser.tokens.eat(b"reset") {
        if start.is_empty() {
            return Err(parser.build_problem("\"reset\" needs a \"start:\" above it"));
        }
        Effect::Listed(0, start.len() as u32)
    } else {
        let n_rows = if index_count == 1 { states.count } else { 1 };
        for row in 0..n_rows {
            check_growth(guard, matrix.count_bytes())?;
            let (line, first) = (parser.tokens.line, matrix.explicit_entries.len());
            for column in 0..width {
                parser.expect_more_numbers(row * width + column, n_rows * width)?;
                let p = parser.parse_probability()?;
                if p != 0.0 {
                    matrix.explicit_entries.push(column as u32, p);
                }
            }
            let state = if index_count == 1 { row as u32 } else { state };
            matrix.push(
                action,
                state,
                line,
                Effect::Listed(first, (matrix.explicit_entries.len() - first) as u32),
            );
        }
        return Ok(());
    };
    matrix.push(action, state, line, effect);
    Ok(())
}

fn parse_rewards(
    parser: &mut Parser,
    preamble: &Preamble,
    rewards: &mut Rewards,
    guard: &mut GrowthGuard,
) -> Result<(), Problem> {
    let Preamble { states, actions, observations, .. } = preamble;
    let axes = [actions, states, states, observations.as_ref().unwrap_or(states)];
    let axes = &axes[..3 + usize::from(observations.is_some())];
    let (mut pattern, index_count) = parse_indices(parser, axes)?;
    // The numbers enumerate the one or two axes that have no index.
    let free_axes = &axes[index_count..];
    if free_axes.len() > 2 {
        return Err(parser.build_syntax_error("a colon and a state"));
    }
    let count = free_axes.iter().map(|axis| axis.count).product();
    for position in 0..count {
        check_growth(guard, rewards.count_bytes())?;
        parser.expect_more_numbers(position, count)?;
        let mut rest = position;
        for (index, axis) in pattern[index_count..axes.len()].iter_mut().zip(free_axes).rev() {
            (*index, rest) = ((rest % axis.count) as u32, rest / axis.count);
        }
        rewards.push(pattern, parser.parse_number()?);
    }
    Ok(())
}
