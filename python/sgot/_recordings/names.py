"""What the name of a column or dimension says about it."""

import functools
import re
from collections.abc import Collection, Hashable
from typing import Any

SECONDS_PER_DAY = 86400.0
SECONDS_PER_UNIT = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "usec", "micros"], 1e-6),
    **dict.fromkeys(["microsecond", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanos", "nanosec", "nanosecond", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], SECONDS_PER_DAY),
}
TIME_WORDS = {"time", "times", "timestamp", "timestamps", "stamp", "date", "datetime", "elapsed"}
TIME_WORDS |= {"sec", "secs", "seconds", "milliseconds", "millis"}
CALENDAR_WORDS = {"year", "quarter", "month", "week", "day", "hour", "minute", "second"}
COUNTER_WORDS = {"index", "idx", "sample", "step", "frame", "row", "n", "counter", "unnamed", "0"}
LABEL_WORDS = {"label", "class", "target"}
_ID_WORDS = {"id", "series", "name", "recording"}
_WORDS_IN_TIMES = {*TIME_WORDS, *SECONDS_PER_UNIT, "t", "utc", "local", "unix", "epoch", "in"}


@functools.lru_cache(maxsize=4096, typed=True)
def words_of(name: Hashable) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def is_among(name: Hashable, words: set[str]) -> bool:
    return bool(words_of(name)) and words.issuperset(words_of(name))


def unit_of(name: Hashable) -> float | None:
    """The seconds in the unit that a name such as "Time (ms)" gives."""
    return next(filter(None, map(SECONDS_PER_UNIT.get, reversed(words_of(name)))), None)


def names_time(name: Hashable) -> bool:
    """Whether it can only mean times, as "Time (ms)" and "t" do. "T" and "T_min" need not."""
    is_t = "t" in words_of(name) and (
        "T" not in str(name) or unit_of(name) in (1, 1e-3, 1e-6, 1e-9)
    )
    return is_among(name, _WORDS_IN_TIMES) and (is_t or not TIME_WORDS.isdisjoint(words_of(name)))


def hints_at_time(name: Hashable) -> bool:
    """Whether it is a time if its values rise evenly, as "Year" and "Zeit (s)" are."""
    unit = re.search(r"[(\[](\w+)[)\]]$", str(name))
    return is_among(name, CALENDAR_WORDS) or bool(unit and unit_of(unit[1]))


def names_id(name: Hashable) -> bool:
    return words_of(name)[-1:] == ("id",) or " ".join(words_of(name)) in _ID_WORDS


def look_up(label: str, names: Collection[Any], wanted: Hashable, kind: str = "column") -> Any:
    """The one of `names` that the user means, in any letter case."""
    matches = [name for name in names if str(name) == str(wanted)]
    matches = matches or [name for name in names if words_of(name) == words_of(wanted)]
    if not matches:
        raise ValueError(f"{label} has no {kind} {wanted!r}; it has {list(names)}")
    return matches[0]
