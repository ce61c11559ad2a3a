"""Loads the UEA and UCR sets from a folder of .npz files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MULTIVARIATE = ("BasicMotions", "Epilepsy", "ERing", "JapaneseVowels", "Libras")
# These lie in the subfolder "recordings".
RECORDINGS = ("BonnEEG", "Bearings", "FordA", "PigArtPressure", "Worms")


class Split(NamedTuple):
    series: list[np.ndarray]
    labels: np.ndarray


def ucr_names(folder: Path) -> list[str]:
    """The sets in the subfolder "ucr", as `load` takes them."""
    return sorted(f"ucr/{path.stem}" for path in (folder / "ucr").glob("*.npz"))


def load(folder: Path, name: str) -> tuple[Split, Split]:
    """The training and test splits. A file holds values, lengths, labels and n_train."""
    with np.load(folder / f"{name}.npz") as file:
        series = np.split(file["values"], np.cumsum(file["lengths"])[:-1])
        labels, cut = file["labels"], int(file["n_train"])
    return Split(series[:cut], labels[:cut]), Split(series[cut:], labels[cut:])


def windows(folder: Path, names: Iterable[str], length: int, count: int) -> Iterator[np.ndarray]:
    """`count` windows, spread evenly over some recordings: an array for each series."""
    splits = (split for name in names for split in load(folder / "recordings", name))
    views = [sliding_window_view(each[:, 0], length) for split in splits for each in split.series]
    bounds = np.cumsum([0, *map(len, views)])
    starts = np.linspace(0, bounds[-1] - 1, count).astype(int)
    parts = np.split(starts, np.searchsorted(starts, bounds[1:-1]))
    for view, first, part in zip(views, bounds, parts, strict=False):
        if len(part):
            yield view[part - first]
