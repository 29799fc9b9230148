//! The invariants that every fuzz target checks.

use certmdp_io::{LoadOptions, SaveOptions, Target, read, write};

/// Reading `input` does not panic, an error has no control characters, and a model round-trips.
pub fn check_invariants(input: &[u8]) {
    let is_bit_set = |bit: usize| input.len() >> bit & 1 == 1;
    let options = LoadOptions {
        rewards_optional: true,
        fully_observed: true,
        normalize: is_bit_set(0),
        implicit_terminals: is_bit_set(1),
        minimize: is_bit_set(2),
        ..LoadOptions::default()
    };
    let mdp = match read(input, &options) {
        Ok(loaded) => loaded.mdp,
        Err(error) => return assert!(!error.to_string().contains(|c: char| c.is_control() && c != '\n')),
    };
    if mdp.count_nonzeros() > 1000 {
        return;
    }
    let target = Target::of_ending(["drn", "pexp", "umb", "npz"][input.len() / 8 % 4]).ok();
    let mut written = Vec::new();
    write(&mut written, &mdp, &SaveOptions { target, ..SaveOptions::default() }).unwrap();
    let actual = read(&written[..], &LoadOptions::default()).unwrap().mdp;
    assert_eq!((actual.n_states(), actual.count_nonzeros()), (mdp.n_states(), mdp.count_nonzeros()));
    assert_eq!(actual.sense(), mdp.sense());
}
