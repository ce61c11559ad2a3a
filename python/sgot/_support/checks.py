"""Checks of single arguments, with errors that name them."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from sgot._support.aliases import Array


def real_number(name: str, value: object) -> float:
    if type(value) is int:
        return float(value)
    if type(value) is not float:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a real number, not {type(value).__name__}")
        value = float(value)
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return value


def positive(name: str, value: object) -> float:
    number = real_number(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return number


def at_least(name: str, value: object, least: float) -> float:
    number = real_number(name, value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return number


def fraction(name: str, value: object) -> float:
    number = real_number(name, value)
    if not 0 <= number <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value}")
    return number


def count(name: str, value: object) -> int:
    if type(value) is int and value >= 1:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if int(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return int(value)


def names(value: Iterable[object], items: int) -> tuple[str, ...]:
    if isinstance(value, str):
        raise TypeError("names must hold one name for each item, not be a string")
    checked = tuple(map(str, value))
    if len(checked) != items:
        raise ValueError(f"names has {len(checked)} entries for {items} items")
    return checked


def keywords(given: Iterable[str], declaration: type) -> None:
    """Refuses keywords that a TypedDict does not declare."""
    known = declaration.__annotations__
    for key in given:
        if key not in known:
            raise TypeError(f"unexpected keyword {key!r}; the options are {', '.join(known)}")


def numeric_array(name: str, value: object, *, real: bool = False) -> Array:
    """The value as an array of numbers, in the dtype it came in."""
    array = value if type(value) is np.ndarray else _as_array(name, value)
    if array.dtype.kind not in ("biuf" if real else "biufc"):
        found = array.dtype if array.ndim else f"be a {type(value).__name__}"
        raise TypeError(f"{name} must hold {'real ' * real}numbers, not {found}")
    return array


def _as_array(name: str, value: object) -> Array:
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        value = np.ma.filled(value.astype(np.result_type(value, np.float32)), np.nan)
    try:
        return np.asarray(
            getattr(value, "resolve_conj", lambda: value)()
        )  # torch conjugates lazily
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def positive_per_item(name: str, value: object, items: int) -> Array:
    """One positive number for each item, from one for all or one for each."""
    array = numeric_array(name, value, real=True).astype(float)
    if array.ndim == 0:
        return np.full(items, positive(name, array))
    if array.shape != (items,):
        raise ValueError(f"{name} must be one number or {items}, but has shape {array.shape}")
    for index in np.flatnonzero(~(np.isfinite(array) & (array > 0)))[:1]:
        positive(f"{name}[{index}]", array[index])
    return array


_EPSILONS = {"e": 2.0**-10, "f": 2.0**-23, "F": 2.0**-23}


def rounding_of(dtype: np.dtype[Any]) -> float:
    """The relative rounding of values that came in this dtype and are held as doubles."""
    return _EPSILONS.get(dtype.char, 2.0**-52)


def item_label(name: str, index: int, batched: bool) -> str:
    return f"{name}[{index}]" if batched else name


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def seed(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if value < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return int(value)
