"""Solves over a range of a parameter, and finds where the optimal policy changes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from operator import length_hint
from typing import Any, NamedTuple

from .. import _native
from .._convert import Floats, to_float_vector
from .._counts import read_count
from .._criterion import read_criterion
from .._errors import SettingsError
from .._keywords import read_flag, read_keyword, read_number
from .._model import MDP
from .._names import format_key
from .._solution import Solution
from .inputs import build_settings
from .tables import Tabular


class Flip(NamedTuple):
    """The optimal policy changes between `low` and `high`. `changes` has the old and new actions."""

    low: float
    high: float
    changes: dict[Any, tuple[Any, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Tabular):
    """The result of `sweep`.

    Attributes:
        parameters: The given values, in increasing order.
        values: At each, the optimal value from the initial distribution; if none, the mean over the states.
        solutions: The solution at each.
        flips: In increasing order. A change that is undone before the next given value can be missed.
    """

    parameters: Floats
    values: Floats
    solutions: list[Solution]
    flips: list[Flip]

    def to_dict(self) -> dict[str, Any]:
        """The columns `parameter` and `value`, and how many `flips` lie at or below each parameter."""
        flips = [sum(flip.high <= parameter for flip in self.flips) for parameter in self.parameters.tolist()]
        return {"parameter": self.parameters, "value": self.values, "flips": flips}


def sweep(
    source: MDP | Callable[[Any], MDP],
    values: Iterable[float],
    *,
    discount: float | None = None,
    interest: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    until: Any = None,
    integer: bool | None = None,
    precision: float | None = None,
    most_flips: int = 100,
    tolerance: float | None = None,
    threads: int | None = None,
) -> Sweep:
    """Solve at each value with warm starts, and bracket the values at which the optimal policy changes.

    Args:
        source: A model, whose discount factor is swept, or a function that builds a model from a value.
        values: The values to solve at.
        integer: Whether the function takes only integers. By default, if `values` is a `range`.
        precision: The width to which a flip is bracketed. By default, 1e-9 of the range.
        most_flips: The maximum number of flips to refine. Others are bracketed only by two of `values`.

    The other keywords are those of `solve`.

    >>> result = certmdp.sweep(certmdp.examples.factory(), [0.1, 0.5, 0.9])
    >>> [flip.changes for flip in result.flips]
    [{'Broken': ('run', 'repair')}]
    """
    average, integer = bool(read_flag("average", average)), read_flag("integer", integer)
    if not callable(source) and (discount is not None or interest is not None or average):
        raise SettingsError(
            "a model is swept over its discount factor; to sweep another parameter, give a function"
        )
    integer = isinstance(values, range) if integer is None else integer
    # Python objects and the smallest solution take about this many bytes for each value.
    _native.check_memory(2000.0 * length_hint(values), "a sweep over this many values")
    value_list, parameters = read_keyword("values", values, _read_parameter_values) or ([], [])
    if integer and any(value % 1 for value in parameters):
        raise SettingsError("with integer=True, the values must be integers")
    # Integer values are passed as `int`, as the function may use them as counts.
    integer_values = {float(value) for value in value_list if isinstance(value, Integral)}
    models: dict[float, MDP | None] = dict.fromkeys(parameters)
    target_mdp = None if callable(source) else read_criterion(source, 1, until=until)[0]

    def build(value: float) -> tuple[_native.Model, _native.Criterion]:
        if target_mdp is not None:
            mdp, criterion = read_criterion(target_mdp, value, horizon=horizon)
        else:
            assert callable(source)
            try:
                model = source(int(value) if integer or value in integer_values else value)
            except Exception as error:
                error.add_note(
                    f"in the sweep, at {value}; if the function requires integers, give integer=True"
                )
                raise
            mdp, criterion = read_criterion(
                model, discount, interest=interest, horizon=horizon, average=average, until=until
            )
        if value in models:
            models[value] = mdp
        return mdp._model, criterion

    refinement = read_number("precision", precision), read_count(most_flips, "most_flips"), integer
    points, flips = _native.analysis.sweep(build, parameters, refinement, build_settings(tolerance, threads))
    solved = [mdp for mdp in models.values() if mdp is not None]
    return Sweep(
        to_float_vector(parameters, "values"),
        to_float_vector([value for value, _ in points], "values"),
        [Solution(result, mdp) for (_, result), mdp in zip(points, solved, strict=True)],
        _convert_flips(flips, list({id(mdp): mdp for mdp in solved}.values())),
    )


def _read_parameter_values(values: Iterable[float]) -> tuple[list[float], list[float]]:
    """Return the values in their original types, and as distinct floats in increasing order."""
    value_list = list(values)
    return value_list, sorted(set(to_float_vector(value_list, "values").tolist()))


def _convert_flips(
    flips: list[tuple[float, float, list[tuple[str, str, str]]]], models: list[MDP]
) -> list[Flip]:
    """Convert names to keys. A state or action that exists only between the given values keeps its name."""
    if not flips:
        return []
    states: dict[str, Any] = {}
    for keys, mdp in {mdp.states: mdp for mdp in models}.items():
        states.update(zip(mdp._index.labels["state_names"] or map(format_key, keys), keys, strict=True))
    actions = {format_key(key): key for mdp in models for key in mdp.actions}
    return [
        Flip(low, high, {states.get(s, s): (actions.get(a, a), actions.get(b, b)) for s, a, b in changes})
        for low, high, changes in flips
    ]
