"""The base of the tables that results come in."""

import html
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sgot._support.aliases import Array
from sgot._support.tables import format_cell, format_table

_ROWS_SHOWN = 60

Readable = Mapping[str, Sequence[Any] | Array]


class ResultTable:
    """Columns of one length, and notes for the reader. It prints in a terminal or a notebook."""

    def __init__(self, columns: dict[str, Array], notes: Sequence[str] = ()) -> None:
        self._columns = columns
        self.notes = tuple(notes)

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __getitem__(self, column: str) -> Array:
        if column not in self._columns:
            raise KeyError(f"there is no column {column!r}; there are {self.columns}")
        return self._columns[column]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in range(len(self)):
            yield {name: values[row] for name, values in self._columns.items()}

    def to_pandas(self) -> Any:
        """The table as a data frame."""
        import pandas

        return pandas.DataFrame(self._columns)

    def _readable(self, rows: int) -> Readable:
        """The columns as they print. All but the first need hold only this many rows."""
        return self._columns

    def to_string(self, most_rows: int | None = None) -> str:
        """The table as text, by default with every row."""
        rows = len(self) if most_rows is None else most_rows
        lines = [format_table(self._readable(rows), rows)] if len(self) else []
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return self.to_string(_ROWS_SHOWN)

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Any) -> str:
            texts = (html.escape(format_cell(cell)) for cell in cells)
            return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

        columns = self._readable(_ROWS_SHOWN)
        rows = zip(*(values[:_ROWS_SHOWN] for values in columns.values()), strict=True)
        body = "".join(line("td", row) for row in rows)
        table = f"<table><thead>{line('th', columns)}</thead><tbody>{body}</tbody></table>"
        notes = list(self.notes)
        if len(self) > _ROWS_SHOWN:
            notes.insert(0, f"... and {len(self) - _ROWS_SHOWN} more")
        return (table if len(self) else "") + "".join(f"<p>{html.escape(n)}</p>" for n in notes)
