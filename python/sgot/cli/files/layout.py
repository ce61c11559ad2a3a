"""Where the table lies in a text file: its separator, header and decimal mark."""

import csv
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sgot._recordings.names import SECONDS_PER_UNIT, is_among, names_time, unit_of
from sgot._recordings.time_stamps import DATE_OR_TIME
from sgot.cli.files.options import FileOptions

# In order of preference, since a comma or a space may also stand inside a value.
SEPARATORS = "\t;|, "
MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]
_BODY_LINES = 9  # the last lines examined, which show what a row of data looks like
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?((\d[\d.,]*|[.,]\d+)(e.?\d+)?|nan|inf)", re.IGNORECASE)
_BEFORE_UNIT = re.compile(r"(?<=[A-Za-z]) (?=[(\[][^\d\s\"]+[)\]](\s|$))")  # in "Time (ms)"
# A whole cell with this mark; and one in which it cannot be grouping thousands.
_MARKED = r"(?m)^[^\w\n]?\d*[{0}]\d+([eE].?\d+)?$"
_UNGROUPED = r"(?m)^(?![^\w\n]?[1-9]\d?\d?[{0}]\d\d\d$)[^\w\n]?\d*[{0}]\d+([eE].?\d+)?$"


class Layout(NamedTuple):
    sep: str  # a space stands for any run of spaces and tabs
    decimal: str
    names: list[Any]  # integers for columns without one
    first_line: int  # of the data, counted from 1


