"""Optimal transport by POT, for many problems at a time and costs at any scale.

POT's network simplex is exact only relative to a problem's largest cost. So each problem is scaled,
and one whose optimum turns out far below that cost is solved again with its large costs capped. A
plan that avoids the capped entries is optimal for the true costs as well.
"""

from typing import NamedTuple

import numpy as np

from sgot._support.aliases import Array
from sgot._support.parallel import map_in_threads

# The cap, as a multiple of the best known mean cost. It grows while plans run into it.
_HEADROOM = 100.0
# Flows below this are the rounding of the masses, and may lie on enormous costs.
_DUST = 2e-15
# Past this many entries on average, separate dense problems are faster than one sparse one.
_LARGEST_JOINED = 150
_SLOW_ENTRIES = 1_000_000
_MOST_ROUNDS = 400
# An assignment whose mean cost is a smaller share of its largest may be an accident of rounding.
_LEAST_ASSIGNED = 1e-6


class Batch(NamedTuple):
    """Problems laid end to end: row-major ground costs, and masses that sum to 1 on each side."""

    costs: Array
    supplies: Array
    demands: Array
    rows: Array
    columns: Array

    def select(self, chosen: Array) -> "Batch":
        return Batch(
            self.costs[np.repeat(chosen, self.rows * self.columns)],
            self.supplies[np.repeat(chosen, self.rows)],
            self.demands[np.repeat(chosen, self.columns)],
            self.rows[chosen],
            self.columns[chosen],
        )


def distances(
    costs: Array, supplies: Array, demands: Array, rows: Array, columns: Array, p: float
) -> Array:
    """The general solver that the core calls."""
    return solve(Batch(costs, supplies, demands, rows, columns), p)[0]


def solve(batch: Batch, p: float) -> tuple[Array, Array]:
    """Each problem's distance, and the optimal flows in the layout of the costs."""
    sizes = batch.rows * batch.columns
    best, flows = np.full(len(sizes), np.inf), np.zeros(len(batch.costs))
    largest = np.maximum.reduceat(batch.costs, _starts(sizes))
    caps, headroom = largest.copy(), np.full(len(sizes), _HEADROOM ** (1 / p))
    pending = np.ones(len(sizes), bool)
    for _ in range(_MOST_ROUNDS):
        part = batch if pending.all() else batch.select(pending)
        plan, found, reached = _solve_capped(part, caps[pending], p)
        improved = pending.copy()
        improved[pending] = found < best[pending]
        flows[np.repeat(improved, sizes)] = plan[np.repeat(improved[pending], sizes[pending])]
        best[improved] = found[improved[pending]]

        hit_cap = np.zeros_like(pending)
        hit_cap[pending] = reached > caps[pending]
        headroom[hit_cap & ~improved] *= _HEADROOM ** (1 / p)
        wanted = np.minimum(largest / headroom, best) * headroom
        pending &= (best > 0) & (hit_cap | (wanted * 10 ** (1 / p) < caps))
        if not pending.any():
            return best, flows
        caps = wanted
    raise RuntimeError(f"POT found no optimal plan at any scale; p={p} may be too large")


def is_assignment(batch: Batch) -> bool:
    """Whether all problems have one square shape and equal masses, and so permute."""
    size, share = batch.rows[0], batch.supplies[0]
    sizes, shares = np.append(batch.rows, batch.columns), np.append(batch.supplies, batch.demands)
    return bool((sizes == size).all() and (shares == share).all())


def assign(batch: Batch, p: float) -> tuple[Array, Array]:
    """`solve` for a batch of assignments, by SciPy, which takes a fraction of POT's time."""
    from scipy.optimize import linear_sum_assignment

    costs = batch.costs.reshape(-1, batch.rows[0], batch.rows[0])
    largest = costs.max(axis=(1, 2))
    powers = (costs / np.where(largest > 0, largest, 1)[:, None, None]) ** p
    targets = np.array([linear_sum_assignment(matrix)[1] for matrix in powers])[:, :, None]
    means = np.take_along_axis(powers, targets, axis=2).mean(axis=(1, 2))
    if ((means < _LEAST_ASSIGNED) & (largest > 0)).any():
        return solve(batch, p)
    flows = np.zeros(costs.shape)
    np.put_along_axis(flows, targets, batch.supplies[0], axis=2)
    return largest * means ** (1 / p), flows.ravel()


