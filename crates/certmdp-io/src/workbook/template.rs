//! Writes a model as an editable workbook: a grid of costs or rewards, and a matrix for each
//! action.

use std::io::{self, Write};

use certmdp::{Mdp, Sense};
use rust_xlsxwriter::utility::{cell_range, row_col_to_cell};
use rust_xlsxwriter::{ConditionalFormatFormula, Format, Formula, Worksheet, XlsxError};

use super::archive::MAX_ROW_COUNT;
use super::names::{GUIDE_SHEET, build_sheet_names, escape_state_names};
use super::style::{
    MAX_CELL_COUNT, align_right, bordered_format, build_currency_format, compute_column_width,
    description_format, finish, heading_format, invalid_input_error, new_sheet, title_format,
};
use super::supplements::build_supplements;
use super::table_sheet::{fits_on_sheet, write_table_sheet};
use crate::export::Export;
use crate::file::check_interrupt;
use crate::table::OutcomeRows;
use crate::text::{MAX_COLUMN_COUNT, normalize_keyword};

const MAX_ACTION_COUNT: usize = 1000;
/// Up to this many states, empty cells of a matrix have borders and formats too.
const MAX_FORMATTED_STATES: usize = 100;
const GUIDE: [&str; 9] = [
    "The first sheet lists the states and the actions. Each action has a sheet of the same name.",
    "Rows and columns are matched by name, in any order. Formulas and notes around a grid are welcome.",
    "To add a state, give it a row on the first sheet, and a row and a column on each action's sheet.",
    "To add an action, give it a column on the first sheet, and copy and rename an action's sheet.",
    "Write n/a on the first sheet where an action is not available, and terminal where the process ends.",
    "A row named any stands for every state that has no row of its own.",
    "If there is a sheet Measures, it needs a row for each available action in each state.",
    "Totals are ignored, and so is a row, column or sheet whose name begins with #.",
    "Save the workbook as .xlsx, then run: certmdp solve FILE.xlsx -o result.xlsx",
];

pub(crate) fn write(output: impl Write, export: &Export) -> io::Result<()> {
    let mdp = export.mdp;
    if mdp.has_rates() {
        let rate_count = mdp.count_nonzeros() + mdp.n_pairs();
        return match fits_on_sheet(export, rate_count) {
            true => write_table_sheet(output, export),
            false => Err(invalid_input_error(
                "a sheet holds up to 1,048,575 rows and 10 million cells; save this model as .csv",
            )),
        };
    }
    let outcomes_fit = OutcomeRows::new(mdp).map(|rows| fits_on_sheet(export, rows.len()));
    let is_averaged = outcomes_fit.is_some() || mdp.has_averaged_outcomes();
    match outcomes_fit {
        Some(true) => return write_table_sheet(output, export),
        Some(false) => export.add_note("a workbook of this size cannot hold amounts that depend on the outcome, so they were averaged; save the model as .csv".into()),
        None => {}
    }
    let (n_states, n_actions) = (mdp.n_states(), mdp.n_actions());
    let (pair_count, measure_count) = (n_states * n_actions, mdp.measures().len());
    let fits = n_states <= MAX_COLUMN_COUNT - 2 && (1..=MAX_ACTION_COUNT).contains(&n_actions);
    let fits = fits && (measure_count == 0 || mdp.n_pairs() < MAX_ROW_COUNT as usize);
    if !fits || mdp.count_nonzeros() + 5 * pair_count + measure_count * mdp.n_pairs() > MAX_CELL_COUNT {
        return Err(invalid_input_error(
            "a workbook holds up to 16,382 states, 1 to 1,000 actions and 10 million cells; save this model as .csv",
        ));
    }
    let first = if mdp.sense() == Sense::Minimize { "Costs" } else { "Rewards" };
    let template = Template { mdp, states: escape_state_names(mdp)?, actions: build_sheet_names(export) };
    let mut sheets = vec![template.build_amounts_sheet(first, export).map_err(invalid_input_error)?];
    for action in 0..n_actions {
        check_interrupt()?;
        if (export.interrupted)() {
            return Err(io::Error::other("interrupted"));
        }
        sheets.push(template.build_matrix_sheet(action).map_err(invalid_input_error)?);
    }
    sheets.extend(
        build_supplements(export, &template.states, &template.actions, is_averaged)
            .map_err(invalid_input_error)?,
    );
    sheets.push(build_guide_sheet().map_err(invalid_input_error)?);
    finish(sheets, output)
}

struct Template<'a> {
    mdp: &'a Mdp,
    states: Vec<String>,
    actions: Vec<String>,
}

