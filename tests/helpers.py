"""Builders and oracles that several test files use."""

import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import numpy as np

import sgot
from sgot import reference
from sgot._native.core import core
from sgot.datasets import random_operators

METRICS = "chordal", "geodesic", "procrustes", "martin"
SOLVERS = "auto", "pot"
KINDS = "real", "complex", "weighted", "pair-weighted", "repeated", "negative"


def spectrum(values, right=None, left=None, **keywords):
    """Both sides are the identity unless given."""
    right = np.eye(len(values)) if right is None else right
    return sgot.Spectrum(values, right=right, left=right if left is None else left, **keywords)


def collection(n, dim, rank, *, real=True, seed=0, **keywords):
    values, right, left = random_operators(n, dim, rank, real=real, random_state=seed)
    return sgot.Spectra.from_arrays(values, right=right, left=left, **keywords)


def raw(kind, dim, rank, seed):
    """The arguments of one spectrum: eigenvalues, right, left, weights and dt."""
    random = np.random.default_rng(seed)
    values, right, left = (
        part[0]
        for part in random_operators(1, dim, rank, real=kind != "complex", random_state=random)
    )
    weights = {"weighted": random.uniform(0.1, 1, rank), "pair-weighted": np.abs(values)}.get(kind)
    if kind == "repeated":
        values[: random.integers(2, 4)] = values[0].real
    if kind == "negative":
        chosen = np.argmin(np.abs(values.imag))
        values[chosen] = values[chosen].real + 1j * np.pi * random.choice([-2, 2])
    return values, right, left, weights, 0.5


def build(arguments):
    values, right, left, weights, dt = arguments
    return sgot.Spectrum(values, right=right, left=left, weights=weights, dt=dt)


def expected_distance(a, b, **options):
    return reference.distance(reference.measure(*a), reference.measure(*b), **options)


def by_every_route(a, b, **options):
    """The distance from each entry point and solver, alone and in a batch."""
    found = [sgot.match(a, b, **options).distance]
    for solver in SOLVERS:
        keywords = options | {"solver": solver}
        found += [
            sgot.distance(a, b, **keywords),
            sgot.distance(b, a, **keywords),
            *sgot.pairwise([a, b] * 9, **keywords)[0, 1::2],
            *sgot.pairwise([a], [b] * 9, **keywords)[0],
            *sgot.pairwise([a, b], condensed=True, **keywords),
            *sgot.paired([a, b], [b, a], **keywords),
            *sgot.nearest([a], [b] * 9, k=2, **keywords)[0][0],
        ]
    return np.array(found)


@contextmanager
def routes_taken():
    """Gives a counter, which after the block holds the pairs that took each route in the core."""
    before, taken = core.count_routes(), Counter()
    yield taken
    taken.update({route: total - before[route] for route, total in core.count_routes().items()})


def near_family(n, dim, *, spread=0.3, freedom=3, seed=0):
    """Real systems with unequal masses, on a smooth surface of a few dimensions, as fits are."""
    random = np.random.default_rng(seed)
    base, *directions = np.random.default_rng(dim).standard_normal((freedom + 1, dim, dim))
    steps = spread * random.uniform(-1, 1, (n, freedom))
    values, right = np.linalg.eig(base + np.tensordot(steps, directions, 1))
    left = np.linalg.inv(right).conj().transpose(0, 2, 1)
    return sgot.Spectra.from_arrays(values, right=right, left=left, weights=np.abs(values))


def run_python(code, **keywords):
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=600, **keywords
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
