//! The built-in examples as models: sizes, labels, parameters and errors.

use certmdp::examples::{self, Garnet, HexWorld, Inventory, Rover, Scheduler, Tiles};
use certmdp::{Mdp, Sense};

fn build(name: &str, assignments: &[(&str, &str)]) -> Mdp {
    examples::find(name).unwrap().build(assignments).unwrap()
}

fn collect_pairs(mdp: &Mdp) -> Vec<(f64, Vec<(usize, f64)>)> {
    (0..mdp.n_pairs()).map(|pair| (mdp.reward(pair), mdp.outcomes(pair).collect())).collect()
}

#[test]
fn defaults_have_the_stated_sizes() {
    let sizes: Vec<_> = examples::ALL
        .iter()
        .map(|example| (example.name, example.build(&[]).unwrap()))
        .map(|(name, mdp)| (name, mdp.n_states(), mdp.n_pairs(), mdp.labels().discount.unwrap()))
        .collect();
    let expected = [
        ("drone", 2, 4, 0.9),
        ("factory", 2, 4, 0.9),
        ("rover", 19, 73, 0.9),
        ("hex-world", 25, 145, 0.9),
        ("contraction", 2, 4, 0.9),
        ("bridge-deck", 6, 24, 0.97),
        ("maintenance", 5, 16, 0.95),
        ("scheduler", 49, 127, 0.99),
        ("sailing", 7056, 45824, 1.0),
        ("bus-engine", 90, 180, 0.9999),
        ("forest", 3, 6, 0.9),
        ("inventory", 21, 231, 0.95),
        ("garnet", 1000, 5000, 0.99),
    ];
    assert_eq!(sizes, expected);
}

#[test]
fn every_parameter_reads_its_own_default_and_changes_the_model() {
    for example in examples::ALL {
        let default_model = example.build(&[]).unwrap();
        for parameter in example.parameters() {
            let same = example.build(&[(parameter.name, &parameter.default)]).unwrap();
            assert_eq!(
                collect_pairs(&same),
                collect_pairs(&default_model),
                "{} {}",
                example.name,
                parameter.name
            );
            let other = ["0.5", "0.25", "11", "S.G", "straight-line"]
                .iter()
                .find_map(|value| example.build(&[(parameter.name, value)]).ok())
                .unwrap();
            let differs = collect_pairs(&other) != collect_pairs(&default_model)
                || other.labels() != default_model.labels();
            assert!(differs, "{} ignores {}", example.name, parameter.name);
        }
    }
}

#[test]
fn extreme_parameters_give_a_model_or_an_error() {
    for example in examples::ALL {
        for parameter in example.parameters() {
            for value in ["nan", "inf", "", "1e400", "-1e300", "99999999999999999999999"] {
                assert!(example.build(&[(parameter.name, value)]).is_err(), "{} = {value}", parameter.name);
            }
            let boundary_results = ["0", "1", "2"].map(|value| example.build(&[(parameter.name, value)]));
            for error in boundary_results.iter().filter_map(|built| built.as_ref().err()) {
                assert_eq!(error.state, None, "a parameter got past its check: {error}");
            }
        }
    }
}

