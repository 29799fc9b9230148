//! Makes all ranks fail when one does, so that none is left waiting for another.

use certmdp_linalg::backend::all_gather;

use super::Exchange;
use crate::{Error, ModelError};

/// Every rank's text, in rank order.
fn all_gather_text(exchange: &dyn Exchange, local: &str) -> Vec<String> {
    let lengths = all_gather(exchange, &[local.len()]);
    let mut padded = local.as_bytes().to_vec();
    padded.resize(lengths.iter().copied().fold(1, usize::max), 0);
    let all = all_gather(exchange, &padded);
    all.chunks(padded.len())
        .zip(lengths)
        .map(|(text, len)| String::from_utf8_lossy(&text[..len]).into())
        .collect()
}

/// The lowest rank that has a failure to report, with its message. All ranks must call this, and get the same.
pub fn first_failure(exchange: &dyn Exchange, local: Option<&str>) -> Option<(usize, String)> {
    let rank =
        all_gather(exchange, &[u8::from(local.is_some())]).into_iter().position(|failed| failed != 0)?;
    Some((rank, all_gather_text(exchange, local.unwrap_or_default()).swap_remove(rank)))
}

/// An error on every rank if there is one on any. They all have the message of the first.
pub(crate) fn all_reduce_error<T>(exchange: &dyn Exchange, local: Result<T, Error>) -> Result<T, Error> {
    match first_failure(exchange, local.as_ref().err().map(Error::to_string).as_deref()) {
        Some((rank, message)) if rank != exchange.rank() => Err(ModelError::new(message).into()),
        _ => local,
    }
}

/// Fails unless all ranks describe the same request.
pub(crate) fn check_equal_requests(exchange: &dyn Exchange, request: &str) -> Result<(), Error> {
    let requests = all_gather_text(exchange, request);
    match requests.iter().position(|other| *other != requests[0]) {
        None => Ok(()),
        Some(rank) => Err(Error::incompatible(format!(
            "all ranks must be given the same task, but rank 0 has ({}) and rank {rank} has ({})",
            requests[0], requests[rank]
        ))),
    }
}
