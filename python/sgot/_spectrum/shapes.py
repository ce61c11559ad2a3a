"""How each mode shows in the recorded channels."""

from typing import NamedTuple

import numpy as np

from sgot._spectrum.findings import Findings
from sgot._spectrum.recipe import Recipe
from sgot._support.aliases import Array

# Where a mode is this much fainter than in its clearest channel, what shows of it may be error.
_FAINT = 0.05


class Motion(NamedTuple):
    shapes: Array | None  # (channels, rank), each 1 in its largest channel
    amplitudes: Array  # (rank,) in that channel; NaN if unknown


def measure_motion(
    right: Array, is_paired: Array, recipe: Recipe | None, findings: Findings | None
) -> Motion:
    rank = right.shape[1]
    modes = np.arange(rank)
    if findings is not None and findings.modes:
        shapes = findings.shapes[:, :rank] * findings.deviations[:, None]
        clearness = np.abs(findings.shapes[:, :rank])
        sizes = np.abs(shapes) * (clearness >= _FAINT * clearness.max(axis=0))
        amplitudes = sizes.max(axis=0) * findings.peaks * np.where(is_paired, 2, 1)
    elif recipe is not None and recipe.features is not None:
        is_placeholder = findings is not None and findings.channels > 0
        return Motion(None, np.full(rank, 0.0 if is_placeholder else np.nan))
    else:
        # Every tap of a right vector has the shape, and the largest has it with the least error.
        taps = right.reshape(1 if recipe is None else recipe.window, -1, rank)
        shapes = taps[np.linalg.norm(taps, axis=1).argmax(axis=0), :, modes].T
        if recipe is not None and recipe.scales is not None:
            shapes = shapes * np.array(recipe.scales)[:, None]
        sizes = np.abs(shapes)
        is_placeholder = findings is not None and not findings.report.has_dynamics
        amplitudes = np.full(rank, 0.0 if is_placeholder else np.nan)
    largest = shapes[sizes.argmax(axis=0), modes]
    shapes = shapes / np.where(largest == 0, 1, largest)
    return Motion(shapes, amplitudes)
