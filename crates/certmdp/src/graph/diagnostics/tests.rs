use super::*;
use crate::examples::{Forest, Inventory, Rover};
use crate::{Builder, Sense};

#[test]
fn a_disconnected_cell_is_unreachable_and_a_dead_end() {
    let mdp = Rover { map: "S.G#..".into(), ..Rover::default() }.build().unwrap();
    assert_eq!(unreachable_states(&mdp), [3, 4]);
    assert_eq!(dead_ends(&mdp), [3, 4]);
}

#[test]
fn without_start_or_terminals_only_adjacent_states_are_checked() {
    let mut builder = Builder::new(Sense::Maximize);
    builder.pair(0, 0).outcome(0, 0.5).outcome(1, 0.5).outcome(2, 0.0);
    builder.pair(1, 0).outcome(1, 1.0);
    builder.pair(1, 1).reward(f64::NEG_INFINITY).outcome(0, 1.0);
    builder.pair(2, 0).outcome(1, 1.0);
    let mdp = builder.build().unwrap();
    assert_eq!(unreachable_states(&mdp), [0, 2]);
    assert_eq!(dead_ends(&mdp), [1]);
}

#[test]
fn a_shared_row_gives_edges_from_every_state_that_uses_it() {
    let mdp = Inventory { mean_demand: 0.0, capacity: 3, ..Inventory::default() }.build().unwrap();
    assert_eq!(mark_states_with_predecessors(&mdp), [false, true, true, true]);
    assert_eq!(unreachable_states(&mdp), [0; 0]);
    assert_eq!(dead_ends(&mdp), [3]);
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    let forest = Forest { states: 300_000, ..Forest::default() };
    assert_eq!(unreachable_states(&forest.build().unwrap()), [0; 0]);
    assert_eq!(unreachable_states(&Forest { fire: 1.0, ..forest }.build().unwrap()).len(), 299_999);
    let corridor = Rover { map: ".".repeat(100_000) + "G", ..Rover::default() };
    assert_eq!(dead_ends(&corridor.build().unwrap()), [0; 0]);
}
