"""The keywords that say how to read a container of recordings."""

from typing import TypedDict


class ReadOptions(TypedDict, total=False):
    """The keywords of `fit` and `fit_many` that say how to read the data.

    Attributes
    ----------
    time_axis : int
        -2 for (time, channels) and -1 for (channels, time); on an array, the positive numbers of
        these axes work too. It is needed only where a shape could be misread.
    trials : bool
        Whether a series is a list of trials of one system. It is needed only for a list of
        vectors, which could also be samples.
    """

    time_axis: int | None
    trials: bool | None
