"""The model class and its constructors."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from numpy.typing import ArrayLike

from . import _chunks, _events, _functions, _gymnasium, _native, _pairs, _rates, _tables
from ._chunks import Chunk
from ._convert import Matrix, flatten_array, select_rewards_or_costs, to_float_array
from ._errors import ModelError, emit_warnings
from ._events import EventOptions
from ._layouts import Layout
from ._names import check_order, format_key
from ._options import Keys, Options
from ._view import ModelView


class MDP(ModelView):
    """A validated, immutable Markov decision process. It holds its own copy of the input.

    Build one with `from_arrays`, `from_pairs`, `from_chunks`, `from_table`, `from_function`,
    `from_events`, `from_rates`, `from_gymnasium` or `load`.

    >>> certmdp.examples.drone()
    <MDP: 2 states, 2 actions, 4 pairs, rewards, discount 0.9>
    """

    @classmethod
    def from_arrays(
        cls,
        transitions: Matrix | Sequence[Matrix],
        rewards: Matrix | Sequence[Matrix] | None = None,
        *,
        costs: Matrix | Sequence[Matrix] | None = None,
        layout: Layout | None = None,
        available: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Build a model from a probability for every state, action and next state.

        Args:
            transitions: A three-dimensional array, or a list of one dense or sparse matrix for each action.
            rewards: To maximize: by state, by state and action, or in the shape of `transitions`.
            costs: To minimize, in place of `rewards`.
            layout: The axes of an array: "sas" is [state, action, next] (QuantEcon), "ass" is
                [action, state, next] (pymdptoolbox), and "ssa" is [state, next, action] (MATLAB).
            available: True or False by state and action. A row of zeros or a reward of -inf (cost +inf)
                also makes an action unavailable.
            **options: `terminals` (states in which the process ends, or a mask), `normalize` (rescale rows
                that are further than 1e-5 from summing to 1), `state_names`, `action_names`, `coordinates`
                (a dict of integers by state), `measures` (a dict of arrays like `rewards`), `sets` (a dict
                of lists of states), `start` (a state, or probabilities by state) and `discount`.

        >>> wait, cut = np.array([[0.1, 0.9], [0.1, 0.9]]), np.array([[1.0, 0.0], [1.0, 0.0]])
        >>> certmdp.MDP.from_arrays([wait, cut], rewards=[[0, 0], [4, 2]], action_names=["wait", "cut"])
        <MDP: 2 states, 2 actions, 4 pairs, rewards>
        """
        return cls(*_pairs.from_arrays(transitions, rewards, costs, layout, available, options))

    @classmethod
    def from_pairs(
        cls,
        states: ArrayLike,
        actions: ArrayLike,
        transitions: Matrix,
        rewards: Matrix | None = None,
        *,
        costs: Matrix | None = None,
        rows: ArrayLike | None = None,
        available: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Build a model from a list of state-action pairs, in any order.

        Args:
            states: Each pair's state index.
            actions: Each pair's action index.
            transitions: A dense or sparse matrix with a row for each pair and a column for each state.
            rewards: To maximize: one for each pair, or a matrix by pair and next state.
            costs: To minimize, in place of `rewards`.
            rows: Each pair's row in `transitions`, where pairs share rows, as with post-decision states.
            available: True or False for each pair.
            **options: As for `from_arrays`.

        >>> certmdp.MDP.from_pairs([1, 0, 0], [0, 0, 1], [[0.5, 0.5], [0, 1]], [-1, 5, 10], rows=[1, 0, 1])
        <MDP: 2 states, 2 actions, 3 pairs, rewards>
        """
        return cls(*_pairs.from_pairs(states, actions, transitions, rewards, costs, rows, available, options))

    @classmethod
    def from_chunks(
        cls,
        chunks: Iterable[Chunk],
        *,
        minimize: bool | None = None,
        n_pairs: int = 0,
        nonzeros: int = 0,
        **options: Unpack[Options],
    ) -> Self:
        """Build a model from chunks of states, so that memory holds the model and one chunk.

        Args:
            chunks: Each holds all pairs of some states, and they come in order of state. A chunk is a tuple
                `(states, actions, transitions, rewards)` as for `from_pairs`, with a column for each state
                of the whole model. Or it is a dict with those keys, and perhaps `costs` for `rewards`,
                `rows`, `available` and `measures`.
            minimize: Whether the tuples hold costs.
            n_pairs: An estimate of the number of pairs.
            nonzeros: An estimate of the number of probabilities. With these two, a model that cannot fit
                in memory is refused at the first chunk.
            **options: As for `from_arrays`, for the whole model. Terminal states need no chunk.

        >>> def chunks():
        ...     for state in range(3):
        ...         yield [state, state], [0, 1], np.eye(3)[[state, state - 1]], [0, state]
        >>> certmdp.MDP.from_chunks(chunks(), minimize=True)
        <MDP: 3 states, 2 actions, 6 pairs, costs>
        """
        return cls(*_chunks.from_chunks(chunks, minimize, n_pairs, nonzeros, options))

    @classmethod
    def from_rates(
        cls,
        states: ArrayLike,
        actions: ArrayLike,
        rates: Matrix,
        reward_rates: ArrayLike | None = None,
        *,
        cost_rates: ArrayLike | None = None,
        decision_rewards: ArrayLike | None = None,
        decision_costs: ArrayLike | None = None,
        transition_rewards: Matrix | None = None,
        transition_costs: Matrix | None = None,
        available: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Build a continuous-time model, to solve with `discount_rate=` or `average=True`.

        Args:
            states: Each pair's state index.
            actions: Each pair's action index.
            rates: A dense or sparse matrix with a row for each pair and a column for each state. A
                generator's diagonal may stay. A positive rate to the same state is an event.
            reward_rates: Each pair's reward per unit of time.
            decision_rewards: Each pair's lump sum, paid when it is chosen: initially, and after every event.
            transition_rewards: The lump sum paid on each event, in the shape of `rates`.
            cost_rates: With `decision_costs` and `transition_costs`, the same three to minimize.
            available: True or False for each pair.
            **options: As for `from_arrays`. A measure is a rate, or a matrix of lump sums on events.

        >>> machine = certmdp.MDP.from_rates([0, 1], [0, 0], [[-1, 1], [3, -3]], reward_rates=[10, 0])
        >>> certmdp.solve(machine, average=True).gain.round(6).tolist()
        [7.5, 7.5]
        """
        rewards = reward_rates, decision_rewards, transition_rewards
        costs = cost_rates, decision_costs, transition_costs
        return cls(*_rates.from_rates(states, actions, rates, rewards, costs, available, options))

    @classmethod
    def from_table(
        cls,
        frame: Any,
        *,
        normalize: bool = False,
        implicit_terminals: bool = False,
        case_sensitive: bool = False,
    ) -> Self:
        """Build a model from a pandas, polars or Arrow frame, a dict of columns or a list of dicts.

        There is a row for each outcome, with the columns `state`, `action`, `next_state`, `probability` and
        `reward` or `cost`. Further numeric columns are measures. The keywords are those of `load`.
        For rates, `rate` replaces `probability`, and `reward_rate` or `cost_rate` is per unit of time.

        >>> table = {"state": ["on", "on", "off"], "action": ["run", "run", "fix"]}
        >>> table |= {"next_state": ["on", "off", "on"], "probability": [0.9, 0.1, 1], "cost": [0, 0, 7]}
        >>> certmdp.MDP.from_table(table).states
        ('on', 'off')
        """
        options = normalize, implicit_terminals, case_sensitive
        return cls(
            emit_warnings(*_native.files.from_table(*_tables.read_frame_columns(frame), format_key, options))
        )

    @classmethod
    def from_function(
        cls,
        step: Callable[[Any, Any], Iterable[Sequence[Any]]],
        *,
        actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        initial: Any = None,
        states: Iterable[Hashable] | None = None,
        terminals: Iterable[Hashable] | Hashable | Callable[[Any], object] = (),
        minimize: bool = False,
        measures: Iterable[str] = (),
        coordinates: Callable[[Any], Sequence[int] | None] | None = None,
        axes: Sequence[str] | None = None,
        discount: float | None = None,
        max_states: int = 1_000_000,
    ) -> Self:
        """Build a model from a function over any hashable states and actions.

        Args:
            step: `step(state, action)` yields `(probability, next_state, reward)` for each outcome.
            actions: The actions, or a function that gives those of a state. A function's actions are
                numbered in increasing order if they are integers, and otherwise in order of discovery.
            initial: The state to explore from; or a list of them; or a dict of their probabilities.
            states: All states, in index order. By default they are indexed in order of discovery.
            terminals: The states in which the process ends, or a predicate. `step` never sees them.
            minimize: Whether `step` yields costs.
            measures: The names of further amounts, which each outcome lists after its reward.
            coordinates: Returns a state's grid coordinates, or None. By default, a tuple of integers itself.
            axes: The names of the coordinates. A named tuple has its own.
            discount: A discount factor to store with the model.
            max_states: Finding more states than this is an error.

        >>> def step(left, taken):
        ...     yield 0.9, left - taken, -1
        ...     yield 0.1, left, -1
        >>> takes = lambda left: range(1, min(left, 2) + 1)
        >>> mdp = certmdp.MDP.from_function(step, actions=takes, initial=4, terminals=[0])
        >>> certmdp.solve(mdp, discount=0.9).action(4)
        2
        """
        arguments = _functions.from_function(
            step,
            actions=actions,
            initial=initial,
            states=states,
            terminals=terminals,
            minimize=minimize,
            measures=measures,
            coordinates=coordinates,
            axes=axes,
            discount=discount,
            max_states=max_states,
        )
        return cls(*arguments)

    @classmethod
    def from_events(
        cls,
        step: Callable[[Any, Any, Any], Sequence[Any]],
        *,
        states: Mapping[str, ArrayLike] | ArrayLike,
        actions: Sequence[Any] | ArrayLike,
        events: Mapping[str, ArrayLike] | Sequence[Any] | ArrayLike,
        probabilities: ArrayLike | Callable[[Any, Any, Any], ArrayLike] | None = None,
        allowed: Callable[[Any, Any], ArrayLike] | None = None,
        **options: Unpack[EventOptions],
    ) -> Self:
        """Build a model from the next state and the reward, given a state, an action and a random event.

        Args:
            step: `step(state, action, event)` gets arrays for many outcomes at once, and returns
                `(next_state, reward)`, entry by entry. Both states are dicts of arrays, by axis.
            states: The levels of each axis. The states are their combinations, in row-major order. Given
                the levels of one axis without a dict, `step` gets and returns a plain array.
            actions: Numbers or names; or tuples of them, which `step` gets as a tuple of arrays.
            events: Likewise; or a dict of arrays of equal length; or a result of `certmdp.events`.
            probabilities: One for each event, or a function with the arguments of `step`.
            allowed: `allowed(state, action)` marks the pairs that can be chosen. `step` sees no others.
            **options: `minimize` (whether `step` returns costs), `measures` (the names of further amounts,
                which `step` returns after the reward), `terminals` (a state, a list of states, or a function
                that marks them), `sets` (a dict of such), `start` (the same, or a dict of probabilities by
                state), `discount`, `normalize` and `keep_outcomes` (False stores only expected amounts,
                which saves memory, but leaves `simulate` only the means).

        >>> def step(state, order, demand):
        ...     sold = np.minimum(state["stock"] + order, demand)
        ...     return {"stock": state["stock"] + order - sold}, 5 * sold - 2 * order
        >>> fits = lambda state, order: state["stock"] + order <= 6
        >>> demand, stock = certmdp.events.poisson(2), {"stock": range(7)}
        >>> certmdp.MDP.from_events(step, states=stock, actions=[0, 3, 6], events=demand, allowed=fits)
        <MDP: 7 states, 3 actions, 12 pairs, rewards>
        """
        return cls(*_events.from_events(step, states, actions, events, probabilities, allowed, options))

    @classmethod
    def from_gymnasium(cls, environment: Any) -> Self:
        """Build the model of a toy-text environment from its table `P`, which may also be given by itself.

        States keep their numbers. A transition marked as terminated leads to one more state, "end", which
        comes last. A wrapper's own `P` is used. A wrapper that may change actions, observations or rewards
        and has no `P` is an error. The limit on steps is not part of the model: solve with `horizon=`.

        >>> import gymnasium
        >>> certmdp.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"))
        <MDP: 17 states, 4 actions, 64 pairs, rewards>
        """
        return cls.from_function(**_gymnasium.build_arguments(environment))

    def with_rewards(self, rewards: Matrix | None = None, *, costs: Matrix | None = None) -> Self:
        """A model with new rewards or costs, which shares this one's transitions.

        Give one for each pair, in the order of `pair_states`; or by state and action; or by state. A reward
        of -inf (cost +inf) disables a pair, and a finite one enables it. Pairs that were masked out or have
        a row of zeros stay disabled. In a continuous-time model they are rates, and replace any lump sums.

        >>> drone = certmdp.examples.drone()
        >>> drone.with_rewards([[10, 0], [-np.inf, 0]]).available_actions("Low")
        ['charge']
        """
        argument, name, minimize = select_rewards_or_costs(rewards, costs)
        amounts = to_float_array(argument, name)
        if hasattr(argument, "items") or hasattr(argument, "columns"):
            by_state = None if amounts.shape == (self.n_pairs,) else self._index.states
            check_order(argument, name, by_state, self._index.actions)
        if amounts.shape in ((self.n_states,), (self.n_states, self.n_actions)):
            _pairs.check_new_rewards(self._model, name, amounts)
        if amounts.shape == (self.n_states, self.n_actions):
            amounts = amounts[self.pair_states, self.pair_actions]
        elif amounts.shape == (self.n_states,) != (self.n_pairs,):
            amounts = amounts[self.pair_states]
        elif amounts.shape != (self.n_pairs,):
            raise ModelError(
                f"{name} have the shape {amounts.shape}, but need {(self.n_pairs,)} by pair, "
                f"{(self.n_states, self.n_actions)} by state and action, or {(self.n_states,)} by state"
            )
        return type(self)(self._model.with_rewards(flatten_array(amounts), minimize), self._keys, self._files)

    def _repr_html_(self) -> str | None:
        return None if self.has_rates else _native.analysis.draw_model(self._model)

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            _restore_model,
            (
                type(self),
                tuple(_pairs.extract_arrays(self._model)),
                self._keys,
                _native.get_timing(self._model),
                _native.analysis.has_averaged_outcomes(self._model),
            ),
            {"_files": self._files},
        )


def _restore_model(
    cls: type[MDP], arrays: tuple[Any, ...], keys: Keys, timing: Any, is_averaged: bool = False
) -> MDP:
    model = _native.from_pairs(*arrays)
    model = model.with_averaged_outcomes() if is_averaged else model
    return cls(model if timing is None else _native.with_timing(model, timing), keys)
