"""Standard distributions of events, for `MDP.from_events`.

>>> demand = certmdp.events.poisson(1.5, maximum=3)
>>> demand.values.tolist(), demand.probabilities.round(3).tolist()
([0, 1, 2, 3], [0.223, 0.335, 0.251, 0.191])
"""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._convert import Floats, to_float_vector
from ._counts import read_count
from ._errors import ModelError
from ._spaces import MAX_EVENTS, check_count

__all__ = [
    "Chain",
    "Distribution",
    "binomial",
    "from_scipy",
    "independent",
    "poisson",
    "rouwenhorst",
    "tauchen",
]

Tail: TypeAlias = Literal["lump", "rescale"]

# A discrete distribution is truncated where less than this is left in a tail.
_TAIL_PROBABILITY = 1e-12


class Distribution(NamedTuple):
    """Events, as an array or a dict of arrays, and their probabilities. Give it to `from_events` as `events`.

    >>> values, probabilities = certmdp.events.Distribution([1, -1], np.array([0.4, 0.6]))
    """

    values: Any
    probabilities: Floats


class Chain(NamedTuple):
    """A Markov chain: `transitions[i, j]` is the probability that `values[j]` follows `values[i]`.

    >>> certmdp.events.rouwenhorst(2, persistence=0.6, deviation=0.8).transitions.round(9).tolist()
    [[0.8, 0.2], [0.2, 0.8]]
    """

    values: Floats
    transitions: Floats


def _read_truncation(maximum: int | None, tail: Tail) -> tuple[int | None, bool]:
    if tail not in ("lump", "rescale"):
        raise ModelError(f"tail must be 'lump' or 'rescale', not {tail!r}")
    return None if maximum is None else read_count(maximum, "maximum"), tail == "rescale"


def poisson(mean: float, maximum: int | None = None, *, tail: Tail = "lump") -> Distribution:
    """A Poisson count, from 0 to `maximum` or else until less than 1e-12 of the probability is left.

    Larger counts are lumped into the maximum or, with `tail="rescale"`, dropped.

    >>> certmdp.events.poisson(3, maximum=1, tail="rescale").probabilities.round(9).tolist()
    [0.25, 0.75]
    """
    probabilities = _native.events.compute_poisson_pmf(mean, *_read_truncation(maximum, tail))
    return Distribution(np.arange(len(probabilities)), probabilities)


def binomial(trials: int, chance: float, maximum: int | None = None, *, tail: Tail = "lump") -> Distribution:
    """The number of successes in `trials` trials. `maximum` and `tail` are as for `poisson`.

    >>> certmdp.events.binomial(2, 0.5).probabilities.tolist()
    [0.25, 0.5, 0.25]
    """
    probabilities = _native.events.compute_binomial_pmf(
        read_count(trials, "trials"), chance, *_read_truncation(maximum, tail)
    )
    return Distribution(np.arange(len(probabilities)), probabilities)


def from_scipy(distribution: Any, values: ArrayLike | None = None) -> Distribution:
    """A SciPy distribution, rounded to the nearest of the increasing `values`. The ends take the tails.

    A distribution over the integers needs no `values`: it is truncated where a tail has less than 1e-12.

    >>> import scipy.stats
    >>> certmdp.events.from_scipy(scipy.stats.uniform(0, 4), [1, 2, 3]).probabilities.tolist()
    [0.375, 0.25, 0.375]
    """
    if not hasattr(distribution, "cdf"):
        raise ModelError(f"give a distribution, such as scipy.stats.gamma(2), not {distribution!r}")
    if values is None:
        values = _compute_integer_support(distribution)
    points = to_float_vector(values, "values")
    if not (len(points) and np.isfinite(points).all() and (np.diff(points) > 0).all()):
        raise ModelError("values must hold at least one finite number, in increasing order")
    edges = points[:-1] / 2 + points[1:] / 2
    # Some distributions over the integers interpolate between them.
    if _is_over_integers(distribution):
        edges = np.floor(edges)
    below = np.diff(distribution.cdf(edges), prepend=0, append=1)
    survival = distribution.sf if hasattr(distribution, "sf") else distribution.ccdf
    above = -np.diff(survival(edges), prepend=1, append=0)
    # Differences of numbers next to 1 would lose the upper tail.
    probabilities = np.where(below.cumsum() <= 0.5, below, above).clip(min=0)
    if not np.isfinite(probabilities).all():
        raise ModelError("the distribution gives NaN; check its parameters")
    return Distribution(np.asarray(values), probabilities)


