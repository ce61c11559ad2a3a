"""Reads a plan between two systems as changes of frequency, damping and shape."""

from typing import Any

import numpy as np

from sgot._distance.shape_changes import SLIGHT, ShapeChange, ShapePair
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array
from sgot._support.result_table import Readable, ResultTable

# Two modes' motions part by the gap between their eigenvalues over the sum of their decay rates.
# This share of their size is added to that sum, so a lasting mode is watched for a few cycles only.
_LEAST_WIDTH = 0.1
# A cause is put into words if it has this share of the largest one's size.
_NAMED_SHARE = 0.5
ABSENT = -1


class ModeChanges(ResultTable):
    """What became of each mode between a and b: a row for each, by frequency.

    Between real systems, the two halves of a conjugate pair are one row. It prints as a table in a
    terminal or a notebook. ``table["mac"]`` gives a column as an array, iterating gives each row as
    a dict, and `to_pandas` gives a data frame.

    ======================  ==================================================================
    mode_a, mode_b          the mode's places in the spectra's arrays; -1 if it is not there,
                            and then its other numbers on that side are NaN
    frequency_a, _b         in cycles per unit of time
    damping_ratio_a, _b     the shares of critical damping
    decay_rate_a, _b        per unit of time
    frequency_change        relative, so -0.04 is a drop of 4%; NaN from a frequency of 0
    mac                     the modal assurance criterion: 1 for equal shapes and 0 for
                            orthogonal ones. Each channel counts in its own deviation.
                            NaN unless the systems share two or more channels.
    frequency_share,        the parts of the change in the mode's motion that each accounts
    damping_share,          for. They sum to 1, or are 0 where nothing changed.
    shape_share
    channels                a tuple of the names or numbers of the channels whose part in the
                            mode changed most; empty if the shape hardly changed
    change                  all this in a few words
    mass, cost_share        the mode's parts of the mass moved and of ``distance^p``
    ======================  ==================================================================
    """

    def _readable(self, rows: int) -> Readable:
        def cells(name: str, form: str) -> list[str]:
            return ["-" if np.isnan(value) else format(value, form) for value in self[name]]

        columns = {f"frequency {side}": cells(f"frequency_{side}", ".4g") for side in "ab"}
        columns |= {f"damping {side}": cells(f"damping_ratio_{side}", "z.2%") for side in "ab"}
        if not np.isnan(self["mac"]).all():
            columns["MAC"] = cells("mac", ".3f")
        return columns | {"of cost": cells("cost_share", ".0%"), "change": self["change"]}


def compare_modes(
    a: Spectrum, b: Spectrum, sources: Array, targets: Array, masses: Array, costs: Array
) -> ModeChanges:
    """From the eigenvalues that a plan links, and the links' masses and parts of the whole cost."""
    is_folded = a.is_real and b.is_real
    links = np.column_stack([_modes_of(a, sources, is_folded), _modes_of(b, targets, is_folded)])
    shapes = ShapePair(a, b)
    ends = _pair_off(a, b, shapes, links)

    columns = {"mode_a": ends[:, 0], "mode_b": ends[:, 1]}
    for name, ours, theirs in [
        ("frequency", a.frequencies, b.frequencies),
        ("damping_ratio", a.damping_ratios, b.damping_ratios),
        ("decay_rate", a.decay_rates, b.decay_rates),
    ]:
        columns[f"{name}_a"] = np.where(ends[:, 0] == ABSENT, np.nan, ours[ends[:, 0]])
        columns[f"{name}_b"] = np.where(ends[:, 1] == ABSENT, np.nan, theirs[ends[:, 1]])
    before, after = columns["frequency_a"], columns["frequency_b"]
    columns["frequency_change"] = after / np.where(before != 0, before, np.nan) - 1

    reshaped, parts = _measure(a, b, shapes, ends)
    columns["mac"] = np.array([change.mac for change in reshaped])
    sizes = np.linalg.norm(parts, axis=1, keepdims=True)
    shares = (parts / np.where(sizes == 0, 1, sizes)).T ** 2
    columns |= dict(zip(("frequency_share", "damping_share", "shape_share"), shares, strict=True))
    columns["channels"] = np.fromiter((change.channels for change in reshaped), object)
    words = [
        _describe({name: values[row] for name, values in columns.items()}, parts[row], change.words)
        for row, change in enumerate(reshaped)
    ]
    columns["change"] = np.array(words, object)
    columns["mass"] = _totals(ends, links, masses)
    columns["cost_share"] = _totals(ends, links, costs) / (costs.sum() or 1)

    decays = np.fmin(columns["decay_rate_a"], columns["decay_rate_b"])
    order = np.lexsort((decays, np.where(np.isnan(before), after, before)))
    sides = {"a": a, "b": b}
    notes = [f"No modes were found in {name}." for name in sides if _is_empty(sides[name])]
    return ModeChanges({name: values[order] for name, values in columns.items()}, notes)


