"""What the pictures have in common."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def as_text(label: object) -> str:
    """Keeps matplotlib from reading a user's label as mathematics."""
    return str(label).replace("$", r"\$")
