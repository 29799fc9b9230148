//! The statements before the first `T:`, `O:` or `R:`: sizes, names, discount factor, sense and
//! initial distribution.

use certmdp::Sense;

use super::parser::{NameTable, Parser, parse_unsigned};
use super::tokens::is_keyword;
use super::{MAX_PAIR_COUNT, sums_to_one};
use crate::error::quote_text;
use crate::explicit::decode_name;
use crate::parsed_model::check_memory;
use crate::{LoadOptions, Problem};

pub(super) struct Preamble {
    pub(super) discount: Option<f64>,
    pub(super) sense: Sense,
    pub(super) states: NameTable,
    pub(super) actions: NameTable,
    /// `None` in an MDP.
    pub(super) observations: Option<NameTable>,
    /// The initial distribution; empty if an MDP gives none.
    pub(super) start: Vec<(usize, f64)>,
}

pub(super) fn read(parser: &mut Parser, options: &LoadOptions) -> Result<Preamble, Problem> {
    let (mut discount, mut sense, mut start) = (None, None, None);
    let (mut states, mut actions, mut observations) = (None, None, None);
    while !matches!(parser.tokens.peek(), b"" | b"T" | b"O" | b"OO" | b"R") {
        if !is_keyword(parser.tokens.peek()) {
            return Err(parser.build_syntax_error(
                "discount:, values:, states:, actions:, observations:, start:, T:, O: or R:",
            ));
        }
        let keyword = parser.tokens.next();
        if keyword != b"start" {
            parser.expect_colon()?;
        }
        let is_repeated = match (keyword, &states) {
            (b"discount", _) => discount.replace(read_discount(parser)?).is_some(),
            (b"values", _) => sense.replace(read_sense(parser)?).is_some(),
            (b"states", _) => states.replace(read_items(parser, "state")?).is_some(),
            (b"actions", _) => actions.replace(read_items(parser, "action")?).is_some(),
            (b"observations", _) => observations.replace(read_items(parser, "observation")?).is_some(),
            (_, Some(states)) => {
                start.replace(read_start(parser, states, observations.is_some(), options)?).is_some()
            }
            (_, None) => return Err(parser.build_problem("\"start\" must come after \"states:\"")),
        };
        if is_repeated {
            return Err(
                parser.build_problem(format!("\"{}:\" is given twice; remove one", keyword.escape_ascii()))
            );
        }
    }
    let sense =
        sense.ok_or_else(|| parser.build_syntax_error("\"values: reward\" or \"values: cost\" first"))?;
    let states = states.ok_or_else(|| parser.build_syntax_error("\"states:\" first"))?;
    let actions = actions.ok_or_else(|| parser.build_syntax_error("\"actions:\" first"))?;
    if states.count.saturating_mul(actions.count) > MAX_PAIR_COUNT {
        let (states, actions) = (states.count, actions.count);
        return Err(parser.build_problem(format!(
            "{states} states with {actions} actions are more than the limit of {MAX_PAIR_COUNT} pairs for this \
             format; write a larger model as a table"
        )));
    }
    if discount.is_none() {
        parser.record_extension("the preamble ends without \"discount:\"");
    }
    let start =
        start.unwrap_or_else(|| observations.as_ref().map_or(Vec::new(), |_| build_uniform(0..states.count)));
    Ok(Preamble { discount, sense, states, actions, observations, start })
}

fn read_discount(parser: &mut Parser) -> Result<f64, Problem> {
    match parser.parse_number()? {
        discount @ 0.0..=1.0 => Ok(discount),
        discount => {
            Err(parser.build_problem(format!("the discount factor must be between 0 and 1, not {discount}")))
        }
    }
}

fn read_sense(parser: &mut Parser) -> Result<Sense, Problem> {
    let sense = match parser.tokens.peek() {
        b"reward" | b"rewards" => Sense::Maximize,
        b"cost" | b"costs" => Sense::Minimize,
        _ => return Err(parser.build_syntax_error("\"reward\" or \"cost\"")),
    };
    if parser.tokens.next().ends_with(b"s") {
        parser.record_extension("the plural after \"values:\" was read as the singular");
    }
    Ok(sense)
}

