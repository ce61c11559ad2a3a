"""How each mode shows in the recorded channels."""

from typing import NamedTuple

import numpy as np

from sgot._spectrum.findings import Findings
from sgot._spectrum.recipe import Recipe
from sgot._support.aliases import Array

# Where a mode is this much fainter than in its clearest channel, what shows of it may be error.
_FAINT = 0.05
# Reweighted least squares, in which a gap below this share of the largest channel counts as closed.
_ALIGNING_ROUNDS, _CLOSE = 30, 1e-3
# Two shapes are unrelated if the best multiple of one has less than this share of the other's size.
_UNRELATED = 0.5
# A channel is named beside the largest if it has this share of its size.
_NAMED_SHARE, _MOST_NAMED = 0.6, 3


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


def channel_units(recipe: Recipe | None, findings: Findings | None, channels: int) -> Array:
    """What to divide shapes by, so that channels in different units count alike; 1 if unknown."""
    if findings is not None and findings.modes:
        return np.where(findings.deviations > 0, findings.deviations, 1)
    if recipe is not None and recipe.scales is not None:
        return np.array(recipe.scales)
    return np.ones(channels)


def align_shape(shape: Array, target: Array) -> Array:
    """The multiple of `shape` that is nearest to `target` in the sum of the channels' gaps.

    Least squares would spread a change in one channel over all the others.
    """
    weights = np.ones(len(shape))
    for _ in range(_ALIGNING_ROUNDS):
        power = np.vdot(shape, weights * shape).real
        aligned = shape * np.vdot(shape, weights * target) / (power or 1)
        weights = 1 / np.maximum(np.abs(aligned - target), _CLOSE * np.abs(target).max())
    # Shapes that have nothing in common have no best multiple but 0.
    if np.linalg.norm(aligned) < _UNRELATED * np.linalg.norm(target):
        turn = np.exp(1j * np.angle(np.vdot(shape, target)))
        return shape * turn * np.linalg.norm(target) / (np.linalg.norm(shape) or 1)
    return aligned


def largest_channels(sizes: Array) -> Array:
    """The few that are worth naming, largest first."""
    order = np.argsort(-sizes, kind="stable")[:_MOST_NAMED]
    return order[sizes[order] >= _NAMED_SHARE * sizes.max()]
