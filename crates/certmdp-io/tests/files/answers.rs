//! Reading values and policies that other tools or people wrote.

use certmdp::Policy;
use certmdp_io::{Answer, Error, Wanted, load_answer};

use crate::workbooks::build_workbook;
use crate::{DRONE, HEADER, assert_contains_all, read_model};

pub(crate) fn read_answer(model: &str, text: impl AsRef<[u8]>, expected: Wanted) -> Result<Answer, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    load_answer(&file, &read_model(model).mdp, expected)
}

#[test]
fn values_are_read_from_every_syntax() {
    for text in [
        "69.5\n61\n",
        "69,5\r\n\r\n6,1E1",
        "Value\n69,5\n61\n",
        "My results\nValue;State\n61;Low\n69,5;High\n",
        "State_Index,Value\n1,61\n0,69.5\n",
        "[69.5, 61]",
        r#"{"Low": 61, "High": 69.5}"#,
        r#"{"values": [61, "69.5"], "states": ["Low", "High"], "solver": "other"}"#,
    ] {
        let answer =
            read_answer(DRONE, text, Wanted::Values).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!((answer.values().unwrap(), answer.has_policy()), (&[69.5, 61.0][..], false), "{text}");
    }
}

#[test]
fn deterministic_policies_are_read_from_every_syntax() {
    for text in [
        "deliver\ncharge\n",
        "0.000000000000000000e+00\n1.000000000000000000e+00\n",
        "state,action\nLow, charge\nHigh, deliver\n",
        "state,action,probability\nLow,charge,100%\nLow,deliver,0\nHigh,deliver,1\n",
        r#"{"policy": [0, 1.0]}"#,
        r#"{"policy": {"Low": "charge", "High": "deliver"}}"#,
    ] {
        let answer =
            read_answer(DRONE, text, Wanted::Policy).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(answer.actions().unwrap(), [0, 1], "{text}");
        assert_contains_all(&answer.claim().unwrap_err().to_string(), &["no values"]);
    }
    assert_contains_all(
        &read_answer(DRONE, "1\n1\n", Wanted::Policy).unwrap().notes[0],
        &["counted from 0", "\"deliver\""],
    );
}

#[test]
fn randomized_policies_keep_their_probabilities() {
    for text in [
        "state,action,probability\nLow,charge,1\nHigh,charge,3/4\nHigh,deliver,25%\n",
        r#"{"policy": {"High": {"deliver": 0.25, "charge": 0.75}, "Low": "charge"}}"#,
        "[[0.25, 0.75], [0, 1]]",
    ] {
        let answer = read_answer(DRONE, text, Wanted::Policy).unwrap();
        let Ok(Policy::Randomized(choices)) = answer.policy() else { panic!("{text}") };
        assert_eq!(choices, [(0, 0, 0.25), (0, 1, 0.75), (1, 1, 1.0)]);
        assert_contains_all(&answer.actions().unwrap_err().to_string(), &["randomized"]);
    }
}

#[test]
fn terminal_states_need_no_entry_and_numeric_names_are_never_positions() {
    let model = format!("{HEADER}1,1,2,1,5\n1,2,1,1,0\n2\n");
    let parsed = read_answer(&model, "state,action,value\n1,1,5\n", Wanted::Values).unwrap();
    assert_eq!((parsed.values().unwrap(), parsed.actions().unwrap()), (&[5.0, 0.0][..], &[0, -1][..]));
    assert_eq!(read_answer(&model, "2\n-1\n", Wanted::Policy).unwrap().actions().unwrap(), [1, -1]);
    assert_contains_all(
        &read_answer(&model, "0\n0\n", Wanted::Policy).unwrap_err().to_string(),
        &["no action \"0\""],
    );
}

#[test]
fn claimed_bounds_are_preserved() {
    let text = r#"{"states": ["Low", "High"], "values": [1, 2], "lower": [0, 1], "error_bound": 0.5}"#;
    let answer = read_answer(DRONE, text, Wanted::Values).unwrap();
    let claim = answer.claim().unwrap();
    assert_eq!((claim.lower, claim.upper, claim.error_bound), (Some(&[1.0, 0.0][..]), None, Some(0.5)));
}

