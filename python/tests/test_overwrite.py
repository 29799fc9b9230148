"""An output never overwrites a file that the model was loaded from."""

import os
import pickle
from pathlib import Path

import pytest

import certmdp
from certmdp import ModelError, examples, load, solve


def assert_overwrite_error(write, path):
    before = Path(path).read_bytes()
    with pytest.raises(ModelError, match="this is an input"):
        write(path)
    assert Path(path).read_bytes() == before


@pytest.mark.parametrize("name", ["model.csv", "model.xlsx"])
@pytest.mark.parametrize(
    "derive",
    [
        lambda mdp: mdp,
        lambda mdp: mdp.with_rewards(mdp.rewards + 1),
        certmdp.with_cemetery,
        lambda mdp: solve(mdp, until=["Low"]).mdp,
        lambda mdp: pickle.loads(pickle.dumps(mdp)),
    ],
)
def test_source_is_protected_from_derived_models_and_solutions(name, derive):
    examples.drone().save(name)
    mdp = derive(load(name))
    assert_overwrite_error(mdp.save, name)
    assert_overwrite_error(solve(mdp, 0.9).save, name)


def test_links_and_other_spellings_are_resolved(monkeypatch):
    examples.drone().save("model.csv")
    solution = solve(load("model.csv"))
    os.link("model.csv", "hard.csv")
    os.link("model.csv", "page.html")
    Path("symbolic.csv").symlink_to("model.csv")
    Path("nested").mkdir()
    monkeypatch.chdir("nested")
    for path in ["../hard.csv", "../symbolic.csv", "../nested/../model.csv"]:
        assert_overwrite_error(solution.save, path)
    assert_overwrite_error(certmdp.report(solution).save, "../page.html")
    solution.save("model.csv")
    assert Path("model.csv").read_text().startswith("state,action,value")


def test_companions_are_protected():
    Path("transitions.csv").write_text("stateFrom,action,stateTo,probability\n0,0,0,1\n")
    Path("rewards.csv").write_text("stateFrom,action,reward\n0,0,5\n")
    assert_overwrite_error(solve(load("transitions.csv"), 0.9).save, "rewards.csv")


def test_binary_source_is_replaceable_by_its_model_only():
    examples.drone().save("model.umb")
    mdp = load("model.umb")
    mdp.save("model.umb", discount=0.5)
    assert load("model.umb").discount == 0.5
    os.link("model.umb", "link.csv")
    assert_overwrite_error(solve(mdp).save, "link.csv")
    assert_overwrite_error(mdp.save, "link.csv")
