"""Guards the speed of `auto` by its work counters, which depend on neither the clock nor the threads."""

import numpy as np
import pytest
from feature_models import dams
from models import SMALL, scheduler
from other_models import OTHERS
from variations import VARIED

import certmdp

# Backups, and rows read for each state, with a quarter to spare.
BUDGETS = {
    "scheduler-49": (14, 52),
    "rover-401": (10, 104),
    "garnet-500": (9, 53),
    "inventory-61": (8, 19),
    "garnet": (13, 91),
    "dense": (5, 12),
    "rover": (42, 430),
    "tandem": (18, 596),
    "inventory": (19, 53),
    "savings": (24, 235),
    "forest": (13, 68),
    "epidemic": (15, 236),
    "pendulum": (24, 638),
    "rover~": (30, 362),
    "forest~": (10, 42),
    "tandem~": (20, 814),
    "rover@0.999999": (43, 476),
    "tandem@0.999999": (18, 586),
    "battery": (20, 472),
}


def build_model(m):
    return certmdp.MDP.from_pairs(m.states, m.actions, m.transitions, rewards=m.rewards)


def count_work(m):
    # Portable kernels round alike on every processor.
    work = certmdp.solve(build_model(m), discount=m.discount, relative_tolerance=1e-8, portable=True).work
    return work.backups, work.rows_read / m.n_states


@pytest.mark.parametrize("name", BUDGETS)
def test_auto_stays_within_its_budget(name):
    assert np.all(np.less_equal(count_work((SMALL | VARIED | OTHERS)[name]()), BUDGETS[name]))


def test_auto_stays_within_its_budget_on_schedulers():
    # The rows read vary fourfold from one cap to the next, so only their mean says anything.
    work = [count_work(scheduler(cap, 0.1, 0.15, 0.01)) for cap in range(55, 67)]
    assert np.all(np.mean(work, axis=0) <= (43, 830))


def test_a_warm_start_may_be_off_by_a_constant():
    m = VARIED["tandem"]()
    approximate = certmdp.solve(build_model(m), discount=m.discount, relative_tolerance=1e-6).values
    unshifted, shifted = (
        certmdp.solve(build_model(m), discount=m.discount, initial_values=approximate + constant).work
        for constant in (0, 1e5)
    )
    assert shifted.rows_read <= 1.25 * unshifted.rows_read


def test_the_average_needs_no_factors_where_the_chain_ends_up_in_a_few_states():
    mdp = dams(20_000).build_mdp()
    solution = certmdp.solve(mdp, average=True, portable=True)
    assert solution.techniques
    assert not {"skyline-lu", "sparse-lu", "gcr-threshold-lu"} & set(solution.techniques)
    assert solution.work.rows_read <= 1850 * mdp.n_states