def _is_empty(system: Spectrum) -> bool:
    """Whether its one eigenvalue is a placeholder."""
    return system.report is not None and not system.report.has_dynamics


def _modes_of(system: Spectrum, atoms: Array, is_folded: bool) -> Array:
    """For each atom, the place of its eigenvalue or, if folded, of its pair's upper half."""
    values = system.eigenvalues
    if _is_empty(system):
        return np.full(len(atoms), ABSENT)
    is_mirrored = is_folded | ~np.isin(atoms, values)  # as the second half of a negative multiplier
    atoms = np.where(is_mirrored, atoms.real + 1j * np.abs(atoms.imag), atoms)
    return np.array([np.abs(values - atom).argmin() for atom in atoms])


def _pair_off(a: Spectrum, b: Spectrum, shapes: ShapePair, links: Array) -> Array:
    """(rows, 2) modes of a and of b, in which each mode appears once.

    Where the systems have different modes or masses, a plan has to split some. A mode then keeps
    the link that changes it least, and the others only move spare mass.
    """
    links = np.unique(links, axis=0)
    ours, theirs = a.eigenvalues[links[:, 0]], b.eigenvalues[links[:, 1]]
    scales = (np.abs(ours) + np.abs(theirs)) / 2
    angles = _measure(a, b, shapes, links)[1][:, -1]
    sizes = np.hypot(np.abs(theirs - ours) / np.where(scales > 0, scales, 1), angles)
    is_kept = np.zeros(len(links), bool)
    for row in np.argsort(sizes, kind="stable"):
        is_kept[row] = ABSENT not in links[row] and not (links[is_kept] == links[row]).any()
    rows = [links[is_kept]]
    for side in 0, 1:
        lone = np.setdiff1d(links[:, side], [ABSENT, *links[is_kept, side]])
        rows.append(np.full((len(lone), 2), ABSENT))
        rows[-1][:, side] = lone
    return np.concatenate(rows)


def _totals(ends: Array, links: Array, values: Array) -> Array:
    """A link counts towards its source's row, unless it feeds a mode that only b has."""
    sources = {ours: row for row, (ours, _) in enumerate(ends) if ours != ABSENT}
    newcomers = {theirs: row for row, (ours, theirs) in enumerate(ends) if ours == ABSENT}
    totals = np.zeros(len(ends))
    for (ours, theirs), value in zip(links, values, strict=True):
        if (row := newcomers.get(theirs, sources.get(ours))) is not None:
            totals[row] += value
    return totals


def _measure(
    a: Spectrum, b: Spectrum, shapes: ShapePair, ends: Array
) -> tuple[list[ShapeChange], Array]:
    """With (rows, 3): how far frequency, damping and shape part the motions, as angles do."""
    reshaped = [ShapeChange() if ABSENT in link else shapes.compare(*link) for link in ends]
    ours, theirs = a.eigenvalues[ends[:, 0]], b.eigenvalues[ends[:, 1]]
    sizes = np.abs(ours), np.abs(theirs)
    widths = np.abs(ours.real) + np.abs(theirs.real) + _LEAST_WIDTH * np.maximum(*sizes)
    widths = np.where(widths > 0, widths, 1)
    # A mode that only slows down keeps its damping ratio, while its decay rate falls too.
    both_turn = (ours.imag != 0) & (theirs.imag != 0)
    pace = np.divide(sizes[1], sizes[0], out=np.ones(len(ours)), where=both_turn)
    parts = np.column_stack(
        [
            np.abs(theirs.imag - ours.imag) / widths,
            np.abs(theirs.real - pace * ours.real) / widths,
            np.sqrt(np.nan_to_num([1 - change.mac for change in reshaped])),
        ]
    )
    parts[(ends == ABSENT).any(axis=1)] = np.nan
    return reshaped, parts


def _describe(facts: dict[str, Any], parts: Array, shape: str) -> str:
    if ABSENT in (facts["mode_a"], facts["mode_b"]):
        return "only in b" if facts["mode_a"] == ABSENT else "only in a"
    if np.linalg.norm(parts) < SLIGHT:
        return "little"
    frequency = f"frequency {facts['frequency_change']:+.1%}"
    damping = f"damping {facts['damping_ratio_a']:z.2%} to {facts['damping_ratio_b']:z.2%}"
    if facts["frequency_a"] == 0 or facts["frequency_b"] == 0:
        frequency = "starts to oscillate" if facts["frequency_a"] == 0 else "stops oscillating"
        damping = f"decay rate {facts['decay_rate_a']:z.3g} to {facts['decay_rate_b']:z.3g}"
    causes = frequency, damping, shape
    order = np.argsort(-parts, kind="stable")
    return "; ".join(causes[k] for k in order if parts[k] >= _NAMED_SHARE * parts.max())
