//! What a table or a workbook stores besides expected rewards and probabilities.

use certmdp::interrupt::run_interruptible;
use certmdp::{Mdp, examples};
use certmdp_io::{Fingerprint, SaveOptions, Target, Wanted, load_answer, save, write};
use tempfile::TempDir;

use crate::workbooks::build_workbook;
use crate::{HEADER, assert_contains_all, read_error_message, read_model};

fn save_and_load(mdp: &Mdp, extension: &str) -> Mdp {
    let (mut bytes, target) = (Vec::new(), Target::of_ending(extension).ok());
    let notes = write(&mut bytes, mdp, &SaveOptions { target, ..SaveOptions::default() }).unwrap();
    assert!(notes.is_empty(), "{notes:?}");
    read_model(bytes).mdp
}

/// The variance of each quantity, summed over the pairs.
fn sum_variances(mdp: &Mdp) -> Vec<f64> {
    let mut sums = vec![0.0; 1 + mdp.measures().len()];
    for pair in (0..mdp.n_pairs()).filter(|&pair| mdp.is_available(pair)) {
        mdp.for_each_outcome(pair, |_, probability, amounts| {
            for ((sum, amount), mean) in sums.iter_mut().zip(amounts).zip(mdp.amounts(pair)) {
                *sum += probability * (amount - mean).powi(2);
            }
        });
    }
    sums
}

#[test]
fn examples_round_trip_without_loss() {
    let models = examples::ALL.iter().map(|example| (example, example.build(&[]).unwrap()));
    for (example, expected) in models.filter(|(_, mdp)| mdp.count_nonzeros() < 5000) {
        for extension in ["csv", "xlsx"] {
            let (actual, context) = (save_and_load(&expected, extension), (example.name, extension));
            assert_eq!(Fingerprint::of(&actual), Fingerprint::of(&expected), "{context:?}");
            let [actual_parts, expected_parts] = [&actual, &expected].map(|mdp| {
                let sum_amounts = |amounts: &[f64]| {
                    let mut amounts: Vec<f64> = (0..mdp.n_pairs())
                        .filter(|&pair| mdp.is_available(pair))
                        .map(|pair| amounts[pair])
                        .collect();
                    amounts.sort_by(f64::total_cmp);
                    amounts.iter().sum::<f64>()
                };
                let measures: Vec<_> = mdp
                    .measures()
                    .iter()
                    .map(|measure| (&measure.name, sum_amounts(&measure.amounts)))
                    .collect();
                let labels = mdp.labels();
                (labels.discount, &labels.start, &labels.sets, &labels.coordinates, measures)
            });
            assert_eq!(actual_parts, expected_parts, "{context:?}");
            for (actual, expected) in sum_variances(&actual).into_iter().zip(sum_variances(&expected)) {
                assert!(
                    (actual - expected).abs() <= 1e-9 * (1.0 + expected),
                    "{context:?}: {actual}, {expected}"
                );
            }
        }
    }
}

#[test]
fn outcome_amounts_with_one_next_state_round_trip() {
    let mdp = read_model(HEADER.replace('\n', ",won\n") + "a,bet,a,0.5,100,1\na,bet,a,0.5,-100,0\n").mdp;
    for extension in ["csv", "xlsx"] {
        assert_eq!(sum_variances(&save_and_load(&mdp, extension)), [10_000.0, 0.25]);
        assert!(save_and_load(&mdp.clone().with_averaged_outcomes(), extension).has_averaged_outcomes());
    }
}

#[test]
fn attribute_columns_are_read_and_validated() {
    let table = HEADER.replace('\n', ",model:discount,model:start,set:goal\n")
        + "7,x,3,1,1,0.9,25%,\n3,x,7,1,1,0.9,0.75,True\n";
    let mdp = read_model(&table).mdp;
    let labels = mdp.labels();
    assert_eq!((labels.discount, &labels.start[..]), (Some(0.9), &[(0, 0.75), (1, 0.25)][..]));
    assert_eq!((&*labels.sets[0].name, &labels.sets[0].states[..]), ("goal", &[0][..]));
    for (from, to, expected) in [
        ("0.9,0.75", "0.8,0.75", "0.8 here but 0.9"),
        ("0.9", "90", "from 0 to 1"),
        ("25%", "50%", "sum to 1.25"),
        ("True", "2", "write 1 for a member"),
    ] {
        assert_contains_all(&read_error_message(table.replace(from, to)), &[expected]);
    }
}

#[test]
fn an_unsupported_version_of_the_attribute_columns_is_rejected() {
    let build_inputs = |version: u32| {
        let table = HEADER.replace('\n', ",model:version\n") + &format!("s,Go,s,1,1,{version}\n");
        let states = format!("state|model:version\ns|{version}");
        [table.into_bytes(), build_workbook(&[("Costs", "|Go\ns|1"), ("Go", "|s\ns|1"), ("States", &states)])]
    };
    for input in build_inputs(1) {
        assert!(read_model(input).mdp.measures().is_empty());
    }
    for input in build_inputs(2) {
        assert_contains_all(&read_error_message(input), &["model:version is 2", "upgrade certmdp"]);
    }
}

#[test]
fn measure_sheet_needs_every_available_pair() {
    let build = |measures| {
        build_workbook(&[("Costs", "|Go\ns|1\nt|2"), ("Go", "|s|t\nany|1"), ("Measures", measures)])
    };
    assert_eq!(
        read_model(build("measure:fuel|action|state\n5|Go|t\n4|Go|s")).mdp.measures()[0].amounts,
        [4.0, 5.0]
    );
    assert_contains_all(
        &read_error_message(build("state|action|measure:fuel\ns|Go|4")),
        &["\"t\" has no row"],
    );
    assert!(read_model(build("state|action|remark\ns|Go|4")).mdp.measures().is_empty());
}

#[test]
fn start_file_lists_any_subset_of_states() {
    let (directory, mdp) = (TempDir::new().unwrap(), read_model(crate::DRONE).mdp);
    let path = directory.path().join("start");
    let read_values = |text: &str, kind| {
        std::fs::write(&path, text).unwrap();
        load_answer(&path, &mdp, kind).map(|answer| answer.values().unwrap().to_vec())
    };
    for text in ["state,count\nLow,10\n", "state,value\nLow,10\n", "{\"Low\": 10}"] {
        assert_eq!(read_values(text, Wanted::Start).unwrap(), [0.0, 10.0]);
    }
    let repeated = read_values("state,count\nLow,5\nLow,5\n", Wanted::Start);
    assert_contains_all(&repeated.unwrap_err().to_string(), &["listed twice"]);
    assert_eq!(read_values("state,count\nLow,10\n", Wanted::Values).unwrap(), [0.0, 10.0]);
    assert_contains_all(
        &read_values("state,value\nLow,10\n", Wanted::Values).unwrap_err().to_string(),
        &["no value"],
    );
}

#[test]
fn interrupted_save_leaves_no_file() {
    let (directory, mdp) = (TempDir::new().unwrap(), read_model(crate::DRONE).mdp);
    for name in ["m.csv", "m.csv.xz", "m.xlsx", "m.mdp", "m.drn", "m.tra", "m.umb", "m.npz"] {
        let result =
            run_interruptible(|| true, || save(directory.path().join(name), &mdp, &SaveOptions::default()));
        assert_contains_all(&result.unwrap_err().to_string(), &["interrupted"]);
        assert_eq!(directory.path().read_dir().unwrap().count(), 0, "{name}");
    }
}
