//! The text formats of Storm and PRISM.

use certmdp::Sense;
use certmdp_io::{Format, LoadOptions, Loaded, load, read};
use tempfile::TempDir;

use crate::{assert_contains_all, format_csv, read_csv_rows, read_error_message, read_model};

pub(crate) const DRN: &str = "// a comment\n@type: MDP\n@parameters\n\n@reward_models\ntime energy \n@nr_states\n3\n\
    @nr_choices\n4\n@model\nstate 0 [1, 0] init \"two words\"\n//[!on\t& x=4]\n\taction go [2, 0.5]\n\t\t1 : 1/2\n\
    \t\t0 : 0.25 // rare\n\t\t1 : 2.5e-1\n\taction go []\n\t\t2 : 1\nstate 1 goal\n//[on\t& x=-1]\n\
    \taction __NOLABEL__ [0, 3]\n\t\t2 : 1\nstate 2 goal\n//[on\t& x=0]\n\taction __NOLABEL__\n\t\t2 : 1\n";

pub(crate) const PEXP: &str = "# Transitions (MDP)\n3 3 4\n0 0 1 3/4 go\n0 0 0 .25 go\n0 1 2 1\n1 0 2 1 go\n\n\
    # States\n(x,on)\n0:(4,false)\n1:(5,true)\n2:(6,true)\n# Labels\n0=\"init\" 1=\"goal\"\n1: 0 1\n\
    # Reward structure \"time\"\n# State rewards\n3 1\n0 2\n# Reward structure \"time\"\n# Transition rewards\n3 3 2\n\
    0 0 0 5\n0 0 1 5\n";

fn options_with_reward(name: &str) -> LoadOptions {
    LoadOptions { reward: Some(name.into()), ..LoadOptions::default() }
}

fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(directory.path().join(name), text).unwrap());
    directory
}

fn list_rewards(Loaded { mdp, .. }: Loaded) -> Vec<f64> {
    (0..mdp.n_pairs()).map(|pair| mdp.reward(pair)).collect()
}

#[test]
fn drn_gives_measures_sets_and_coordinates_with_any_line_ending() {
    for line_ending in ["\n", "\r\n", "\r"] {
        let mdp = read(DRN.replace('\n', line_ending).as_bytes(), &options_with_reward("time")).unwrap().mdp;
        let table = "state,action,next_state,probability,reward,time,energy,state:on,state:x\n\
            \"(0, 4)\",go,\"(0, 4)\",0.25,3,3,0.5,0,4\n\"(0, 4)\",go,\"(1, -1)\",0.75,3,3,0.5,0,4\n\
            \"(0, 4)\",go#2,\"(1, 0)\",1,1,1,0,0,4\n\"(1, -1)\",0,\"(1, 0)\",1,0,0,3,1,-1\n\"(1, 0)\",,,,,,,1,0\n";
        assert_eq!(format_csv(&mdp), table);
        let sets: Vec<_> = mdp.labels().sets.iter().map(|set| (&*set.name, &set.states[..])).collect();
        assert_eq!(sets, [("init", &[0][..]), ("two words", &[0]), ("goal", &[1, 2])]);
        assert_eq!(mdp.labels().start, [(0, 1.0)]);
    }
}

#[test]
fn several_reward_models_require_a_selection() {
    let error = read(DRN.as_bytes(), &LoadOptions::default()).unwrap_err();
    assert_contains_all(&error.to_string(), &["\"time\", \"energy\""]);
    assert_eq!(error.options(), ["reward"]);
    assert_contains_all(
        &read(DRN.as_bytes(), &options_with_reward("tim")).unwrap_err().to_string(),
        &["choose from \"time\""],
    );
    let without_objective =
        read(DRN.as_bytes(), &LoadOptions { rewards_optional: true, ..LoadOptions::default() }).unwrap();
    assert_eq!(
        (
            without_objective.has_rewards,
            without_objective.mdp.measures().len(),
            list_rewards(without_objective)
        ),
        (false, 2, vec![0.0; 4])
    );
    let costs =
        read(DRN.as_bytes(), &LoadOptions { minimize: true, ..options_with_reward("energy") }).unwrap();
    assert_eq!((costs.mdp.sense(), list_rewards(costs)), (Sense::Minimize, vec![0.5, 0.0, 3.0, 0.0]));
}

