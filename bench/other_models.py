"""Models of other kinds than those that `auto` was tuned on, to check that its speed is general."""

from collections.abc import Callable

import numpy as np
from models import Arrays, build_arrays, enumerate_pairs
from scipy import stats


def job_search(wages: int = 1500, loss: float = 0.02, discount: float = 0.99) -> Arrays:
    """Accept or reject a persistent wage offer. States: an offer in hand, then a job at each wage."""
    grid, steps = np.linspace(-1, 1, wages), np.arange(-50, 51)
    s, a = enumerate_pairs(2 * wages, 2)
    s, a = (x[(s < wages) | (a == 1)] for x in (s, a))
    wage = s % wages
    centre = (0.9 * (wage - wages // 2)).astype(int) + wages // 2
    offers = np.clip(centre[:, None] + steps * max(1, wages // 400), 0, wages - 1)
    probabilities = stats.norm.pdf(steps, scale=20)
    leaves = np.where(a == 1, loss, 1.0)[:, None]
    targets = np.hstack([offers, wages + wage[:, None]])
    weights = np.hstack([leaves * probabilities / probabilities.sum(), 1 - leaves])
    return build_arrays(s, a, np.where(a == 1, np.exp(grid[wage]), 0.8), targets, weights, discount)


def fishery(levels: int = 20_000, efforts: int = 25, discount: float = 0.97) -> Arrays:
    """Harvest a share of a stock that regrows logistically under a random multiplier."""
    s, a = enumerate_pairs(levels, efforts)
    stock, share = s / (levels - 1), 0.6 * a / (efforts - 1)
    left = stock * (1 - share)
    grown = (left + 0.25 * left * (1 - left / 0.8))[:, None] * np.linspace(0.85, 1.15, 9)
    targets = np.clip(np.rint(grown * (levels - 1)), 0, levels - 1).astype(int)
    profit = np.sqrt(stock * share) - 0.2 * share
    return build_arrays(s, a, profit, targets, stats.binom.pmf(np.arange(9), 8, 0.5), discount)


def admission(servers: int = 45, discount: float = 0.999) -> Arrays:
    """Three classes of calls share a link; the action is the set of classes to admit."""
    cube = np.indices((servers + 1,) * 3).reshape(3, -1).T
    busy = cube[cube.sum(axis=1) <= servers]
    number = np.zeros((servers + 2,) * 3, int)
    number[tuple(busy.T)] = np.arange(len(busy))
    s, a = enumerate_pairs(len(busy), 8)
    here, unit = busy[s], np.eye(3, dtype=int)
    admits = (a[:, None] >> np.arange(3) & 1) * (here.sum(axis=1) < servers)[:, None]
    arrive, leave = admits * servers * np.array([0.3, 0.25, 0.15]), here * np.array([1.0, 0.5, 0.25])
    moves = [number[tuple((here + sign * unit[k]).T)] for sign in (1, -1) for k in range(3)]
    rates = np.hstack([arrive, leave]) / (1.8 * servers)
    weights = np.hstack([rates, 1 - rates.sum(axis=1, keepdims=True)])
    return build_arrays(
        s, a, rates[:, :3] @ [5.0, 3.0, 2.0], np.stack([*moves, s], axis=1), weights, discount
    )


def lead_time(cap: int = 60, max_order: int = 14, discount: float = 0.995) -> Arrays:
    """Lost-sales stock control with two orders in transit."""
    side = max_order + 1
    s, a = enumerate_pairs((cap + 1) * side * side, side)
    stock, due, later = np.unravel_index(s, (cap + 1, side, side))
    demand = np.arange(20)
    probabilities = stats.poisson.pmf(demand, 7)
    left = np.maximum(stock[:, None] - demand, 0)
    targets = (np.minimum(left + due[:, None], cap) * side + later[:, None]) * side + a[:, None]
    cost = left @ probabilities + 19 * (np.maximum(demand - stock[:, None], 0) @ probabilities) + 10 * (a > 0)
    return build_arrays(s, a, -cost, targets, probabilities, discount)


def graph(nodes: int = 200_000, degree: int = 5, discount: float = 0.99, seed: int = 0) -> Arrays:
    """A deterministic walk on a random directed graph: every policy ends in cycles."""
    rng = np.random.default_rng(seed)
    s, a = enumerate_pairs(nodes, degree)
    return build_arrays(s, a, rng.random(len(s)), rng.integers(nodes, size=(len(s), 1)), np.ones(1), discount)


def replacement(mileages: int = 50_000, discount: float = 0.9999) -> Arrays:
    """Keep or replace an engine whose mileage grows by a random amount."""
    s, a = enumerate_pairs(mileages, 2)
    driven = np.arange(12)
    start = np.where(a == 0, s, 0)
    targets = np.minimum(start[:, None] + driven, mileages - 1)
    cost = 2e-4 * start + 1000 * a
    return build_arrays(s, a, -cost, targets, stats.poisson.pmf(driven, 4), discount)


def option(prices: int = 1001, days: int = 250, discount: float = 0.9998) -> Arrays:
    """Exercise an American put on a trinomial lattice: a model without cycles. The last state is 'done'."""
    done = prices * days
    s, a = enumerate_pairs(done + 1, 2)
    day, level = np.divmod(s, prices)
    payoff = np.maximum(100 - 100 * np.exp(0.02 * (level - prices // 2)), 0) * (a == 1) * (s < done)
    targets = (day[:, None] + 1) * prices + np.clip(level[:, None] + np.arange(-1, 2), 0, prices - 1)
    targets[(a == 1) | (day >= days - 1)] = done
    return build_arrays(s, a, payoff, targets, np.array([0.24, 0.51, 0.25]), discount)


def maze(side: int = 301, discount: float = 0.9999, seed: int = 0) -> Arrays:
    """Reach one corner of a windy field with obstacles, at a cost for every step."""
    rng = np.random.default_rng(seed)
    blocked = rng.random(side * side) < 0.25
    blocked[[0, 1, side, side + 1]] = False
    s, a = enumerate_pairs(side * side, 8)
    row, column = np.divmod(s, side)
    compass = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
    step = compass[(a[:, None] + np.arange(-1, 2)) % 8]
    ahead = np.clip(row[:, None] + step[..., 0], 0, side - 1) * side
    ahead += np.clip(column[:, None] + step[..., 1], 0, side - 1)
    targets = np.where(blocked[ahead] | (s == 0)[:, None], s[:, None], ahead)
    return build_arrays(
        s, a, -np.hypot(*compass[a].T) * (s > 0), targets, np.array([0.1, 0.8, 0.1]), discount
    )


def battery(levels: int = 300, prices: int = 60, discount: float = 0.998) -> Arrays:
    """Charge or discharge a store, with losses, against a price that reverts to its mean."""
    s, a = enumerate_pairs(levels * prices, 13)
    level, price = np.divmod(s, prices)
    bought = np.clip(a - 6, -level, levels - 1 - level)
    centre = np.rint(0.9 * (price - prices / 2) + prices / 2).astype(int)
    ahead = np.clip(centre[:, None] + np.arange(-5, 6), 0, prices - 1)
    revenue = -(20 + price) * bought * np.where(bought > 0, 1.05, 0.95)
    targets = (level + bought)[:, None] * prices + ahead
    return build_arrays(s, a, revenue, targets, stats.binom.pmf(np.arange(11), 10, 0.5), discount)


def repair_shop(machines: int = 200, discount: float = 0.9995) -> Arrays:
    """Split a crew of four between the broken machines of two fleets."""
    side = machines + 1
    s, a = enumerate_pairs(side * side, 5)
    x, y = np.divmod(s, side)
    failures = [0.0012 * (machines - x), 0.0008 * (machines - y)]
    rates = np.stack([*failures, 0.1 * np.minimum(a, x), 0.08 * np.minimum(4 - a, y)], axis=1)
    targets = np.clip(s[:, None] + np.array([side, 1, -side, -1, 0]), 0, side * side - 1)
    weights = np.hstack([rates, 1 - rates.sum(axis=1, keepdims=True)])
    return build_arrays(s, a, -(x + 1.5 * y), targets, weights, discount)


def reservoir(levels: int = 1500, seasons: int = 12, discount: float = 0.996) -> Arrays:
    """Release water each month against a seasonal inflow, for power that grows with the head."""
    s, a = enumerate_pairs(levels * seasons, 21)
    season, level = np.divmod(s, levels)
    released = np.minimum(6 * a, level)
    inflow = np.rint(np.outer(55 + 35 * np.sin(2 * np.pi * season / seasons), np.linspace(0.3, 1.7, 15)))
    ahead = np.minimum((level - released)[:, None] + inflow.astype(int), levels - 1)
    power = np.sqrt(released) * (1 + level / levels) - 5 * (released < 20)
    targets = ((season + 1) % seasons * levels)[:, None] + ahead
    return build_arrays(s, a, power, targets, stats.binom.pmf(np.arange(15), 14, 0.45), discount)


def routing(cap: int = 34, discount: float = 0.998) -> Arrays:
    """Send each arrival to one of three queues with servers of unequal speed."""
    side = cap + 1
    s, a = enumerate_pairs(side**3, 3)
    queues, strides = np.stack(np.unravel_index(s, (side,) * 3), axis=1), np.array([side * side, side, 1])
    full = queues[np.arange(len(s)), a] == cap
    targets = np.hstack([(s + strides[a] * ~full)[:, None], s[:, None] - strides * (queues > 0)])
    return build_arrays(
        s, a, -queues.sum(axis=1) - 40.0 * full, targets, np.array([0.47, 0.28, 0.16, 0.09]), discount
    )


def trial(patients: int = 40, discount: float = 0.97) -> Arrays:
    """Give each patient one of two treatments, learning their rates of success. The counts are the state."""
    cube = np.indices((patients + 1,) * 4).reshape(4, -1).T
    counts = cube[cube.sum(axis=1) <= patients]
    number = np.zeros((patients + 2,) * 4, int)
    number[tuple(counts.T)] = np.arange(len(counts))
    s, a = enumerate_pairs(len(counts), 2)
    here, unit, rows = counts[s], np.eye(4, dtype=int), np.arange(len(s))
    success = (here[rows, 2 * a] + 1) / (here[rows, 2 * a] + here[rows, 2 * a + 1] + 2)
    learning = (here.sum(axis=1) < patients)[:, None]
    targets = np.stack([number[tuple((here + learning * unit[2 * a + k]).T)] for k in (0, 1)], axis=1)
    return build_arrays(s, a, success, targets, np.stack([success, 1 - success], axis=1), discount)


OTHERS: dict[str, Callable[[], Arrays]] = {
    f.__name__: f
    for f in (
        job_search,
        fishery,
        admission,
        lead_time,
        graph,
        replacement,
        option,
        maze,
        battery,
        repair_shop,
        reservoir,
        routing,
        trial,
    )
}
