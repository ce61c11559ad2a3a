"""Tells whether a series is faulty, having seen only healthy ones."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from sgot._estimation.forcing import Forcing, read_with_inputs
from sgot._estimation.taps import some_of
from sgot._recordings.recordings import Recordings, read_many
from sgot._recordings.resampling import bring_to_rate, choose_rates
from sgot._spectrum.recipe import Recipe
from sgot._support import checks
from sgot._support.aliases import Array
from sgot.sklearn._outliers import calibration
from sgot.sklearn._outliers.diagnosis import Diagnosis, Explainer
from sgot.sklearn._outliers.measures import Gauge, Measures
from sgot.sklearn._outliers.modes import ModeGauge
from sgot.sklearn._outliers.overlap import Timeline, lay_out
from sgot.sklearn._outliers.symptoms import stack
from sgot.sklearn._outliers.yardstick import Comparison
from sgot.sklearn._series import has_complex, plain_series
from sgot.sklearn._shared import SeriesEstimator, as_series, given_spectra

# With fewer, a series that is held out leaves too little to be judged by.
_FEWEST_INDEPENDENT = 4
# Windows that start closer together than this share of their length add nothing but time.
_LEAST_HOP = 0.1
# All series set the threshold, but at most this many are kept to compare with.
_MOST_REFERENCES = 500
_JUDGED_AT_ONCE = 1000
# Shorter series than this are more likely the rows of one record.
_USUAL_LEAST_LENGTH = 20


class SGOTOutlierDetector(OutlierMixin, SeriesEstimator):
    """Learns what healthy series are like, and flags those that differ.

    A series is compared with its nearest healthy ones in five ways: the level, the size and the
    spikes of each channel, its dynamics, and the coupling between its channels. The channels may
    have any units. `explain` says which kind of change was seen, and where.

    The threshold comes from judging each healthy series by the others. Windows that overlap are
    recognised by their samples, and never judge each other.

    Parameters
    ----------
    false_alarm_rate : float, above 0 and at most 0.5
        The share of new healthy series that may be flagged. It takes about ``1 / false_alarm_rate``
        independent series to measure that. With fewer, the threshold errs towards silence.
    fs : float, optional
        Samples per unit of time, for the frequencies in `explain`. By default it comes from time
        stamps, and is otherwise 1.
    inputs : channel names or numbers, optional
        The channels of X that are measured forcing. Only the system's response to them is then
        judged, so that a stronger or different force is no fault.
    time_axis, id_column, time_column, channels
        See `sgot.FitOptions`.
    threads : int, optional

    Attributes
    ----------
    threshold_ : float
        A series is faulty if its score in `explain` is above this.
    offset_ : float
        ``-threshold_``, since scikit-learn's scores are lower for stranger series.
    n_independent_ : float
        The number of separate series that the healthy samples amount to.

    Examples
    --------
    >>> import numpy as np
    >>> from sgot.sklearn import SGOTOutlierDetector
    >>> series = np.random.default_rng(0).standard_normal((42, 500, 3))
    >>> series[-1, :, 2] *= 2
    >>> detector = SGOTOutlierDetector().fit(series[:40])
    >>> detector.predict(series[40:])
    array([ 1, -1])
    >>> found = detector.explain(series[-1:])
    >>> found["kind"][0], found["channels"][0]
    ('size', (2,))
    """

    def __init__(
        self,
        false_alarm_rate: float = 0.05,
        *,
        fs: float | None = None,
        inputs: Any = None,
        time_axis: int | None = None,
        id_column: Any = None,
        time_column: Any = None,
        channels: Any = None,
        threads: int | None = None,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.fs = fs
        self.inputs = inputs
        self.time_axis = time_axis
        self.id_column = id_column
        self.time_column = time_column
        self.channels = channels
        self.threads = threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn from healthy series.

        Parameters
        ----------
        X : (n, time) or (n, time, channels) array, or anything else that `sgot.fit_many` takes
            Separate records, or windows of longer ones. NaN marks a missing value.
        y : ignored

        Returns
        -------
        self
        """
        rate = checks.real_number("false_alarm_rate", self.false_alarm_rate)
        if not 0 < rate <= 0.5:
            raise ValueError(f"false_alarm_rate must be above 0 and at most 0.5, not {rate}")
        recordings, forcing = self._read(X, None)
        self._is_complex = has_complex(recordings)
        rates = choose_rates(recordings, self.fs, None)
        outputs = recordings.channels - len(forcing.places)
        # This says how to read new series. The inputs come last.
        self._recipe = Recipe(
            outputs,
            window=1,
            stride=1,
            fs=float(rates.min()),
            channel_names=recordings.channel_names,
            inputs=forcing.places,
            input_names=forcing.names,
        )
        is_input = np.tile(np.arange(recordings.channels) >= outputs, 2 if self._is_complex else 1)
        bring_to_rate(recordings, rates, self._recipe.fs)
        series = plain_series(recordings, self._is_complex)

        timeline = _timeline_of(series)
        kept = timeline.thinned(_LEAST_HOP)
        series, timeline = [series[k] for k in kept], timeline.take(kept)
        references = np.zeros(len(series), bool)
        references[list(some_of(len(series), _MOST_REFERENCES))] = True

        gauge = self._gauge = Gauge.for_series(series, is_input)
        if gauge.length < _USUAL_LEAST_LENGTH:
            warnings.warn(
                f"X was read as {len(recordings):,} series of only {gauge.length} samples; if it "
                "is one record of (time, channels), cut it into windows",
                stacklevel=2,
            )
        series = [gauge.standardise(item) for item in series]
        self._modes, modes = ModeGauge.for_series(
            series, references, is_input, gauge.length, self.threads
        )
        healthy = references, gauge, gauge.measure(series), modes, timeline
        self._baseline = calibration.baseline_of(*healthy)
        held_out = calibration.held_out_distances(*healthy)

        self.n_independent_ = timeline.independent_count()
        self._scale = calibration.Scale.of(held_out, self.n_independent_)
        scores = calibration.held_out_scores(held_out, timeline)
        self.threshold_ = calibration.threshold(scores, self.n_independent_, rate)
        self.offset_ = -self.threshold_
        return self

    def score_samples(self, X: Any) -> Array:
        """How normal each series is.

        Parameters
        ----------
        X : series, as for `fit`

        Returns
        -------
        (n,) array
            Lower is stranger. It is the negative of the score in `explain`.
        """
        batches = self._judge(self._read_new(X))
        return -np.concatenate([calibration.combine(evidence) for *_, evidence in batches])

    def decision_function(self, X: Any) -> Array:
        """How far each series is on the healthy side of the threshold.

        Parameters
        ----------
        X : series, as for `fit`

        Returns
        -------
        (n,) array
            Negative for a faulty series.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """Whether each series is healthy.

        Parameters
        ----------
        X : series, as for `fit`

        Returns
        -------
        (n,) int array
            1 for a healthy series, and -1 for a faulty one.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any) -> Diagnosis:
        """Which kind of change each faulty series shows, and in which channels.

        Parameters
        ----------
        X : series, as for `fit`

        Returns
        -------
        Diagnosis
            A table with a row for each series.
        """
        recordings = self._read_new(X)
        recipe = self._recipe
        outputs = [k for k in range(recordings.channels) if k not in recipe.inputs]
        channels = [*(recipe.channel_names or outputs), *(recipe.input_names or recipe.inputs)]
        if self._is_complex:
            channels = [f"{name} ({part})" for part in ("real", "imaginary") for name in channels]
        explainer = Explainer(
            self._gauge, self._modes, self._baseline, channels, self._recipe.fs, self.threshold_
        )
        parts = [explainer.columns(*batch) for batch in self._judge(recordings)]
        names = np.array(recordings.names or range(len(recordings)), object)
        columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        return Diagnosis({"series": names} | columns)

    def _read(self, X: Any, like: Recipe | None) -> tuple[Recordings, Forcing]:
        if given_spectra(X) is not None:
            raise TypeError("X must hold series, not spectra, which have lost their level and size")
        reading = self._read_options()
        inputs = None if self.inputs is None else np.atleast_1d(np.array(self.inputs, object))
        if inputs is not None and not all(isinstance(k, str | int | np.integer) for k in inputs):
            raise TypeError("inputs must be the names or numbers of channels of X")
        chosen = None if inputs is None or like is not None else inputs.tolist()
        return read_with_inputs(read_many, "X", as_series(X, reading), chosen, reading, like)

    def _read_new(self, X: Any) -> Recordings:
        check_is_fitted(self, "threshold_")
        recordings, _ = self._read(X, self._recipe)
        expected = self._recipe.channels + len(self._recipe.inputs)
        if recordings.channels != expected:
            advice = "; if X is one series, pass [X]" if recordings.channels == 1 else ""
            raise ValueError(
                f"X has {recordings.channels} channels, but had {expected} in fit{advice}"
            )
        longest = recordings.lengths().max()
        is_one_record = recordings.channels == 1 and longest < len(recordings)
        if is_one_record and longest < _USUAL_LEAST_LENGTH <= self._gauge.length:
            raise ValueError(
                f"X was read as {len(recordings):,} series of only {longest} samples, but those in "
                f"fit had {self._gauge.length:,}; if X is one series, pass [X]"
            )
        return recordings

    def _judge(
        self, recordings: Recordings
    ) -> Iterator[tuple[Measures, dict[str, Comparison], Array]]:
        """The measures, comparisons and evidence, for a batch of series at a time."""
        rate = self._recipe.fs
        bring_to_rate(recordings, choose_rates(recordings, self.fs, rate), rate)
        series = plain_series(recordings, self._is_complex)
        for start in range(0, len(series), _JUDGED_AT_ONCE):
            batch = list(map(self._gauge.standardise, series[start : start + _JUDGED_AT_ONCE]))
            modes = self._modes.measure(batch, self.threads)
            measures = self._gauge.measure(batch)
            comparisons = self._baseline.compare(measures, modes)
            yield measures, comparisons, self._scale.evidence(stack(comparisons, len(batch)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _timeline_of(series: list[Array]) -> Timeline:
    """Series without noise can be scaled copies of each other without sharing any sample."""
    for exact in False, True:
        timeline = lay_out(series, exact=exact)
        if (independent := timeline.independent_count()) >= _FEWEST_INDEPENDENT:
            return timeline
    found = f"n_samples={len(series)}"
    if independent < len(series):
        found = f"its {len(series)} overlap so much that they amount to {independent:.1f}"
    raise ValueError(
        f"X must hold at least {_FEWEST_INDEPENDENT} separate healthy series, but {found}; cut "
        "a long record into windows, or into shorter ones"
    )
