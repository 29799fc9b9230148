//! A policy as a list of action names.

use std::borrow::Cow;

use certmdp::Labels;

/// The action name for each state; `None` in a terminal state.
pub(super) type NamedPolicy<'a> = Vec<Option<Cow<'a, str>>>;

pub(super) fn name_actions<'a>(policy: &[i32], labels: &'a Labels) -> NamedPolicy<'a> {
    policy
        .iter()
        .map(|&action| usize::try_from(action).ok().map(|action| labels.action_name(action)))
        .collect()
}
