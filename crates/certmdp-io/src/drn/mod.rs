//! Storm's direct encoding: a header, then each state with its choices and their outcomes.

mod body;
mod header;
mod variables;
mod write;

use std::io::Read;

pub(crate) use write::write;

use crate::explicit::Lines;
use crate::text::Text;
use crate::{Error, LoadOptions, Loaded};

pub(crate) fn matches_format(head: &[u8]) -> bool {
    let mut lines = head.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"//")).unwrap_or_default();
    ["@type", "@value_type", "@parameters", "@reward_models", "@nr_"]
        .iter()
        .any(|key| first.starts_with(key.as_bytes()))
}

pub(crate) fn read(text: Text<impl Read>, options: &LoadOptions) -> Result<Loaded, Error> {
    let (mut header, mut body) = (header::Header::default(), None::<body::Body>);
    Lines(text.into_reader()).for_each_line(|line| match &mut body {
        Some(body) => body.parse_line(line),
        None if line.trim_ascii() == b"@model" => {
            body::Body::new(std::mem::take(&mut header)).map(|new| body = Some(new))
        }
        None => header.parse_line(line),
    })?;
    body.ok_or_else(|| Error::invalid_input("the file ends before the line @model; is it truncated?"))?
        .finish(options)
}
