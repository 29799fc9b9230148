//! Workbooks whose formulas were all saved with the value 0, and that do not request a recalculation.

use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::workbooks::build_workbook;
use crate::{assert_contains_all, read_error_message, read_model};

const TABLE: (&str, &str) = ("Model", "state|action|next_state|probability|reward\ns|go|s|1|=2*5");
const MATRICES: [(&str, &str); 2] = [("Costs", "|Go\ns|=2*5"), ("Go", "|s\ns|1")];

/// Builds a workbook without the recalculation flag. The formula `=1+2` is saved with its computed value.
fn build_resaved_workbook(sheets: &[(&str, &str)], has_calculation_chain: bool) -> Vec<u8> {
    let mut input = ZipArchive::new(Cursor::new(build_workbook(sheets))).unwrap();
    let mut output = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..input.len() {
        let (mut member, mut xml) = (input.by_index(index).unwrap(), String::new());
        member.read_to_string(&mut xml).unwrap();
        output.start_file(member.name().unwrap(), SimpleFileOptions::default()).unwrap();
        let xml = xml.replace(r#" fullCalcOnLoad="1""#, "").replace("1+2</f><v>0", "1+2</f><v>3");
        output.write_all(xml.as_bytes()).unwrap();
    }
    if has_calculation_chain {
        output.start_file("xl/calcChain.xml", SimpleFileOptions::default()).unwrap();
    }
    output.finish().unwrap().into_inner()
}

#[test]
fn zero_formulas_are_rejected_without_evidence_of_evaluation() {
    for sheets in [&[TABLE][..], &MATRICES] {
        let message = read_error_message(build_resaved_workbook(sheets, false));
        assert_contains_all(&message, &[sheets[0].0, "saved with the value 0", "Recalculate"]);
    }
}

#[test]
fn zero_formulas_are_accepted_in_a_computed_workbook() {
    for sheets in [&[TABLE][..], &MATRICES] {
        let with_computed_formula = [sheets, &[("Notes", "=1+2")]].concat();
        for bytes in
            [build_resaved_workbook(sheets, true), build_resaved_workbook(&with_computed_formula, false)]
        {
            let loaded = read_model(bytes);
            assert_eq!((loaded.mdp.reward(0), loaded.notes), (0.0, vec![]));
        }
    }
}
