"""Lloyd's k-means with barycenters as centres.

Centres need only keep up with an assignment that changes again, so every start moves them by rough
steps. Only the best result is then finished with careful ones.
"""

from typing import NamedTuple

import numpy as np

from sgot._analysis.barycenter import Averaging
from sgot._analysis.descent import has_dual_vectors
from sgot._distance.batches import Comparison
from sgot._distance.options import Metric
from sgot._spectrum.spectra import Collection, Spectra, as_collection
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array
from sgot._support.resources import serial_blas

# A medoid only lends a centre its rank and masses, so one of the better members will do.
_SHORTLIST = 16
# Candidate seeds are judged on at most this many members for each cluster.
_JUDGES_PER_CLUSTER = 8
# A round that gains a smaller share of the inertia is the last.
_LEAST_GAIN = 1e-5
# Dual vectors settle slowly. While careful rounds gain this share, they move on in any case.
_LARGE_GAIN = 2e-4
# Any factor below 2 still lowers the cost, and one above 1 carries a start past shallow minima.
_OVERSHOOT = 1.9


class Clustering(NamedTuple):
    centres: list[Spectrum]
    costs: Array  # (members, centres): distance^p
    labels: Array
    inertia: float
    rounds: int


class KMeans:
    def __init__(
        self, spectra: Spectra, weights: Array, metric: Metric, threads: int | None
    ) -> None:
        self.spectra, self.weights, self.metric, self.threads = spectra, weights, metric, threads

    def run(
        self, clusters: int, starts: int, max_iter: int, random: np.random.Generator
    ) -> Clustering:
        trials: dict[bytes, Clustering] = {}
        with serial_blas():
            for _ in range(starts):
                seeds = self._seed(clusters, random)
                # Clear groups give one partition every time, and so one result.
                if (partition := _partition(seeds.labels)) not in trials:
                    trials[partition] = self._try_start(seeds, max_iter - 1)
            best = min(trials.values(), key=lambda trial: trial.inertia)
            return self._iterate(best, self._occupied(best.labels), max_iter, is_rough=False)

    def _costs(self, members: Spectra, centres: Collection) -> Array:
        job = Comparison(members, as_collection("centres", centres), self.metric)
        return job.fill(np.empty(job.shape), self.threads, False) ** self.metric.p

    def _assign(self, centres: list[Spectrum], costs: Array, rounds: int) -> Clustering:
        inertia = float(self.weights @ costs.min(axis=1))
        return Clustering(centres, costs, costs.argmin(axis=1), inertia, rounds)

    def _seed(self, clusters: int, random: np.random.Generator) -> Clustering:
        """Greedy k-means++: the best of a few draws, each in proportion to its present cost."""
        draws, judges = 2 + int(2 * np.log(clusters)), _JUDGES_PER_CLUSTER * clusters
        chosen, costs = [], np.full(len(self.spectra), np.inf)
        columns: list[Array] = []
        for _ in range(clusters):
            has_costs = bool(columns) and 0 < self.weights @ costs < np.inf
            odds = self.weights * costs if has_costs else self.weights
            drawn = random.choice(len(costs), draws + judges, p=odds / odds.sum())
            candidates, sample = self.spectra[drawn[:draws]], drawn[draws:]
            if len(costs) <= 2 * judges:
                offers = self._costs(self.spectra, candidates)
                best = (self.weights @ np.minimum(costs[:, None], offers)).argmin()
                columns.append(offers[:, best])
            else:
                offers = self._costs(self.spectra[sample], candidates)
                counts = self.weights[sample] / odds[sample]
                best = (counts @ np.minimum(costs[sample, None], offers)).argmin()
                columns.append(self._costs(self.spectra, candidates[best])[:, 0])
            chosen.append(candidates[best])
            costs = np.minimum(costs, columns[-1])
        return self._assign(chosen, np.column_stack(columns), 0)

    def _averaging(self, is_member: Array) -> Averaging:
        return Averaging(self.spectra[is_member], self.weights[is_member], self.metric)

    def _occupied(self, labels: Array) -> Array:
        return np.unique(labels[self.weights > 0])

    def _try_start(self, seeds: Clustering, max_iter: int) -> Clustering:
        # A seed may have an unusual rank or mix of modes, which its centre would keep.
        centres = list(seeds.centres)
        for k in self._occupied(seeds.labels):
            cluster = self._averaging(seeds.labels == k)
            centres[k] = cluster.step(cluster.medoid(_SHORTLIST, self.threads), is_rough=True)
        state = self._assign(centres, self._costs(self.spectra, centres), min(1, max_iter))
        return self._iterate(state, self._stale(seeds, state), max_iter, is_rough=True)

    def _stale(self, before: Clustering, after: Clustering) -> Array:
        """The clusters whose members have changed."""
        has_left = before.labels != after.labels
        changed = np.append(before.labels[has_left], after.labels[has_left])
        return np.intersect1d(changed, self._occupied(after.labels))

    def _iterate(
        self, state: Clustering, stale: Array, max_iter: int, *, is_rough: bool
    ) -> Clustering:
        """Until no member changes its cluster, or that gains next to nothing."""
        while state.rounds < max_iter and len(stale):
            previous, state = state, self._update(state, stale, is_rough)
            if state.inertia >= previous.inertia * (1 - _LEAST_GAIN):
                break
            stale = self._stale(previous, state)
            if not is_rough and state.inertia < previous.inertia * (1 - _LARGE_GAIN):
                slow = [
                    k for k in self._occupied(state.labels) if has_dual_vectors(state.centres[k])
                ]
                stale = np.union1d(stale, np.array(slow, int))
        return state

    def _update(self, state: Clustering, stale: Array, is_rough: bool) -> Clustering:
        """Moves the stale centres towards their members, where that gains."""
        overshoot = _OVERSHOOT if is_rough else 1.0
        moved = [
            self._averaging(state.labels == k).step(
                state.centres[k], is_rough=is_rough, overshoot=overshoot
            )
            for k in stale
        ]
        centres, costs = list(state.centres), state.costs.copy()
        for k, centre, column in zip(stale, moved, self._costs(self.spectra, moved).T, strict=True):
            weights = self.weights * (state.labels == k)
            if weights @ column < weights @ costs[:, k]:
                centres[k], costs[:, k] = centre, column
        return self._assign(centres, costs, state.rounds + 1)


def _partition(labels: Array) -> bytes:
    """The same for labels that differ only in their numbering."""
    _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[groups].tobytes()