#[test]
fn invalid_answers_report_the_cause() {
    for (text, parts) in [
        ("1\n2\n3\n", &["3 entries for 2 states"][..]),
        ("0,69\n1,61\n", &["add the header"]),
        ("High,69.5\nLow,61\n", &[":1: ", "not a number"]),
        ("name,value\nLow,61\nHigh,69\n", &["no column state", "\"name\""]),
        ("value,name\n61,Low\n69,High\n", &["no column state", "\"name\""]),
        (",value\nLow,61\nHigh,69\n", &["no column state"]),
        ("state,value\nHigh,69,5\nLow,61\n", &[":2: ", "without a name"]),
        ("state,value\nHigh,1\nLow,\n", &[":3: state Low: the value is blank"]),
        ("state,value\nHigh,1\n", &["state Low: no value"]),
        ("state,value\nHihg,1\nLow,NaN\n", &[":2: ", "Did you mean \"High\"?", ":3: ", "NaN"]),
        (
            "state,action\nHigh,charge\nHigh,deliver\nLow,\n",
            &[":3: ", "an action already", ":4: ", "no action"],
        ),
        ("state,action,probability\nHigh,charge,0.5\nHigh,charge,0.5\n", &[":3: ", "twice"]),
        ("state,action\nHigh,1\nLow,2\n", &[":3: state Low", "numbered from 0"]),
        (r#"{"values": {"High": 1, "Low": 2, "High": 3}}"#, &["two values"]),
        (r#"{"states": ["Low", "Low"], "values": [1, 2]}"#, &["twice"]),
        ("[1, null]", &["state Low", "not a number"]),
        ("[1, NaN]", &["allows no NaN"]),
        ("```json\n[1, 2]\n```", &["Markdown"]),
        (DRONE, &["this is a model"]),
    ] {
        assert_contains_all(&read_answer(DRONE, text, Wanted::Values).expect_err(text).to_string(), parts);
    }
}

#[test]
fn ignored_columns_are_reported() {
    let notes = |text| read_answer(DRONE, text, Wanted::Policy).unwrap().notes;
    assert_contains_all(
        &notes("state,action,p\nHigh,deliver,0.5\nLow,charge,1\n")[0],
        &["\"p\" was ignored"],
    );
    assert_contains_all(
        &notes("state,action,V,Q\nHigh,deliver,1,2\nLow,charge,1,2\n")[0],
        &["\"V\" (and 1 more)"],
    );
    assert!(notes(",state,action,lower\n0,High,deliver,1\n1,Low,charge,1\n").is_empty());
}

#[test]
fn weight_columns_are_read_as_values() {
    for column in ["count", "Weight", "probability"] {
        let text = format!("Values\nstate,{column}\nLow,3\nHigh,1\n");
        let read = read_answer(DRONE, &text, Wanted::Values).unwrap();
        assert_eq!((read.values().unwrap(), read.notes.len()), (&[1.0, 3.0][..], 1));
        assert!(read_answer(DRONE, &text, Wanted::Policy).is_err());
    }
    let both = read_answer(DRONE, "state,count,value\nLow,3,61\nHigh,1,69\n", Wanted::Values).unwrap();
    assert_eq!(both.values().unwrap(), [69.0, 61.0]);
}

#[test]
fn the_sheet_with_the_expected_content_is_selected() {
    let model = ("Model", "state|action|next_state|probability|reward\nHigh|charge|High|1|0");
    let today = ("Today", "Our rule\n\n|State|Action\n|Low|charge\n|High| deliver ");
    let fleet = ("Fleet", "State|Count\nLow|3\nHigh|1");
    let bytes = build_workbook(&[model, today, fleet, ("#Old", "state|action\nLow|deliver")]);
    let policy = read_answer(DRONE, &bytes, Wanted::Policy).unwrap();
    assert_eq!(policy.actions().unwrap(), [0, 1]);
    assert_contains_all(&policy.notes[0], &["\"Today\""]);
    assert_eq!(read_answer(DRONE, &bytes, Wanted::Values).unwrap().values().unwrap(), [1.0, 3.0]);
    assert!(read_answer(DRONE, build_workbook(&[model, today]), Wanted::Values).unwrap().has_policy());

    for (bytes, parts) in [
        (build_workbook(&[model, fleet]), &["no sheet has the columns state and action"][..]),
        (build_workbook(&[today, ("Planned", today.1)]), &["\"Today\", \"Planned\"", "with #"]),
        (build_workbook(&[("Today", "state|action\nLow|charge\nHigh|fly")]), &[":3: ", "no action \"fly\""]),
        (bytes[..100].to_vec(), &["cannot be unpacked"]),
    ] {
        assert_contains_all(&read_answer(DRONE, bytes, Wanted::Policy).unwrap_err().to_string(), parts);
    }
}