def _compute_quantiles(distribution: Any, levels: list[float]) -> Any:
    return (distribution.ppf if hasattr(distribution, "ppf") else distribution.icdf)(levels)


def _is_over_integers(distribution: Any) -> bool:
    if not hasattr(distribution, "pmf"):
        return False
    # SciPy's discrete distributions lie on the shifted integers, unless they list their values, also shifted.
    support = np.asarray(getattr(getattr(distribution, "dist", distribution), "xk", [0]))
    median = _compute_quantiles(distribution, [0.5])[0]
    points = np.append(support - support[0], median)
    return bool((points == np.floor(points)).all() and distribution.pmf(median) > 0)


def _compute_integer_support(distribution: Any) -> Any:
    if not _is_over_integers(distribution):
        raise ModelError(
            "this is not a valid distribution over the integers; give the values= to round it to"
        )
    # A heavy tail would make the search for the extreme quantile take hours.
    median = _compute_quantiles(distribution, [0.5])[0]
    if distribution.pmf(median + MAX_EVENTS) > _TAIL_PROBABILITY / MAX_EVENTS:
        raise ModelError("the distribution's tail is too long to list; give the values= to round it to")
    low, high = _compute_quantiles(distribution, [_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY])
    check_count(high - low + 1, "events", MAX_EVENTS)
    return np.arange(int(low), int(high) + 1)


def independent(**parts: Distribution | tuple[ArrayLike, ArrayLike]) -> Distribution:
    """All combinations of independent events. `step` gets them as a dict with these names.

    >>> both = certmdp.events.independent(rain=([0, 1], [0.75, 0.25]), guests=certmdp.events.binomial(1, 0.5))
    >>> both.values["rain"].tolist(), both.probabilities.tolist()
    ([0, 0, 1, 1], [0.375, 0.375, 0.125, 0.125])
    """
    values = {name: np.asarray(part[0]) for name, part in parts.items()}
    marginals = [to_float_vector(part[1], f"the probabilities of {name}") for name, part in parts.items()]
    if not parts or any(a.shape != b.shape for a, b in zip(values.values(), marginals, strict=True)):
        raise ModelError("give one or more events, each as a list of values and as many probabilities")
    check_count(math.prod(map(len, marginals)), "events", MAX_EVENTS)
    event_count = math.prod(map(len, marginals))
    _native.check_memory(24 * len(parts) * event_count, f"a list of {event_count:,} events")
    combined = (grid.ravel() for grid in np.meshgrid(*values.values(), indexing="ij"))
    probabilities = np.prod(np.meshgrid(*marginals, indexing="ij"), axis=0).ravel()
    return Distribution(dict(zip(values, combined, strict=True)), probabilities)


def _discretize(n: int, process: tuple[float, float, float], width: float | None) -> Chain:
    values, transitions = _native.events.discretize_autoregression(read_count(n, "n"), process, width)
    return Chain(values, transitions.reshape(len(values), -1))


def tauchen(n: int, persistence: float, deviation: float, *, mean: float = 0.0, width: float = 3.0) -> Chain:
    """Tauchen's chain for y' = mean + persistence * (y - mean) + a normal shock with this standard deviation.

    Its `n` levels lie within `width` long-run deviations of the mean.

    >>> certmdp.events.tauchen(3, persistence=0.6, deviation=0.8).values.round(9).tolist()
    [-3.0, 0.0, 3.0]
    """
    return _discretize(n, (persistence, deviation, mean), float(width))


def rouwenhorst(n: int, persistence: float, deviation: float, *, mean: float = 0.0) -> Chain:
    """Rouwenhorst's chain for the process of `tauchen`. Its mean, variance and autocorrelation are exact.

    >>> certmdp.events.rouwenhorst(5, persistence=0.6, deviation=0.8, mean=10).values.round(9).tolist()
    [8.0, 9.0, 10.0, 11.0, 12.0]
    """
    return _discretize(n, (persistence, deviation, mean), None)
