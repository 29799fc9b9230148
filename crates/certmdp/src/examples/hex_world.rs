use std::fmt;
use std::str::FromStr;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example, validate_parameter};
use super::{build_grid_labels, check_size, to_names};
use crate::{Builder, Labels, Mdp, ModelError, Sense};

example! {
    /// A walk over hexagonal tiles that slips sideways, towards tiles that pay.
    ///
    /// States are the tiles, in the order given, then "done". Any action in a tile with a reward pays it and
    /// ends the process. A move off the map stays put.
    HexWorld = "hex-world" {
        /// `standard`, `straight-line`, or axial coordinates with rewards, as in `0,0 1,0 1,1:10`.
        tiles: Tiles = Tiles::Standard => ..,
        /// The probability of moving in one of the two neighbouring directions.
        slip: f64 = 0.3 => PROBABILITY,
        /// The reward for a move off the map.
        bump_reward: f64 = -1.0 => AMOUNT,
        /// The discount factor stored with the model.
        discount: f64 = 0.9 => DISCOUNT,
    }
}

/// The map of a [`HexWorld`].
#[derive(Clone, Debug, PartialEq)]
pub enum Tiles {
    /// 24 tiles, of which three pay 5, -10 and 10.
    Standard,
    /// 7 tiles in a row, of which the last pays 10.
    StraightLine,
    /// Any others.
    Listed(Vec<Tile>),
}

/// One tile of a [`HexWorld`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    /// Its axial coordinates: steps east, and steps north-east.
    pub place: [i32; 2],
    /// What it pays, if the process ends there.
    pub reward: Option<f64>,
}

const STANDARD: &str = "0,0 1,0 2,0:-10 3,0 0,1:5 1,1 2,1 -1,2 0,2 1,2 2,2 3,2 4,2 5,2 6,2 7,2 8,2 \
    4,1 5,0 6,0 7,0 7,1 8,1 9,0:10";
const STRAIGHT_LINE: &str = "0,0 1,0 2,0 3,0 4,0 5,0 6,0:10";
const MOVES: [[i64; 2]; 6] = [[1, 0], [0, 1], [-1, 1], [-1, 0], [0, -1], [1, -1]];

fn parse_tiles(text: &str) -> Result<Vec<Tile>, ModelError> {
    let parse_tile = |token: &str| {
        let (position, reward) =
            token.split_once(':').map_or((token, None), |(position, reward)| (position, Some(reward)));
        let (east, north_east) = position.split_once(',')?;
        let reward = reward.map(str::parse).transpose().ok()?;
        Some(Tile { place: [east.parse().ok()?, north_east.parse().ok()?], reward })
    };
    let parse_error = |token| {
        ModelError::new(format!(
            "{token:?} is not a tile; write standard, straight-line, or tiles such as \"0,0 1,0 1,1:10\""
        ))
    };
    text.split_whitespace().map(|token| parse_tile(token).ok_or_else(|| parse_error(token))).collect()
}

impl FromStr for Tiles {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        match text {
            "standard" => Ok(Self::Standard),
            "straight-line" => Ok(Self::StraightLine),
            _ => parse_tiles(text).map(Self::Listed),
        }
    }
}

impl fmt::Display for Tiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let token = |&Tile { place: [east, north_east], reward }| {
            format!("{east},{north_east}{}", reward.map(|reward| format!(":{reward}")).unwrap_or_default())
        };
        match self {
            Self::Standard => f.write_str("standard"),
            Self::StraightLine => f.write_str("straight-line"),
            Self::Listed(tiles) => f.write_str(&tiles.iter().map(token).collect::<Vec<_>>().join(" ")),
        }
    }
}

impl HexWorld {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let tiles = match &self.tiles {
            Tiles::Standard => &parse_tiles(STANDARD)?,
            Tiles::StraightLine => &parse_tiles(STRAIGHT_LINE)?,
            Tiles::Listed(tiles) => tiles,
        };
        let done = tiles.len();
        check_size(6.0 * done as f64, 18.0 * done as f64, "the number of tiles")?;
        if tiles.is_empty() {
            return Err(ModelError::new("there are no tiles; write them as in \"0,0 1,0 1,1:10\""));
        }
        let coordinates: Vec<_> = tiles.iter().map(|tile| tile.place.map(i64::from)).collect();
        let mut tile_indices = IndexSet::with_hasher(RandomState::default());
        if let Some([east, north_east]) = coordinates.iter().find(|&&position| !tile_indices.insert(position))
        {
            return Err(ModelError::new(format!("the tile {east},{north_east} is given twice; keep one")));
        }

        let mut builder = Builder::new(Sense::Maximize);
        for (state, (tile, [east, north_east])) in tiles.iter().zip(&coordinates).enumerate() {
            builder.check_growth(0)?;
            for action in 0..MOVES.len() {
                let mut pair = builder.pair(state, action);
                if let Some(reward) = tile.reward {
                    validate_parameter("the reward of a tile", &reward, AMOUNT)?;
                    pair.reward(reward).outcome(done, 1.0);
                    continue;
                }
                for (turn, probability) in [(0, 1.0 - self.slip), (1, self.slip / 2.0), (5, self.slip / 2.0)]
                {
                    let [across, up] = MOVES[(action + turn) % MOVES.len()];
                    match tile_indices.get_index_of(&[east + across, north_east + up]) {
                        Some(next) => pair.outcome(next, probability),
                        None => pair.paid_outcome(state, probability, self.bump_reward),
                    };
                }
            }
        }
        *builder.terminal(done).labels() = Labels {
            action_names: to_names(&["east", "north-east", "north-west", "west", "south-west", "south-east"]),
            discount: Some(self.discount),
            ..build_grid_labels(["east", "north_east"], &coordinates)
        };
        builder.build()
    }
}
