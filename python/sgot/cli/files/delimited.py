"""Reads a table of text with pandas, once its layout is known."""

import contextlib
import csv
import itertools
import re
import warnings
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from sgot._recordings.frames import pandas_column, require_distinct
from sgot._recordings.names import names_id, words_of
from sgot._recordings.table import Table
from sgot._support.aliases import Array
from sgot.cli.files.layout import MISSING, SEPARATORS, Layout, find_layout
from sgot.cli.files.options import FileOptions

_LINES_EXAMINED = 500
_BLANK = SEPARATORS + '"\n'
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
# One or two empty rows among the data are a matter of layout. More may be missing samples.
_MOST_SPACERS = 2
# Since version 3.1, pandas keeps every digit unasked and deprecates this option.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EVERY_DIGIT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_table(label: str, file: TextIO, options: FileOptions) -> Table:
    count = _LINES_EXAMINED + max(options.skip_rows or 0, options.header_row or 0)
    head = enumerate(itertools.islice(file, count), 1)
    lines = {number: line for number, line in head if line.strip(_BLANK)}
    try:
        layout = find_layout(label, lines, options)
    except csv.Error as error:
        raise ValueError(f"{label} is not a table of text: {error}") from None
    require_distinct(label, layout.names, "; if its header is on another line, pass --header-row")

    # pandas is faster when it opens the file itself, but would follow a stray quote in a title.
    titles = (line for number, line in lines.items() if number < layout.first_line)
    if hasattr(file, "name") and not any(line.count('"') % 2 for line in titles):
        source = {"skiprows": layout.first_line - 1, "encoding": options.encoding}
        frame = _read_frame(label, Path(file.name), layout, options, **source)
    else:
        frame = _read_frame(label, _at_line(file, layout.first_line), layout, options)
    columns = {name: _column(column, options) for name, column in frame.items()}
    empty = dict(zip(columns, frame.isna().to_numpy().T, strict=True))
    padding = [name for name in columns if isinstance(name, int) and empty[name].all()]
    columns = {name: column for name, column in columns.items() if name not in padding}
    if not columns:
        raise ValueError(f"{label} has no rows of numbers")
    table = Table(label, columns, decimal=layout.decimal, date_format=options.date_format)
    table.lines = range(layout.first_line, layout.first_line + len(table))
    if (is_empty := np.logical_and.reduce(list(empty.values()))).any():
        _drop_blank_rows(table, is_empty, _at_line(file, layout.first_line), options)
    return table


def _at_line(file: TextIO, number: int) -> TextIO:
    file.seek(0)
    for _ in range(number - 1):
        file.readline()
    return file


def _read_frame(
    label: str, source: Path | TextIO, layout: Layout, options: FileOptions, **more: Any
) -> Any:
    chosen = options.reading.get("id_column")
    ids = [
        name
        for name in layout.names
        if (names_id(name) if chosen is None else words_of(name) == words_of(chosen))
    ]
    as_text = {}
    if ids:  # "007" and "NA" must stay as they are
        missing = {name: [""] if name in ids else MISSING for name in layout.names}
        as_text = {"dtype": dict.fromkeys(ids, str), "na_values": missing}
    engine = _EVERY_DIGIT if layout.sep.isascii() else {"engine": "python"}
    try:
        # A column of mixed types gets a message of ours.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                source,
                compression=None,
                sep=r"\s+" if layout.sep == " " else layout.sep,
                names=layout.names,
                header=None,
                index_col=False,
                decimal=layout.decimal,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **({"na_values": MISSING} | as_text | engine | more),
            )
    except pd.errors.ParserError as error:
        unseen = layout.first_line - 1 - more.get("skiprows", 0)  # the lines pandas did not count
        cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + unseen), str(error))
        raise ValueError(
            f"{label}: {cause.strip()}; if its layout was misread, pass --sep or --header-row"
        ) from None
    # As categories, the ids become Python strings once each and not once a row.
    return frame.astype(dict.fromkeys(ids, "category")) if ids else frame


def _column(column: Any, options: FileOptions) -> Array:
    """Arrow reads ISO times twenty times faster than they could be made into Python strings."""
    is_arrow = getattr(column.dtype, "storage", None) == "pyarrow"
    if is_arrow and not options.date_format and _ISO_TIME.match(first := str(column.iloc[0])):
        zone = ", tz=UTC" if re.search(r"(Z|[-+]\d\d:?\d\d)$", first) else ""
        with contextlib.suppress(ValueError):  # the ordinary way then finds the cell to blame
            column = column.astype(f"timestamp[ns{zone}][pyarrow]")
    return pandas_column(column)


def _drop_blank_rows(table: Table, is_empty: Array, file: TextIO, options: FileOptions) -> None:
    """A row that spells out NaN is a missing sample, and one with no text at all is left out."""
    texts = list(itertools.compress(file, is_empty.tobytes()))
    rows = np.flatnonzero(is_empty)[: len(texts)]
    is_blank = np.array([not text.strip(_BLANK) for text in texts], bool)
    # pandas writes a row of NaN as bare separators, or as "" if it has one cell.
    has_cells = np.array(
        [bool(text.strip(" \n")) or len(table.columns) == 1 for text in texts], bool
    )
    last = len(is_empty) - 1 - is_empty[::-1].argmin()
    doubtful = is_blank & has_cells & (rows < last)
    is_double_spaced = is_empty[1 : last + 1 : 2].all()
    if options.empty_rows == "missing":
        is_blank &= ~doubtful
    elif options.empty_rows is None and doubtful.sum() > _MOST_SPACERS and not is_double_spaced:
        table.objection_if_untimed = (
            f"{table.label} has no times, and {doubtful.sum()} empty rows from "
            f"{table.row_name(rows[doubtful][0])} on; pass --empty-rows missing if they are "
            "missing samples, or --empty-rows skip"
        )
    kept = np.ones(len(table), bool)
    kept[rows[is_blank | (rows > last)]] = False
    table.lines = np.asarray(table.lines)[kept]
    for name, column in table.columns.items():
        table.columns[name] = _whole_again(column[kept])


def _whole_again(column: Array) -> Array:
    """An empty row makes pandas read integers as floats, which would spoil dates like 20240131."""
    if column.dtype.kind == "f" and (np.abs(column) < 2**63).all() and not (column % 1).any():
        return column.astype(np.int64)
    return column
