"""Data frames as tables: pandas with its index, and polars, Arrow and others through narwhals."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from sgot._recordings.table import Table
from sgot._support.aliases import Array


def is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def is_frame(value: object) -> bool:
    """Whether it has named columns. No library is imported to find out."""
    return is_pandas(value) or hasattr(type(value), "columns")


def table_of(label: str, frame: Any) -> Table:
    if is_pandas(frame):
        return _pandas_table(label, frame)
    import narwhals

    frame = narwhals.from_native(frame)
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return Table(label, {column.name: _narwhals_column(column) for column in frame.iter_columns()})


def require_distinct(label: str, names: Iterable[Hashable], advice: str = "") -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{label} has several columns named {repeated[0]!r}{advice}")


def _narwhals_column(column: Any) -> Array:
    if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype.is_boolean():
        return column.to_numpy()
    return np.fromiter(column.to_list(), object, len(column))


def _pandas_table(label: str, data: Any) -> Table:
    import pandas as pd

    frame = data.to_frame(0) if data.ndim == 1 else data
    require_distinct(label, frame.columns)
    columns = {name: pandas_column(column) for name, column in frame.items()}
    if data.ndim == 1:  # a name that no rule takes for a counter
        columns = {None: columns[0]}
    index = {}
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None:
        for level, name in enumerate(frame.index.names):
            unnamed = "(index)" if frame.index.nlevels == 1 else f"(level {level})"
            values = pandas_column(frame.index.get_level_values(level))
            index[unnamed if name is None else name] = values
    return Table(label, index | columns, tuple(index))


def pandas_column(column: Any) -> Array:
    """A Series or Index as a column of a `Table`."""
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return column.to_numpy()
    if isinstance(dtype, pd.PeriodDtype):
        return column.array.to_timestamp().to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):  # an empty cell has the code -1
        return np.fromiter([*dtype.categories, None], object)[column.array.codes]
    if dtype.kind in "mM":  # with a time zone, or held by Arrow
        unit = getattr(getattr(dtype, "pyarrow_dtype", dtype), "unit", "s")
        return column.to_numpy(f"{dtype.kind}8[{unit}]")
    if dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
    cells = column.to_numpy(object, copy=True)
    cells[np.asarray(column.isna())] = None
    return cells
