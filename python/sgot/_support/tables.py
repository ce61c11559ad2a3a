"""Plain-text tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from sgot._support.aliases import Array


def format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    # A name could hold line breaks, or codes that a terminal would obey.
    text = str(value)
    return text if text.isprintable() else repr(text)


def format_table(columns: Mapping[str, Sequence[Any] | Array], most_rows: int) -> str:
    """The first column says how many rows there are; the others may hold only those shown."""
    cells = [
        list(map(format_cell, [name, *values[:most_rows]])) for name, values in columns.items()
    ]
    widths = [max(map(len, column)) + 2 for column in cells]
    lines = ["".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True)]
    if (hidden := len(next(iter(columns.values()))) - most_rows) > 0:
        lines.append(f"  ... and {hidden} more")
    return "\n".join(lines)