def find_layout(label: str, lines: dict[int, str], options: FileOptions) -> Layout:
    """From the first `lines` that are not blank, by their numbers."""
    skipped = max(options.skip_rows or 0, options.header_row or 0)
    later = [number for number in lines if number > skipped]
    last = [lines[number] for number in later[max(len(later) // 2, len(later) - _BODY_LINES) :]]
    sep = options.sep or _find_separator(last)
    body = [_cells(line, sep) for line in last]
    width = max(map(len, body), default=0)
    patterns = [_values(cells) for cells in body]
    valued = {k for k in range(width) if 2 * sum(k in each for each in patterns) > len(body)}
    if not (valued := valued or set().union(*patterns)):
        raise ValueError(f"{label} has no rows of numbers; if it has, pass --sep or --header-row")

    start = 0 if options.skip_rows is not None else _first_data_row(lines, later, sep, valued)
    above = [_cells(line, sep) for number, line in lines.items() if number < later[start]]
    if options.header_row is None:
        header = _find_header(label, sep, above, max(valued) + 1)
    else:
        header = _cells(lines.get(options.header_row, ""), sep)
        header = _with_unit(header, above[-1]) if header else header
    data = [lines[number] for number in later[start:]]
    is_comma_guessed = sep == "," and not options.sep
    if is_comma_guessed and len(header) < 2 and _is_one_column(label, above, body, options):
        name = above[-1][0] if above and above[-1] and options.header_row != 0 else 0
        return Layout(";", ",", [name], later[start])
    # Empty cells at the end of a row count too, or pandas would cut off what stands beneath them.
    width = max(width, len(header), len(_cells(data[0], sep, trim=False)))
    names = [(header[k] if k < len(header) else "") or k for k in range(width)]
    return Layout(sep, options.decimal or _find_decimal(label, sep, data), names, later[start])


def _cells(line: str, sep: str, *, trim: bool = True) -> list[str]:
    line = line.lstrip("#% ") if line.startswith(("#", "%")) and "#N/A" not in line else line
    line = _BEFORE_UNIT.sub("", line).replace("\t", " ").strip() if sep == " " else line
    cells = list(map(str.strip, next(csv.reader([line], delimiter=sep, skipinitialspace=True))))
    while trim and cells and not cells[-1]:
        cells.pop()
    return cells


def _values(cells: list[str]) -> set[int]:
    """The columns in which a row has a number or a time."""
    return {
        k for k, cell in enumerate(cells) if _NUMBER.fullmatch(cell) or DATE_OR_TIME.search(cell)
    }


def _find_separator(lines: list[str]) -> str:
    """The first that cuts most lines into several cells, one of them a number."""
    for sep in SEPARATORS:
        cut = [_cells(line, sep) for line in lines if sep in line.strip(" ")]
        if 2 * sum(any(map(_NUMBER.fullmatch, cells)) for cells in cut) > len(lines):
            return sep
    return ";"


def _first_data_row(
    lines: dict[int, str], numbers: Sequence[int], sep: str, valued: set[int]
) -> int:
    """The first complete row, or a damaged one just above it, which must not pass for a title."""

    def is_data(at: int, *, complete: bool) -> bool:
        line = lines[numbers[at]]
        cells = _cells(line, sep)
        has_values = valued & _values(cells)
        if any(names_time(cells[k]) for k in valued - has_values if k < len(cells)):
            return False
        if line.lstrip().startswith(("# ", "%")):
            return False
        if complete:
            return has_values == valued
        return bool(has_values) or all(cell in MISSING for cell in cells)

    start = next((at for at in range(len(numbers)) if is_data(at, complete=True)), len(numbers) - 1)
    while start > 0 and is_data(start - 1, complete=False):
        start -= 1
    # pandas numbers the columns that have no names.
    counted = [cell for cell in _cells(lines[numbers[start]], sep) if cell]
    below = ["".join(_cells(lines[number], sep)[-1:]) for number in numbers[start + 1 : start + 4]]
    is_indexed = [lines[n][:2] for n in numbers[:3]] == [sep + "0", "0" + sep, "1" + sep]
    is_count = start == 0 and (len(counted) > 1 or is_indexed)
    is_count = is_count and counted == list(map(str, range(len(counted))))
    return start + bool(is_count and below and all(re.search("[.,]", cell) for cell in below))


def _find_header(label: str, sep: str, above: list[list[str]], width: int) -> list[str]:
    """The last full row above the data, or the one before if that is a row of units."""
    full = [cells for cells in above if len(cells) >= width and sum(map(bool, cells)) >= width - 1]
    if not full:
        last = above[-1] if above else []
        # Decimal commas between commas make two cells of each number.
        is_halved = sep == "," and 2 * len(last) == width
        if len(last) > 1 and (is_halved or any(map(names_time, last))):
            raise ValueError(
                f"{label} has {len(last)} names, {last}, above rows of {width} cells; check --sep, "
                "or pass --header-row 0 if they are not the columns' names"
            )
        return []
    upper, lower = full[-2:] if len(full) > 1 else (full[0], full[0])
    has_time = any(names_time(cell) and not is_among(cell, set(SECONDS_PER_UNIT)) for cell in lower)
    repeats = len(set(filter(None, lower))) < sum(map(bool, lower))
    if not has_time and (repeats or (any(map(names_time, upper)) and not _values(upper))):
        return _with_unit(upper, lower)
    return _with_unit(lower, above[-1])


def _with_unit(names: list[str], units: list[str]) -> list[str]:
    """Joins the name of the time column, or else of the first, with a unit of time beneath it."""
    names = list(names)
    at = next((k for k, name in enumerate(names) if names_time(name)), 0)
    if at < len(units) and units != names and is_among(units[at], set(SECONDS_PER_UNIT)):
        has_unit = names_time(names[at]) and unit_of(names[at])
        names[at] = names[at] if has_unit else f"{names[at]} ({units[at].strip('()[]')})"
    return names


def _is_one_column(
    label: str, above: list[list[str]], body: list[list[str]], options: FileOptions
) -> bool:
    """Whether rows such as "1,5" that have no header of two names are numbers with a comma."""
    pairs = [",".join(cells) for cells in body if len(cells) > 1]
    are_numbers = pairs and all(re.match(_MARKED.format(","), pair) for pair in pairs)
    if options.decimal == "." or not are_numbers:
        return False
    if options.decimal is None and not (above and len(above[-1]) == 1):
        raise ValueError(
            f"{label}: {pairs[0]!r} could be one number with a decimal comma, or two; pass "
            "--decimal , for one, or --sep , for two"
        )
    return True


def _find_decimal(label: str, sep: str, data: list[str]) -> str:
    text = "".join(data)
    if sep == "," and '"' not in text:
        return "."
    if '"' in text:
        text = "\n".join(cell for line in data for cell in _cells(line, sep))
    text = text.replace(" ", "\n") if sep == "," else text.replace(sep, "\n").replace(" ", "\n")
    comma, point = (
        re.search(_MARKED.format(mark), text) if mark in text else None for mark in ",."
    )
    if comma and point:
        raise ValueError(
            f"{label} has both {comma[0]!r} and {point[0]!r}; use one decimal mark and no "
            "thousands separators, or pass --decimal and --channels to leave the others out"
        )
    # Points are suspect only between semicolons, where a comma is the usual decimal mark.
    mark, suspect = (",", comma) if comma else (".", point if sep == ";" else None)
    if suspect and not re.search(_UNGROUPED.format(mark), text):
        raise ValueError(
            f"{label}: {suspect[0]!r} could have a decimal mark or a thousands separator; pass "
            f"--decimal {mark} for the first, or save the file without thousands separators"
        )
    return mark
