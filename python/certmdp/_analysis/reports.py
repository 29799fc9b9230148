"""One HTML page about a solution."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from os import PathLike
from typing import Any

from .. import _native
from .._arguments import Values, read_state_values
from .._convert import check_extension, to_float_vector
from .._counts import read_count
from .._errors import SettingsError
from .._keywords import read_keyword, read_string
from .._model import MDP
from .._solution import Solution
from .._solve import solve
from .._source_files import NO_FILES, SourceFiles
from .inputs import Policies, build_settings, read_named_policies, read_start


@dataclass(frozen=True, repr=False)
class Report:
    """A self-contained page. A notebook shows it in a frame, with its sliders.

    >>> certmdp.report(certmdp.examples.drone()).html[:15]
    '<!doctype html>'
    """

    html: str
    _source_files: SourceFiles = field(default=NO_FILES, compare=False)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page atomically.

        >>> certmdp.report(certmdp.examples.rover()).save("rover.html")
        """
        check_extension(path, ".html", ".htm")
        self._source_files.check_output(path)
        _native.analysis.save_report(path, self.html)

    def _repr_html_(self) -> str:
        # The sandbox isolates the page's script and style from the notebook's.
        frame = 'title="Report" sandbox="allow-scripts" style="width:100%;height:44em;border:0"'
        return f'<div><iframe {frame} srcdoc="{escape(self.html)}"></iframe></div>'

    def __repr__(self) -> str:
        return f"<Report: {len(self.html.encode()):,} bytes of HTML>"


def _read_sections(sections: str | Iterable[str]) -> list[str]:
    names = [sections] if isinstance(sections, str) else list(sections)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("expected the name of a section, or a list of names")
    return names


def report(
    subject: MDP | Solution,
    path: str | PathLike[str] | None = None,
    *,
    policies: Policies | None = None,
    title: str | None = None,
    sections: str | Iterable[str] | None = None,
    start: Any = None,
    periods: int | None = None,
    seed: int = 0,
    discounts: Iterable[float] | None = None,
    sweeps: int | None = None,
    initial_values: Values | None = None,
    threads: int | None = None,
    **solving: Any,
) -> Report:
    """Make one HTML page that shows a policy, compares it with others, and works offline.

    Args:
        subject: A solution, even one that did not converge; or a model to solve.
        path: The `.html` file to write, if any.
        policies: Up to seven to compare with the optimum, as `compare` takes them.
        title: The heading.
        sections: Only these of "policy", "model", "comparison", "forecast", "replay", "discount",
            "convergence" and "states".
        start: A state, or probabilities or counts in a dict or an array. By default the model's initial
            distribution, or else the uniform one.
        periods: The length of the forecast and the replay.
        seed: The seed of the replay.
        discounts: The discount factors of the slider.
        sweeps: The maximum number of sweeps of value iteration to show.
        initial_values: The initial values of those sweeps; by default 0.
        threads: The maximum number of threads. The page does not depend on it.
        **solving: For a model, keywords of `solve`, such as `discount` or `average`.

    >>> drone = certmdp.examples.drone()
    >>> page = certmdp.report(drone, "drone.html", discount=0.9, policies={"eager": lambda state: "deliver"})
    >>> "Gain over “eager”" in page.html
    True
    """
    if isinstance(path, int | float):
        raise SettingsError(
            f"the second argument is the file to write; for a discount factor, give discount={path}"
        )
    if path is not None:
        check_extension(path, ".html", ".htm")
    if isinstance(subject, Solution) and solving:
        raise SettingsError(f"{next(iter(solving))}= is for solving a model, and this is a solution already")
    if isinstance(subject, MDP) and (solving.get("at_most") or solving.get("at_least")):
        # Constraints apply to the initial distribution of the page, which may be given as counts.
        weights = read_start(subject, start)
        solving["start"] = None if weights is None else weights / (weights.sum() or 1)
    solution = subject if isinstance(subject, Solution) else solve(subject, threads=threads, **solving)
    mdp = solution.mdp
    native_policies = {} if policies is None else read_named_policies(mdp, policies)
    options = {
        "title": read_string("title", title),
        "sections": read_keyword("sections", sections, _read_sections),
        "policies": [(str(name), native_policy) for name, native_policy in native_policies.items()],
        "start": read_start(mdp, start),
        "periods": None if periods is None else read_count(periods, "periods"),
        "seed": read_count(seed, "seed"),
        "discounts": read_keyword(
            "discounts", discounts, lambda value: to_float_vector(list(value), "discounts").tolist()
        ),
        "sweeps": None if sweeps is None else read_count(sweeps, "sweeps"),
        "initial_values": read_keyword(
            "initial_values", initial_values, lambda value: read_state_values(mdp, value)
        ),
        "varies_by_stage": bool(solution._later_models),
    }
    page = Report(
        _native.analysis.render_report(
            mdp._model, solution._result, options, build_settings(threads=threads)
        ),
        solution._source_files,
    )
    if path is not None:
        page.save(path)
    return page
