"""An exact solver for Markov decision processes, with bounds that hold in floating point.

>>> import certmdp
>>> transitions = [[[0.6, 0.4], [1.0, 0.0]], [[0.0, 1.0], [0.8, 0.2]]]
>>> mdp = certmdp.MDP.from_arrays(transitions, rewards=[[10, 0], [-6, 0]], layout="sas")
>>> solution = certmdp.solve(mdp, discount=0.9)
>>> solution.values.round(3), solution.policy.tolist()
(array([69.492, 61.017]), [0, 1])
"""

from . import _analysis, _lqr, events, examples, operators
from ._analysis import *  # noqa: F403
from ._columns import Evaluation
from ._criterion import with_cemetery
from ._details import Limit
from ._errors import (
    ConvergenceError,
    InfeasibleError,
    ModelError,
    ModelWarning,
    SettingsError,
    ValueOverflowError,
)
from ._evaluate import evaluate
from ._files import load
from ._lookahead import advantages, greedy_policy, q_values
from ._lqr import *  # noqa: F403
from ._model import MDP
from ._native import VERSION as __version__
from ._policy_files import load_policy, load_values
from ._progress import Progress
from ._result import Iterate, Work
from ._solution import Solution
from ._solve import solve
from ._verify import Verdict, verify

__all__ = [
    "MDP",
    "ConvergenceError",
    "Evaluation",
    "InfeasibleError",
    "Iterate",
    "Limit",
    "ModelError",
    "ModelWarning",
    "Progress",
    "SettingsError",
    "Solution",
    "ValueOverflowError",
    "Verdict",
    "Work",
    "__version__",
    "advantages",
    "evaluate",
    "events",
    "examples",
    "greedy_policy",
    "load",
    "load_policy",
    "load_values",
    "operators",
    "q_values",
    "solve",
    "verify",
    "with_cemetery",
]
__all__ += _analysis.__all__
__all__ += _lqr.__all__