impl Template<'_> {
    /// Creates a sheet with a title, a description, and the column names in the row `header`.
    fn create_sheet(
        &self,
        [name, text, corner]: [&str; 3],
        header: u32,
        columns: &[String],
    ) -> Result<Worksheet, XlsxError> {
        let mut sheet = new_sheet(name)?;
        sheet.set_screen_gridlines(false).set_freeze_panes(header + 1, 1)?;
        sheet.set_column_width(0, compute_column_width(&self.states).max(16.0))?;
        sheet.set_column_range_width(1, columns.len() as u16, compute_column_width(columns))?;
        sheet.write_with_format(0, 0, name, &title_format())?.write_with_format(
            1,
            0,
            text,
            &description_format(),
        )?;
        sheet.write_with_format(header, 0, corner, &heading_format())?;
        sheet.write_row_with_format(header, 1, columns, &align_right(heading_format()))?;
        Ok(sheet)
    }

    fn build_amounts_sheet(&self, name: &str, export: &Export) -> Result<Worksheet, XlsxError> {
        const HEADER_ROW: u32 = 6;
        let (mdp, keyword_format, label) =
            (self.mdp, align_right(bordered_format().set_font_color(0x808080)), heading_format());
        let text = format!(
            "The {} of each action in each state, per period. n/a rules an action out.",
            mdp.sense().noun()
        );
        let mut sheet = self.create_sheet([name, &text, "State"], HEADER_ROW, &self.actions)?;
        sheet.write_column_with_format(3, 0, ["Discount factor", "Start state"], &label)?;
        match export.discount {
            Some(discount) => sheet.write_with_format(3, 1, discount, &bordered_format())?,
            None => sheet.write_blank(3, 1, &bordered_format())?,
        };
        sheet.write_with_format(
            3,
            2,
            " For interest of 4% a period, write =1/(1+4%).",
            &description_format(),
        )?;
        let start = if let [(state, _)] = mdp.labels().start[..] { &*self.states[state] } else { "" };
        sheet.write_with_format(4, 1, start, &align_right(bordered_format()).set_num_format("@"))?;
        let amount = build_currency_format(export)
            .map_or(bordered_format(), |format| bordered_format().set_num_format(format));
        for (state, row) in (0..mdp.n_states()).zip(HEADER_ROW + 1..) {
            sheet.write_with_format(row, 0, &self.states[state], &label)?;
            for (action, column) in (0..self.actions.len()).zip(1..) {
                match mdp.find_pair(state, action) {
                    Some(pair) => sheet.write_with_format(row, column, mdp.reward(pair) + 0.0, &amount)?,
                    None if mdp.is_terminal(state) => {
                        sheet.write_with_format(row, column, "terminal", &keyword_format)?
                    }
                    None => sheet.write_with_format(row, column, "n/a", &keyword_format)?,
                };
            }
        }
        Ok(sheet)
    }

    fn build_matrix_sheet(&self, action: usize) -> Result<Worksheet, XlsxError> {
        const HEADER_ROW: u32 = 3;
        let (mdp, last) = (self.mdp, self.states.len() as u16);
        let text = "The probability of moving from the state of a row to that of a column, in one period. Blank is 0%.";
        let mut sheet =
            self.create_sheet([&self.actions[action], text, "From \\ To"], HEADER_ROW, &self.states)?;
        let (label, keyword_format) =
            (heading_format(), align_right(bordered_format().set_font_color(0x808080)));
        let (percent, scientific) =
            (bordered_format().set_num_format("0.0###%"), bordered_format().set_num_format("0.0E+00"));
        let total = description_format().set_num_format("0.0###%");
        sheet.set_column_width(last + 1, 12)?.write_with_format(
            HEADER_ROW,
            last + 1,
            "Total",
            &align_right(description_format()),
        )?;

        let mut rows: Vec<_> = self
            .states
            .iter()
            .enumerate()
            .map(|(state, name)| (&**name, mdp.find_pair(state, action)))
            .collect();
        let pairs: Vec<_> = rows.iter().filter_map(|row| row.1).collect();
        let is_shared =
            pairs.len() > 1 && pairs.iter().all(|&pair| mdp.outcomes(pair).eq(mdp.outcomes(pairs[0])));
        if is_shared && !self.states.iter().any(|name| normalize_keyword(name).trim_matches('\'') == "any") {
            rows = vec![("any", Some(pairs[0]))];
        }
        for (&(name, pair), row) in rows.iter().zip(HEADER_ROW + 1..) {
            check_interrupt()?;
            sheet.write_with_format(row, 0, name, &label)?;
            if self.states.len() <= MAX_FORMATTED_STATES {
                (1..=last).try_for_each(|column| sheet.write_blank(row, column, &percent).map(drop))?;
            }
            let mut sum = 0.0;
            for (next, probability) in pair.into_iter().flat_map(|pair| mdp.outcomes(pair)) {
                let format = if probability < 1e-6 { &scientific } else { &percent };
                sheet.write_with_format(row, next as u16 + 1, probability, format)?;
                sum += probability;
            }
            if pair.is_none() {
                sheet.write_with_format(row, 1, "n/a", &keyword_format)?;
            }
            let cells = cell_range(row, 1, row, last);
            let formula = Formula::new(format!("IF(COUNT({cells}),SUM({cells}),\"-\")"));
            let saved = if pair.is_some() { sum.to_string() } else { "-".into() };
            sheet.write_formula_with_format(
                row,
                last + 1,
                formula.set_result(saved),
                &align_right(total.clone()),
            )?;
        }
        let sum = row_col_to_cell(HEADER_ROW + 1, last + 1);
        let sum_warning = ConditionalFormatFormula::new()
            .set_rule(&*format!("=IF(ISNUMBER({sum}),ABS({sum}-1)>0.000010001,FALSE)"))
            .set_format(Format::new().set_font_color(0x9C0006).set_background_color(0xFFC7CE));
        sheet.add_conditional_format(
            HEADER_ROW + 1,
            last + 1,
            HEADER_ROW + rows.len() as u32,
            last + 1,
            &sum_warning,
        )?;
        Ok(sheet)
    }
}

fn build_guide_sheet() -> Result<Worksheet, XlsxError> {
    let mut sheet = new_sheet(GUIDE_SHEET)?;
    sheet.set_screen_gridlines(false).set_column_width(0, 100)?;
    sheet.write_with_format(0, 0, "Editing this model", &title_format())?.write_column(2, 0, GUIDE)?;
    Ok(sheet)
}
