"""Looks into another library's model without importing that library."""

from typing import Any


def lineage(model: object) -> set[str]:
    """The names of its class and of that one's ancestors."""
    return {ancestor.__name__ for ancestor in type(model).__mro__}


def unsupported(model: object, reason: str) -> TypeError:
    return TypeError(f"model is a {type(model).__name__}, {reason}")


def fitted(model: object, attribute: str) -> Any:
    """An attribute that only fitting sets."""
    try:
        value = getattr(model, attribute)
    except (AttributeError, ValueError, RuntimeError):
        value = None
    if value is None:
        raise ValueError(f"model has no {attribute}; fit it first")
    return value
