"""The options that say how to read files of recordings."""

import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _separator(_context: object, _option: object, value: str | None) -> str | None:
    separator = _SEPARATOR_NAMES.get(value or "", value)
    if separator is not None and (len(separator) != 1 or separator in "\r\n"):
        raise click.BadParameter("it must be one character, 'tab' or 'space'")
    return separator


def _encoding(_context: object, _option: object, value: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), value).close()
    except LookupError as error:
        raise click.BadParameter(str(error)) from None
    return value


def _date_format(_context: object, _option: object, value: str | None) -> str | None:
    codes = [code for code in re.findall("%.", value or "") if code != "%%"]
    if len(set(codes)) < len(codes):
        raise click.BadParameter("it repeats a code; %m is the month and %M the minute")
    return value


def _names(_context: object, _option: object, value: str | None) -> list[str] | None:
    return None if value is None else [name.strip() for name in value.split(",")]


_LINE = click.IntRange(min=0)
# These are keywords of `fit_many` too, but apply to the files.
_READING = {
    "id_column": click.option("--id-column", help="Column that names the series, or 'none'."),
    "time_column": click.option("--time-column", help="Column of times, or 'none'."),
    "channels": click.option(
        "--channels", callback=_names, help="Columns to use, separated by commas."
    ),
    "time_axis": click.option(
        "--time-axis", type=int, help="For arrays: -2 (time, channels) or -1 (channels, time)."
    ),
}
_FILES = {
    "keys": click.option(
        "--key", "keys", multiple=True, help="Array or sheet to use; may be repeated."
    ),
    "encoding": click.option(
        "--encoding", default="utf-8-sig", callback=_encoding, help="Of text. Default: UTF-8."
    ),
    "sep": click.option(
        "--sep", callback=_separator, help="Between cells: a character, 'tab' or 'space'."
    ),
    "decimal": click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    "header_row": click.option(
        "--header-row", type=_LINE, help="Line that names the columns, from 1; 0 if none does."
    ),
    "skip_rows": click.option(
        "--skip-rows", type=_LINE, help="Lines at the top that are not data."
    ),
    "date_format": click.option(
        "--date-format", callback=_date_format, help="Of the times, such as %d/%m/%Y."
    ),
    "empty_rows": click.option(
        "--empty-rows",
        type=click.Choice(["skip", "missing"]),
        help="What empty rows mean in a table without times.",
    ),
}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed((_READING | _FILES).values()):
        command = option(command)
    return command


def find_files(paths: Sequence[Path]) -> list[Path]:
    from sgot.cli.files.readers import list_files

    return list_files(paths)


def read_files(files: Sequence[Path], options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The series for `fit_many`, and the command's `options` as keywords for it."""
    from sgot.cli.files.options import FileOptions
    from sgot.cli.files.readers import read_series

    reading: Any = {key: options[key] for key in (*_READING, "fs") if options.get(key) is not None}
    series = read_series(files, FileOptions(reading, **{key: options[key] for key in _FILES}))
    return series, {key: value for key, value in options.items() if key not in _READING | _FILES}
