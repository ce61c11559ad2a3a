"""Neighbours and classification on real recordings."""

import math
import pickle
from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter, welch
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import archive
import peers
import sgot
from archive import Split
from distances import pot_row
from harness import Figure, Row, Settings, timed, with_peak_memory
from sgot.sklearn import SGOTClassifier

_OURS = "`SGOTClassifier`"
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


def _welch_ridge(train: Split, test: Split) -> np.ndarray:
    """Ridge regression on the log spectrum of each standardised channel."""
    points = min(256, *(len(series) for series in (*train.series, *test.series)))

    def spectra(split: Split) -> np.ndarray:
        powers = [welch(x / x.std(axis=0), nperseg=points, axis=0)[1] for x in split.series]
        return np.log(np.reshape(powers, (len(powers), -1)) + 1e-30)

    model = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 10)))
    return model.fit(spectra(train), train.labels).predict(spectra(test))


def _classifier(train: Split, test: Split) -> np.ndarray:
    return SGOTClassifier(threads=1).fit(*train).predict(test.series)


def classification(settings: Settings) -> Iterator[Row]:
    methods = {
        _OURS: _classifier,
        "SGOT 1-NN": lambda a, b: a.labels[_one_nn(a, b)],
        _BY_DMD: lambda a, b: a.labels[_one_nn(a, b, "dmd")],
        "DTW 1-NN": lambda a, b: a.labels[peers.dtw_nearest(b.series, a.series)],
        "Welch ridge": _welch_ridge,
    } | ({} if settings.quick else {"MiniRocket": _minirocket})
    targets = {
        ("OSULeaf", _OURS): 75,
        ("BasicMotions", _BY_DMD): 95,
        ("Epilepsy", _BY_DMD): 95,
        ("mean", _OURS): 95,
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


def _beside_peers(
    settings: Settings, title: str, sets: dict[str, tuple[Split, Split]], target: float | None
) -> Iterator[Row]:
    """A row for each set, and one of mean accuracies and total times."""
    methods = {_OURS: _classifier, "Welch ridge": _welch_ridge}
    if not settings.quick:
        methods["MiniRocket"] = _minirocket
        # Numba compiles MiniRocket on first use, apart for one channel and for several.
        for channels in 1, 2:
            tiny = Split(list(np.random.default_rng(0).random((4, 50, channels))), np.arange(4) % 2)
            _minirocket(tiny, tiny)

    def row(name: str, results: np.ndarray, least: float | None) -> Row:
        accuracies, seconds = (dict(zip(methods, each, strict=True)) for each in results.T)
        figures = {
            key: Figure(accuracy, least if key == _OURS else None, unit="%")
            for key, accuracy in accuracies.items()
        }
        if "MiniRocket" in methods:
            ratio = seconds[_OURS] / seconds["MiniRocket"]
            figures["time over MiniRocket's"] = Figure(ratio, 5, at_most=True)
        return Row(name, seconds[_OURS], figures=figures)

    results = []
    for name, (train, test) in sets.items():
        runs = [timed(method, train, test) for method in methods.values()]
        results.append([(100 * np.mean(found == test.labels), seconds) for found, seconds in runs])
        yield row(name.rpartition("/")[2], np.array(results[-1]), None)
    yield row(f"mean of {title}", np.mean(results, axis=0), target)


def classifier(settings: Settings) -> Iterator[Row]:
    if settings.data is None:
        yield from _beside_peers(settings, "the generated sets", _sets(settings), None)
        return
    for title, names, target in [
        ("the recordings", [f"recordings/{name}" for name in archive.RECORDINGS], 89),
        ("the UCR sets", archive.ucr_names(settings.data), 88.3),
    ]:
        sets = {name: archive.load(settings.data, name) for name in names}
        yield from _beside_peers(settings, title, sets, target)


def _resonances(count: int, length: int, seed: int) -> Split:
    """Noise through one of two resonances, which are closer in longer series."""
    labels = np.arange(count) % 2
    poles = 0.9 * np.exp(1j * (0.8 + labels / length**0.5))
    noise = np.random.default_rng(seed).standard_normal((count, length, 1))
    series = [
        lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], force, axis=0)
        for pole, force in zip(poles, noise, strict=True)
    ]
    return Split(series, labels)


def classifier_growth(settings: Settings) -> Iterator[Row]:
    for count, length in (300, 100), (3000, 100), (30_000, 100), (40, 10_000), (40, 100_000):
        count, length = settings.size(count), settings.size(length, least=100)
        train, test = _resonances(count, length, 0), _resonances(min(count, 1000), length, 1)
        model = SGOTClassifier(threads=1)
        (_, seconds), peak = with_peak_memory(lambda m=model, t=train: timed(m.fit, *t))
        figures = {
            "accuracy": Figure(100 * model.score(*test), unit="%"),
            "pickle over the data": Figure(
                len(pickle.dumps(model)) / (8 * count * length), 3, True
            ),
        }
        yield Row(f"{count:,} series of {length:,} samples", seconds, None, peak, figures)
