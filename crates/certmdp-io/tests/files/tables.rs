//! The rules of the table format.

use certmdp::{Objective, Sense, Settings};
use certmdp_io::Cell::{Blank, Number, Text};
use certmdp_io::{LoadOptions, TableBuilder, read};

use crate::{DRONE, HEADER, assert_contains_all, format_csv, read_csv_rows, read_error_message, read_model};

fn format_table(rows: &str) -> String {
    format!("{HEADER}{rows}")
}

#[test]
fn the_drone_has_its_known_values() {
    let drone = read_model(DRONE);
    let solution = certmdp::solve(&drone.mdp, Objective::Discounted(0.9), &Settings::default()).unwrap();
    assert!(
        (solution.values[0] - 4100.0 / 59.0).abs() < 1e-6
            && (solution.values[1] - 3600.0 / 59.0).abs() < 1e-6
    );
    assert_eq!((format_csv(&drone.mdp).as_str(), drone.notes.len()), (DRONE.replace('\r', "").as_str(), 0));
}

#[test]
fn rows_come_in_any_order_and_repeated_outcomes_add_up() {
    let rows = "b,go,a,0.25,8\na,stay,a,1,1\nb,go,b,0.5,0\na,go,b,1,2\nb,go,a,0.25,4\n";
    let mdp = read_model(format_table(rows)).mdp;
    assert!(mdp.outcomes(0).eq([(0, 0.5), (1, 0.5)]) && mdp.reward(0) == 3.0);
    assert_eq!(
        read_csv_rows(format_table(rows)),
        "b,go,a,0.25,8\nb,go,b,0.5,0\nb,go,a,0.25,4\na,go,b,1,2\na,stay,a,1,1\n"
    );
}

#[test]
fn numbered_states_and_actions_are_in_numeric_order() {
    let mdp = read_model(format_table("10,2,-1,1,0\n9,1,10.0,1,0\n-1,1,9,1,0\n")).mdp;
    assert_eq!(mdp.labels().state_names.as_ref().unwrap(), &["-1", "9", "10"]);
    assert_eq!(mdp.labels().action_names.as_ref().unwrap(), &["1", "2"]);
    assert_eq!(read_model(format_table("1,0,0,1,0\n0,0,1,1,0\n")).mdp.labels().state_names, None);
    assert_eq!(read_model(format_table("2000000000,0,2000000000,1,0\n")).mdp.n_states(), 1);
    let named = read_model(format_table("10,a,007,1,0\n007,a,7,1,0\n7\n")).mdp;
    assert_eq!(named.labels().state_names.as_ref().unwrap(), &["10", "007", "7"]);
}

#[test]
fn unconditional_amounts_add_to_those_of_outcomes() {
    let text = "state,action,next_state,probability,cost,energy,remark\n\
                a,go,,,10,1,fee\na,go,a,0.75,,0\na,go,end,0.25,,8,rare\nend\n";
    let loaded = read_model(text);
    let mdp = &loaded.mdp;
    assert_eq!((mdp.sense(), mdp.reward(0), mdp.is_terminal(1)), (Sense::Minimize, 10.0, true));
    assert_eq!((mdp.measures().len(), &mdp.measures()[0].amounts[..]), (1, &[3.0, 0.0][..]));
    assert_contains_all(&loaded.notes[0], &["\"remark\"", "ignored"]);
}

#[test]
fn an_infinitely_bad_reward_makes_an_action_unavailable() {
    assert_eq!(read_csv_rows(format_table("a,x,a,1,-inf\na,y,a,1,1\na,z,,,-inf\n")), "a,y,a,1,1\n");
}

#[test]
fn blank_rewards_count_as_zero_with_a_note() {
    let loaded = read_model(format_table("a,x,a,1,2\na,y,a,1,\n"));
    assert_eq!(loaded.mdp.reward(1), 0.0);
    assert_contains_all(&loaded.notes[0], &["counts as 0", "line 3"]);
}

