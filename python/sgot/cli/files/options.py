"""What the user said about the files."""

from dataclasses import dataclass

from sgot._recordings.options import ReadOptions


@dataclass(frozen=True)
class FileOptions:
    """None leaves a choice to the file."""

    reading: ReadOptions  # the part that Python's containers share
    keys: tuple[str, ...] = ()
    encoding: str = "utf-8-sig"
    sep: str | None = None
    decimal: str | None = None
    header_row: int | None = None  # a line number from 1, or 0 if there is no header
    skip_rows: int | None = None  # the lines before the first row of data
    date_format: str | None = None
    empty_rows: str | None = None
    may_map: bool = True  # whether a file may stay open as a memory map
