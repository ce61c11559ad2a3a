"""Plain-text tables of numbers."""

from collections.abc import Mapping

from sgot._support.aliases import Array


def format_table(columns: Mapping[str, Array], most_rows: int) -> str:
    cells = [[name, *(f"{x:.4g}" for x in values[:most_rows])] for name, values in columns.items()]
    widths = [max(map(len, column)) + 2 for column in cells]
    lines = ["".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True)]
    hidden = len(next(iter(columns.values()))) - most_rows
    return "\n".join(lines + [f"  ... and {hidden} more"] * (hidden > 0))
