"""A table as NumPy columns, whichever library or file it came from."""

import contextlib
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgot._support.aliases import Array

# The marks are swapped, so that a point among decimal commas is an error and not a decimal mark.
_SPELLINGS = {
    ".": str.maketrans("\N{MINUS SIGN}", "-"),
    ",": str.maketrans("\N{MINUS SIGN},.", "-.,"),
}


@dataclass
class Table:
    """Each column holds numbers, NumPy times, or objects with None for an empty cell."""

    label: str
    columns: dict[Any, Array]
    index: tuple[Hashable, ...] = ()  # the columns that were the levels of a pandas index
    lines: Array | range | None = None  # of each row in its text file
    decimal: str = "."
    date_format: str | None = None
    objection_if_untimed: str | None = None  # a doubt about the rows that times would settle

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def layout_advice(self) -> str:
        """The end of a message about text that stands where numbers should."""
        if self.lines is None:
            return ""
        return (
            ". If the file's layout was misread, pass --header-row, --skip-rows, --sep or "
            "--decimal; numbers need one decimal mark and no thousands separators"
        )

    def row_name(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def cell(self, name: Hashable, row: int) -> str:
        """A cell and its place, for a message."""
        value = self.columns[name][row]
        shown = "an empty cell" if value is None or value != value else repr(str(value))
        return f"{shown} at {self.row_name(row)}"

    def number(self, cell: Any) -> float | None:
        """NaN for an empty cell, and None for one that is not a number."""
        if isinstance(cell, str):
            cell = cell.translate(_SPELLINGS[self.decimal]).strip() or None
        with contextlib.suppress(TypeError, ValueError):
            return np.nan if cell is None else float(cell)
        return None

    def numbers(self, name: Hashable) -> Array:
        column = self.columns[name]
        if column.dtype.kind in "biufc":
            return column
        is_text = column.dtype.kind == "O"
        numbers = [self.number(cell) for cell in column] if is_text else [None]
        if None in numbers:
            raise ValueError(
                f"{self.label}: column {name!r} has {self.cell(name, numbers.index(None))}, which "
                f"is not a number{self.layout_advice}"
            )
        return np.array(numbers)


def as_column(array: Array) -> Array:
    """An array as a `Table` holds it, with text as objects."""
    return array.astype(str).astype(object) if array.dtype.kind in "SUT" else array