#[test]
fn a_reward_model_without_a_name_keeps_its_position() {
    let text = DRN.replace("time energy ", " energy ");
    assert_eq!(list_rewards(read(text.as_bytes(), &options_with_reward("rew0")).unwrap())[0], 3.0);
    assert_eq!(list_rewards(read(text.as_bytes(), &options_with_reward("energy")).unwrap())[0], 0.5);
}

#[test]
fn placeholders_are_substituted() {
    let text =
        DRN.replace("@nr_states", "@placeholders\n$half : 1/2\n@nr_states").replace("1 : 1/2", "1 : $half");
    assert_eq!(
        read(text.as_bytes(), &options_with_reward("time")).unwrap().mdp.outcomes(0).last(),
        Some((1, 0.75))
    );
}

#[test]
fn invalid_drn_reports_the_cause() {
    for (from, to, parts) in [
        ("MDP", "CTMC", &["line 2", "CTMC"][..]),
        ("MDP", "Markov Automaton", &["Markov automaton"]),
        ("@parameters\n", "@parameters\np q", &["parametric"]),
        ("1/2", "[0.4, 0.6]", &["line 15", "interval"]),
        ("\n3\n", "\n1000000000000\n", &["line 8", "limit"]),
        ("\n3\n", "\n2000000000\n", &["declares 2000000000 states, but the file has 3"]),
        ("\n4\n", "\n5\n", &["truncated"]),
        ("1 : 1/2", "3 : 1/2", &["line 15", "\"3\""]),
        ("1 : 1/2", "1 : 0,5", &["line 15", "\",5\""]),
        ("state 1", "state 2", &["expected state 1"]),
        ("2 : 1\n", "2 : 0.5\n", &["action go#2: the probabilities sum to 0.5", "(1, -1), action 0"]),
        ("2.5e-1", "0.5\n1 : -0.25", &["-0.25"]),
    ] {
        let error = read(DRN.replace(from, to).as_bytes(), &options_with_reward("time")).unwrap_err();
        assert_contains_all(&error.to_string(), parts);
    }
}

#[test]
fn a_choice_earns_its_transition_reward_once() {
    let loaded = read_model(PEXP);
    let labels = loaded.mdp.labels().clone();
    assert_eq!(
        (loaded.format, &labels.start[..], &*labels.state_name(1)),
        (Format::Prism, &[(1, 1.0)][..], "(5, 1)")
    );
    assert!(loaded.mdp.is_terminal(2));
    assert_eq!(list_rewards(loaded), [7.0, 2.0, 0.0, 0.0]);
}

#[test]
fn a_deadlock_with_a_state_reward_is_absorbing() {
    let loaded = read_model(PEXP.replace("3 1\n0 2", "3 1\n2 9"));
    assert_contains_all(&loaded.notes[0], &["absorbing"]);
    assert_eq!(loaded.mdp.outcomes(3).collect::<Vec<_>>(), [(2, 1.0)]);
    assert_eq!(list_rewards(loaded), [5.0, 0.0, 0.0, 9.0]);
}

#[test]
fn every_grammar_of_transitions_gives_the_same_model() {
    let expected = "0,0,0,0.25,0\n0,0,1,0.75,0\n1,,,,\n";
    for text in [
        "2 1 2\n0 0 0 0.25\n0 0 1 0.75",
        "2 2\n0 0 0.25 a\n0 1 0.75 b\n",
        "2 1 2\n0 0.25:0 3/4:1\n",
        "mdp\n\n0 0 1 0.75\n\t0  0 0 0.25 \n",
        "DTMC\n0 0 0.25\n0 1 0.75\n1 1 1\n",
    ] {
        assert_eq!(read_csv_rows(text), expected, "{text}");
    }
}

