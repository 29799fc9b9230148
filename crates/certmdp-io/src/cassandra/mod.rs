//! Cassandra's `.mdp` and `.pomdp` files. A POMDP is read only with `fully_observed`.
//!
//! Later statements override earlier ones and may use wildcards, so statements are stored as rules,
//! and each row is expanded once at the end. Zero entries are never materialized.

mod chunks;
mod expand;
mod matrix;
mod parser;
mod preamble;
mod rewards;
mod statements;
mod tokens;
mod write;

use std::io::Read;

pub(crate) use write::write;

use chunks::ChunkReader;
use parser::{GrammarExtensions, Parser};
use statements::Rules;
use tokens::Tokens;

use crate::metadata::MetadataComment;
use crate::options::require_fully_observed;
use crate::text::Text;
use crate::{Error, Invalid, LoadOptions, Loaded};

/// The index that represents `*`.
const WILDCARD: u32 = u32::MAX;

/// The maximum of states times actions, and the maximum number of observations.
const MAX_PAIR_COUNT: usize = 20_000_000;

/// The maximum number of entries that wildcards, `uniform` and `reset` may add to the explicit
/// ones.
const MAX_EXPANDED_ENTRIES: usize = 100_000_000;

/// Whether `sum` is 1 within the format's tolerance.
fn sums_to_one(sum: f64) -> bool {
    (sum - 1.0).abs() <= 1.0001e-5
}

pub(crate) fn matches_format(head: &[u8]) -> bool {
    let mut tokens = Tokens::new(head, 1);
    // Only this format has comments, so a head that contains only comments is assumed to be in it.
    let first = tokens.next();
    first.is_empty() || (tokens::is_keyword(first) && tokens.peek() == b":")
}

/// Parses certmdp's metadata from the comments before the first statement.
fn read_metadata(head: &[u8]) -> Result<MetadataComment, Error> {
    let mut metadata = None;
    let lines = head.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    for comment in lines.filter(|line| !line.is_empty()).map_while(|line| line.strip_prefix(b"#")) {
        MetadataComment::read(comment, &mut metadata).map_err(Error::invalid_input)?;
    }
    Ok(metadata.unwrap_or_default())
}

pub(crate) fn read(input: Text<impl Read>, options: &LoadOptions) -> Result<Loaded, Error> {
    let metadata = read_metadata(input.head())?;
    let (mut chunks, mut extensions, mut problems) =
        (ChunkReader::new(input.into_reader()), GrammarExtensions::default(), Invalid::default());
    let (text, mut continues) = chunks.next()?;
    let mut parser = Parser::new(text, 1, &mut extensions);
    let preamble = preamble::read(&mut parser, options)?;
    let mut notes = Vec::new();
    if preamble.observations.is_some() && !metadata.fully_observed {
        notes.push(require_fully_observed(options)?);
    }
    let mut rules = Rules::new(&preamble);
    loop {
        rules.read(&mut parser, continues, &preamble, &mut problems)?;
        if !continues {
            break;
        }
        let (line, text) = (parser.tokens.line, chunks.next()?);
        (parser, continues) = (Parser::new(text.0, line, &mut extensions), text.1);
    }
    problems.check()?;
    rules.build_index();

    notes.extend(
        extensions.iter().map(|(description, line)| {
            format!("line {line} departs from the standard format: {description}")
        }),
    );
    expand::build(preamble, rules, notes, metadata.averaged_outcomes, options)
}
