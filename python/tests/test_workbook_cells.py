"""Formulas, merged cells, dates and the choice of sheet, in workbooks that other libraries write."""

import datetime

import openpyxl
import pandas as pd
import pytest

import certmdp
from certmdp import ModelError, ModelWarning, load

HEADER = ["state", "action", "next_state", "probability", "reward"]
ROW = ["s", "a", "s", 1, 1]


def write_workbook(sheets, hidden=(), merged=()):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for name, cells in merged:
        workbook[name].merge_cells(cells)
    workbook.save("model.xlsx")
    return "model.xlsx"


def test_formula_needs_computed_value():
    xlsxwriter = pytest.importorskip("xlsxwriter")

    def write_formula(value):
        with xlsxwriter.Workbook("model.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_row(0, 0, HEADER)
            sheet.write_row(1, 0, ROW[:4])
            sheet.write_formula(1, 4, "=2*5", value=value)
        return "model.xlsx"

    assert load(write_formula(10)).rewards.tolist() == [10]
    with pytest.raises(ModelError, match="cell E2 has no saved value, or only the 0"):
        load(write_formula(0))


def test_merged_index_of_pandas_is_filled():
    rows = [["s", "a", "s", 0.5, 1], ["s", "a", "t", 0.5, 3], ["s", "b", "t", 1, 4], ["t", "a", "s", 1, 5]]
    pd.DataFrame(rows, columns=HEADER).set_index(["state", "action"]).to_excel("model.xlsx")
    assert load("model.xlsx").rewards.tolist() == [2, 4, 5]


def test_merged_reward_counts_in_each_row():
    rows = [HEADER, ["s", "a", "end", 1, 7], ["s", "b", "s", 1], ["end"]]
    mdp = load(write_workbook({"Model": rows}, merged=[("Model", "E2:E3"), ("Model", "A4:E4")]))
    assert (mdp.rewards.tolist(), mdp.terminals) == ([7, 7], ["end"])


def test_merged_entry_counts_in_each_cell_of_grid():
    sheets = {"Costs": [[None, "Go"], ["s", 3], ["t"]], "Go": [[None, "s", "t"], ["s", 0.5], ["t", 1]]}
    mdp = load(write_workbook(sheets, merged=[("Costs", "B2:B3"), ("Go", "B2:C2")]))
    assert (mdp.rewards.tolist(), mdp.outcomes("s", "Go")) == ([3, 3], {"s": 0.5, "t": 0.5})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (datetime.time(8), "08:00:00"),
        (datetime.time(0, 0, 1, 500_000), "00:00:01.500"),
        (datetime.timedelta(hours=36), "36:00:00"),
        (datetime.date(2027, 1, 3), "2027-01-03"),
        (datetime.datetime(2027, 1, 3, 8, 20), "2027-01-03 08:20:00"),
    ],
)
def test_date_or_time_is_name(value, expected):
    assert load(write_workbook({"Model": [HEADER, [value, "a", value, 1, 1]]})).states == (expected,)


@pytest.mark.parametrize(
    "current", [[["=TODAY()"], HEADER, ROW], [[*HEADER[:4], "profit"], ROW], [HEADER, [*ROW[:4], "=1+1"]]]
)
def test_defective_sheet_is_still_candidate(current):
    with pytest.raises(ModelError, match='"Current", "Old" each hold a model'):
        load(write_workbook({"Current": current, "Old": [HEADER, ROW]}))


def test_hidden_sheet_is_read_only_on_request():
    sheets = {"Current": [HEADER, ROW], "Old": [HEADER, [*ROW[:4], 9]], "#Draft": [HEADER, ROW]}
    with pytest.warns(ModelWarning, match='hidden sheet "Old" was ignored'):
        assert load(write_workbook(sheets, hidden=["Old"])).rewards.tolist() == [1]
    assert load("model.xlsx", sheet="Old").rewards.tolist() == [9]
    with pytest.raises(ModelError, match="only hidden sheets"):
        load(write_workbook(sheets | {"Current": [["Notes"]]}, hidden=["Old"]))


def test_policy_sheet_is_found_below_uncomputed_formula():
    policy = [["state", "action"], ["High", "charge"], ["Low", "charge"]]
    path = write_workbook({"Current": [["=TODAY()"], *policy], "Old": policy})
    with pytest.raises(ModelError, match='"Current", "Old" each hold'):
        certmdp.load_policy(path, certmdp.examples.drone())


def test_column_order_does_not_matter():
    assert load(write_workbook({"Model": [HEADER[::-1], [4, 1, "s", "a", "s"]]})).rewards.tolist() == [4]
    with pytest.raises(ModelError, match="#REF! is the error value"):
        load(write_workbook({"Model": [HEADER[::-1], [4, 1, "s", "#REF!", "s"]]}))