fn read_items(parser: &mut Parser, noun: &'static str) -> Result<NameTable, Problem> {
    if let Some(count) = parse_unsigned(parser.tokens.peek()) {
        if !(1..=MAX_PAIR_COUNT).contains(&count) {
            return Err(parser
                .build_syntax_error(format!("a number of {noun}s from 1 to the limit of {MAX_PAIR_COUNT}")));
        }
        // The initial distribution and the row buffers have an entry for each state.
        check_memory(64.0 * count as f64, &format!("a model of {count} {noun}s"))
            .map_err(|text| parser.build_problem(text))?;
        parser.tokens.next();
        return Ok(NameTable::unnamed(noun, count));
    }
    let mut items = NameTable::unnamed(noun, 0);
    while items.count == 0 || !parser.tokens.is_at_statement() {
        let token = parser.tokens.peek();
        let Ok(name) = decode_name(token) else { return Err(parser.build_syntax_error("text in UTF-8")) };
        let is_name = name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|c| !(c.is_whitespace() || c.is_ascii()) || c.is_alphanumeric() || "_-".contains(c));
        if !is_name || parser.tokens.is_at_statement() {
            let rule = "a letter, then letters, digits, _ or -";
            return Err(parser.build_syntax_error(format!("the number of {noun}s, or their names ({rule})")));
        }
        parser.tokens.next();
        if matches!(name, "T" | "O" | "R" | "uniform") {
            return Err(
                parser.build_problem(format!("{} is a reserved word; rename the {noun}", quote_text(name)))
            );
        }
        if !items.add(token) {
            return Err(
                parser.build_problem(format!("two {noun}s are named {}; rename one", quote_text(name)))
            );
        }
    }
    Ok(items)
}

fn read_start(
    parser: &mut Parser,
    states: &NameTable,
    is_pomdp: bool,
    options: &LoadOptions,
) -> Result<Vec<(usize, f64)>, Problem> {
    let (include, exclude) = (parser.tokens.eat(b"include"), parser.tokens.eat(b"exclude"));
    parser.expect_colon()?;
    let is_list = include || exclude;
    if !is_list && parser.tokens.eat(b"uniform") {
        return Ok(build_uniform(0..states.count));
    }
    if !is_list && parser.is_at_number() {
        let mut lookahead = parser.tokens.clone();
        let is_state =
            parse_unsigned(lookahead.next()).is_some_and(|state| state < states.count || states.count > 1);
        if !(is_state && lookahead.is_at_statement()) {
            return read_distribution(parser, states.count, options);
        }
        if is_pomdp {
            parser.record_extension("the single number after \"start:\" was read as a state");
        }
    }
    let (mut is_listed, mut count) = (vec![false; states.count], 0);
    while count == 0 || !parser.tokens.is_at_statement() {
        is_listed[parser.parse_index(states)? as usize] = true;
        count += 1;
    }
    if !is_list && count > 1 {
        parser.record_extension("several states after \"start:\" were read as \"start include:\"");
    }
    let start = build_uniform((0..states.count).filter(|&state| is_listed[state] != exclude));
    if start.is_empty() {
        Err(parser.build_problem("\"start exclude:\" lists every state"))
    } else {
        Ok(start)
    }
}

fn read_distribution(
    parser: &mut Parser,
    count: usize,
    options: &LoadOptions,
) -> Result<Vec<(usize, f64)>, Problem> {
    let mut start = Vec::new();
    for state in 0..count {
        parser.expect_more_numbers(state, count)?;
        start.extend(Some((state, parser.parse_probability()?)).filter(|&(_, p)| p > 0.0));
    }
    let sum: f64 = start.iter().map(|(_, p)| p).sum();
    if !sums_to_one(sum) {
        if !(options.normalize && sum.is_normal()) {
            return Err(parser.build_problem(format!("the start probabilities sum to {sum:.6}, not 1")));
        }
        start.iter_mut().for_each(|(_, p)| *p /= sum);
    }
    Ok(start)
}

fn build_uniform(states: impl Iterator<Item = usize> + Clone) -> Vec<(usize, f64)> {
    let probability = 1.0 / states.clone().count() as f64;
    states.map(|state| (state, probability)).collect()
}
