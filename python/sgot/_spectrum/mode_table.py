"""The table that an engineer reads off a fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgot._support.aliases import Array
from sgot._support.result_table import Readable, ResultTable

# With more channels than the first, a printed row names only that many of its largest.
_SHAPE_COLUMNS_SHOWN, _LARGEST_SHOWN = 6, 3
# In degrees. A shape this near to a standing wave prints as signed numbers.
_REAL_PHASE = 3


class ModeTable(ResultTable):
    """The modes of one or more spectra: a row for each real mode or conjugate pair, by frequency.

    It prints as a table in a terminal or a notebook. ``table["frequency"]`` gives a column as an
    array, iterating gives each row as a dict, and `to_pandas` gives a data frame.

    ======================  ==================================================================
    series                  for a collection: the name or index of the row's spectrum
    frequency, period       in cycles per unit of time, and its inverse
    damping_ratio           the share of critical damping; negative if the mode grows
    decay_rate              per unit of time
    amplitude               in the mode's largest channel; see `Spectrum.amplitudes`
    frequency_error,        standard errors, after ``errors=True``
    damping_ratio_error,
    decay_error
    shape[channel]          complex: the mode's size and phase there, relative to the largest
    ======================  ==================================================================

    Attributes
    ----------
    notes : tuple of str
        What the reader should know, such as that a record has no dynamics.
    """

    def __init__(
        self,
        facts: dict[str, Array],
        shapes: Array,
        channels: Sequence[object],
        notes: Sequence[str],
    ) -> None:
        self._facts, self._shapes, self._channels = facts, shapes, list(map(str, channels))
        labels = (f"shape[{channel}]" for channel in self._channels)
        super().__init__(facts | dict(zip(labels, shapes.T, strict=True)), notes)

    def _readable(self, rows: int) -> Readable:
        """With shapes as text. That of a lone channel is always 1, and is left out."""
        shapes = self._shapes[:rows]
        columns: dict[str, Sequence[Any] | Array] = dict(self._facts)
        if len(self._channels) > _SHAPE_COLUMNS_SHOWN:
            columns["largest in"] = [
                ", ".join(f"{self._channels[k]}: {_phasor(shape[k])}" for k in largest)
                for shape in shapes
                for largest in [np.argsort(-np.abs(shape))[:_LARGEST_SHOWN]]
            ]
        elif len(self._channels) > 1:
            for name, values in zip(self.columns[len(self._facts) :], shapes.T, strict=True):
                columns[name] = [_phasor(value) for value in values]
        return columns


def _phasor(value: complex) -> str:
    size, phase = abs(value), np.degrees(np.angle(value))
    if min(abs(phase), 180 - abs(phase)) < _REAL_PHASE:
        return f"{np.copysign(size, value.real):.3g}"
    return f"{size:.3g} at {phase:.0f} deg"


def join_tables(tables: Sequence[ModeTable], names: Sequence[object]) -> ModeTable:
    """Those of a collection's spectra. A column that some lack is NaN in their rows."""
    if not tables:
        return ModeTable({"series": np.array([])}, np.empty((0, 0)), [], [])
    facts = {"series": np.repeat(np.array(names, object), [len(table) for table in tables])}
    for key in dict.fromkeys(key for table in tables for key in table._facts):
        parts = [table._facts.get(key, np.full(len(table), np.nan)) for table in tables]
        facts[key] = np.concatenate(parts)
    channels = max((table._channels for table in tables), key=len)
    shapes = [
        table._shapes
        if table._channels == channels
        else np.full((len(table), len(channels)), np.nan, complex)
        for table in tables
    ]
    affected: dict[str, list[object]] = {}
    for name, table in zip(names, tables, strict=True):
        for note in table.notes:
            affected.setdefault(note, []).append(name)
    notes = [f"{_listed(subjects)}: {note}" for note, subjects in affected.items()]
    return ModeTable(facts, np.concatenate(shapes), channels, notes)


def _listed(names: Sequence[object]) -> str:
    shown = "Series " + ", ".join(map(repr, names[:_LARGEST_SHOWN]))
    hidden = len(names) - _LARGEST_SHOWN
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown
