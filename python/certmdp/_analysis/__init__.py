"""Analyses of a policy."""

from .chains import Chain, Visits, chain
from .comparisons import Assessment, Comparison, Difference, compare
from .forecasts import Forecast, forecast
from .inputs import priority
from .reports import Report, report
from .simulations import Estimate, Sample, Simulation, simulate
from .sweeps import Flip, Sweep, sweep

__all__ = [
    "Assessment",
    "Chain",
    "Comparison",
    "Difference",
    "Estimate",
    "Flip",
    "Forecast",
    "Report",
    "Sample",
    "Simulation",
    "Sweep",
    "Visits",
    "chain",
    "compare",
    "forecast",
    "priority",
    "report",
    "simulate",
    "sweep",
]
