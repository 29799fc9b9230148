use super::parameters::{AMOUNT, example};
use super::{check_size, to_names};
use crate::{Builder, Coordinates, Mdp, ModelError, Sense, StateSet};

example! {
    /// A boat beats upwind across a lake to a mark, in the least expected time. There is no discount.
    ///
    /// A state is a waypoint (x, y), the direction that the wind comes from (0 is north, then clockwise) and the
    /// tack. A leg at 45, 90, 135 or 180 degrees from the wind takes 4, 3, 2 or 1 minutes, and longer on a
    /// diagonal. The wind then shifts, and tends back to north.
    Sailing = "sailing" {
        /// The waypoints along each side of the lake.
        size: usize = 21 => 6..=2000,
        /// The probability that a north wind shifts to either side. Any other shifts away from north with this
        /// probability, and towards it with twice as much. 0 is a steady wind.
        shift: f64 = 0.1 => 0.0..=0.3,
        /// The minutes that a change of tack takes.
        tacking: f64 = 3.0 => 0.0..=*AMOUNT.end(),
    }
}

const LEGS: [(isize, isize); 8] = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)];

impl Sailing {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let (size, mark) = (self.size, (self.size / 2, self.size - 3));
        check_size((7 * 16 * size * size) as f64, (21 * 16 * size * size) as f64, "the size")?;
        let state_index =
            |(x, y): (usize, usize), wind: usize, tack: usize| ((x * size + y) * 8 + wind) * 2 + tack;
        let (mut builder, mut coordinates, mut goal_states) =
            (Builder::new(Sense::Minimize), Vec::new(), Vec::new());
        for (x, y, wind, tack) in itertools::iproduct!(0..size, 0..size, 0..8, 0..2) {
            builder.check_growth(0)?;
            let state = state_index((x, y), wind, tack);
            coordinates.extend([x, y, wind, tack].map(|coordinate| coordinate as i64));
            if (x, y) == mark {
                builder.terminal(state);
                goal_states.push(state);
                continue;
            }
            for (heading, (east, north)) in
                LEGS.into_iter().enumerate().filter(|&(heading, _)| heading != wind)
            {
                let next = (x.wrapping_add_signed(east), y.wrapping_add_signed(north));
                if next.0.max(next.1) >= size {
                    continue;
                }
                let side = (wind + 8 - heading) % 8;
                let new_tack = if side == 4 { tack } else { usize::from(side < 4) };
                let minutes = (5 - side.min(8 - side)) as f64 * (east as f64).hypot(north as f64);
                let mut pair = builder.pair(state, heading);
                pair.reward(minutes + if new_tack == tack { 0.0 } else { self.tacking });
                for (wind, p) in self.next_wind_distribution(wind).into_iter().filter(|&(_, p)| p > 0.0) {
                    pair.outcome(state_index(next, wind, new_tack), p);
                }
            }
        }
        let labels = builder.labels();
        labels.action_names = to_names(&["N", "NE", "E", "SE", "S", "SW", "W", "NW"]);
        labels.coordinates =
            to_names(&["x", "y", "wind", "tack"]).map(|axes| Coordinates { axes, values: coordinates });
        labels.sets = vec![StateSet { name: "mark".into(), states: goal_states }];
        labels.start = vec![(state_index((size / 2, 2), 0, 0), 1.0)];
        labels.discount = Some(1.0);
        builder.build()
    }

    /// The next winds, with their probabilities.
    fn next_wind_distribution(&self, wind: usize) -> [(usize, f64); 3] {
        let (backs, veers) = match wind {
            0 => (1.0, 1.0),
            1..4 => (2.0, 1.0),
            4 => (1.5, 1.5),
            _ => (1.0, 2.0),
        };
        let (backs, veers) = (backs * self.shift, veers * self.shift);
        [((wind + 7) % 8, backs), (wind, 1.0 - backs - veers), ((wind + 1) % 8, veers)]
    }
}
