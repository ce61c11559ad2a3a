"""`NeighborIndex`: a collection that is prepared for quick queries, and can grow."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any, Self, Unpack

import numpy as np

from sgot._distance.batches import Comparison
from sgot._distance.options import Options
from sgot._native.core import core
from sgot._search.exact import Neighbors, checked_k
from sgot._search.lists import empty_lists, merged
from sgot._search.segment import TUNED_K, Segment
from sgot._spectrum import storage
from sgot._spectrum.packed import require_comparable
from sgot._spectrum.recipe import common_recipe
from sgot._spectrum.spectra import Collection, Spectra, as_collection
from sgot._support import checks
from sgot._support.aliases import Array

_FORMAT_VERSION = 1
# Added spectra get a graph of their own, until they are this share of the segment before them.
# A query then visits few graphs, and a spectrum is linked anew only a few times.
_MERGING_SHARE = 0.25


class NeighborIndex:
    """A collection with a graph of its neighbours, which answers a query without reading it all.

    The answers are approximate: some true neighbours may be missed, but every distance that is
    returned is exact. A collection that is small, or in which a graph does not help, is searched
    exactly.

    Parameters
    ----------
    spectra : Spectra or list of Spectrum
    random_state : int
        The same seed and spectra give the same index, with any number of threads.
    threads, progress
        As for `pairwise`.
    **options
        `eta`, `p`, `q`, `grassmann` and `eigen_scaling`; see `Options`. Queries use them too.

    Examples
    --------
    >>> import sgot
    >>> spectra = sgot.fit_many(sgot.datasets.oscillators(15).series)
    >>> index = sgot.NeighborIndex(spectra[:50])
    >>> index.add(spectra[50:])
    >>> index.query(spectra[55], k=1).indices.tolist()
    [[55]]
    """

    def __init__(
        self,
        spectra: Collection,
        *,
        random_state: int = 0,
        threads: int | None = None,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._seed = checks.seed("random_state", random_state)
        members = as_collection("spectra", spectra)
        Comparison.of(members, None, options)  # checks the options before they are stored
        self._options = {key: np.asarray(value).tolist() for key, value in options.items()}
        self._segments: list[Segment] = []
        self.add(members, threads=threads, progress=progress)

    def __len__(self) -> int:
        return sum(len(segment.spectra) for segment in self._segments)

    def __repr__(self) -> str:
        return f"NeighborIndex({len(self):,} systems, recall {self.recall:.3f})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_arrays, (self.spectra, self._to_arrays())

    @property
    def spectra(self) -> Spectra:
        """All the members, in the order of the indices that `query` gives."""
        return _joined([segment.spectra for segment in self._segments])

    @property
    def recall(self) -> float:
        """The share of their ten true neighbours that a sample of the members found.

        Queries that are unlike the members may find fewer.
        """
        return min((segment.recall for segment in self._segments), default=1.0)

    def add(
        self, spectra: Collection, *, threads: int | None = None, progress: bool | None = None
    ) -> None:
        """Append spectra, which get the next indices. After an error the index is as it was."""
        added = self._compared(spectra, "spectra").x
        if len(added) == 0:
            return
        kept, parts = list(self._segments), [added]
        while kept and sum(map(len, parts)) >= _MERGING_SHARE * len(kept[-1].spectra):
            parts.insert(0, kept.pop().spectra)
        first = sum(len(segment.spectra) for segment in kept)
        job = Comparison.of(_joined(parts, first), None, self._options)
        random = np.random.default_rng([self._seed, len(self)])
        self._segments = [*kept, Segment.build(job, TUNED_K, threads, progress, random)]

    def query(
        self,
        queries: Collection,
        k: int = 1,
        *,
        effort: float = 1.0,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Neighbors:
        """The k nearest members to each query.

        Parameters
        ----------
        queries : Spectra, Spectrum or list of Spectrum
        k : int
        effort : float, at least 1
            Widens the search by this factor, for queries that are unlike the members.
        threads, progress
            As for `pairwise`.

        Returns
        -------
        distances, indices : (len(queries), k) arrays
            Nearest first. The pair also has the index's `recall`, measured on its own members.
        """
        job = self._compared(queries, "queries")
        k = checked_k(k, len(job.x), len(self))
        effort = checks.at_least("effort", effort, 1)
        found, start = empty_lists(len(job.x), k), 0
        for segment in self._segments:
            places = min(k, len(segment.spectra))
            beam = max(places, math.ceil(effort * segment.beam * max(1, places / TUNED_K)))
            distances, indices = segment.search(job, places, beam, threads, progress)
            found = merged(found, (distances, indices + start))
            start += len(segment.spectra)
        return Neighbors(*found, self.recall)

    def _compared(self, spectra: Collection, name: str) -> Comparison:
        """Checks that the spectra can be compared with every member."""
        given = as_collection(name, spectra)
        for segment in self._segments:
            require_comparable(name, given, "the index", segment.spectra)
        first = self._segments[0].spectra if self._segments else None
        return Comparison.of(given, first, self._options, names=(name, "the index"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index with its spectra to one .npz file, which `sgot.load` reads too."""
        spectra = self.spectra
        storage.write(path, spectra._to_arrays() | self._to_arrays(), spectra.recipe)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Nothing is unpickled, and a damaged file raises `ValueError`."""
        with storage.reading(path) as (arrays, recipe):
            if "index" not in arrays:
                raise ValueError("it holds spectra but no index; build one with NeighborIndex")
            return cls._from_arrays(Spectra._from_arrays(arrays, recipe), arrays)

    def _to_arrays(self) -> dict[str, Array]:
        segments = [
            {"size": len(segment.spectra), "beam": segment.beam, "recall": segment.recall}
            for segment in self._segments
        ]
        settings = {"options": self._options, "seed": self._seed, "segments": segments}
        arrays = {"index": storage.encode_json({"format": _FORMAT_VERSION, **settings})}
        for number, segment in enumerate(self._segments):
            arrays[f"index_neighbours_{number}"] = segment.neighbours
            arrays[f"index_landmarks_{number}"] = segment.landmarks
        return arrays

    @classmethod
    def _from_arrays(cls, spectra: Spectra, arrays: Mapping[str, Array]) -> Self:
        settings = json.loads(arrays["index"].tobytes())
        if settings["format"] != _FORMAT_VERSION:
            raise ValueError(f"its index has format {settings['format']}, which needs a newer sgot")
        index = cls([], random_state=settings["seed"], **settings["options"])
        for number, stored in enumerate(settings["segments"]):
            members = spectra[len(index) : len(index) + stored["size"]]
            graph = arrays[f"index_neighbours_{number}"], arrays[f"index_landmarks_{number}"]
            index._segments.append(
                Segment.stored(members, *graph, stored["beam"], stored["recall"])
            )
        if len(index) != len(spectra):
            raise ValueError(f"its index covers {len(index):,} of its {len(spectra):,} spectra")
        return index


def _joined(parts: list[Spectra], first: int = 0) -> Spectra:
    """Where only some have names, the others are named by their indices, from `first`."""
    if len(parts) == 1:
        return parts[0]
    recipe = None
    names: list[object] = []
    for part in parts:
        recipe = common_recipe("the index", recipe, "spectra", part.recipe)
        names += part.names or range(first + len(names), first + len(names) + len(part))
    is_named = any(part.names for part in parts)
    return Spectra._of(
        core.join([part._operators for part in parts]), recipe, names if is_named else None
    )