#[test]
fn errors_report_the_cause_and_line() {
    for (rows, parts) in [
        (
            "a,x,a,0.5,3\na,x,b,0.5,\nb\n",
            &["line 3: state a, action x", "blank here but filled in line 2"][..],
        ),
        ("a,x,a,0.6,0\na,x,a,0.6,0\n", &["line 2: state a, action x", "sum to 1.2"]),
        ("a,x,a,1,0\na,y,a,0,0\n", &["line 3: state a, action y", "above 0"]),
        ("a,x,a,1,0\na,y,,,4\n", &["line 3: state a, action y", "no row gives it a next state"]),
        ("a,x,a,-0.5,0\n", &["line 2", "-0.5"]),
        ("a,x,a,1,nan\n", &["line 2", "not a number"]),
        ("a,x,a,1,inf\n", &["line 2", "or -inf"]),
        ("a,x,a,1,-1e999\n", &["line 2", "not a number"]),
        ("a,x,a,1,-inf\n", &["line 2: state a", "no available action"]),
        ("a,x,a,1,\n", &["the column reward is empty"]),
        ("a,x,a,,1\n", &["line 2", "probability is blank"]),
        ("a,x,a,1,1\n,y,a,1,1\n", &["line 3", "state is blank"]),
        ("a,x,a,1,1\na\n", &["line 3", "line 2 gives it an action"]),
        ("a,x,a,1,1\nSource: survey\n", &["line 3", "no row leads there"]),
        ("a,x,b,1,1\nb,,,,100\n", &["line 3", "worth 0"]),
        ("a,x,a,0,5,1\n", &["line 2", "column 6", "decimal comma"]),
        ("1000000000000,x,0,1,1\n0\n", &["line 2", "beyond the limit"]),
        ("0,x,1000000000000,1,1\n", &["line 2", "never occurs under state"]),
        ("", &["no rows"]),
    ] {
        assert_contains_all(&read_error_message(format_table(rows)), parts);
    }
    assert_contains_all(
        &read_error_message("state,action,next_state,probability,reward,cost\n"),
        &["line 1", "same role"],
    );
    assert_contains_all(
        &read_error_message("state,action,next_state,probabilty,cost\n"),
        &["no column probability", "spelling"],
    );
    assert_contains_all(
        &read_error_message(HEADER.replace('\n', &",more".repeat(257))),
        &["line 1", "limit of 256"],
    );
    let measure = "state,action,next_state,probability,cost,fuel\na,x,a,1,1,2\na,y,a,1,1,3\na,z,a,1,1,4 l\n";
    assert_contains_all(&read_error_message(measure), &["line 4", "the fuel \"4 l\""]);
}

#[test]
fn likely_typos_are_rejected_until_confirmed() {
    let missing = format_table("High,x,High,0.5,1\nHigh,x,Hihg,0.5,1\n");
    let error = read(missing.as_bytes(), &LoadOptions::default()).unwrap_err();
    assert_contains_all(&error.to_string(), &["line 3", "Did you mean \"High\"?", "implicit_terminals"]);
    assert_eq!(error.options(), ["implicit_terminals"]);
    let options = LoadOptions { implicit_terminals: true, ..LoadOptions::default() };
    assert!(read(missing.as_bytes(), &options).unwrap().mdp.is_terminal(1));

    let cased = format_table("Été,x,été,1,1\nété,X,Été,1,1\n");
    let error = read(cased.as_bytes(), &options).unwrap_err();
    assert_contains_all(&error.to_string(), &["state \"été\" differs only in case", "action \"X\" differs"]);
    assert_eq!(error.options(), ["case_sensitive"]);
    let options = LoadOptions { case_sensitive: true, ..LoadOptions::default() };
    assert_eq!(read(cased.as_bytes(), &options).unwrap().mdp.n_states(), 2);
}

#[test]
fn normalizing_turns_counts_into_probabilities() {
    let options = LoadOptions { normalize: true, ..LoadOptions::default() };
    let mdp = read(format_table("a,x,a,3,0\na,x,b,1,8\nb\n").as_bytes(), &options).unwrap().mdp;
    assert_eq!((mdp.outcomes(0).collect::<Vec<_>>(), mdp.reward(0)), (vec![(0, 0.75), (1, 0.25)], 2.0));
}

#[test]
fn at_most_20_errors_are_reported_together() {
    for probability in ["half", "0.5"] {
        let rows = |count| {
            format_table(&(0..count).map(|k| format!("{k},x,0,{probability},1\n")).collect::<String>())
        };
        assert_eq!(read_error_message(rows(20)).lines().filter(|line| line.starts_with("line ")).count(), 20);
        assert!(!read_error_message(rows(20)).contains("stopped"));
        assert_eq!(read_error_message(rows(500)).lines().nth(20), Some("stopped after 20 problems"));
    }
}

#[test]
fn messages_hold_no_control_characters() {
    assert_contains_all(
        &read_error_message(format_table("a\x1b[2J,x,a\x1b[2J,0.5,1\n")),
        &["state a\\u{1b}[2J, action x"],
    );
}

#[test]
fn data_frames_follow_the_same_rules_by_row() {
    let build = |reward| {
        let header = ["State", "action", "next_state", "probability", "reward"];
        let mut frame = TableBuilder::new(&header, &LoadOptions::default())?;
        frame.row(0, [Number(1.0), Blank, Blank, Blank, Blank])?;
        frame.row(1, [Number(0.0), Text("go"), Text("1"), Number(1.0), Number(reward)])?;
        frame.finish()
    };
    assert_eq!(
        format_csv(&build(0.1 + 0.2).unwrap().mdp),
        format_table("0,go,1,1,0.30000000000000004\n1,,,,\n")
    );
    assert_contains_all(&build(f64::NAN).unwrap_err().to_string(), &["row 1: state 0, action \"go\"", "NaN"]);
}

