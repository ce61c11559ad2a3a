"""Distance matrices, per distinct pair and from raw arrays, against POT and batched NumPy."""

import math
from collections.abc import Iterator

import numpy as np

import peers
import sgot
from harness import Figure, Row, Settings, dgemm_rate, with_peak_memory
from sgot.datasets import random_operators

# (dimension, rank, real): operators, and the targets over POT and over batched NumPy.
HEADLINE = {
    (8, 4, True): (4000, 2500, 35),
    (64, 8, True): (2000, 350, 9),
    (300, 8, True): (1000, 140, 5),
    (128, 16, True): (700, 60, 4),
    (64, 8, False): (1000, 110, 2.5),
}
# (dimension, rank, real, operators, queries); without queries, all pairs.
SHAPES = [
    *[(d, r, True, n, 0) for d, r, n in [
        (2, 1, 4000), (2, 2, 4000), (3, 3, 3001), (7, 3, 2999), (9, 5, 2001), (22, 7, 1999),
        (33, 6, 1501), (63, 7, 1499), (65, 9, 1201), (97, 11, 1001), (101, 13, 801), (127, 15, 701),
        (199, 7, 999), (17, 16, 700), (50, 33, 301), (100, 100, 60),
        (32, 1, 4000), (64, 2, 4000), (128, 4, 3000), (256, 8, 1500), (512, 16, 500),
        (2000, 1, 2000), (2000, 8, 500), (1999, 51, 80), (2000, 100, 40),
        (8, 4, 2), (64, 8, 2), (2000, 100, 2), (8, 4, 11), (64, 8, 11), (64, 8, 101),
        (8, 4, 30000),
    ]],
    *[(d, r, False, n, 0) for d, r, n in [
        (2, 2, 3000), (9, 5, 1501), (31, 12, 601), (500, 8, 501), (100, 100, 40), (64, 8, 2),
    ]],
    *[(d, r, real, n, 1) for d, r, real, n in [
        (8, 4, True, 30000), (64, 8, True, 5000), (2000, 8, True, 300), (64, 8, False, 5000),
    ]],
]  # fmt: skip


def pack(operators: peers.Arrays, threads: int = 1, **keywords: object) -> sgot.Spectra:
    values, right, left = operators
    return sgot.Spectra.from_arrays(values, right=right, left=left, threads=threads, **keywords)


def item(operators: peers.Arrays, index: int | slice) -> peers.Arrays:
    return tuple(part[index] for part in operators)


def describe(dim: int, rank: int, real: bool) -> str:
    return f"{'real' if real else 'complex'}, d={dim}, r={rank}"


def pot_row(
    settings: Settings, items: list[peers.Arrays], weights: object = None, **keywords: object
) -> tuple[float, np.ndarray]:
    """POT's time per pair, and its distances from the first item to the rest."""

    def loop() -> np.ndarray:
        masses = [None] * len(items) if weights is None else weights
        return np.array(
            [
                peers.pot_distance(items[0], items[k], Ws=masses[0], Wt=masses[k], **keywords)
                for k in range(1, len(items))
            ]
        )

    return settings.best_time(loop, 0.3) / (len(items) - 1), loop()


def _numpy_time(settings: Settings, operators: peers.Arrays, queries: peers.Arrays | None) -> float:
    """For the whole job, with the rows of a large triangle sampled evenly."""
    count = len(operators[0])
    rows = np.unique(np.linspace(0, count - 2, 8).astype(int)) if count > 12 else range(count - 1)
    database = peers.normalise(operators)
    preparation = settings.best_time(lambda: peers.normalise(operators), 0.1)
    if queries is not None:
        return preparation + settings.best_time(
            lambda: peers.batched_numpy_row(peers.normalise(queries), 0, database, 0), 0.4
        )
    sampled = settings.best_time(
        lambda: [peers.batched_numpy_row(database, i, database, i + 1) for i in rows], 0.4
    )
    return preparation + sampled * math.comb(count, 2) / sum(count - 1 - i for i in rows)


def measure_shape(
    settings: Settings, dim: int, rank: int, real: bool, count: int, queries: int = 0
) -> Row:
    count = settings.size(count, 2 if rank > 16 else 24)
    everything = random_operators(count + queries, dim, rank, real=real)
    operators = item(everything, slice(queries, None))
    query = item(everything, slice(queries)) if queries else None
    pairs = count if queries else math.comb(count, 2)

    def job() -> np.ndarray:
        sides = [pack(query), pack(operators)] if queries else [pack(operators)]
        return sgot.pairwise(*sides, threads=1, progress=False)

    result, peak = with_peak_memory(job)
    checked = min(40 if rank < 30 else 4, count + queries)
    first_row = result[0, 1 - queries : checked - queries].copy()
    del result
    seconds = settings.best_time(job) / pairs
    pot, expected = pot_row(settings, [item(everything, k) for k in range(checked)])
    pot_target, numpy_target = _targets(dim, rank, real, count, queries)
    limit = (4 if real else 16) * dim * rank**2 / dgemm_rate()
    is_dense = real and dim >= 32 * rank and not queries
    figures = {
        "over POT": Figure(pot / seconds, pot_target),
        "over NumPy": Figure(
            _numpy_time(settings, operators, query) / pairs / seconds, numpy_target
        ),
        "of the limit": Figure(100 * limit / seconds, 75 if is_dense else None, unit="%"),
    }
    case = f"{describe(dim, rank, real)}, {'1 against ' * queries}{count:,}"
    return Row(case, seconds, np.abs(first_row - expected).max(), peak, figures)


