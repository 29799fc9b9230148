"""Workbooks, as another library reads and edits them."""

import csv
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import certmdp
from certmdp import ConvergenceError, ModelError, load, solve
from certmdp.examples import maintenance


def read_sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def read_summary(path):
    return {row[0]: row[1] for row in read_sheets(path)["Summary"]}


def assert_same_table(rows, path):
    expected = list(csv.reader(Path(path).read_text().splitlines()))
    assert len(rows) == len(expected) > 1
    for row, texts in zip(rows, expected, strict=True):
        for cell, text in zip(row, texts, strict=True):
            assert cell == float(text) if isinstance(cell, int | float) else (cell or "") == text


def run_command(line):
    subprocess.run([sys.executable, "-m", "certmdp", *line.split()], check=True, capture_output=True)


def test_edited_template_loads_as_edited_model():
    maintenance().save("plan.xlsx", currency="€")
    workbook = openpyxl.load_workbook("plan.xlsx")
    costs = workbook["Costs"]
    assert "€" in costs["E12"].number_format
    assert workbook["Run"]["B5"].number_format.endswith("%")
    assert workbook["Replace"]["A5"].value == "any"
    costs["E12"] = 19_000
    workbook.save("plan.xlsx")
    # openpyxl saves 16 digits of each probability.
    expected = solve(maintenance(outage_cost=0)).values
    assert solve(load("plan.xlsx")).values == pytest.approx(expected, rel=1e-13)
    costs["B8"], costs["C9"] = "=2*500", None
    workbook.save("plan.xlsx")
    with pytest.raises(ModelError, match=r'"Costs", cell B8: .*no saved value.*\n.*cell C9: .*blank'):
        load("plan.xlsx")


@pytest.mark.parametrize(
    "criterion", [{}, {"horizon": 3}, {"average": True}, {"discount": 1}, {"temperature": 500.0}]
)
def test_solution_workbook_has_policy_and_bounds(criterion):
    solution = solve(maintenance(), **criterion)
    solution.save("result.xlsx")
    solution.save("result.csv")
    assert_same_table(read_sheets("result.xlsx")["Policy"], "result.csv")
    summary_fields = read_summary("result.xlsx")
    assert (summary_fields["Verdict"], summary_fields["Error bound"]) == ("Solved", solution.error_bound)
    assert summary_fields["Policy loss bound"] == solution.policy_loss_bound


def test_workbook_marks_unconverged_solution():
    with pytest.raises(ConvergenceError) as caught:
        solve(maintenance(), method="value-iteration", max_iterations=2)
    caught.value.solution.save("result.xlsx")
    assert read_summary("result.xlsx")["Verdict"] == "NOT CONVERGED"


def test_names_stay_text():
    names = ["=1+1", "007", "1/3"]
    table = {"state": names, "action": ["@go"] * 3, "next_state": names, "probability": [1] * 3}
    solve(certmdp.MDP.from_table({**table, "cost": [1, 2, 3]}), 0.5).save("result.xlsx")
    cells = openpyxl.load_workbook("result.xlsx")["Policy"]["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]


@pytest.mark.parametrize(
    "line",
    [
        "solve --example bridge-deck --at-most spending=300 -o",
        "evaluate --example maintenance policy.csv -o",
        "compare --example maintenance --policy policy.csv -o",
        "compare --example maintenance --policy policy.csv --certificate",
        "forecast --example maintenance --periods 4 -o",
        "simulate --example maintenance --steps 5 --episodes 20 -o",
        "simulate --example maintenance --steps 5 --episodes 20 --paths",
        "chain --example maintenance --matrix",
        "sweep --example maintenance --over outage_cost --from 0 --to 50000 --points 3 -o",
    ],
)
def test_command_writes_workbook_wherever_it_writes_table(line):
    solve(maintenance(outage_cost=0)).save("policy.csv")
    run_command(f"{line} result.xlsx")
    run_command(f"{line} result.csv")
    assert_same_table(list(read_sheets("result.xlsx").values())[1], "result.csv")