#[test]
fn measures_that_look_like_settings_get_a_note() {
    let notes = |name| read_model(format!("{},{name}\na,x,a,1,1,1\n", HEADER.trim_end())).notes;
    assert_contains_all(&notes("Done")[0], &["\"Done\" is only a measure", "ends nothing"]);
    assert_contains_all(&notes("discount")[0], &["discounts nothing"]);
    assert!(notes("energy").is_empty());
}

#[test]
fn craam_has_implicit_terminals_and_alternative_models() {
    let text = "idstatefrom,idaction,idstateto,idoutcome,probability,reward\n1,1,2,0,1,5\n1,1,1,1,1,7\n";
    let open = |outcome| read(text.as_bytes(), &LoadOptions { outcome, ..LoadOptions::default() });
    assert_eq!(format_csv(&open(Some(0)).unwrap().mdp), format_table("1,1,2,1,5\n2,,,,\n"));
    assert_eq!(format_csv(&open(Some(1)).unwrap().mdp), format_table("1,1,1,1,7\n"));
    assert_eq!(open(None).unwrap_err().options(), ["outcome"]);
    assert_contains_all(&open(Some(2)).unwrap_err().to_string(), &["choose from 0, 1"]);
}

#[test]
fn unavailable_pairs_stay_unavailable_when_a_measure_is_optimised() {
    let text = "state,action,next_state,probability,reward,fuel\na,x,a,1,1,4\na,y,a,1,-inf,0\n";
    let options = LoadOptions { reward: Some("fuel".into()), minimize: true, ..LoadOptions::default() };
    let chosen = certmdp_io::choose_reward(read_model(text).mdp, &options).unwrap();
    for mdp in [read(text.as_bytes(), &options).unwrap().mdp, chosen] {
        assert_eq!((mdp.sense(), mdp.reward(0), mdp.n_available_pairs()), (Sense::Minimize, 4.0, 1));
    }
}

#[test]
fn conflicting_coordinates_are_rejected() {
    let text = format!("{},state:row\na,x,a,1,1,2\na,y,a,1,1,3\n", HEADER.trim_end());
    assert_contains_all(&read_error_message(text), &["state a", "differ in their coordinates"]);
}

/// The next state, the probability and the amounts of each outcome, in pair order.
fn list_all_outcomes(text: &str, options: &LoadOptions) -> Vec<(usize, f64, Vec<f64>)> {
    let (loaded, mut all) = (read(text.as_bytes(), options).unwrap(), Vec::new());
    assert!(loaded.notes.iter().all(|note| !note.contains("simulation")), "{:?}", loaded.notes);
    for pair in (0..loaded.mdp.n_pairs()).filter(|&pair| loaded.mdp.is_available(pair)) {
        loaded.mdp.for_each_outcome(pair, |next, p, amounts| all.push((next, p, amounts.to_vec())));
    }
    all
}

#[test]
fn outcomes_keep_their_order_and_their_own_amounts() {
    let text = "state,action,next_state,probability,reward,fuel,wear\n\
                1,go,1,0.5,3,1,7\n0,go,1,0.25,2,1,0\n0,go,1,0,9,9,9\n0,go,0,0.25,2,1,0\n0,go,1,0.5,6,1,0\n\
                0,go,,,-1,,\n1,go,0,0.5,3,2,7\n1,off,0,0.5,-inf,0,0\n1,off,1,0.2,1,0,0\n";
    let expected_outcomes = [
        (1, 0.25, [1, 1, 0]),
        (0, 0.25, [1, 1, 0]),
        (1, 0.5, [5, 1, 0]),
        (1, 0.5, [3, 1, 7]),
        (0, 0.5, [3, 2, 7]),
    ];
    let select_columns = |columns: &[usize]| {
        expected_outcomes
            .map(|(next, p, all)| (next, p, columns.iter().map(|&k| f64::from(all[k])).collect()))
    };
    assert_eq!(list_all_outcomes(text, &LoadOptions::default()), select_columns(&[0, 1, 2]));
    let by_fuel = LoadOptions { reward: Some("fuel".into()), ..LoadOptions::default() };
    let text = &text[..text.find("1,off").unwrap()];
    assert_eq!(list_all_outcomes(text, &by_fuel), select_columns(&[1, 0, 1, 2]));
}

#[test]
fn a_plain_table_keeps_outcomes_only_for_their_order() {
    let sorted = format_table("0,go,0,0.5,1\n0,go,1,0.5,1\n1,go,1,1,2\n");
    assert_eq!(read_model(&sorted).mdp.unmerged_outcomes(), None);
    let kept =
        read_model(format_table("0,go,1,0.5,1\n0,go,0,0.5,1\n1,go,1,1,2\n")).mdp.unmerged_outcomes().unwrap();
    assert_eq!((kept.next_states, kept.rewards), (vec![1, 0, 1], None));
}
