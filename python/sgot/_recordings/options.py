"""The keywords that say how to read a container of recordings."""

import shlex
from collections.abc import Hashable, Sequence
from typing import TypedDict

from numpy.typing import ArrayLike

# As `id_column` or `time_column`, this says that there is no such column.
NO_COLUMN = "none"
COLUMN_KEYWORDS = "id_column", "time_column", "channels"
UNALIGNED_REMEDY = (
    "To compare systems that share no coordinates, fit all of them by fit_many with aligned=False "
    "(--unaligned)"
)


class ReadOptions(TypedDict, total=False):
    """The keywords of `fit` and `fit_many` that say how to read the data.

    Attributes
    ----------
    fs : float, or one for each series
        Samples per unit of time. It overrides the rate of the time stamps, and stands in for
        stamps that cannot be used.
    time_axis : int
        -2 for (time, channels) and -1 for (channels, time); on an array, the positive numbers of
        these axes work too. It is needed only where a shape could be misread.
    trials : bool
        Whether a series is a list of trials of one system. It is needed for a list of vectors,
        which could also be samples, and to fit the ids of a table as trials.
    id_column : name, or "none"
        The column, index level or xarray dimension that says which series a row belongs to. By
        default it is recognised by its name.
    time_column : name, or "none"
        The column, index level or xarray dimension that holds the times. By default it is
        recognised by its name or its type.
    channels : list of names
        The columns or channels to use, in this order. By default all that hold measurements.
    """

    fs: ArrayLike | None
    time_axis: int | None
    trials: bool | None
    id_column: Hashable | None
    time_column: Hashable | None
    channels: Sequence[Hashable] | None


def spelled(keyword: str, value: object = None) -> str:
    """A keyword as both Python and the command line spell it, for the remedy in a message."""
    flag = "--" + keyword.replace("_", "-")
    if value is None:
        return f"{keyword}= ({flag})"
    return f"{keyword}={value!r} ({flag} {shlex.quote(str(value))})"
