"""How the shape of a mode differs between two systems, and in which channels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sgot._spectrum.shapes import align_shape, channel_units, largest_channels
from sgot._spectrum.spectrum import Spectrum

# Motions that part by less than this angle differ as little as two fits of one long record do.
SLIGHT = 0.04
# A change in a channel has no meaningful ratio if the channel had less than this share of the peak.
_STILL = 0.05


class ShapeChange(NamedTuple):
    mac: float = np.nan
    channels: tuple[Any, ...] = ()
    words: str = "shape"


class ShapePair:
    """The mode shapes of two systems, in units in which all channels count alike."""

    def __init__(self, a: Spectrum, b: Spectrum) -> None:
        self._sides = []
        ours, theirs = a._motion().shapes, b._motion().shapes
        if ours is None or theirs is None or not len(ours) == len(theirs) > 1:
            return
        known = [s.recipe.channel_names for s in (a, b) if s.recipe and s.recipe.channel_names]
        if len({tuple(name.casefold() for name in names) for names in known}) > 1:
            return  # at eta=1, systems with other channels are matched too
        roots = [np.sqrt(channel_units(s.recipe, s._findings(), len(ours))) for s in (a, b)]
        units = (roots[0] * roots[1])[:, None]
        self._sides = [(ours / units, a.eigenvalues), (theirs / units, b.eigenvalues)]
        self._names: Sequence[Any] = known[0] if known else range(len(ours))

    def compare(self, mode_a: int, mode_b: int) -> ShapeChange:
        if not self._sides:
            return ShapeChange()
        # A repeated eigenvalue has a space of shapes.
        ours, theirs = (
            shapes[:, values == values[mode]]
            for (shapes, values), mode in zip(self._sides, (mode_a, mode_b), strict=True)
        )
        bases = [np.linalg.qr(shapes)[0] for shapes in (ours, theirs)]
        overlap = np.linalg.norm(bases[0].conj().T @ bases[1]) ** 2
        mac = min(float(overlap) / max(basis.shape[1] for basis in bases), 1.0)
        if 1 - mac < SLIGHT**2:
            return ShapeChange(mac)
        if ours.shape[1] == theirs.shape[1] == 1:
            before, after = ours[:, 0], align_shape(theirs[:, 0], ours[:, 0])
        else:
            before, after = (np.linalg.norm(basis, axis=1) for basis in bases)
        places = largest_channels(np.abs(after - before))
        names = tuple(self._names[k] for k in places)
        if len(names) > 1:
            return ShapeChange(mac, names, f"shape in channels {', '.join(map(str, names))}")
        words = f"shape in channel {names[0]}"
        if abs(before[places[0]]) > _STILL * np.abs(before).max():
            words += f" ({_describe_ratio(after[places[0]] / before[places[0]])})"
        return ShapeChange(mac, names, words)


def _describe_ratio(ratio: complex) -> str:
    """By its size or its phase, whichever moves the channel further."""
    turn = np.angle(ratio)
    if abs(abs(ratio) - 1) >= abs(turn) * min(abs(ratio), 1):
        return f"{abs(ratio) - 1:+.0%}"
    return f"phase {np.degrees(turn):+.0f} deg"
