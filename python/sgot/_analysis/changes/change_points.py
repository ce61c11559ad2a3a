"""`change_points`."""

from typing import Any, Unpack

import numpy as np

from sgot._analysis.changes.record import Record, complete_records
from sgot._analysis.changes.search import Change, Search
from sgot._analysis.changes.survey import SHORTEST_STRETCH
from sgot._recordings.options import ReadOptions
from sgot._recordings.recordings import Recordings, read_one
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import count_threads, serial_blas

# Changes that two parts of a record show within this share of its length are one.
_SAME_CHANGE = 0.03


def change_points(
    x: Any,
    *,
    count: int | None = None,
    threads: int | None = None,
    **options: Unpack[ReadOptions],
) -> Array:
    """The samples at which a record changes its behaviour.

    It finds changes in frequency, damping, coupling between channels, waveform, size and level,
    and nothing in a record that stays the same. The evidence is the distances between the fits of
    its windows, the errors of linear prediction, and the nearest matches of its short snippets.

    Parameters
    ----------
    x : (time,) or (time, channels) array or data frame, or a list of such trials
        Anything that `fit` takes. NaN marks a missing value. Trials count as laid end to end.
    count : int, optional
        The number of changes, if it is known. By default, all that stand out from chance.
    threads : int, optional
        As for `pairwise`.
    **options
        Those that say how to read the data: `fs`, `time_axis`, `trials`, `id_column`,
        `time_column` and `channels`; see `FitOptions`.

    Returns
    -------
    (changes,) array of int
        The first sample after each change, in rising order, so that ``np.split(x, changes)`` gives
        the regimes. Where a frame's time stamps skip some samples, those are counted too.

    Examples
    --------
    >>> import numpy as np, sgot
    >>> noise = np.random.default_rng(0).normal(0, 0.1, 3000)
    >>> x = np.sin(np.cumsum([0.50] * 1000 + [0.55] * 2000)) + noise
    >>> sgot.change_points(x).round(-2).tolist()
    [1000]
    >>> sgot.change_points(x[1000:]).tolist()
    []
    """
    checks.keywords(options, ReadOptions)
    if options.get("fs") is not None:
        checks.positive_per_item("fs", options["fs"], 1)
    return changes_of(read_one("x", x, options), count, threads)


def changes_of(recordings: Recordings, count: int | None, threads: int | None) -> Array:
    """As `change_points`, for one series that has been read."""
    if count is not None and not (isinstance(count, int | np.integer) and count == 0):
        count = checks.count("count", count)
    workers, label = count_threads(threads), recordings.label(0)
    records = complete_records(recordings)
    values = records[0].values
    if len(values) < SHORTEST_STRETCH:
        raise ValueError(
            f"{label} is too short: it has {len(values)} usable samples, and finding a change "
            f"needs {SHORTEST_STRETCH}"
        )
    if values.shape[1] == 0 and count:
        raise ValueError(f"count is {count}, but {label} is constant")
    if values.shape[1] == 0 or count == 0:
        return np.array([], int)
    with serial_blas():
        changes = _changes_in_all(records, count, workers)
    if count is not None and len(changes) < count:
        raise ValueError(
            f"count is {count}, but {label} has room for only {len(changes)} changes: a stretch "
            f"under {SHORTEST_STRETCH} samples is not cut again"
        )
    strongest = sorted(changes, key=lambda change: -change.strength)[:count]
    return np.array(sorted(change.sample for change in strongest), int)


def _changes_in_all(records: list[Record], count: int | None, threads: int) -> list[Change]:
    """At the user's samples. A change that several parts show is placed by the longest."""
    changes: list[Change] = []
    for values, places in records:
        if len(values) >= SHORTEST_STRETCH:
            known = np.searchsorted(places, [change.sample for change in changes])
            for change in Search(values, threads).changes(count):
                if (np.abs(known - change.sample) > _SAME_CHANGE * len(values)).all():
                    changes.append(change._replace(sample=int(places[change.sample])))
    return changes
