use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example};
use super::{build_grid_labels, check_size, to_names};
use crate::{Builder, Labels, Mdp, ModelError, Sense, StateSet};

example! {
    /// A rover crosses a slippery grid to a goal or a sample, past walls and craters.
    ///
    /// States are the cells that are not walls, as (row, column) from the top left, then "done". A blocked move
    /// stays put. Any action in a goal, a crater or a sample pays its reward and ends the process.
    Rover = "rover" {
        /// Rows of cells, ended by `/` or line breaks: `.` open, `#` wall, `S` start, `G` goal, `X` crater,
        /// `R` sample. Spaces are ignored.
        map: String = "....G/.#..X/.#.../R....".into() => ..,
        /// The probability of moving in one of the three other directions.
        slip: f64 = 0.3 => PROBABILITY,
        /// The reward in a goal.
        goal_reward: f64 = 10.0 => AMOUNT,
        /// The reward in a crater.
        crater_reward: f64 = -10.0 => AMOUNT,
        /// The reward in a sample.
        sample_reward: f64 = 3.0 => AMOUNT,
        /// The reward for a move.
        step_reward: f64 = 0.0 => AMOUNT,
        /// The discount factor stored with the model.
        discount: f64 = 0.9 => DISCOUNT,
    }
}

const MOVES: [[i64; 2]; 4] = [[-1, 0], [0, 1], [1, 0], [0, -1]];

/// The cells that are not walls, row by row.
#[derive(Default)]
struct Cells {
    coordinates: Vec<[i64; 2]>,
    symbols: Vec<char>,
}

impl Cells {
    fn parse(map: &str) -> Result<Self, ModelError> {
        let size = map.matches(['.', 'S', 'G', 'X', 'R']).count() as f64;
        check_size(4.0 * size, 16.0 * size, "the size of the map")?;
        if size == 0.0 {
            return Err(ModelError::new("the map has no open cell; write rows such as S..G/.#.X"));
        }
        let (mut cells, mut first_width) = (Self::default(), None);
        for (row, line) in map.split(['/', '\n', '\r']).filter(|line| !line.trim().is_empty()).enumerate() {
            let mut width = 0;
            for symbol in line.chars().filter(|symbol| !symbol.is_whitespace()) {
                if !".#SGXR".contains(symbol) {
                    return Err(ModelError::new(format!(
                        "the map has {symbol:?} in cell ({row}, {width}); use . # S G X or R"
                    )));
                }
                if symbol != '#' {
                    cells.coordinates.push([row as i64, width]);
                    cells.symbols.push(symbol);
                }
                width += 1;
            }
            let expected = *first_width.get_or_insert(width);
            if width != expected {
                return Err(ModelError::new(format!(
                    "row {row} of the map has {width} cells, but row 0 has {expected}; fill gaps with #"
                )));
            }
        }
        Ok(cells)
    }

    fn find_states_with(&self, symbol: char) -> Vec<usize> {
        (0..self.symbols.len()).filter(|&state| self.symbols[state] == symbol).collect()
    }
}

impl Rover {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let cells = Cells::parse(&self.map)?;
        let done = cells.coordinates.len();
        let exits = [
            ('G', "goal", self.goal_reward),
            ('X', "crater", self.crater_reward),
            ('R', "sample", self.sample_reward),
        ];
        let mut builder = Builder::new(Sense::Maximize);
        for (state, &[row, column]) in cells.coordinates.iter().enumerate() {
            builder.check_growth(0)?;
            let exit = exits.iter().find(|(symbol, ..)| *symbol == cells.symbols[state]);
            let successors = MOVES.map(|[down, right]| {
                cells.coordinates.binary_search(&[row + down, column + right]).unwrap_or(state)
            });
            for action in 0..MOVES.len() {
                let mut pair = builder.pair(state, action);
                if let Some(&(.., reward)) = exit {
                    pair.reward(reward).outcome(done, 1.0);
                    continue;
                }
                pair.reward(self.step_reward);
                for (direction, &next) in successors.iter().enumerate() {
                    pair.outcome(next, if direction == action { 1.0 - self.slip } else { self.slip / 3.0 });
                }
            }
        }
        let sets = exits
            .map(|(symbol, name, _)| StateSet { name: name.into(), states: cells.find_states_with(symbol) });
        let starts = cells.find_states_with('S');
        *builder.terminal(done).labels() = Labels {
            action_names: to_names(&["north", "east", "south", "west"]),
            sets: sets.into_iter().filter(|set| !set.states.is_empty()).collect(),
            start: starts.iter().map(|&state| (state, 1.0 / starts.len() as f64)).collect(),
            discount: Some(self.discount),
            ..build_grid_labels(["row", "column"], &cells.coordinates)
        };
        builder.build()
    }
}
