"""xarray and MNE objects, read by their labels."""

import sys
from typing import Any

import numpy as np

from sgot._recordings.names import is_among, look_up, names_id, unit_of
from sgot._recordings.options import NO_COLUMN, ReadOptions
from sgot._recordings.roles import tells_time
from sgot._recordings.sampled import Parts, Sampled
from sgot._recordings.splitting import chosen_channels, sample_evenly, usable_clock
from sgot._recordings.table import Table, as_column
from sgot._support import checks

_CHANNEL_WORDS = {"channel", "channels", "variable", "component", "feature"}
_SERIES_WORDS = {"trial", "trials", "epoch", "run", "subject", "member", "instance", "case"}


def is_mne(value: object) -> bool:
    return "mne" in sys.modules and hasattr(value, "ch_names") and hasattr(value, "get_data")


def is_xarray(value: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(value, xarray.DataArray | xarray.Dataset)


def split_mne(label: str, recording: Any, options: ReadOptions) -> Parts:
    """A Raw or Evoked as one series, and Epochs as one each."""
    kinds = dict(zip(recording.ch_names, recording.get_channel_types(), strict=True))
    names = chosen_channels(label, kinds, options) or [
        name
        for name, kind in kinds.items()
        if kind != "stim" and name not in recording.info["bads"]
    ]
    if not names:
        raise ValueError(f"{label} has only bad and stimulus channels; name some with channels=")
    picks = [recording.ch_names.index(name) for name in names]
    is_raw = isinstance(recording, sys.modules["mne"].io.BaseRaw)
    values = recording.get_data(picks, **({"reject_by_annotation": "NaN"} if is_raw else {}))
    rate = float(recording.info["sfreq"])
    if values.ndim == 2:
        return {None: Sampled([values.T], rate, tuple(names))}
    epochs = zip(recording.selection, values, strict=True)
    return {str(number): Sampled([epoch.T], rate, tuple(names)) for number, epoch in epochs}


def time_dimension(label: str, data: Any, options: ReadOptions) -> Any:
    """Of an xarray object, or None if its labels do not say."""
    if (chosen := options.get("time_column")) not in (None, NO_COLUMN):
        along = [name for name in (*data.dims, *data.coords) if data[name].ndim == 1]
        return data[look_up(label, along, chosen, "dimension")].dims[0]
    found = [name for name in data.dims if tells_time(name, as_column(data[name].values))]
    found = found or [
        c.dims[0] for n, c in data.coords.items() if c.ndim == 1 and tells_time(n, c.values)
    ]
    if len(set(found)) > 1:
        raise ValueError(f"{label} has several times, {found}; choose one with time_column=")
    return found[0] if found else None


def split_xarray(label: str, data: Any, options: ReadOptions, many: bool) -> Parts:
    """With `many`, a lone dimension beside time runs over series and not over channels."""
    time = time_dimension(label, data, options)
    if time is None:
        raise ValueError(
            f"{label} has no time among its dimensions, {list(data.dims)}; pass time_column="
        )
    if hasattr(data, "data_vars"):
        timed = [name for name, variable in data.data_vars.items() if time in variable.dims]
        data = data[chosen_channels(label, timed, options) or timed].to_dataarray("variable")
    series = _series_dimension(label, data, time, options, many)
    across = [name for name in data.dims if name not in (time, series)]
    names = None
    if len(across) == 1:
        labels = data[across[0]].values.tolist()
        if chosen := chosen_channels(label, labels, options):
            data, labels = data.isel({across[0]: [labels.index(name) for name in chosen]}), chosen
        names = tuple(labels) if all(isinstance(name, str) for name in labels) else None
    elif options.get("channels") is not None:
        raise ValueError(
            f"{label} has no single dimension of channels for channels= to choose from"
        )

    keys = [None] if series is None else list(map(str, data[series].values))
    if len(set(keys)) < len(keys):
        keys = list(map(str, range(len(keys))))
    stack = checks.numeric_array(label, data.transpose(..., time, *across).values)
    if stack.size == 0:
        raise ValueError(f"{label} is empty")
    stack = stack.reshape(len(keys), data.sizes[time], -1)
    table = _times(label, data, time, options)
    clock = usable_clock(table, list(table.columns), np.arange(len(table)), options)
    return {
        key: Sampled(*sample_evenly(label, table, clock, slice(None), values, options), names)
        for key, values in zip(keys, stack, strict=True)
    }


def _series_dimension(label: str, data: Any, time: Any, options: ReadOptions, many: bool) -> Any:
    others = [name for name in data.dims if name != time]
    if (chosen := options.get("id_column")) is not None:
        return None if chosen == NO_COLUMN else look_up(label, others, chosen, "dimension")
    if len(others) < 2 and not many:
        return None
    found = [name for name in others if names_id(name) or is_among(name, _SERIES_WORDS)]
    found = found or [name for name in others if not is_among(name, _CHANNEL_WORDS)]
    # As in a plain array, the series come first unless the names say otherwise.
    if len(found) > 1 and found[0] != data.dims[0]:
        raise ValueError(
            f"{label} has the dimensions {list(data.dims)}; name the one that runs over series "
            f"with id_column=, or pass id_column={NO_COLUMN!r} if they all run over channels"
        )
    return found[0] if found else None


def _times(label: str, data: Any, time: Any, options: ReadOptions) -> Table:
    """The coordinate that holds the times, named with its unit, or no column at all."""
    along = {name: coord for name, coord in data.coords.items() if coord.dims == (time,)}
    found = [name for name, coord in along.items() if tells_time(name, coord.values)]
    if (chosen := options.get("time_column")) is not None:
        found = [name for name in along if str(name).casefold() == str(chosen).casefold()] or found
    if not found or chosen == NO_COLUMN:
        return Table(label, {})
    name = time if time in found else found[0]
    unit = str(along[name].attrs.get("units", ""))
    return Table(
        label, {f"{name} ({unit})" if unit_of(unit) else name: as_column(along[name].values)}
    )
