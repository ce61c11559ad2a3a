"""Fast distances between dynamical systems: Spectral-Grassmann optimal transport.

spectra = sgot.fit_many(series)
distances = sgot.pairwise(spectra)
"""

from importlib import import_module
from typing import Any

from sgot._analysis.barycenter import barycenter, interpolate
from sgot._analysis.changes.change_points import change_points
from sgot._analysis.groups import GroupTest, group_test
from sgot._distance.batches import cost_matrices, paired, pairwise
from sgot._distance.match import Match, match
from sgot._distance.mode_changes import ModeChanges
from sgot._distance.options import Options
from sgot._distance.pair import cost_matrix, distance, principal_angles
from sgot._estimation.fitting import fit, fit_many
from sgot._estimation.options import FitOptions
from sgot._estimation.windows import fit_windows
from sgot._native.config import show_config
from sgot._out_of_core.blocks import pairwise_to_zarr
from sgot._search.exact import Neighbors
from sgot._search.index import NeighborIndex
from sgot._search.neighbours import nearest, neighbor_graph
from sgot._spectrum.features import GaussianFeatures
from sgot._spectrum.findings import Report
from sgot._spectrum.mode_table import ModeTable
from sgot._spectrum.recipe import Recipe
from sgot._spectrum.spectra import Spectra, load
from sgot._spectrum.spectrum import Spectrum

__all__ = [
    "FitOptions",
    "GaussianFeatures",
    "GroupTest",
    "Match",
    "ModeChanges",
    "ModeTable",
    "NeighborIndex",
    "Neighbors",
    "Options",
    "Recipe",
    "Report",
    "Spectra",
    "Spectrum",
    "barycenter",
    "change_points",
    "cost_matrices",
    "cost_matrix",
    "distance",
    "fit",
    "fit_many",
    "fit_windows",
    "group_test",
    "interpolate",
    "load",
    "match",
    "nearest",
    "neighbor_graph",
    "paired",
    "pairwise",
    "pairwise_to_zarr",
    "principal_angles",
    "show_config",
]

# These bring in heavy or optional libraries, so they load on first use.
_SUBMODULES = ("baselines", "compat", "datasets", "plot", "reference", "sklearn", "torch")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("sgot")
    if name in _SUBMODULES:
        return import_module(f"sgot.{name}")
    raise AttributeError(f"module 'sgot' has no attribute {name!r}")
