"""Standard distributions, against SciPy and QuantEcon."""

import numpy as np
import pytest
import quantecon
from numpy.testing import assert_allclose
from scipy import stats

import certmdp
from certmdp import events


@pytest.mark.parametrize("mean", [0, 1e-3, 4.5, 2000])
def test_poisson(mean):
    expected, maximum = stats.poisson(mean), int(mean) + 2
    values, probabilities = events.poisson(mean)
    assert_allclose(probabilities, expected.pmf(values), rtol=1e-10, atol=1e-12)
    assert expected.sf(values[-1]) < 1e-12 <= expected.sf(values[-1] - 1)
    kept = expected.pmf(np.arange(maximum + 1))
    lumped = [*kept[:-1], expected.sf(maximum - 1)]
    assert_allclose(events.poisson(mean, maximum).probabilities, lumped, rtol=1e-10, atol=1e-290)
    rescaled = events.poisson(mean, maximum, tail="rescale").probabilities
    assert_allclose(rescaled, kept / kept.sum(), rtol=1e-10, atol=1e-290)


@pytest.mark.parametrize(
    ("trials", "success_probability"), [(0, 0.5), (5, 0), (5, 1), (12, 0.3), (10_000, 0.75)]
)
def test_binomial(trials, success_probability):
    values, probabilities = events.binomial(trials, success_probability)
    assert_allclose(
        probabilities, stats.binom.pmf(values, trials, success_probability), rtol=1e-10, atol=1e-280
    )
    assert events.binomial(trials, success_probability, 2).probabilities[2] == pytest.approx(
        stats.binom.sf(1, trials, success_probability)
    )


@pytest.mark.parametrize(
    "expected",
    [stats.nbinom(3, 0.4), stats.randint(-2, 3), stats.hypergeom(20, 7, 12), stats.Binomial(n=9, p=0.3)],
)
def test_discrete_distribution(expected):
    values, probabilities = events.from_scipy(expected)
    assert_allclose(probabilities, expected.pmf(values), atol=2e-12)
    assert probabilities.sum() == pytest.approx(1, abs=1e-14)


@pytest.mark.parametrize("expected", [stats.norm(), stats.Normal()])
def test_continuous_distribution_keeps_its_tails(expected):
    tail = stats.norm.sf(10)
    assert_allclose(events.from_scipy(expected, [-20, 0, 20]).probabilities, [tail, 1, tail])
    with pytest.raises(certmdp.ModelError, match="give the values="):
        events.from_scipy(expected)


@pytest.mark.filterwarnings("ignore:The API of rouwenhorst")
@pytest.mark.parametrize(("n", "persistence"), [(2, 0.5), (7, 0.95), (10, -0.4), (51, 0.999)])
def test_autoregressions(n, persistence):
    # QuantEcon takes the intercept, not the mean.
    intercept = 2 * (1 - persistence)
    for actual, expected in (
        (
            events.tauchen(n, persistence, 0.3, mean=2, width=4),
            quantecon.tauchen(n, persistence, 0.3, intercept, 4),
        ),
        (
            events.rouwenhorst(n, persistence, 0.3, mean=2),
            quantecon.rouwenhorst(n, persistence, 0.3, intercept),
        ),
    ):
        assert_allclose(actual.values, expected.state_values, atol=1e-11)
        assert_allclose(actual.transitions, expected.P, atol=1e-13)


def test_tauchen_tails_are_accurate():
    for width in np.linspace(0.1, 60, 200):
        row = events.tauchen(3, 0, 1, width=width).transitions[1]
        assert_allclose(row[[0, 2]], stats.norm.sf(width / 2), rtol=1e-12)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: events.poisson(-1), "the mean"),
        (lambda: events.poisson(1, 1e12), "at most"),
        (lambda: events.poisson(1e5, 3, tail="rescale"), "raise the maximum"),
        (lambda: events.binomial(2.5, 0.5), "trials= must be an integer"),
        (lambda: events.binomial(2, 50), "a chance from 0 to 1"),
        (lambda: events.tauchen(5, 1, 1), "the persistence"),
        (lambda: events.rouwenhorst(1, 0.5, 1), "the number of levels"),
        (lambda: events.from_scipy(stats.zipf(1.5)), "too long"),
        (lambda: events.from_scipy(stats.norm(), [1, 0]), "increasing"),
        (lambda: events.independent(a=([1, 2], [1])), "as many probabilities"),
    ],
)
def test_invalid_input(make, message):
    with pytest.raises(certmdp.ModelError, match=message):
        make()
