"""What a fit knows beyond its spectrum, read from the numbers that the core keeps with it."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgot._support.aliases import Array

# In the order of the core's codes, which docs/file-formats.md lists with the layout.
_ROUTES = {
    "dmd": "regression of each window on the one before (DMD)",
    "subspace": "subspace identification of a system driven by noise",
    "free decay": "least squares on a free decay in white noise",
    "exact": "exact identification of a record without noise",
}
_LIMITS = {
    None: "",
    "rank": "Only the strongest are kept; raise rank to see the others.",
    "window": "Only the strongest are kept, since the window holds no more; raise window.",
    "horizon": "There may be more modes than a record of this length can show.",
}
_HEADER = 10


@dataclass(frozen=True)
class Report:
    """How a fit went. It prints as a few sentences.

    Attributes
    ----------
    method : {"subspace", "free decay", "exact", "dmd"}
        What the record turned out to need.
    order : int
        The number of eigenvalues found, before any limit. 0 means that there are no dynamics.
    limit : {None, "rank", "window", "horizon"}
        What kept further modes out of the spectrum.
    unexplained : float or None
        The share of the channels' variance that the modes do not predict one sample ahead, from 0
        to 1. The method "dmd" does not measure it.
    horizon : int or None
        The number of past samples that the modes were identified from.
    missing, spikes : int
        The numbers of values that were missing, and that were taken out as spikes.
    has_drift : bool
        Whether a trend was set aside.
    band : (low, high) or None
        The frequencies that `order` counts.
    """

    method: str
    order: int
    limit: str | None = None
    unexplained: float | None = None
    horizon: int | None = None
    missing: int = 0
    spikes: int = 0
    has_drift: bool = False
    band: tuple[float, float] | None = None

    @property
    def has_dynamics(self) -> bool:
        return self.order > 0

    @property
    def limit_reached(self) -> bool:
        return self.limit is not None

    def _absence(self) -> str:
        return "No dynamics were found." if self.band is None else "No mode lies in the band."

    def __str__(self) -> str:
        sentences = [f"Order {self.order}, by {_ROUTES[self.method]}.", _LIMITS[self.limit]]
        if not self.has_dynamics:
            sentences = [f"{self._absence()} The spectrum's one eigenvalue is a placeholder."]
        if self.method == "dmd":
            sentences.append("This method counts offsets as modes, and misjudges driven systems.")
        if self.unexplained is not None:
            sentences.append(f"{100 * self.unexplained:.3g}% of the variance is unexplained.")
        if self.has_drift:
            sentences.append("A drift was set aside.")
        if self.missing:
            sentences.append(f"Missing values: {self.missing:,}.")
        if self.spikes:
            sentences.append(f"Values taken out as spikes: {self.spikes:,}.")
        return textwrap.fill(" ".join(filter(None, sentences)), 96)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))


def _part_sizes(modes: Any, drifts: Any, channels: Any) -> list[Any]:
    states = modes + drifts
    return [2 * modes, modes, 2 * channels, channels, channels, 2 * states * channels, states**2]


class Findings:
    """Of one spectrum. Its states are the spectrum's modes, if they are real, and then the drifts.

    Each state has a mean square of 1. `shapes`, (channels, states), and `noise` are in units of the
    channels' `deviations`. A regression has a report alone, and no channels.
    """

    def __init__(self, flat: Array) -> None:
        route, order, horizon, limit, unexplained, missing, spikes, *counts = flat[
            :_HEADER
        ].tolist()
        self.modes, self.drifts, self.channels = map(int, counts)
        self.report = Report(
            list(_ROUTES)[int(route)],
            int(order),
            list(_LIMITS)[int(limit)],
            None if np.isnan(unexplained) else unexplained,
            int(horizon) or None,
            int(missing),
            int(spikes),
            self.drifts > 0,
        )
        ends = np.cumsum(_part_sizes(self.modes, self.drifts, self.channels))
        errors, self.peaks, offsets, self.deviations, self.noise, shapes, drive = np.split(
            flat[_HEADER:], ends[:-1]
        )
        states = self.modes + self.drifts
        self.errors = errors.view(complex)  # of the eigenvalues' two parts, per sample
        self.offsets = offsets.view(complex)
        self.shapes = shapes.view(complex).reshape(states, self.channels).T
        drive = drive.reshape(states, states)
        self.drive = (drive + drive.T) / 2 + 0.5j * (drive - drive.T)


def check_findings(flat: Array, sizes: Array, ranks: Array) -> None:
    """Refuses those of a file unless each item's parts add up to its size."""
    present = sizes > 0
    if (
        sizes.shape == ranks.shape
        and sizes.sum() == len(flat)
        and (sizes[present] >= _HEADER).all()
    ):
        headers = flat[(np.cumsum(sizes) - sizes)[present, None] + np.arange(_HEADER)]
        route, _, _, limit, _, _, _, modes, drifts, channels = headers.T
        whole = np.delete(headers, 4, axis=1)
        if (
            ((whole >= 0) & (whole == whole.round()) & (whole < 2**53)).all()
            and ((route < len(_ROUTES)) & (limit < len(_LIMITS))).all()
            and ((modes == 0) | (modes == ranks[present])).all()
            and np.array_equal(_HEADER + sum(_part_sizes(modes, drifts, channels)), sizes[present])
        ):
            return
    raise ValueError("the findings of its fits do not match their sizes")
