"""Neighbours and classification on real recordings."""

import math
from collections.abc import Iterator

import numpy as np

import archive
import peers
import sgot
from archive import Split
from distances import pot_row
from harness import Figure, Row, Settings, timed, with_peak_memory
from sgot.sklearn import SGOTClassifier

_BY_DMD = '1-NN, `method="dmd"`'


def _sets(settings: Settings) -> dict[str, tuple[Split, Split]]:
    """The real sets or, without their folder, generated oscillators."""
    if settings.data is not None:
        return {
            name: archive.load(settings.data, name) for name in (*archive.MULTIVARIATE, "OSULeaf")
        }
    made = [sgot.datasets.oscillators(4, random_state=seed) for seed in (0, 1)]
    return {"oscillators": tuple(Split(list(part.series), part.labels) for part in made)}


def _one_nn(train: Split, test: Split, method: str = "auto") -> np.ndarray:
    database = sgot.fit_many(train.series, method=method, threads=1)
    queries = sgot.fit_many(test.series, like=database, threads=1)
    return sgot.nearest(queries, database, threads=1)[1][:, 0]


def neighbours(settings: Settings) -> Iterator[Row]:
    sets = _sets(settings)
    # Overlapping crops give thousands of real series from a set of hundreds.
    name = "Libras" if settings.data else "oscillators"
    whole = [series for split in sets[name] for series in split.series]
    crops = [series[k : len(series) - 7 + k] for series in whole for k in range(8)]
    spectra = sgot.fit_many(crops[:: 8 if settings.quick else 1], window=11)
    pairs = math.comb(len(spectra), 2)

    def search() -> tuple[np.ndarray, np.ndarray]:
        return sgot.nearest(spectra, k=5, threads=1)

    (found, _), peak = with_peak_memory(search)
    error = np.abs(found - np.sort(sgot.pairwise(spectra), axis=1)[:, 1:6]).max()
    seconds = settings.best_time(search, 3) / pairs
    matrix = settings.best_time(lambda: sgot.pairwise(spectra, threads=1), 3) / pairs
    pot, _ = pot_row(settings, [(s.eigenvalues, s.right, s.left) for s in spectra[:40]])
    figures = {
        "over POT": Figure(pot / seconds, 800),
        "over `pairwise`": Figure(matrix / seconds, 1),
    }
    case = f"`nearest`, k=5, per pair of {len(spectra):,} crops of {name}, d={spectra.dim}"
    yield Row(case, seconds, error, peak, figures)

    for name, (train, test) in sets.items():
        ours = settings.best_time(lambda a=train, b=test: _one_nn(a, b))
        dtw = settings.best_time(lambda a=train, b=test: peers.dtw_nearest(b.series, a.series), 0)
        target = 5 if name in ("Epilepsy", "OSULeaf") else None
        yield Row(
            f"{name}, raw series to neighbours",
            ours,
            figures={"over DTW": Figure(dtw / ours, target)},
        )


def _minirocket(train: Split, test: Split) -> np.ndarray:
    from aeon.classification.convolution_based import MiniRocketClassifier

    longest = max(len(series) for series in (*train.series, *test.series))
    # MiniRocket needs equal lengths.
    fitted, unseen = (
        np.array(
            [np.pad(series, ((0, longest - len(series)), (0, 0))).T for series in split.series]
        )
        for split in (train, test)
    )
    return MiniRocketClassifier(random_state=0).fit(fitted, train.labels).predict(unseen)


def classification(settings: Settings) -> Iterator[Row]:
    methods = {
        "`SGOTClassifier`": lambda a, b: SGOTClassifier(threads=1).fit(*a).predict(b.series),
        "SGOT 1-NN": lambda a, b: a.labels[_one_nn(a, b)],
        _BY_DMD: lambda a, b: a.labels[_one_nn(a, b, "dmd")],
        "DTW 1-NN": lambda a, b: a.labels[peers.dtw_nearest(b.series, a.series)],
    } | ({} if settings.quick else {"MiniRocket": _minirocket})
    targets = {
        ("OSULeaf", "`SGOTClassifier`"): 75,
        ("BasicMotions", _BY_DMD): 95,
        ("Epilepsy", _BY_DMD): 95,
        ("mean", "`SGOTClassifier`"): 95,
        ("mean", "SGOT 1-NN"): 84,
        ("mean", _BY_DMD): 86,
    }

    def figures(name: str, values: dict[str, float]) -> dict[str, Figure]:
        return {
            key: Figure(value, targets.get((name, key)), unit="%") for key, value in values.items()
        }

    scores: dict[str, dict[str, float]] = {}
    for name, (train, test) in _sets(settings).items():
        scores[name], times = {}, []
        for key, method in methods.items():
            predicted, seconds = timed(method, train, test)
            times.append(seconds)
            scores[name][key] = 100 * np.mean(predicted == test.labels)
        limit = Figure(times[0], 60 if name == "OSULeaf" else 10, True, " s")
        yield Row(name, None, figures=figures(name, scores[name]) | {"classifier's time": limit})
    if settings.data is not None:
        means = {
            key: np.mean([scores[name][key] for name in archive.MULTIVARIATE]) for key in methods
        }
        yield Row("mean of the first five", None, figures=figures("mean", means))
