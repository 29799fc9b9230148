"""A solve that is stopped after its proof succeeds, and withholds what it did not finish."""

import itertools

import numpy as np
import pytest

import certmdp

SCHEDULER = certmdp.examples.scheduler()


def solve_without_bias():
    """Stop in each callback call in turn, until the gains have converged."""
    for stop_index in range(1000):
        call_indices = itertools.count()

        def stop(_, stop_index=stop_index, call_indices=call_indices):
            if next(call_indices) == stop_index:
                raise StopIteration

        try:
            return certmdp.solve(SCHEDULER, average=True, progress=stop)
        except certmdp.ConvergenceError:
            continue
    raise AssertionError("no solve converged")


def test_a_missing_bias_is_not_presented_as_finished(tmp_path):
    solution = solve_without_bias()
    solution.save(tmp_path / "solution.json")
    for result in (solution, certmdp.Solution.load(tmp_path / "solution.json", SCHEDULER)):
        assert result.converged
        assert np.isnan(result.values).all()
        assert np.allclose(result.gain, certmdp.solve(SCHEDULER, average=True).gain, atol=1e-6, rtol=0)
        assert certmdp.verify(SCHEDULER, result).confirmed
        with pytest.raises(ValueError, match="time_limit"):
            _ = result.q_values
    html = certmdp.report(solution).html
    assert "Relative" not in html
    assert "NaN<" not in html
    assert "Relative" in certmdp.report(certmdp.solve(SCHEDULER, average=True)).html


def test_missing_occupancies_name_the_cause():
    drone = certmdp.examples.drone()
    values = certmdp.solve(drone).values
    solution = certmdp.solve(drone, occupancy=True, initial_values=values, tolerance=1e-3, time_limit=1e-9)
    assert solution.converged
    with pytest.raises(AttributeError, match="time limit"):
        _ = solution.occupancy
