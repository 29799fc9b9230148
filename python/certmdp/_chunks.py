"""Builds a model incrementally, from chunks of states."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _native
from ._convert import normalize_limit, select_rewards_or_costs
from ._errors import ModelError
from ._options import NO_KEYS, Keys, Options, read_options
from ._pairs import read_arrays, read_outcome_amounts

Chunk: TypeAlias = tuple[Any, Any, Any, Any] | Mapping[str, Any]

_REQUIRED_KEYS = ("states", "actions", "transitions")
_KEYS = (*_REQUIRED_KEYS, "rewards", "costs", "rows", "available", "measures")


def from_chunks(
    chunks: Iterable[Chunk], minimize: bool | None, n_pairs: int, nonzeros: int, options: Options
) -> tuple[_native.Model, Keys]:
    if options.get("measures"):
        raise ModelError('give measures= with each chunk, as a dict with the key "measures"')
    expected = _read_size_estimate(n_pairs, "n_pairs"), _read_size_estimate(nonzeros, "nonzeros")
    builder, keys, chunk_index = None, NO_KEYS, 0
    # `enumerate` would keep a reference to one chunk while the next is created.
    for chunk in chunks:
        try:
            fields = _read_chunk_fields(chunk, bool(minimize))
            objective, objective_name, minimize = _select_objective(fields, minimize)
            arrays = read_arrays(*(fields.get(key) for key in (*_REQUIRED_KEYS, "rows", "available")))
            amounts = arrays.read_amounts(objective, objective_name)
            measures = [
                (name, arrays.read_amounts(column, name))
                for name, column in (fields.get("measures") or {}).items()
            ]
            originals = [objective, *(fields.get("measures") or {}).values()]
            outcome_amounts = [matrix and matrix[0] for matrix in map(read_outcome_amounts, originals)]
        except ModelError as error:
            raise ModelError(f"chunk {chunk_index}: {error}") from None
        if builder is None:
            model_options, keys = read_options(options, arrays.n_states, arrays.read_amounts)
            builder = _native.Chunks(arrays.n_states, expected, minimize, model_options)
        arrays.check_frames({"transitions": fields["transitions"], objective_name: objective}, keys)
        builder.push(*arrays, amounts, measures, outcome_amounts)
        chunk_index += 1  # noqa: SIM113
        del chunk, fields, objective, arrays, amounts, measures, originals, outcome_amounts
    if builder is None:
        raise ModelError("there are no chunks; a generator can be used only once")
    return builder.build(), keys


def _read_size_estimate(value: Any, name: str) -> int:
    if not 0 <= value < float("inf"):
        raise ModelError(f"{name} must be a count, not {value}")
    return int(normalize_limit(value))


def _read_chunk_fields(chunk: Any, minimize: bool) -> Mapping[str, Any]:
    if isinstance(chunk, tuple | list) and len(chunk) == 4:
        return dict(zip((*_REQUIRED_KEYS, "costs" if minimize else "rewards"), chunk, strict=True))
    if not (isinstance(chunk, Mapping) and set(_REQUIRED_KEYS) <= set(chunk) <= set(_KEYS)):
        description = (
            f"has the keys {list(chunk)}" if isinstance(chunk, Mapping) else f"is a {type(chunk).__name__}"
        )
        raise ModelError(
            f"it {description}; give a tuple (states, actions, transitions, rewards), or a dict with those "
            "keys and optionally costs, rows, available or measures"
        )
    return chunk


def _select_objective(fields: Mapping[str, Any], minimize: bool | None) -> tuple[Any, str, bool]:
    amounts, name, has_costs = select_rewards_or_costs(fields.get("rewards"), fields.get("costs"))
    if minimize is not None and bool(minimize) != has_costs:
        raise ModelError(f"it has {name}, but the model has {'costs' if minimize else 'rewards'}")
    return amounts, name, has_costs
