"""The options that say how to read files of recordings."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

_OPTIONS = {
    "id_column": click.option("--id-column", help="Column that names the series, or 'none'."),
    "time_column": click.option("--time-column", help="Column of times, or 'none'."),
    "channels": click.option("--channels", help="Columns to use, separated by commas."),
    "time_axis": click.option(
        "--time-axis", type=int, help="For arrays: -2 (time, channels) or -1 (channels, time)."
    ),
    "keys": click.option(
        "--key", "keys", multiple=True, help="Array to use from an .npz file; may be repeated."
    ),
    "encoding": click.option(
        "--encoding", default="utf-8-sig", help="Of CSV and TSV files. Default: UTF-8."
    ),
}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS.values()):
        command = option(command)
    return command


def find_files(paths: Sequence[Path]) -> list[Path]:
    from sgot.cli.files.readers import list_files

    return list_files(paths)


def read_files(files: Sequence[Path], options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The series for `fit_many`, and the command's `options` as keywords for it."""
    from sgot.cli.files.columns import Roles
    from sgot.cli.files.readers import Reading, read_series

    channels = options["channels"]
    chosen = None if channels is None else tuple(name.strip() for name in channels.split(","))
    roles = Roles(options["id_column"], options["time_column"], chosen)
    reading = Reading(roles, options["time_axis"], options["keys"], options["encoding"])
    keywords = {key: value for key, value in options.items() if key not in _OPTIONS}
    return read_series(files, reading), keywords | {"time_axis": -2}
