"""Workloads, each with its grid, its command, its parser and the check of its answer."""

from teecost.experiments.base import Experiment
from teecost.experiments.histogram import Histogram
from teecost.experiments.tpch import Tpch

EXPERIMENTS: dict[str, Experiment] = {
    experiment.name: experiment for experiment in (Histogram(), Tpch())
}
