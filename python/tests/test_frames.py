"""Tables in the forms that pandas and polars hold and write."""

import csv
import io
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from certmdp import MDP, ModelError, load, solve

COLUMNS = {
    "state": [0, 0, 1],
    "action": [0, 0, None],
    "next_state": [0, 1, None],
    "probability": [0.5, 0.5, None],
    "reward": [1, 0, None],
}
FRAME = pd.DataFrame(COLUMNS)
EXPECTED_VALUES = pytest.approx([2 / 3, 0])


@pytest.mark.parametrize(
    "table",
    [
        FRAME.to_dict("records"),
        FRAME.to_dict("list"),
        FRAME.convert_dtypes().to_dict("list"),
        FRAME.to_records(index=False),
        FRAME.itertuples(index=False),
        FRAME.astype({"reward": "boolean"}),
        FRAME.astype({"state": "category"}),
        FRAME.rename(columns=str.title).set_index(["State", "Action"]),
        FRAME.set_index("state", drop=False),
        csv.DictReader(io.StringIO(FRAME.to_csv(index=False))),
        COLUMNS | {"probability": [Decimal("0.5"), np.float32(0.5), None], "reward": [np.True_, False, None]},
        COLUMNS | {"state": np.array([b"0", b"0", b"1"])},
    ],
)
def test_frame_variant_gives_same_values(table):
    assert solve(MDP.from_table(table), 0.5).values == EXPECTED_VALUES


def test_polars_variants_give_same_values():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(COLUMNS).with_columns(polars.col("reward").cast(bool))
    frame.write_csv("model.csv")
    for mdp in [*map(MDP.from_table, [frame, frame.lazy(), frame.to_dict()]), load("model.csv")]:
        assert solve(mdp, 0.5).values == EXPECTED_VALUES


@pytest.mark.parametrize("marker", ["", "NA", "NaN", "nan", "<NA>", "NULL"])
def test_missing_value_markers_are_blank(marker):
    FRAME.to_csv("model.csv", na_rep=marker)
    assert solve(load("model.csv"), 0.5).values == EXPECTED_VALUES


def test_nan_is_neither_name_nor_reward():
    with pytest.raises(ModelError, match="state is blank"):
        MDP.from_table(COLUMNS | {"state": [0, np.nan, 1]})
    with pytest.raises(ModelError, match="reward NaN is not a number"):
        MDP.from_table(COLUMNS | {"reward": [np.nan, np.nan, None]})


def test_invalid_text_is_rejected():
    with pytest.raises(ModelError, match="not valid UTF-8"):
        MDP.from_table(COLUMNS | {"action": [b"\xe9", b"\xe9", None]})
    header = "state,action,next_state,probability,reward"
    for content in [
        f"{header},caf\xe9\na,x,a,1,1,2\n".encode("latin-1"),
        f"{header}\na,x\ud800y,a,1,1\n".encode("utf-16", "surrogatepass"),
    ]:
        Path("model.csv").write_bytes(content)
        with pytest.raises(ModelError, match="not valid text"):
            load("model.csv")
