"""The one way from a container with labels to its evenly sampled series."""

from typing import Any

import numpy as np

from sgot._recordings import frames, labelled, roles, splitting
from sgot._recordings.options import ReadOptions
from sgot._recordings.sampled import Parts
from sgot._recordings.table import Table, as_column


def unpack(label: str, data: Any, options: ReadOptions, *, many: bool = False) -> Parts | None:
    """None for data without labels, which is read by its shape."""
    if frames.is_frame(data):
        if many and frames.is_pandas(data) and data.ndim == 1 and data.dtype == object:
            return None  # each cell is a series
        return splitting.split_table(frames.table_of(label, data), options)
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        columns = {name: as_column(data[name]) for name in data.dtype.names}
        return splitting.split_table(Table(label, columns), options)
    if labelled.is_mne(data):
        return labelled.split_mne(label, data, options)
    if labelled.is_xarray(data):
        is_bare = hasattr(data, "ndim") and labelled.time_dimension(label, data, options) is None
        return None if is_bare else labelled.split_xarray(label, data, options, many)
    return None


def holds_trials(data: Any) -> bool:
    """Whether its parts are trials of one system unless the user says otherwise."""
    return labelled.is_mne(data) or (labelled.is_xarray(data) and hasattr(data, "ndim"))


def is_long_table(label: str, frame: Any, options: ReadOptions) -> bool:
    """Whether ids group a frame's rows into series, as against each row being one."""
    table = frames.table_of(label, frame)
    ids = roles.find_ids(table, options, list(table.columns))
    return len(table) > 0 and None not in splitting.group_rows(table, ids)
