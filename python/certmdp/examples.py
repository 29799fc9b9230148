"""Built-in models. Each takes its parameters as keywords, and stores a default discount factor.

>>> certmdp.examples.forest(states=10, fire=0.2)
<MDP: 10 states, 2 actions, 20 pairs, rewards, discount 0.9>

`help(certmdp.examples.forest)` lists the parameters.
"""

from typing import Protocol

from . import _native
from ._model import MDP

__all__ = [
    "bridge_deck",
    "bus_engine",
    "contraction",
    "drone",
    "factory",
    "forest",
    "garnet",
    "hex_world",
    "inventory",
    "maintenance",
    "rover",
    "sailing",
    "scheduler",
]


class _Example(Protocol):
    def __call__(self, **parameters: float | str | list[str]) -> MDP: ...


def _format_parameter(value: object) -> str:
    """Parameters are given to the core as the command gives them. A map may be a list of rows."""
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _define_example(name: str) -> _Example:
    """The core declares the parameters, so they are defined once for Rust, the command and Python."""

    def build(**parameters: float | str | list[str]) -> MDP:
        return MDP(
            _native.build_example(
                name, [(key, _format_parameter(value)) for key, value in parameters.items()]
            )
        )

    summary, parameters = _native.describe_example(name)
    lines = [f"    {key}: {description} Default: {default}" for key, description, default in parameters]
    build.__doc__ = "\n".join([summary, "", "Args:", *lines])
    build.__name__ = build.__qualname__ = name
    return build


bridge_deck = _define_example("bridge_deck")
bus_engine = _define_example("bus_engine")
contraction = _define_example("contraction")
drone = _define_example("drone")
factory = _define_example("factory")
forest = _define_example("forest")
garnet = _define_example("garnet")
hex_world = _define_example("hex_world")
inventory = _define_example("inventory")
maintenance = _define_example("maintenance")
rover = _define_example("rover")
sailing = _define_example("sailing")
scheduler = _define_example("scheduler")