#[test]
fn invalid_explicit_files_report_the_cause() {
    for (text, part) in [
        ("ctmc\n0 1 2\n", "CTMC"),
        ("ma\n0 0 1 2\n", "Markov automaton"),
        ("2 2\n0 1 2\n1 0 3\n", "Are they rates?"),
        ("1000000000000 1 1\n", "limit"),
        ("2000000000 1 1\n0 0 0 1\n", "limit is 1000000"),
        ("mdp\n0 0 2000000000 1\n", "limit is 1000000"),
        ("2 2 3\n0 0 0 1\n1 0 1 1\n", "truncated"),
        ("2 2 2\n1 0 0 1\n0 0 1 1\n", "out of order"),
        ("# State rewards\n2 1\n0 1\n", "name the .tra file"),
        (&PEXP.replace("0 0 1 5", "0 0 2 5"), "no transition to state 2"),
    ] {
        assert_contains_all(&read_error_message(text), &[part]);
    }
}

#[test]
fn companions_are_found_by_their_stem_or_named() {
    let directory = create_directory(&[
        ("m.tra", "2 2 2\n0 0 1 1\n1 0 0 1\n"),
        ("m.lab", "0=\"init\" 1=\"goal\"\n0: 0\n1: 1\n"),
        ("m1.srew", "# Reward structure: \"time\"\n2 1\n0 1\n"),
        ("m1.trew", "2 2 1\n1 0 0 4\n"),
        ("m2.srew", "2 1\n1 8\n"),
        ("m30.tra", "1 1\n0 0 1\n"),
        ("m30.srew", "1 1\n0 5\n"),
        ("other.srew", "3 0\n"),
    ]);
    let path = |name: &str| directory.path().join(name);
    let open = |options: LoadOptions| load(path("m.tra"), &options).map_err(|error| error.to_string());
    assert_contains_all(
        &open(LoadOptions::default()).unwrap_err(),
        &["2 reward models: \"time\", \"rew1\";"],
    );
    assert_eq!(list_rewards(open(options_with_reward("time")).unwrap()), [1.0, 4.0]);
    let named = |names: &[&str]| LoadOptions {
        companions: names.iter().copied().map(path).collect(),
        ..LoadOptions::default()
    };
    let mixed = open(named(&["m2.srew", "m1.trew"])).unwrap();
    assert_eq!((mixed.mdp.labels().sets.len(), list_rewards(mixed)), (2, vec![0.0, 12.0]));
    assert_contains_all(&open(named(&["other.srew"])).unwrap_err(), &["other.srew:1: ", "another model"]);
    assert_contains_all(&open(named(&["absent.lab"])).unwrap_err(), &["absent.lab"]);
}

#[test]
fn storms_rewards_belong_to_single_transitions() {
    let directory = create_directory(&[
        ("m.tra", "mdp\n0 0 0 0.25\n0 0 1 0.75\n"),
        ("m.lab", "#DECLARATION\ninit done\n#END\n0 init\n1 done\n"),
        ("m.flip.state.rew", "0 1\n"),
        ("m.flip.trans.rew", "0 0 1 4\n"),
    ]);
    let loaded = load(directory.path().join("m.tra"), &options_with_reward("flip")).unwrap();
    assert_eq!((loaded.format, &loaded.mdp.labels().sets[1].states[..]), (Format::Storm, &[1][..]));
    assert_eq!(list_rewards(loaded), [4.0, 0.0]);
}

#[test]
fn mdpsolver_has_its_rewards_in_a_second_table() {
    let transitions = "stateFrom,action,stateTo,probability\n0,0,1,1\n0,1,0,1\n1,0,0,1\n";
    let directory = create_directory(&[
        ("transitions.csv", transitions),
        ("rewards.csv", "stateFrom,action,reward\n1,0,3\n0,0,1\n0,1,2\n"),
        ("bad.csv", "stateFrom,action,reward\n0,0,one\n"),
    ]);
    let path = directory.path().join("transitions.csv");
    assert_eq!(list_rewards(load(&path, &LoadOptions::default()).unwrap()), [1.0, 2.0, 3.0]);
    let options =
        LoadOptions { companions: vec![directory.path().join("bad.csv")], ..LoadOptions::default() };
    assert_contains_all(
        &load(&path, &options).unwrap_err().to_string(),
        &["line 2 of the file of rewards", "\"one\""],
    );
    assert_contains_all(&read_error_message(transitions), &["companion"]);
    assert_contains_all(
        &read(PEXP.as_bytes(), &LoadOptions { outcome: Some(0), ..LoadOptions::default() })
            .unwrap_err()
            .to_string(),
        &["does not apply"],
    );
}
