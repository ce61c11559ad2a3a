"""Optimal plans between many pairs, and the gradient of the cost under them."""

from typing import Any, NamedTuple

import numpy as np

from sgot._distance import transport
from sgot._distance.batches import atom_costs
from sgot._distance.options import Metric, compiled
from sgot._native.core import core
from sgot._support.aliases import Array

_PAIRS_PER_BATCH = 100


class Plans(NamedTuple):
    """A link is an entry of a plan that carries mass."""

    distances: Array  # for each pair
    pairs: Array  # the pair of each link
    ends: Array  # (links, 4): item of x, its atom, item of y, its atom
    masses: Array


def optimal_plans(x: Any, y: Any, metric: Metric) -> Plans:
    """Between item i of each of two core collections; one of a single item meets every item."""
    count = max(len(x), len(y))
    items = [np.arange(count) % len(side) for side in (x, y)]
    parts = []
    for start in range(0, count, _PAIRS_PER_BATCH):
        ours, theirs = (indices[start : start + _PAIRS_PER_BATCH] for indices in items)
        first, second = x.take(ours), y.take(theirs)
        ground = metric._replace(p=1.0)
        if len(x) == 1:
            costs = atom_costs(x, second, ground)[0]
        else:
            costs = atom_costs(first, second, ground, pair_up=True)[:, 0]
        entries = np.flatnonzero(~np.isnan(costs))
        masses = first.atoms()[1], second.atoms()[1]
        batch = transport.Batch(
            costs.ravel()[entries], *masses, first.atom_counts(), second.atom_counts()
        )
        solve = transport.assign if transport.is_assignment(batch) else transport.solve
        distances, flows = solve(batch, metric.p)
        pair, source, target = np.unravel_index(entries[flows > 0], costs.shape)
        ends = np.column_stack([ours[pair], source, theirs[pair], target])
        parts.append((distances, start + pair, ends, flows[flows > 0]))
    return Plans(*map(np.concatenate, zip(*parts, strict=True)))


class Gradient(NamedTuple):
    """By arrays shaped as for `Spectra.from_arrays`, as d/d(real part) + i d/d(imaginary part)."""

    costs: Array  # each link's ground cost c
    eigenvalues: Array
    right: Array
    left: Array


def differentiate(
    x: Any,
    right: Array,
    left: Array,
    y: Any,
    metric: Metric,
    ends: Array,
    masses: Array,
    scales: Array,
) -> Gradient:
    """The sum over links of ``mass (c / scale)^(p - 1)`` times the gradient of c by x.

    `x` was packed from the (n, dim, rank) arrays `right` and `left`.
    """
    costs, by_values, by_bases = core.gradient(x, y, compiled(metric), ends, masses, scales)
    items, dim, rank = right.shape
    values = x.eigenvalues().reshape(items, rank)
    same_atom = values[:, :, None] == values[:, None]
    is_simple = same_atom.sum() == items * rank

    def pull_back(by_basis: Array, basis: Array, given: Array) -> Array:
        # The core holds Q where given = Q T, atom by atom; the gradient by given is that by Q T^-H.
        change = np.where(same_atom, basis.reshape(items, rank, dim).conj() @ given, 0)
        if is_simple:
            scales = change.diagonal(axis1=1, axis2=2).conj()[:, None]
            return by_basis.reshape(items, rank, dim).swapaxes(1, 2) / scales
        return np.linalg.solve(change.conj(), by_basis.reshape(items, rank, dim)).swapaxes(1, 2)

    return Gradient(
        costs,
        by_values.reshape(items, rank),
        pull_back(by_bases[0], x.right(), right),
        pull_back(by_bases[1], x.left(), left),
    )
