"""Which labels may trade places in a permutation test."""

from typing import Any, NamedTuple, Self

import numpy as np

from sgot._support.aliases import Array

_ROUNDING = 1e-10


def encode(name: str, values: Any, size: int) -> Array:
    """Numbers from 0, in the order in which the values first appear."""
    array = np.asarray(values, object)
    if array.shape != (size,):
        raise ValueError(f"{name} has shape {array.shape}, but there are {size} systems")
    codes: dict[object, int] = {}
    for index, value in enumerate(array):
        # NaN is unequal to itself, and pandas' NA is neither equal nor unequal.
        if value is None or not isinstance(same := value == value, bool | np.bool_) or not same:
            raise ValueError(f"{name}[{index}] is missing")
        codes.setdefault(value, len(codes))
    return np.array([codes[value] for value in array], int)


class Design(NamedTuple):
    """A unit is one subject's systems with one label. Units trade their labels within a block."""

    units: Array  # of each system
    groups: Array  # of each unit
    blocks: Array  # of each unit, in rising order

    @classmethod
    def of(cls, groups: Array, subjects: Array | None) -> Self:
        group_count = len(np.unique(groups))
        if group_count < 2:
            raise ValueError(f"labels must name at least two groups, but names {group_count}")
        if subjects is None:
            subjects = np.arange(len(groups))
        keys, units = np.unique(subjects * group_count + groups, return_inverse=True)
        owners = keys // group_count
        has_one_label_each = len(np.unique(owners)) == len(owners)
        blocks = np.zeros_like(owners) if has_one_label_each else owners
        return cls(units, keys % group_count, blocks)

    def unit_means(self, matrix: Array) -> Array:
        """A row for each unit, from one for each system, about the mean of its block."""
        means = _means(matrix, self.units)
        if not self.blocks.any():
            means -= means.mean(axis=0)
        else:
            means -= _means(means, self.blocks)[self.blocks]
        return means

    def contrasts(self) -> Array:
        """(contrasts, groups) scores that are orthonormal over the units, about the blocks' means.

        No shuffle changes a block's set of labels, so they stay orthonormal.
        """
        indicators = np.eye(self.groups.max() + 1)[self.groups]
        centred = indicators - _means(indicators, self.blocks)[self.blocks]
        sizes, directions = np.linalg.eigh(centred.T @ centred)
        is_real = sizes > _ROUNDING * sizes[-1]
        return (directions[:, is_real] / np.sqrt(sizes[is_real])).T

    def shuffled(self, count: int, random: np.random.Generator) -> Array:
        """(count, units) groups, shuffled within each block."""
        labels = np.tile(self.groups, (count, 1))
        for block in np.split(labels, np.flatnonzero(np.diff(self.blocks)) + 1, axis=1):
            random.permuted(block, axis=1, out=block)
        return labels


def _means(matrix: Array, codes: Array) -> Array:
    """Of the rows with each code."""
    from scipy.sparse import csr_matrix

    weights = 1 / np.bincount(codes)[codes]
    return csr_matrix((weights, (codes, np.arange(len(codes))))) @ matrix
