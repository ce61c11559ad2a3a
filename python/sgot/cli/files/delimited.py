"""Finds the table in a CSV or TSV file: its separator, header and decimal mark."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sgot._recordings.time_stamps import is_time_unit, names_time
from sgot.cli.files.columns import names_id

# In order of preference, since a comma or a space may also stand inside a value.
_SEPARATORS = "\t;|, "
_LINES_EXAMINED = 500
_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_COMMA_DECIMAL = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_POINT_DECIMAL = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]
# Since version 3.1, pandas keeps every digit unasked and deprecates this option.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EVERY_DIGIT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


class _Row(NamedTuple):
    line: int  # counted from 1
    cells: list[str]

    def numbers(self) -> list[bool]:
        return [bool(_NUMBER.fullmatch(cell)) for cell in self.cells]


def read_table(path: Path, encoding: str, id_column: str | None) -> Any:
    """A frame indexed by line number. Columns without a header are named by integers."""
    try:
        text = path.read_text(encoding).replace("\N{MINUS SIGN}", "-")
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({error}); save it as UTF-8, or "
            "pass --encoding"
        ) from None
    numbered = ((k, line) for k, line in enumerate(io.StringIO(text), 1) if not _is_blank(line))
    lines = list(itertools.islice(numbered, _LINES_EXAMINED))
    separator, rows = _split(path, lines)
    start = _first_data_row(path, rows)
    data = rows[start:]
    header = _header(rows[:start], data)
    if separator == "," and _is_one_column_of_decimals(path, header, rows[:start], data):
        separator, header = ";", rows[start - 1].cells
        data = [_Row(row.line, [",".join(row.cells)]) for row in data]

    # Empty cells at the ends of rows count too, or pandas would cut off what stands beneath them.
    padded = 0 if separator == " " else dict(lines)[data[0].line].count(separator) + 1
    width = max(padded, len(header), *(len(row.cells) for row in data))
    names = [name or k for k, name in itertools.zip_longest(range(width), header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{path} has several columns named {repeated[0]!r}")
    ids = [name for name in names if names_id(name, id_column)]
    try:
        frame = pd.read_csv(
            io.StringIO(
                re.sub(
                    r"(?m)^[ \t]+$",
                    "",
                    "".join(itertools.islice(io.StringIO(text), data[0].line - 1, None)),
                )
            ),
            sep=r"\s+" if separator == " " else separator,
            names=names,
            header=None,
            index_col=False,
            decimal=_decimal_mark(path, separator, data),
            dtype=dict.fromkeys(ids, str),
            na_values={name: [""] if name in ids else _MISSING for name in names},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **_EVERY_DIGIT,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + data[0].line - 1), str(error))
        raise ValueError(f"{path}: {cause.strip()}") from None
    frame.index = pd.RangeIndex(data[0].line, data[0].line + len(frame), name="line")
    padding = [name for name in names if isinstance(name, int) and frame[name].isna().all()]
    return frame.drop(columns=padding).dropna(how="all")


def _is_blank(line: str) -> bool:
    return not line.strip(_SEPARATORS + '"\n')


def _split(path: Path, lines: list[tuple[int, str]]) -> tuple[str, list[_Row]]:
    """The first separator that cuts most lines into several cells, one of them a number."""

    def cut(separator: str) -> list[_Row]:
        def cells(line: str) -> list[str]:
            reader = csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True)
            found = [cell.strip() for cell in next(reader)]
            return found[: max((k + 1 for k, cell in enumerate(found) if cell), default=0)]

        try:
            return [_Row(number, cells(line)) for number, line in lines]
        except csv.Error as error:
            raise ValueError(f"{path} is not a table of text: {error}") from None

    later = slice(len(lines) // 2, None)
    for separator in _SEPARATORS:
        rows = cut(separator)
        fits = [
            separator in line and any(row.numbers())
            for row, (_, line) in zip(rows[later], lines[later], strict=True)
        ]
        if 2 * sum(fits) > len(fits):
            return separator, rows
    return ";", cut(";")


def _first_data_row(path: Path, rows: list[_Row]) -> int:
    """The first row after which there is no more text where the table's body has numbers."""
    patterns = Counter(tuple(row.numbers()) for row in rows[len(rows) // 2 :])
    body = patterns.most_common(1)[0][0] if patterns else ()
    if not any(body):
        raise ValueError(f"{path} has no rows of numbers")

    def is_header(row: _Row) -> bool:
        return any(names_time(cell) or names_id(cell, None) for cell in row.cells)

    def is_data(row: _Row) -> bool:
        # A damaged first row must count as data, to be reported, and not be skipped as a title.
        return any(a and b for a, b in zip(row.numbers(), body, strict=False)) and not is_header(
            row
        )

    start = next(k for k, row in enumerate(rows) if is_data(row) or tuple(row.numbers()) == body)
    # A full row of names further down is the header, and what looked like data was a preamble.
    for k in range(start + 1, min(len(rows) // 2, start + 30)):
        has_names = is_header(rows[k]) or not any(rows[k].numbers())
        is_preamble = any(tuple(row.numbers()) != body for row in rows[start:k])
        if has_names and is_preamble and not is_data(rows[k]) and len(rows[k].cells) == len(body):
            return next(at for at in range(k + 1, len(rows)) if is_data(rows[at]))
    # pandas numbers columns that have no names.
    counted = [cell for cell in rows[start].cells if cell]
    is_count = counted == list(map(str, range(len(counted))))
    is_first = not any(len(row.cells) == len(body) > 1 for row in rows[:start])
    has_decimals = all(re.search("[.,]", row.cells[-1]) for row in rows[start + 1 : start + 4])
    return start + (is_count and is_first and has_decimals and len(body) > 1)


def _header(above: list[_Row], data: list[_Row]) -> list[str]:
    """The names from the rows above the data, which may also hold titles and units."""
    width = Counter(len(row.cells) for row in data).most_common(1)[0][0]
    full = [
        row.cells
        for row in above
        if len(row.cells) >= width and sum(map(bool, row.cells)) >= width - 1
    ]
    if not full:
        if above and any(map(names_time, above[-1].cells)) and len(above[-1].cells) > 1:
            return above[-1].cells
        return []
    names = full[-1]
    if len(full) > 1 and not any(map(names_time, names)):
        for k, name in enumerate(full[-2]):
            if names_time(name) and k < len(names) and is_time_unit(names[k]):
                return [
                    f"{name} {names[k]}" if at == k else each for at, each in enumerate(full[-2])
                ]
    return [names[0].lstrip("#% "), *names[1:]]


def _is_one_column_of_decimals(
    path: Path, header: list[str], above: list[_Row], data: list[_Row]
) -> bool:
    joined = [",".join(row.cells) for row in data]
    if header or not all(_COMMA_DECIMAL.fullmatch(text) or "," not in text for text in joined):
        return False
    if not above or len(above[-1].cells) != 1:
        raise ValueError(
            f"{path}: {joined[0]!r} at line {data[0].line} could be one number with a decimal "
            "comma, or two; add a header that names the columns"
        )
    return True


def _decimal_mark(path: Path, separator: str, data: list[_Row]) -> str:
    cells = [(row.line, cell) for row in data for cell in row.cells]
    commas = [(line, cell) for line, cell in cells if _COMMA_DECIMAL.fullmatch(cell)]
    points = [(line, cell) for line, cell in cells if _POINT_DECIMAL.fullmatch(cell)]
    if commas and points:
        raise ValueError(
            f"{path} has both {commas[0][1]!r} (line {commas[0][0]}) and {points[0][1]!r} (line "
            f"{points[0][0]}); use one decimal mark, and no thousands separators"
        )
    suspects = points if separator == ";" else commas
    if suspects and all(_GROUPED.fullmatch(cell) for _, cell in suspects):
        raise ValueError(
            f"{path}: {suspects[0][1]!r} at line {suspects[0][0]} could have a decimal mark or a "
            "thousands separator; save the file with commas between cells and a decimal point"
        )
    return "," if commas else "."
