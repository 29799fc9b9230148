//! The state variables that Storm writes in a comment below each state: `//[!done & x=3]`.
//!
//! Storm writes a true Boolean as an empty item, so its name is known only from a state in which it is false.

use certmdp::Coordinates;
use foldhash::HashSet;

use crate::coordinates::CoordinateCollector;

/// These are comments, so malformed ones are not an error: the model then has no coordinates.
#[derive(Default)]
pub(super) struct Variables {
    /// An axis has an empty name until an item names it.
    coordinate_collector: CoordinateCollector,
    values: Vec<i64>,
    is_malformed: bool,
}

impl Variables {
    pub(super) fn parse_comment(&mut self, state: usize, comment: &[u8]) {
        if let (false, [b'[', list @ .., b']']) = (self.is_malformed, comment.trim_ascii()) {
            self.is_malformed = self.read(state, list).is_none();
        }
    }

    fn read(&mut self, state: usize, list: &[u8]) -> Option<()> {
        self.values.clear();
        for (axis, item) in str::from_utf8(list).ok()?.split('&').map(str::trim_ascii).enumerate() {
            let (name, value) = match (item.split_once('='), item.strip_prefix('!')) {
                (Some((name, value)), _) => (name, value.parse().ok()?),
                (None, Some(name)) => (name, 0),
                (None, None) => (item, 1),
            };
            if self.coordinate_collector.states.is_empty() {
                self.coordinate_collector.axes.push(String::new());
            }
            let known_name = self.coordinate_collector.axes.get_mut(axis)?;
            if known_name.is_empty() && !name.contains([' ', ',']) {
                known_name.push_str(name);
            }
            (item.is_empty() || (!name.is_empty() && known_name == name)).then(|| self.values.push(value))?;
        }
        (self.values.len() == self.coordinate_collector.axes.len())
            .then(|| self.coordinate_collector.push(state as u32, &self.values))
    }

    /// Omits the Booleans that are true in every state, which have no name.
    pub(super) fn finish(self, n_states: usize) -> Option<Coordinates> {
        let Coordinates { mut axes, mut values } =
            (!self.is_malformed).then(|| self.coordinate_collector.finish(n_states).ok())???;
        let mut is_named = axes.iter().map(|name| !name.is_empty()).cycle();
        values.retain(|_| is_named.next() == Some(true));
        axes.retain(|name| !name.is_empty());
        let are_distinct = axes.iter().collect::<HashSet<_>>().len() == axes.len();
        (are_distinct && !axes.is_empty()).then_some(Coordinates { axes, values })
    }
}
