"""Loads the UEA and UCR sets from a folder of .npz files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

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
