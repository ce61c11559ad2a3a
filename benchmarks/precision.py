"""Single precision, the screened search, paired jobs and symmetric systems, over double."""

import math
import os
from collections.abc import Iterator
from functools import partial
from unittest import mock

import numpy as np
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

import archive
import sgot
from distances import describe, item, pack, pot_row
from harness import Figure, Row, Settings, in_fresh_process
from sgot._native.core import AVAILABLE
from sgot.datasets import random_operators

ALONE = {"threads": 1, "progress": False}
# (dimension, rank, real, operators)
SHAPES = [
    (8, 4, True, 4000), (32, 8, True, 3000), (64, 8, True, 3000), (128, 8, True, 3000),
    (300, 8, True, 2000), (128, 16, True, 2000), (64, 8, False, 2000),
]  # fmt: skip
FITTED = "BonnEEG", "Bearings", "FordA"


def _compare(settings: Settings, case: str, spectra: sgot.Spectra, targeted: bool) -> Row:
    pairs = math.comb(len(spectra), 2)
    matrix = partial(sgot.pairwise, spectra, **ALONE)
    exact, rounded = matrix(), matrix(precision="single")
    error = np.max(np.abs(rounded - exact) / np.where(exact > 0, exact, 1))
    found = sgot.nearest(spectra, k=10, **ALONE).distances
    search_error = np.abs(found - np.sort(exact)[:, 1:11]).max()
    del exact, rounded

    shuffled = spectra[np.random.default_rng(0).permutation(len(spectra))]
    double = settings.best_time(matrix)
    single = settings.best_time(lambda: matrix(precision="single"))
    search = settings.best_time(lambda: sgot.nearest(spectra, k=10, **ALONE))
    paired = settings.best_time(lambda: sgot.paired(spectra, shuffled, **ALONE), 0.2)
    single_target = 1.7 if spectra.dim >= 64 else 1.4 if spectra.dim == 8 else None
    figures = {
        "single over double": Figure(double / single, single_target if targeted else None),
        "single's error": Figure(1e6 * error, 10, True, " ppm"),
        "`nearest` over double": Figure(double / search, 1.7 if spectra.dim >= 128 else None),
        "a pair in `paired`": Figure(1e9 * paired / len(spectra), unit=" ns"),
    }
    return Row(case, single / pairs, search_error, figures=figures)


def precision(settings: Settings) -> Iterator[Row]:
    for dim, rank, real, count in SHAPES:
        count = settings.size(count)
        operators = random_operators(count, dim, rank, real=real)
        row = _compare(settings, f"{describe(dim, rank, real)}, {count:,}", pack(operators), True)
        pot, _ = pot_row(settings, [item(operators, k) for k in range(24)])
        row.figures["single over POT"] = Figure(pot / row.seconds)
        yield row
    for name in FITTED if settings.data else ():
        windows = archive.windows(settings.data, [name], 400, settings.size(3000))
        spectra = sgot.fit_many(np.concatenate(list(windows)), time_axis=1, progress=False)
        ranks = f"ranks {spectra.ranks.min()} to {spectra.ranks.max()}"
        yield _compare(settings, f"{name}, d={spectra.dim}, {ranks}", spectra, False)


def _all_rows(settings: Settings) -> list[Row]:
    with threadpool_limits(1):
        return list(precision(settings))


def precision_avx2(settings: Settings) -> Iterator[Row]:
    if "avx2" in AVAILABLE:
        with mock.patch.dict(os.environ, SGOT_INSTRUCTION_SET="avx2"):
            yield from in_fresh_process(_all_rows, settings)


def _rings(count: int, dim: int, detuning: float, shared: bool) -> sgot.Spectra:
    """Oscillators in twos, at frequencies `detuning` apart; `shared` gives all one geometry."""
    random = np.random.default_rng(0)
    bases = np.linalg.qr(random.standard_normal((1 if shared else count, dim, dim)))[0]
    matrices = []
    for _ in range(count):
        angles = np.outer(random.uniform(0.1, 3, dim // 4), [1, 1 + detuning]).ravel()
        values = np.repeat(random.uniform(0.8, 0.99, dim // 4), 2) * np.exp(1j * angles)
        matrices.append(block_diag(*([[z.real, -z.imag], [z.imag, z.real]] for z in values)))
    return sgot.Spectra.from_matrices(bases @ matrices @ bases.transpose(0, 2, 1), dt=1)


def symmetric(settings: Settings) -> Iterator[Row]:
    count = settings.size(500)
    for dim, shared in (4, False), (8, False), (8, True), (16, False), (32, True):
        tuned, detuned = (_rings(count, dim, detuning, shared) for detuning in (0, 0.01))
        geometry = "one geometry" if shared else "any geometry"
        row = Row(f"d={dim}, {geometry}", None)
        for grassmann in "chordal", "geodesic":
            ours, theirs = (
                settings.best_time(partial(sgot.pairwise, side, grassmann=grassmann, **ALONE), 0.3)
                for side in (tuned, detuned)
            )
            row.seconds = row.seconds or ours / math.comb(count, 2)
            row.figures[f"time over detuned, {grassmann}"] = Figure(ours / theirs, 5, True)
        yield row
