"""Seeded episodes, with common random numbers across policies."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._arguments import Values
from .._convert import Floats
from .._counts import read_count
from .._errors import ModelError
from .._keywords import read_flag
from .._model import MDP
from .._solution import Solution
from .inputs import (
    Policies,
    build_settings,
    get_estimated_criterion,
    name_quantities,
    prepend_solution,
    read_named_policies,
    read_period_discount,
    read_start,
    read_terminal_values,
    unpack_source,
)
from .tables import Tabular, merge_columns


class Estimate(NamedTuple):
    """A sample mean. The standard error of one episode is NaN."""

    mean: float
    standard_error: float


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """One policy's episodes. Each dict has an entry for "reward" or "cost", and one for each measure.

    For a solution with `reach` or a temperature, the first entry is "reach_probability" or "soft_value",
    which estimates the solution's value.

    Attributes:
        estimates: The mean total. It is NaN if the total of some episode is unbounded.
        differences: The mean of the total minus that under the first policy, paired by episode.
        truncated_count: How many episodes had not reached a terminal state after the given `steps`.
    """

    estimates: dict[str, Estimate]
    differences: dict[str, Estimate]
    truncated_count: int
    _totals: list[Floats]
    _mdp: MDP
    _criterion: _native.Criterion | None
    _paths: list[tuple[Any, Any, Floats]]

    @cached_property
    def totals(self) -> dict[str, Floats]:
        """The total in each episode. A model that stores only expected amounts raises `ModelError`."""
        if not self._totals:
            raise ModelError(
                "this model has only the expected amounts of its outcomes, so episode totals would vary "
                "too little; use the estimates, or build or save the model in a form that keeps its outcomes"
            )
        return name_quantities(self._mdp, self._totals, self._criterion)

    def path(self, episode: int = 0) -> dict[str, Any]:
        """A kept episode as columns: `period`, `state`, `action`, `next_state` and the amounts."""
        if not 0 <= episode < len(self._paths):
            raise IndexError(f"episode {episode} was not kept; simulate with paths={episode + 1} or more")
        state_indices, actions, amounts = self._paths[episode]
        states = list(map(self._mdp.states.__getitem__, state_indices.tolist()))
        steps = {
            "period": np.arange(len(actions)),
            "state": states[:-1],
            "action": list(map(self._mdp.actions.__getitem__, actions.tolist())),
            "next_state": states[1:],
        }
        columns = amounts.reshape(len(actions), len(self.estimates)).T
        return merge_columns(steps, name_quantities(self._mdp, columns, self._criterion))

    def __repr__(self) -> str:
        name, (mean, error) = next(iter(self.estimates.items()))
        return f"<Sample: mean {name} {mean:.7g}, standard error {error:.2g}>"


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Tabular):
    """The result of `simulate`. Index it by a policy's name for its `Sample`.

    Attributes:
        samples: By name.
        discount: The discount factor that was used.
    """

    samples: dict[str, Sample]
    discount: float

    def __getitem__(self, name: str) -> Sample:
        return self.samples[name]

    def __repr__(self) -> str:
        lines = [super().__repr__()]
        for name, sample in self.samples.items():
            if sample.truncated_count and sample._criterion and sample._criterion.name in ("total", "reach"):
                lines.append(
                    f"Under {name}, {sample.truncated_count:,} episodes had not ended after the given steps."
                )
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """A row for each quantity and policy, with its mean and its difference from the first policy."""
        rows = [
            (quantity, name, *sample.estimates[quantity], *sample.differences[quantity])
            for quantity in next(iter(self.samples.values())).estimates
            for name, sample in self.samples.items()
        ]
        names = ["quantity", "policy", "mean", "standard_error", "difference", "difference_error"]
        return {
            name: [row[k] for row in rows]
            for k, name in enumerate(names[: 6 if len(self.samples) > 1 else 4])
        }


def simulate(
    source: MDP | Solution,
    policies: Policies | None = None,
    discount: float | None = None,
    *,
    interest: float | None = None,
    episodes: int = 1000,
    steps: int | None = None,
    geometric: bool = False,
    terminal_values: Values | None = None,
    start: Any = None,
    until: Any = None,
    seed: int = 0,
    paths: int = 0,
    threads: int | None = None,
) -> Simulation:
    """Run the same seeded episodes under each policy, on all cores.

    Args:
        source: A model; or a solution, which supplies its model, start, discount, horizon and terminal
            values. Its policy is named "policy" when alone, and otherwise comes first, as "solution".
        policies: A dict from names to policies or solutions; or one of them, named "policy".
        discount: The discount factor. By default 1 with `steps`, and otherwise the model's.
        interest: A rate in place of `discount`.
        episodes: The number of episodes.
        steps: The maximum length of an episode. Without it, one runs to a terminal state, or until the
            discount weight is below 1e-9, or lower where the amounts differ widely.
        geometric: Instead of discounting, end an episode after each with probability `1 - discount`.
        terminal_values: Each state's value after the last of `steps`, which counts in the reward or
            cost. By default the solution's, if its whole horizon is run.
        start: A state, a dict of weights or an array of them. By default the model's.
        until: States in which the process stops.
        seed: The seed of all random numbers.
        paths: How many of the first episodes to keep for `Sample.path`.
        threads: The maximum number of threads. Results do not depend on it.

    >>> runs = certmdp.simulate(certmdp.examples.drone(), ["deliver", "charge"], start="High")
    >>> mean, error = runs["policy"].estimates["reward"]
    >>> abs(mean - 4100 / 59) < 3 * error
    True
    """
    mdp, solution, start = unpack_source(source, start)
    if policies is None and solution is None:
        raise TypeError("give a model and policies, or a solution")
    geometric = bool(read_flag("geometric", geometric))
    if discount is None and interest is None:
        solution_discount = None if solution is None else solution.discount
        discount = solution_discount if steps is None or geometric else 1
    mdp, discount = read_period_discount(mdp, discount, interest, until)
    native_policies = read_named_policies(mdp, solution if policies is None else policies)
    if solution is not None:
        steps = solution.horizon if steps is None else steps
        native_policies = (
            native_policies if policies is None else prepend_solution(mdp, solution, native_policies)
        )
    length = None if steps is None else read_count(steps, "steps")
    episode_options = (
        read_count(episodes, "episodes"),
        length,
        discount,
        geometric,
        read_count(seed, "seed"),
        read_count(paths, "paths"),
    )
    final_values = read_terminal_values(mdp, terminal_values, solution, length, policies)
    estimated = get_estimated_criterion(solution, discount)
    results = _native.analysis.simulate(
        mdp._model,
        list(native_policies.values()),
        read_start(mdp, start),
        episode_options,
        (estimated, final_values),
        build_settings(threads=threads),
    )
    samples = {}
    for name, (totals, statistics, kept_paths, truncated_count) in zip(native_policies, results, strict=True):
        estimates, differences = (
            name_quantities(mdp, map(Estimate._make, statistic), estimated) for statistic in statistics
        )
        samples[name] = Sample(estimates, differences, truncated_count, totals, mdp, estimated, kept_paths)
    return Simulation(samples, discount)
