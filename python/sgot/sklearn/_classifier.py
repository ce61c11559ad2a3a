"""A classifier of series that tunes itself."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from sgot._analysis.barycenter import check_weights
from sgot._recordings.recordings import read_many
from sgot._recordings.resampling import bring_to_rate, choose_rates
from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array
from sgot.sklearn._ridge import SEVERAL_SHARPNESSES, SHARPNESS, Blend
from sgot.sklearn._series import has_complex, mended_series
from sgot.sklearn._shared import SeriesEstimator, as_series, given_spectra
from sgot.sklearn._views import Views

# Leave-one-out is cubic in the number of references, and every later series is compared with each.
_MOST_REFERENCES = 1000
# However rare a class is, this many of its series are references.
_LEAST_OF_A_CLASS = 10
_COMPARED_AT_ONCE = 1000

Items = list[Array] | Spectra


class _Form(NamedTuple):
    """What the training series were like, so that later ones are read alike."""

    channel_names: tuple[str, ...] | None = None
    rate: float | None = None  # if time stamps gave one
    is_complex: bool | None = None


class SGOTClassifier(ClassifierMixin, SeriesEstimator):
    """Classifies series by their fitted dynamics, with nothing to tune.

    Series are compared in ten views. Six are SGOT distances: between default fits of the levels and
    of the differences, and between four fits with Gaussian features. Four are plain summaries of
    what that distance ignores by design: power, size, skew, and where in a series things happen.
    Kernel ridge regressions on the views are blended by their leave-one-out errors. If X holds
    spectra, only their SGOT distance is used.

    With over 1,000 training series, a sample of 1,000 sets the blend and serves as references. The
    regressions still learn from every series, in time that is linear in their number.

    Parameters
    ----------
    time_axis, id_column, time_column, channels
        See `sgot.FitOptions`.
    threads : int, optional
    random_state : int, RandomState or None
        Draws the features, and the references of a large training set.

    Attributes
    ----------
    classes_ : array
    view_weights_ : list of (description, weight)
        How much each view counts. The weights add up to 1.

    Examples
    --------
    >>> from sgot.datasets import oscillators
    >>> train, test = oscillators(8), oscillators(2, random_state=1)
    >>> classifier = SGOTClassifier().fit(train.series, train.labels)
    >>> classifier.score(test.series, test.labels)
    1.0
    """

    def __init__(
        self,
        *,
        time_axis: int | None = None,
        id_column: Any = None,
        time_column: Any = None,
        channels: Any = None,
        threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.time_axis = time_axis
        self.id_column = id_column
        self.time_column = time_column
        self.channels = channels
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns the classes.

        Parameters
        ----------
        X : series as `sgot.fit_many` takes them, or spectra
        y : (n,) labels
            In the order of the series, which in a long table is that of their ids' first rows.
        sample_weight : (n,) array, optional
            How much each series' error counts. Only the ratios matter, and 0 leaves a series out.

        Returns
        -------
        self
        """
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        items, names, form = self._read(X, _Form())
        if len(items) != len(labels):
            raise ValueError(f"X has {len(items)} series, but y has {len(labels)} labels")
        _require_same_order("y", y, names)
        _require_same_order("sample_weight", sample_weight, names)
        weights = check_weights("sample_weight", sample_weight, len(labels))
        weights /= weights.max()
        kept = np.flatnonzero(weights)
        items, weights = _take(items, kept), weights[kept]
        classes, codes = np.unique(labels[kept], return_inverse=True)
        if len(classes) < 2:
            among = "" if len(kept) == len(labels) else " where sample_weight is not 0"
            raise ValueError(f"y must have at least two classes, but has one class{among}")

        seed = self._seed()
        order = _sampling_order(codes, seed)
        chosen = np.sort(order[: max(_MOST_REFERENCES, len(classes))])
        references = _take(items, chosen)
        if isinstance(references, list):  # the caller's arrays may change later
            references = [series.copy() for series in references]
        self._views = Views(references, seed, self.threads)
        dissimilarities = self._views.compare(None, self.threads)
        sharpnesses = SEVERAL_SHARPNESSES if isinstance(items, Spectra) else SHARPNESS
        self._blend = Blend(dissimilarities, codes[chosen], weights[chosen], sharpnesses)
        if len(chosen) < len(items):
            order = order[::-1]  # series that are not references stand best for unseen ones
            parts = self._compare(_take(items, order))
            self._blend.refit(dissimilarities, parts, codes[order], weights[order])
        self._form = form
        self.classes_ = classes
        shares = self._blend.view_weights.tolist()
        self.view_weights_ = list(zip(self._views.names, shares, strict=True))
        return self

    def predict(self, X: Any) -> Array:
        """The most probable class of each series.

        Parameters
        ----------
        X : series or spectra, as in `fit`

        Returns
        -------
        (n,) labels
        """
        scores = self._scores(X)
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, calibrated by leave-one-out on the training series.

        Parameters
        ----------
        X : series or spectra, as in `fit`

        Returns
        -------
        (n, classes) array
            In the order of `classes_`. A row's largest entry is the class that `predict` gives.
        """
        scores = self._scores(X)
        return self._blend.probabilities(scores)

    def decision_function(self, X: Any) -> Array:
        """The regressions' scores, which are about 1 for a series' own class and 0 for the others.

        Parameters
        ----------
        X : series or spectra, as in `fit`

        Returns
        -------
        (n, classes) array
            For two classes, the (n,) amounts by which the second leads.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _read(self, X: Any, form: _Form) -> tuple[Items, Sequence[str] | None, _Form]:
        """The items, their names, and `form` with what it left open taken from them."""
        if (spectra := given_spectra(X)) is not None:
            return spectra, spectra.names, form
        reading, rate = self._read_options(), form.rate
        recordings = read_many("X", as_series(X, reading), reading, form.channel_names)
        if not np.isnan(recordings.rates).all():
            rates = choose_rates(recordings, None, rate)
            rate = rate or float(rates.min())
            bring_to_rate(recordings, rates, rate)
        is_complex = has_complex(recordings) if form.is_complex is None else form.is_complex
        form = _Form(recordings.channel_names, rate, is_complex)
        return mended_series(recordings, is_complex), recordings.names, form

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        items, _, _ = self._read(X, self._form)
        references = self._views.references
        if isinstance(items, list) and isinstance(references, list):
            if (channels := items[0].shape[1]) != (expected := references[0].shape[1]):
                raise ValueError(f"X has {channels} channels, but had {expected} in fit")
        elif type(items) is not type(references):
            kind = "series" if isinstance(references, list) else "spectra"
            raise TypeError(f"X must hold {kind}, as it did in fit")
        return np.concatenate([self._blend.scores(part) for part in self._compare(items)])

    def _compare(self, items: Items) -> Iterator[Array]:
        for start in range(0, len(items), _COMPARED_AT_ONCE):
            yield self._views.compare(items[start : start + _COMPARED_AT_ONCE], self.threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _take(items: Items, indices: Array) -> Items:
    return items[indices] if isinstance(items, Spectra) else [items[index] for index in indices]


def _require_same_order(argument: str, values: Any, names: Sequence[str] | None) -> None:
    """A `groupby` sorts the ids, so its labels could silently go to the wrong series."""
    index = getattr(values, "index", None)
    if names is None or index is None or callable(index):
        return
    keys = list(map(str, index))
    if keys != list(names) and sorted(keys) == sorted(names):
        place = next(k for k, key in enumerate(keys) if key != names[k])
        raise ValueError(
            f"{argument} is indexed by the ids of X in another order: it has {keys[place]!r} where "
            f"X has {names[place]!r}. Reorder it, as groupby(..., sort=False) does; or, if its "
            f"index does not hold ids, pass {argument}.to_numpy()"
        )


def _sampling_order(codes: Array, seed: int) -> Array:
    """A random order that starts with a few of each class, and then has them in proportion."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    turns = np.empty(len(codes))
    for code in range(codes.max() + 1):
        members = shuffled[codes[shuffled] == code]
        places = np.arange(len(members))
        turns[members] = np.where(
            places < _LEAST_OF_A_CLASS, places - _LEAST_OF_A_CLASS, places / len(members)
        )
    return np.argsort(turns, kind="stable")
