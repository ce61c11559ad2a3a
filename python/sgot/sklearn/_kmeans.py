"""k-means with barycenters as centres."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sgot._analysis.barycenter import barycenter
from sgot._distance.batches import pairwise
from sgot._estimation.fitting import fit_many
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support import checks
from sgot._support.aliases import Array
from sgot.sklearn._shared import SeriesEstimator, as_series, given_spectra

# Centres need only keep up with the assignment, which then changes again.
_ROUNDS_PER_UPDATE = 3


class _Clustering(NamedTuple):
    centres: list[Spectrum]
    labels: Array
    inertia: float
    rounds: int


class SGOTKMeans(ClusterMixin, TransformerMixin, SeriesEstimator):
    """Clusters series or spectra around barycenters, lowering the sum of ``distance^p``.

    Series are fitted with the defaults of `sgot.fit_many`; for others, put a `SpectrumTransformer`
    in front.

    Parameters
    ----------
    n_clusters : int
    n_init : int
        The number of k-means++ starts, of which the best result is kept.
    max_iter : int
    fs, time_axis, id_column, time_column, channels
        See `sgot.FitOptions`.
    eta, p, q, grassmann, eigen_scaling
        See `sgot.Options`; `p` and `q` are 2 by default, as for `sgot.barycenter`.
    threads : int, optional
    random_state : int, RandomState or None

    Attributes
    ----------
    cluster_centers_ : Spectra
    labels_ : (n,) array
    inertia_ : float
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 3,
        max_iter: int = 30,
        fs: float | None = None,
        time_axis: int | None = None,
        id_column: Any = None,
        time_column: Any = None,
        channels: Any = None,
        eta: float | None = None,
        p: float = 2,
        q: float = 2,
        grassmann: str = "chordal",
        eigen_scaling: tuple[float, float] | None = None,
        threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.fs = fs
        self.time_axis = time_axis
        self.id_column = id_column
        self.time_column = time_column
        self.channels = channels
        self.eta = eta
        self.p = p
        self.q = q
        self.grassmann = grassmann
        self.eigen_scaling = eigen_scaling
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        spectra = self._spectra(X, None)
        if checks.count("n_clusters", self.n_clusters) > len(spectra):
            raise ValueError(f"n_clusters is {self.n_clusters}, but X has {len(spectra)} members")
        random = np.random.default_rng(self._seed())
        runs = (
            self._refine(spectra, self._seed_centres(spectra, random))
            for _ in range(checks.count("n_init", self.n_init))
        )
        centres, self.labels_, self.inertia_, self.n_iter_ = min(runs, key=lambda run: run.inertia)
        self.cluster_centers_ = Spectra(centres, names=map(str, range(len(centres))))
        return self

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) distances to the centres."""
        check_is_fitted(self)
        return self._distances(self._spectra(X, self.cluster_centers_), self.cluster_centers_)

    def predict(self, X: Any) -> Array:
        return self.transform(X).argmin(axis=1)

    def score(self, X: Any, y: object = None) -> float:
        """Minus the inertia of X."""
        return -float(np.sum(self.transform(X).min(axis=1) ** self.p))

    def _spectra(self, X: Any, like: Spectra | None) -> Spectra:
        if (spectra := given_spectra(X)) is not None:
            return spectra
        reading = self._read_options()
        return fit_many(as_series(X, reading), threads=self.threads, like=like, **reading)

    def _distances(self, spectra: Spectra, centres: Spectra | list[Spectrum]) -> Array:
        return pairwise(spectra, centres, threads=self.threads, **self._metric_options())

    def _seed_centres(self, spectra: Spectra, random: np.random.Generator) -> list[Spectrum]:
        """Greedy k-means++: the best of a few draws, each in proportion to its present cost."""
        draws = 2 + int(2 * np.log(self.n_clusters))
        chosen, costs = [], np.full(len(spectra), np.inf)
        for _ in range(self.n_clusters):
            odds = costs / costs.sum() if 0 < costs.sum() < np.inf else None
            candidates = random.choice(len(spectra), draws, p=odds)
            offers = np.minimum(
                costs[:, None], self._distances(spectra, spectra[candidates]) ** self.p
            )
            best = offers.sum(axis=0).argmin()
            chosen.append(spectra[candidates[best]])
            costs = offers[:, best]
        return chosen

    def _refine(self, spectra: Spectra, centres: list[Spectrum]) -> _Clustering:
        options = self._metric_options() | {"max_iter": _ROUNDS_PER_UPDATE, "threads": self.threads}
        labels = self._distances(spectra, centres).argmin(axis=1)
        for rounds in range(1, checks.count("max_iter", self.max_iter) + 1):
            # A seed may have an unusual rank or mix, so the first centres start from the medoids.
            centres = [
                barycenter(spectra[labels == k], start=centre if rounds > 1 else None, **options)
                if k in labels
                else centre
                for k, centre in enumerate(centres)
            ]
            distances = self._distances(spectra, centres)
            previous, labels = labels, distances.argmin(axis=1)
            if np.array_equal(previous, labels):
                break
        return _Clustering(centres, labels, float(np.sum(distances.min(axis=1) ** self.p)), rounds)
