//! Workbooks with a matrix for each action, in the layouts that people use.

use certmdp::{Mdp, examples};
use certmdp_io::{Fingerprint, Format, LoadOptions, SaveOptions, Target, read, write};
use rust_xlsxwriter::{Formula, Workbook};

use crate::{assert_contains_all, format_csv, read_error_message, read_model};

const COSTS: &str = "State|Run|Fix\nGood|1|n/a\nWorn|4|10\nBad|n/a|20";
const RUN: &str = "|Good|Worn|Bad\nGood|0.7|0.3\nWorn||0.6|0.4";
const FIX: &str = "|Good|Worn|Bad\nany|0.9|0.1";
const TABLE: &str = "state,action,next_state,probability,cost
Good,Run,Good,0.7,1
Good,Run,Worn,0.3,1
Worn,Run,Worn,0.6,4
Worn,Run,Bad,0.4,4
Worn,Fix,Good,0.9,10
Worn,Fix,Worn,0.1,10
Bad,Fix,Good,0.9,20
Bad,Fix,Worn,0.1,20
";

/// `|` separates the cells. A name that ends in `~` hides its sheet, and `=` begins a formula saved
/// with the value 0.
pub(crate) fn build_workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, text) in sheets {
        let sheet = workbook.add_worksheet().set_hidden(name.ends_with('~'));
        sheet.set_name(name.trim_end_matches('~')).unwrap();
        for (line, row) in text.lines().zip(0..) {
            for (cell, column) in line.split('|').zip(0..) {
                match cell.parse::<f64>() {
                    Ok(number) => sheet.write(row, column, number),
                    _ if cell.starts_with('=') => sheet.write(row, column, Formula::new(cell)),
                    _ => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}

/// The default workbook, with sheets replaced or added.
fn build_modified_workbook(changes: &[(&str, &str)]) -> Vec<u8> {
    let is_kept =
        |name: &str| changes.iter().all(|change| !change.0.trim_end_matches('~').eq_ignore_ascii_case(name));
    let kept = [("Costs", COSTS), ("Run", RUN), ("Fix", FIX)].into_iter().filter(|sheet| is_kept(sheet.0));
    build_workbook(&kept.chain(changes.iter().copied()).collect::<Vec<_>>())
}

fn save_workbook(mdp: &Mdp) -> (Vec<u8>, Vec<String>) {
    let (mut bytes, target) = (Vec::new(), Target::of_ending("xlsx").ok());
    let notes = write(&mut bytes, mdp, &SaveOptions { target, ..SaveOptions::default() }).unwrap();
    (bytes, notes)
}

#[test]
fn every_arrangement_gives_the_model_of_the_long_table() {
    for change in [
        ("Costs", COSTS),
        ("Costs", "Pumps\n\n||Good|Worn|Bad\n|Run|1|4|N/A\n|Fix|n.a.|$10.00|20 €"),
        (
            "Costs",
            "No.|State|What|Run|Fix|Remark\n1|Good|as new|1|n/a|fine\n\n2|Worn||4|10\n3|Bad||NA|20\n\n|From the survey",
        ),
        (
            "run",
            "Wear\n\n||To\n|From \\ To|Bad|Good|Worn|Row sum\nFrom|Worn|40%|-|60 %|1\n|Good|0|7/10|0,3|=1\n|Total|0.4|0.7|0.9",
        ),
        (
            "Run",
            "|Good|Worn|Bad|# counted\n Good |0.7|0.3||55\nWorn||0.6|0.4\nBad|n/a\n# old|1\n\nGood|means as new",
        ),
        ("Run", "|Good|Worn|Bad\nGood|0.7|0.3\nany||0.6|0.4"),
        ("Run", "|Good|Worn|Bad\nGood|0.7|0.3|-1e-17\nWorn||0.6|0.4\nBad|||0.5"),
        ("Costs", "Fix|Run|State\nn/a|1|Good\n10|4|Worn\n20|n/a|Bad"),
        ("Run", "Bad|Worn|Good\n|0.3|0.7|Good\n0.4|0.6||Worn"),
        ("Fix", "|Worn|Good\nAny state|0.1|0.9"),
        ("Notes", "States|Good|Worn|Bad\nGood|means as new\nRun|is the default"),
        ("#Counts", "|Good|Worn|Bad\nGood|70|30"),
    ] {
        let actual = read_model(build_modified_workbook(&[change]));
        assert_eq!(
            (format_csv(&actual.mdp), actual.notes, actual.format),
            (TABLE.into(), vec![], Format::Workbook),
            "{change:?}"
        );
    }
}

#[test]
fn ignored_and_suspicious_cells_get_a_note() {
    for (change, note) in [
        (("Costs", &*format!("{COSTS}\nTotal|5|30")), "cell A5: this row of totals"),
        (("Costs", &format!("{COSTS}\n\nBudget|500")), "cell B6: this lies outside"),
        (("Costs", &format!("Discount rate|0.04\n{COSTS}")), "cell B1: this was not read as the discount"),
        (("Costs", &format!("Discount factor|4%\n{COSTS}")), "almost ignores the future"),
        (("Costs 2026~", COSTS), "\"Costs 2026\" was ignored"),
        (("Old~", RUN), "hidden and belongs to no action"),
        (("Run~", RUN), "hidden, and is part of the model"),
    ] {
        let actual = read_model(build_modified_workbook(&[change]));
        assert_eq!(format_csv(&actual.mdp), TABLE);
        assert_contains_all(&actual.notes.join("\n"), &[note]);
    }
}

#[test]
fn errors_report_the_sheet_and_cell() {
    for (sheet, from, to, message) in [
        ("Costs", "|4|", "||", "cell B3: the cost of \"Run\" in the state \"Worn\" is blank"),
        ("Costs", "|4|", "|=2*2|", "cell B3: the formula has no saved value"),
        ("Costs", "|4|", "|tbd|", "cell B3: the cost \"tbd\" is not a number"),
        ("Costs", "|4|", "|€1.250|", "cell B3: the cost \"€1.250\" is ambiguous"),
        (
            "Costs",
            "n/a|20",
            "5|20",
            "cell B4: \"Run\" in the state \"Bad\" has a cost, but the sheet \"Run\" has no",
        ),
        ("Costs", "n/a|20", "n/a|n/a", "cell A4: no action is available"),
        ("Costs", "|Fix", "|Fixx", "cell C1: \"Fixx\" has no sheet of that name. Did you mean \"Fix\"?"),
        ("Costs", "|Run", "|", "cell B1: this column has numbers, but no name"),
        (
            "Costs",
            "Fix\nGood|1|n/a",
            "Fix|run\nGood|1|n/a|2",
            "cell D1: this column has the same name as that of B1",
        ),
        ("Costs", "|20", "|20\n\nGood|2|2", "cell A6: this row has the same name as that of A2"),
        ("Costs", "|20", "|20\nAverage|2|2", "cell A5: \"Average\" is on no action's sheet"),
        ("Costs", "State", "Start state|New\nState", "cell B1: the start state \"New\" does not exist"),
        ("Costs", "State", "Discount factor|95\nState", "cell B1: the discount factor is 95"),
        (
            "Run",
            "\nWorn",
            "\nworn",
            "cell A3: \"worn\" is not among the states of the sheet \"Costs\". Did you mean \"Worn\"?",
        ),
        ("Run", "|Bad", "|Worn", "cell D1: this column has the same name as that of C1"),
        (
            "Run",
            "0.7|0.3",
            "70|30",
            "cell A2: the probabilities from \"Good\", in B2:D2, add up to 10000%, not 100%; if these",
        ),
        ("Run", "0.3", "0.29", "cell A2: the probabilities from \"Good\", in B2:D2, add up to 99%"),
        ("Run", "0.7|0.3", "1.3|-0.3", "cell C2: the probability -0.3 is negative"),
        ("Run", "0.3", "0.3|n/a", "cell D2: n/a is in a row of probabilities"),
        ("Run", "0.7|0.3", "n/a", "cell A2 rules it out"),
        (
            "Run",
            RUN,
            "|Good|Worn|Bad\nGood|0.7\nWorn|0.3|0.6\nBad||0.4|1",
            "cell A1: the columns add up to 100%",
        ),
        ("Run", RUN, "To \\ From|Good|Worn|Bad\nGood||1\nWorn|||1\nBad|1", "cell A1: this label puts"),
        ("Run", RUN, "|From\n|Good|Worn|Bad\nGood||1\nWorn|||1\nBad|1", "cell B1: this label puts"),
        ("Fix", "0.1", "0.1\n\nWorm|1", "cell A4: \"Worm\" is not among"),
        ("Fix", FIX, "To do", ": there is no grid"),
        ("Scrap", FIX, FIX, "cell A1: this looks like an action"),
    ] {
        let text = match sheet {
            "Costs" => COSTS,
            "Run" => RUN,
            _ => FIX,
        };
        let expected =
            format!("sheet \"{sheet}\"{}{message}", if message.starts_with(':') { "" } else { ", " });
        assert_contains_all(
            &read_error_message(build_modified_workbook(&[(sheet, &text.replace(from, to))])),
            &[&expected],
        );
    }
}

#[test]
fn at_most_20_errors_are_reported_together() {
    let message = read_error_message(build_modified_workbook(&[
        ("Costs", "|Good|Worn|Bad\nRun|1|x|n/a\nFix|n/a|10|20"),
        ("Fix", &FIX.replace("0.1", "0.2")),
    ]));
    assert_contains_all(&message, &["\"Costs\", cell C2", "\"Fix\", cell A2"]);
    assert_eq!(message.lines().count(), 2);
    assert_contains_all(
        &read_error_message(build_modified_workbook(&[("Run", &(RUN.to_owned() + &"\nNew|1".repeat(50)))])),
        &["stopped after 20"],
    );
}

#[test]
fn two_models_in_a_workbook_need_a_choice() {
    let both = build_modified_workbook(&[
        ("Long", "state|action|next_state|probability|reward\na|x|a|1|1"),
        ("Rewards", COSTS),
    ]);
    assert_contains_all(&read_error_message(&both), &["\"Costs\", \"Long\", \"Rewards\" each hold a model"]);
    assert_contains_all(
        &read_error_message(build_modified_workbook(&[("Costs 2026", COSTS)])),
        &["each hold a model"],
    );
    let chosen = |sheet: &str| {
        read(&both[..], &LoadOptions { sheet: Some(sheet.into()), ..LoadOptions::default() }).unwrap()
    };
    assert_eq!((chosen("Long").format, format_csv(&chosen("Costs").mdp)), (Format::Table, TABLE.into()));
    assert_eq!(format_csv(&chosen("Rewards").mdp), TABLE.replace("cost", "reward"));
    assert_contains_all(
        &read_error_message(build_workbook(&[("Prices", COSTS), ("Run", RUN)])),
        &["a sheet named Costs or Rewards"],
    );
}

#[test]
fn settings_are_read_in_any_position() {
    let settings = "Discount factor|0.9\nStart state:|Worn";
    for costs in [
        format!("{settings}\n{COSTS}"),
        format!("{COSTS}\n{settings}"),
        format!("{settings}\n\n|Good|Worn|Bad\nRun|1|4|n/a\nFix|n/a|10|20"),
        COSTS.replace("Fix", "Fix||Discount factor|90%").replace("10", "10||Start state|Worn"),
    ] {
        let actual = read_model(build_modified_workbook(&[("Costs", &costs)]));
        assert_eq!((format_csv(&actual.mdp), actual.notes), (TABLE.into(), vec![]), "{costs}");
        assert_eq!((actual.mdp.labels().discount, &actual.mdp.labels().start), (Some(0.9), &vec![(1, 1.0)]));
    }
}

#[test]
fn numbers_may_name_states_and_actions() {
    let sheets = [
        ("Rewards", "|0|1\n0|1|0\n1|0|1\n2|terminal"),
        ("0", "|2|1|0\n1|0|0|1\n0|0|1|0"),
        ("1", "|2\nany|1"),
    ];
    let table = "state,action,next_state,probability,reward\n0,0,1,1,1\n0,1,2,1,0\n1,0,0,1,0\n1,1,2,1,1\n2\n";
    let (actual, expected) = (read_model(build_workbook(&sheets)).mdp, read_model(table).mdp);
    assert_eq!((Fingerprint::of(&actual), actual.labels()), (Fingerprint::of(&expected), expected.labels()));
}

#[test]
fn options_allow_similar_names_and_normalize_rows() {
    let bytes = build_workbook(&[("Costs", "|Go\nLow 1|1\nlow1|2"), ("Go", "|Low 1|low1\nany|30|10")]);
    assert_contains_all(&read_error_message(&bytes), &["cell A3: \"low1\" differs only in case or spacing"]);
    let options = LoadOptions { case_sensitive: true, normalize: true, ..LoadOptions::default() };
    assert!(read(&bytes[..], &options).unwrap().mdp.outcomes(1).eq([(0, 0.75), (1, 0.25)]));
}

#[test]
fn written_examples_read_back() {
    for example in examples::ALL.iter().filter(|example| example.name != "garnet") {
        let mdp = example.build(&[]).unwrap();
        let actual = read_model(save_workbook(&mdp).0);
        assert_eq!(
            (Fingerprint::of(&actual.mdp), actual.notes),
            (Fingerprint::of(&mdp), vec![]),
            "{}",
            example.name
        );
        let [actual_labels, expected_labels] = [actual.mdp.labels(), mdp.labels()];
        assert_eq!(actual_labels.discount, expected_labels.discount);
        assert!(
            (0..mdp.n_states())
                .all(|state| actual_labels.state_name(state) == expected_labels.state_name(state))
        );
    }
}

#[test]
fn names_that_resemble_keywords_or_numbers_stay_text() {
    let states = [
        "Total",
        "any",
        "'#1'",
        "'=1+1",
        "007",
        "1/3",
        "n/a",
        "'a'",
        "'A'",
        "' b'",
        "Discount factor",
        "Go",
        "terminal",
    ];
    let rows =
        states.map(|state| format!("{state},Go,any,1,1\n{state},a/b,Total,1,2\n{state},Costs,{state},1,3\n"));
    let mdp = read_model(crate::HEADER.to_owned() + &rows.concat()).mdp;
    let (bytes, notes) = save_workbook(&mdp);
    assert_contains_all(
        &notes.join("\n"),
        &["\"a/b\" was renamed \"a_b\"", "\"Costs\" was renamed \"Costs_2\""],
    );
    assert_eq!(
        format_csv(&read_model(bytes).mdp),
        format_csv(&mdp).replace("a/b", "a_b").replace("Costs", "Costs_2")
    );
}

#[test]
fn files_saved_by_libreoffice_are_read() {
    // Merged titles, a sheet of prices, formulas, percentages, money and totals.
    let actual = read_model(include_bytes!("workbooks/planner.xlsx"));
    assert_eq!((format_csv(&actual.mdp), actual.mdp.labels().discount), (TABLE.into(), Some(0.8)));
    // The same with a date, a division by zero and a failed lookup.
    assert_contains_all(
        &read_error_message(include_bytes!("workbooks/cell_errors.xlsx")),
        &[
            "\"Run\", cell D5: the probability is the date 2027-01-03",
            "\"Costs\", cell C7: the cost is #DIV/0!",
            "cell D7: the cost is #N/A",
        ],
    );
}

#[test]
fn row_sums_have_the_same_tolerance_as_in_a_table() {
    let mdp =
        read_model(build_modified_workbook(&[("Fix", "|Good|Worn|Bad\nany|0.33333|0.33333|0.33333")])).mdp;
    assert!(mdp.outcomes(2).all(|(_, p)| (p - 1.0 / 3.0).abs() < 1e-15));
    assert_contains_all(
        &read_error_message(build_modified_workbook(&[("Fix", "|Good|Worn|Bad\nany|0.3333|0.3333|0.3333")])),
        &["99.99%"],
    );
}
