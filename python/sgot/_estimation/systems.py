"""Reads series one by one, so that each may have channels of its own."""

import dataclasses
from collections.abc import Iterator, Mapping, MappingView, Sequence
from typing import Any, NamedTuple

import numpy as np

from sgot._estimation.forcing import Forcing, _names_channels, read_with_inputs
from sgot._estimation.options import FitOptions
from sgot._recordings.recordings import Recordings, read_many, read_one


class System(NamedTuple):
    recordings: Recordings  # of one series
    forcing: Forcing


def read_system(argument: str, data: Any, inputs: Any, options: FitOptions) -> System:
    return System(*read_with_inputs(read_one, argument, data, inputs, options, None))


def read_systems(
    argument: str, data: Any, options: FitOptions
) -> tuple[list[System], list[str] | None]:
    """With their names, if they have any."""
    inputs = options.get("inputs")
    if not _holds_separate_series(data):
        recordings, forcing = read_with_inputs(read_many, argument, data, inputs, options, None)
        systems = [System(_one_of(recordings, k), forcing) for k in range(len(recordings))]
        return systems, recordings.names

    items = data if isinstance(data, Mapping) else dict(enumerate(data))
    if not items:
        raise ValueError(f"{argument} is empty")
    if options.get("time_axis") is None and _shows_time_first(list(items.values())):
        options = options | {"time_axis": -2}
    forces = _inputs_of_each(inputs, list(items), argument)
    systems = [
        read_system(f"{argument}[{key!r}]", item, own, options)
        for (key, item), own in zip(items.items(), forces, strict=True)
    ]
    return systems, list(map(str, data)) if isinstance(data, Mapping) else None


def _holds_separate_series(data: Any) -> bool:
    """A table or a stack is read as a whole, since its series have the same columns."""
    if hasattr(data, "__array__"):
        return getattr(data, "ndim", 0) == 1 and np.asarray(data).dtype == object
    is_container = isinstance(data, Sequence | Mapping | MappingView | Iterator)
    return is_container and not isinstance(data, str | bytes)


def _shows_time_first(items: list[Any]) -> bool:
    """Among arrays of one length, a tall one vouches for those with more units than samples."""
    if not all(type(item) is np.ndarray and item.ndim >= 2 for item in items):
        return False
    is_one_length = len({item.shape[-2] for item in items}) == 1
    return is_one_length and any(item.shape[-1] < item.shape[-2] for item in items)


def _one_of(recordings: Recordings, series: int) -> Recordings:
    begin, end = recordings.bounds[series : series + 2]
    return dataclasses.replace(
        recordings,
        argument=recordings.label(series),
        batched=False,
        trials=list(recordings.trials[begin:end]),
        bounds=np.array([0, end - begin]),
        roundings=recordings.roundings[series : series + 1],
        rates=recordings.rates[series : series + 1],
        names=None,
    )


def _inputs_of_each(inputs: Any, keys: list[Any], argument: str) -> list[Any]:
    if inputs is None or _names_channels(inputs):
        return [inputs] * len(keys)
    if isinstance(inputs, Mapping):
        if absent := [key for key in keys if key not in inputs]:
            raise ValueError(f"inputs has nothing for the series {absent[0]!r}")
        return [inputs[key] for key in keys]
    if len(inputs) != len(keys):
        raise ValueError(f"inputs has {len(inputs)} series, but {argument} has {len(keys)}")
    return list(inputs)