def _starts(sizes: Array) -> Array:
    return np.cumsum(sizes) - sizes


def _solve_capped(batch: Batch, caps: Array, p: float) -> tuple[Array, Array, Array]:
    """The flows, their distance under the true costs, and the largest cost that they use."""
    sizes = batch.rows * batch.columns
    starts = _starts(sizes)
    cap = np.repeat(np.where(caps > 0, caps, 1), sizes)
    scaled = batch._replace(costs=(np.minimum(batch.costs, cap) / cap) ** p)
    joined = len(sizes) > 1 and sizes.mean() <= _LARGEST_JOINED
    flows = _solve_joined(scaled) if joined else _solve_separately(scaled)
    flows[flows < _DUST] = 0
    used = np.where(flows > 0, batch.costs, 0)
    reached = np.maximum.reduceat(used, starts)
    shares = used / np.repeat(np.where(reached > 0, reached, 1), sizes)
    return flows, reached * np.add.reduceat(flows * shares**p, starts) ** (1 / p), reached


def _emd(supplies: Array, demands: Array, costs: object) -> Array:
    import ot

    plan, log = ot.emd(
        supplies, demands, costs, numItermax=2**31 - 1, log=True, center_dual=False,
        check_marginals=False,
    )  # fmt: skip
    if log["warning"] is not None:
        raise RuntimeError(f"POT could not solve a transport problem: {log['warning']}")
    return plan


def _on_grid(masses: Array, counts: Array) -> Array:
    """Masses as multiples of 2^-52 that sum to exactly 1, so that no problem leaks into another."""
    units = np.rint(masses * 2.0**52).astype(np.int64)
    starts = _starts(counts)
    heaviest = np.flatnonzero(units == np.repeat(np.maximum.reduceat(units, starts), counts))
    units[heaviest[np.searchsorted(heaviest, starts)]] += 2**52 - np.add.reduceat(units, starts)
    return units / 2.0**52


def _solve_separately(batch: Batch) -> Array:
    sizes = batch.rows * batch.columns
    problems = zip(
        np.split(batch.supplies, np.cumsum(batch.rows)[:-1]),
        np.split(batch.demands, np.cumsum(batch.columns)[:-1]),
        np.split(batch.costs, np.cumsum(sizes)[:-1]),
        strict=True,
    )

    def solve_one(problem: tuple[Array, Array, Array]) -> Array:
        supplies, demands, costs = problem
        return _emd(supplies, demands, costs.reshape(len(supplies), -1)).ravel()

    slow = sizes.max() > _SLOW_ENTRIES
    return np.concatenate(map_in_threads(solve_one, list(problems), 1, slow=slow))


def _solve_joined(batch: Batch) -> Array:
    """Solves all problems as one block-diagonal one, which pays POT's overhead once."""
    from scipy.sparse import coo_matrix

    widths = np.repeat(batch.columns, batch.rows)
    # An entry's place in the flat costs is its row's offset plus its column.
    offsets = _starts(widths) - np.repeat(_starts(batch.columns), batch.rows)
    rows = np.repeat(np.arange(len(widths)), widths)
    columns = np.arange(len(rows)) - offsets[rows]
    costs = coo_matrix((batch.costs, (rows, columns)), (len(widths), len(batch.demands)))
    supplies = _on_grid(batch.supplies, batch.rows)
    plan = coo_matrix(_emd(supplies, _on_grid(batch.demands, batch.columns), costs))
    flows = np.zeros(len(rows))
    flows[offsets[plan.row] + plan.col] = plan.data
    return flows
