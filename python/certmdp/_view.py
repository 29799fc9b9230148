"""The read-only interface of a model."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _grid, _native
from ._convert import Floats
from ._errors import ModelError, emit_warnings
from ._names import ModelIndex, format_key
from ._options import NO_KEYS, Keys
from ._source_files import NO_FILES, SourceFiles


class ModelView:
    """The part of `MDP` that only reads. Arrays by pair are in the order of the model's input."""

    def __init__(self, model: _native.Model, keys: Keys = NO_KEYS, files: SourceFiles = NO_FILES) -> None:
        if type(model) is not _native.Model:
            raise TypeError("build a model with MDP.from_arrays, from_pairs, from_table or from_function")
        self._model = model
        self._keys = keys
        self._files = files

    @cached_property
    def _index(self) -> ModelIndex:
        return ModelIndex(self._model.labels(), self.n_states, self.n_actions, *self._keys)

    @property
    def n_states(self) -> int:
        """The number of states."""
        return self._model.n_states

    @property
    def n_actions(self) -> int:
        """The number of actions in the model as a whole."""
        return self._model.n_actions

    @property
    def n_pairs(self) -> int:
        """The number of state-action pairs that were given, available or not."""
        return self._model.n_inputs

    @property
    def nbytes(self) -> int:
        """The memory held by the transitions and the rewards."""
        return self._model.bytes

    @property
    def minimize(self) -> bool:
        """Whether the model holds costs."""
        return self._model.minimize

    @property
    def has_rates(self) -> bool:
        """Whether time is continuous. `rewards` and `measures` are then per unit of time, with lump sums."""
        return self._model.has_rates

    @property
    def discount(self) -> float | None:
        """The model's stored discount factor, which `solve` uses unless given another."""
        return self._model.discount

    @property
    def states(self) -> Sequence[Any]:
        """The states in order: the user's objects, names or coordinates, or else indices."""
        return self._index.states.keys

    @property
    def actions(self) -> Sequence[Any]:
        """The actions in order. A policy array holds indices into this sequence."""
        return self._index.actions.keys

    @property
    def terminals(self) -> list[Any]:
        """The states in which the process ends."""
        return [self.states[state] for state in self._model.terminals()]

    @property
    def start(self) -> dict[Any, float]:
        """The initial distribution, by state; empty if the model has none."""
        return {self.states[state]: probability for state, probability in self._index.labels["start"]}

    @property
    def sets(self) -> dict[str, list[Any]]:
        """Named sets of states."""
        return {name: [self.states[state] for state in states] for name, states in self._index.labels["sets"]}

    @cached_property
    def pair_states(self) -> NDArray[np.int32]:
        """Each pair's state index; -1 for a pair that was masked out or given for a terminal state."""
        return self._model.pair_states()

    @cached_property
    def pair_actions(self) -> NDArray[np.int32]:
        """Each pair's action index; -1 for a pair that was masked out or given for a terminal state."""
        return self._model.pair_actions()

    @property
    def rewards(self) -> Floats:
        """Each pair's expected reward or cost. It is the worst value, ±inf, where the pair is unavailable."""
        return self._model.rewards()

    @property
    def measures(self) -> dict[str, Floats]:
        """Each pair's expected amount of every further measure.

        >>> shop = certmdp.examples.inventory()
        >>> shop.measures["lost_sales"].shape == (shop.n_pairs,)
        True
        """
        return dict(self._model.measures())

    @property
    def axes(self) -> dict[str, range]:
        """The coordinates along each axis of `to_grid`."""
        return _grid.compute_axes(self._index)

    def state_number(self, state: Any) -> int:
        """A state's index in arrays such as `values`.

        >>> certmdp.examples.drone().state_number("Low")
        1
        """
        return self._index.states.get_index(state)

    def action_number(self, action: Any) -> int:
        """An action's index, as in `policy`.

        >>> certmdp.examples.drone().action_number("charge")
        1
        """
        return self._index.actions.get_index(action)

    def available_actions(self, state: Any) -> list[Any]:
        """The actions that can be chosen in a state.

        >>> certmdp.examples.inventory(capacity=5).available_actions(3)
        [0, 1, 2]
        """
        return [self.actions[action] for action in self._model.available_actions(self.state_number(state))]

    def outcomes(self, state: Any, action: Any) -> dict[Any, float]:
        """The next states of a pair, with their probabilities or the rates.

        >>> certmdp.examples.drone().outcomes("High", "deliver")
        {'High': 0.6, 'Low': 0.4}
        """
        pair = self.state_number(state), self.action_number(action)
        outcomes = self._model.outcomes(*pair)
        if outcomes is None:
            raise ModelError(
                f"state {format_key(state)}, action {format_key(action)}: it is not available", *pair
            )
        return {self.states[next_state]: probability for next_state, probability in outcomes}

    def to_grid(self, entries: ArrayLike, fill: Any = np.nan) -> NDArray[Any]:
        """Arrange one entry for each state by the states' coordinates, with `fill` where there is no state.

        >>> rover = certmdp.examples.rover(map="S#/.G")
        >>> rover.to_grid(range(rover.n_states), fill=-1).tolist()
        [[0, -1], [1, 2]]
        """
        return _grid.to_grid(self._index, np.asarray(entries), fill)

    def save(
        self,
        path: str | PathLike[str],
        *,
        discount: float | None = None,
        currency: str | None = None,
        warn: bool | None = None,
    ) -> None:
        """Write the model in the format that the extension selects.

        The extensions are .csv, .tsv, .xlsx, .mdp, .pomdp, .drn, .tra, .pexp, .umb and .npz; .gz or .xz after
        one compresses it. Whatever the format cannot hold is reported as a `ModelWarning`. A file that the
        model was loaded from is not overwritten, unless it is a UMB or .npz file that was read in full.

        Args:
            path: The file.
            discount: Store this discount factor, in place of the model's.
            currency: In a workbook, show the costs or rewards as money, with this sign.
            warn: False suppresses the warnings. True adds those on what only certmdp can read back.

        >>> certmdp.examples.drone().save("drone.umb", discount=0.95)
        >>> certmdp.load("drone.umb").discount
        0.95
        """
        self._files.check_model_output(path)
        notes = _native.files.save_model(path, self._model, discount, currency, not warn)
        emit_warnings(self._model, [] if warn is False else notes)

    def __repr__(self) -> str:
        discount = "" if self.discount is None else f", discount {self.discount}"
        counts = f"{self.n_states:,} states, {self.n_actions:,} actions, {self.n_pairs:,} pairs"
        counts += ", rates" if self.has_rates else ""
        return f"<MDP: {counts}, {'costs' if self.minimize else 'rewards'}{discount}>"