#[test]
fn errors_name_the_cause() {
    let cases: &[(_, &[_], _)] = &[
        ("drone", &[("drain", "1.5")], "drain must be a number from 0 to 1, not 1.5"),
        ("drone", &[("discount", "90%")], "at least 0 and below 1, not \"90%\""),
        ("drone", &[("drian", "0.5")], "no parameter \"drian\"; choose from delivery_reward"),
        ("drone", &[("drain", "0.1"), ("drain", "0.2")], "drain is set twice"),
        ("forest", &[("states", "2.5")], "states must be a whole number from 2 to"),
        ("rover", &[("map", "..G/..")], "row 1 of the map has 2 cells, but row 0 has 3"),
        ("rover", &[("map", "..G/.o.")], "'o' in cell (1, 1)"),
        ("rover", &[("map", "##")], "no open cell"),
        ("hex-world", &[("tiles", "0,0 1;0")], "\"1;0\" is not a tile"),
        ("hex-world", &[("tiles", "0,0 0,0:1")], "the tile 0,0 is given twice"),
        ("hex-world", &[("tiles", "0,0:nan")], "the reward of a tile must be"),
        ("garnet", &[("states", "4")], "set successors to at most 4"),
        ("garnet", &[("states", "50000000"), ("actions", "50000000")], "state-action pairs"),
        ("garnet", &[("states", "1000000"), ("successors", "1000000")], "5000000000000 probabilities"),
        ("scheduler", &[("queue_cap", "100000"), ("batch_cap", "100000")], "lower queue_cap or batch_cap"),
    ];
    for (name, assignments, expected) in cases {
        let message = examples::find(name).unwrap().build(assignments).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
    assert!(examples::find("drones").unwrap_err().message.contains("choose from drone, factory"));
    assert!(Rover { slip: f64::NAN, ..Rover::default() }.build().is_err());
}

#[test]
fn hyphens_and_underscores_are_equivalent() {
    assert_eq!(build("hex_world", &[("bump-reward", "-2")]).reward(3), -2.0);
}

#[test]
fn a_map_may_be_typed_in_several_ways() {
    let typed = build("rover", &[("map", ". . . . G\r\n. # . . X\r\n. # . . .\r\nR . . . .\r\n")]);
    assert_eq!(collect_pairs(&typed), collect_pairs(&build("rover", &[])));
    let mdp = build("rover", &[("map", "S#G/S..")]);
    let labels = mdp.labels();
    assert_eq!(labels.start, [(0, 0.5), (2, 0.5)]);
    assert_eq!((&*labels.sets[0].name, &labels.sets[0].states[..]), ("goal", &[1][..]));
    assert_eq!([1, 5].map(|state| labels.state_name(state)), ["(0, 2)", "done"]);
    assert_eq!(labels.coordinates.as_ref().unwrap().of(5), None);
    assert!(mdp.is_terminal(5));
}

#[test]
fn tiles_round_trip_through_text() {
    let text = "0,0 -1,1 2147483647,0:2.5";
    let tiles: Tiles = text.parse().unwrap();
    assert_eq!(tiles.to_string(), text);
    assert_eq!(HexWorld { tiles, ..HexWorld::default() }.build().unwrap().n_states(), 4);
}

#[test]
fn garnet_successors_are_distinct_and_uniform() {
    for (states, successors) in [(40, 40), (40, 20), (40, 5)] {
        let garnet = Garnet { states, actions: 500, successors, ..Garnet::default() };
        let mdp = garnet.build().unwrap();
        assert_eq!(collect_pairs(&mdp), collect_pairs(&garnet.build().unwrap()));
        let mut visit_counts = vec![0.0; states];
        for (_, row) in collect_pairs(&mdp) {
            assert_eq!(row.len(), successors);
            row.iter().for_each(|&(next, _)| visit_counts[next] += 1.0);
        }
        let mean = 500.0 * successors as f64;
        assert!(
            visit_counts.iter().all(|visit_counts: &f64| (visit_counts - mean).abs() < 5.0 * mean.sqrt()),
            "{visit_counts:?}"
        );
    }
}

#[test]
fn inventory_shares_rows_and_accounts_for_all_demand() {
    let shop = Inventory { unit_cost: 0.0, order_cost: 0.0, holding_cost: 0.0, ..Inventory::default() };
    let mdp = shop.build().unwrap();
    assert_eq!(mdp.n_rows(), 21);
    for (pair, lost) in mdp.measures()[0].amounts.iter().enumerate() {
        assert!((mdp.reward(pair) / shop.price + lost - shop.mean_demand).abs() < 1e-12);
    }
    let (left, unsold) = mdp.outcomes(mdp.find_pair(1, 2).unwrap()).last().unwrap();
    assert!(left == 3 && (unsold - (-5.0f64).exp()).abs() < 1e-16);
}

#[test]
fn the_scheduler_conserves_requests_at_any_caps() {
    let server = Scheduler { queue_cap: 3, batch_cap: 700, ..Scheduler::default() };
    let mdp = server.build().unwrap();
    assert_eq!((mdp.n_states(), mdp.sense()), (4 * 701, Sense::Minimize));
    let [requests, completions, drops, _] = mdp.measures() else { panic!("four measures") };
    for pair in 0..mdp.n_pairs() {
        let next: f64 = mdp.outcomes(pair).map(|(next, p)| p * (next / 701 + next % 701) as f64).sum();
        let expected =
            requests.amounts[pair] + server.arrival - completions.amounts[pair] - drops.amounts[pair];
        assert!((next - expected).abs() < 1e-9, "pair {pair}: {next} against {expected}");
    }
}