def _targets(
    dim: int, rank: int, real: bool, count: int, queries: int
) -> tuple[float | None, float]:
    """A shape inherits the ratios of the best headline shape that is at least as large."""
    covering = [
        targets
        for (d, r, is_real), (_, *targets) in HEADLINE.items()
        if dim <= d and rank <= r and real == is_real and count >= 700 and not queries
    ]
    return tuple(max(covering)) if covering else (None, 2.5 if real else 1)


def headline(settings: Settings) -> Iterator[Row]:
    for shape, (count, *_) in HEADLINE.items():
        row = measure_shape(settings, *shape, count)
        operators = random_operators(settings.size(count), *shape[:2], real=shape[2])
        times = {1: [], 2: []}
        for threads in [1, 2] * 3:
            times[threads].append(
                settings.best_time(
                    lambda t=threads, o=operators: sgot.pairwise(pack(o, t), threads=t), 0.3
                )
            )
        row.figures["two threads"] = Figure(min(times[1]) / min(times[2]), 1.8)
        yield row


def shapes(settings: Settings) -> Iterator[Row]:
    for shape in SHAPES:
        yield measure_shape(settings, *shape)


def _against_pot(
    settings: Settings,
    case: str,
    groups: list[peers.Arrays],
    target: float | None,
    weights: np.ndarray | None = None,
    solver: str = "auto",
    p: float = 1,
    grassmann: str = "chordal",
) -> Row:
    """`groups` are stacks of equal length, whose members are interleaved."""
    size = len(groups[0][0])

    def job() -> np.ndarray:
        packed = [pack(group, weights=weights) for group in groups]
        mixed = [part[k] for k in range(size) for part in packed] if len(packed) > 1 else packed[0]
        return sgot.pairwise(
            mixed, threads=1, solver=solver, p=p, grassmann=grassmann, progress=False
        )

    result, peak = with_peak_memory(job)
    seconds = settings.best_time(job) / math.comb(len(result), 2)
    items = [item(group, k) for k in range(size) for group in groups][:40]
    pot, expected = pot_row(settings, items, weights, p=p, grassmann_metric=grassmann)
    error = np.abs(result[0, 1 : len(items)] - expected).max()
    return Row(case, seconds, error, peak, {"over POT": Figure(pot / seconds, target)})


def irregular(settings: Settings) -> Iterator[Row]:
    count = settings.size(1000)
    operators = random_operators(count, 64, 8)
    random = np.random.default_rng(1)
    plain = _against_pot(settings, "random", [operators], None)
    yield plain
    by_modulus = np.abs(operators[0])
    yield _against_pot(
        settings, "unequal weights, alike within pairs", [operators], 200, by_modulus
    )
    unrelated = random.uniform(0.1, 1, (count, 8))
    yield _against_pot(settings, "unequal weights, all independent", [operators], 200, unrelated)
    mixed = [random_operators(count // 6, 64, rank) for rank in range(4, 10)]
    yield _against_pot(settings, "ranks from 4 to 9", mixed, 200)
    yield _against_pot(settings, "geodesic, p=2", [operators], 200, p=2, grassmann="geodesic")
    yield _against_pot(settings, "martin", [operators], 200, grassmann="martin")
    few = item(operators, slice(settings.size(300)))
    yield _against_pot(settings, 'solver="pot"', [few], 20, solver="pot")

    repeated = operators[0].copy()
    repeated[0] = repeated[0, 0].real
    turns = np.eye(64) + 1e-9 * random.standard_normal((count, 64, 64))
    values, right, left = item(operators, 0)
    near = np.tile(values, (count, 1)), turns @ right, turns @ left
    for case, variant, target in [
        ("near-duplicates", near, 5),
        ("one operator with a repeated eigenvalue", (repeated, *operators[1:]), 1.1),
    ]:
        total = settings.best_time(lambda v=variant: sgot.pairwise(pack(v), threads=1))
        seconds = total / math.comb(count, 2)
        yield Row(
            case,
            seconds,
            figures={"time over random": Figure(seconds / plain.seconds, target, True)},
        )

    small = random_operators(40, 8, 4)
    items, prepared = [item(small, k) for k in range(40)], list(pack(small))
    pot, expected = pot_row(settings, items)
    for case, target, call in [
        ("one `distance` call, d=8, r=4", 25, lambda k: sgot.distance(prepared[0], prepared[k])),
        (
            "one `compat.sgot_metric` call, d=8, r=4",
            10,
            lambda k: sgot.compat.sgot_metric(*items[0], *items[k], r=0.5),
        ),
    ]:
        seconds = settings.best_time(lambda call=call: [call(k) for k in range(1, 40)]) / 39
        error = np.abs([call(k) for k in range(1, 40)] - expected).max()
        yield Row(case, seconds, error, figures={"over POT": Figure(pot / seconds, target)})
