"""Measured inputs: found among a recording's channels, or given beside it."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sgot._recordings.options import COLUMN_KEYWORDS, ReadOptions
from sgot._recordings.recordings import Recordings, channel_key
from sgot._spectrum.recipe import Recipe

# The work grows with the cube of their number.
_MOST_INPUTS = 64

Reader = Callable[..., Recordings]


class Forcing(NamedTuple):
    """The inputs' places among the recorded channels, and their names."""

    places: tuple[int, ...] = ()
    names: tuple[str, ...] | None = None


def read_with_inputs(
    reader: Reader, argument: str, data: Any, inputs: Any, options: ReadOptions, like: Recipe | None
) -> tuple[Recordings, Forcing]:
    """Recordings whose last channels are the inputs, and whose names are those of the others."""
    if inputs is not None and not _names_channels(inputs):
        recordings = reader(argument, data, options, like and like.channel_names)
        if isinstance(inputs, Mapping) and recordings.names is not None:
            inputs = _in_order(inputs, recordings.names)
        # Which columns are the channels was said of the recordings.
        item = next(iter(inputs.values() if isinstance(inputs, Mapping) else [inputs]), None)
        is_plain = isinstance(
            item[0] if isinstance(item, list | tuple) else item, np.ndarray | float
        )
        unused = COLUMN_KEYWORDS if is_plain else ("channels",)
        own: Any = {key: value for key, value in options.items() if key not in unused}
        forces = reader("inputs", inputs, own, like and like.input_names)
        places = tuple(range(recordings.channels, recordings.channels + forces.channels))
        return _side_by_side(recordings, forces), _checked(places, forces.channel_names)

    if inputs is None and like is not None:
        options = with_input_channels(options, like.input_names)
    options = with_input_channels(options, inputs)
    recordings = reader(argument, data, options, like and like._recorded_names())
    if inputs is not None:
        places = tuple(_place_of(channel, recordings) for channel in _as_list(inputs))
    else:
        places = () if like is None else like.inputs
        if like is not None and places and recordings.channels != like.channels + len(places):
            raise ValueError(
                f"{recordings.label(0)} has {recordings.channels} channels, but like was fitted on "
                f"{like.channels} and {len(places)} of inputs; include them, or pass inputs="
            )
    if not places:
        return recordings, Forcing()
    outputs = [k for k in range(recordings.channels) if k not in places]
    if not outputs or len(set(places)) < len(places):
        raise ValueError(f"inputs must name each channel at most once, and not all: {inputs!r}")
    order, names = [*outputs, *places], recordings.channel_names
    recordings.trials = [trial[:, order] for trial in recordings.trials]
    recordings.channel_names = names and tuple(names[k] for k in outputs)
    return recordings, _checked(places, names and tuple(names[k] for k in places))


def with_input_channels(options: Any, inputs: Any) -> Any:
    """A choice of channels need not repeat the inputs that are named beside it."""
    if (channels := options.get("channels")) is None or inputs is None:
        return options
    channels = [channels] if isinstance(channels, str) else list(channels)
    chosen = {channel_key(str(name)) for name in channels}
    names = [name for name in _as_list(inputs) if isinstance(name, str)]
    return options | {"channels": channels + [n for n in names if channel_key(n) not in chosen]}


def _as_list(inputs: Any) -> list[Any]:
    return [inputs] if isinstance(inputs, str | int | np.integer) else list(inputs)


def _checked(places: tuple[int, ...], names: tuple[str, ...] | None) -> Forcing:
    if len(places) > _MOST_INPUTS:
        raise ValueError(f"inputs has {len(places)} channels, past the limit of {_MOST_INPUTS}")
    return Forcing(places, names)


def _names_channels(inputs: Any) -> bool:
    """A signal of integers has more samples than there can be inputs."""
    if isinstance(inputs, list | tuple | range):
        is_few = len(inputs) <= _MOST_INPUTS
        return is_few and all(isinstance(item, str | int | np.integer) for item in inputs)
    return isinstance(inputs, str | int | np.integer)


def _place_of(channel: Any, recordings: Recordings) -> int:
    names = recordings.channel_names
    if isinstance(channel, str):
        keys = [channel_key(name) for name in names or ()]
        if channel_key(channel) in keys:
            return (
                names.index(channel)
                if names and channel in names
                else keys.index(channel_key(channel))
            )
        known = f"are {list(names)}" if names else "have no names, so give its number"
        raise ValueError(f"inputs names {channel!r}, but the channels {known}")
    if isinstance(channel, bool) or not -recordings.channels <= channel < recordings.channels:
        raise ValueError(f"inputs has {channel!r}, which is none of {recordings.channels} channels")
    return int(channel) % recordings.channels


def _in_order(inputs: Mapping[Any, Any], names: list[str]) -> dict[str, Any]:
    named = {str(key): value for key, value in inputs.items()}
    if absent := [name for name in names if name not in named]:
        raise ValueError(f"inputs has nothing for the series {absent[0]!r}")
    return {name: named[name] for name in names}


def _side_by_side(recordings: Recordings, forces: Recordings) -> Recordings:
    if not np.array_equal(recordings.bounds, forces.bounds):
        raise ValueError(
            f"inputs has {len(forces.trials)} trials in {len(forces)} series, but "
            f"{recordings.argument} has {len(recordings.trials)} in {len(recordings)}"
        )
    if recordings.names and forces.names and recordings.names != forces.names:
        raise ValueError(f"inputs must hold the series of {recordings.argument}, in their order")
    lengths = recordings.lengths(), forces.lengths()
    if (unequal := lengths[0] != lengths[1]).any():
        trial = int(unequal.argmax())
        raise ValueError(
            f"{recordings.label(recordings.series_of(trial))} has {lengths[0][trial]} samples, but "
            f"its inputs have {lengths[1][trial]}"
        )
    if (unequal := np.abs(forces.rates / recordings.rates - 1) * recordings.longest() > 1).any():
        raise ValueError(
            f"{recordings.label(int(unequal.argmax()))} and its inputs have different rates"
        )
    trials = [np.hstack(pair) for pair in zip(recordings.trials, forces.trials, strict=True)]
    roundings = np.maximum(recordings.roundings, forces.roundings)
    return dataclasses.replace(recordings, trials=trials, roundings=roundings)
