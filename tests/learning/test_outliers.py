"""`SGOTOutlierDetector`, on a simulated machine whose faults are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import detrend, lfilter
from scipy.stats import expon, norm

import machines
import sgot
import systems
from sgot.sklearn import SGOTOutlierDetector
from sgot.sklearn._outliers.calibration import threshold
from sgot.sklearn._outliers.overlap import lay_out
from sklearn_checks import assert_passes_checks

LENGTH = 1000


def records(seed, count, length=LENGTH, **faults):
    return machines.records(count, length, np.random.default_rng(seed), **faults)


def fitted(series, **options):
    return SGOTOutlierDetector(threads=1, **options).fit(series)


def flagged(detector, series):
    return np.mean(detector.predict(series) == -1)


def drifting(length, random):
    return lfilter([1], [1, -0.8], random.standard_normal(length))


HEALTHY, NEW = records(0, 80), records(1, 40)


@pytest.fixture(scope="module")
def detector():
    return fitted(HEALTHY, fs=machines.FS)


@pytest.mark.parametrize(
    ("fault", "kind", "channel", "words"),
    [
        ({"level": 0.2}, "level", 3, "mean +"),
        ({"gain": 1.3}, "size", 0, "gain x1."),
        ({"gain": 0}, "size", 0, "stuck"),
        ({"gain": -1}, "coupling", 0, "gain x-"),
        ({"spikes": 15}, "spikes", 1, "kurtosis"),
        ({"frequency": 0.94}, "dynamics", None, "frequency -"),
    ],
)
def test_each_fault_is_found_and_named(detector, fault, kind, channel, words):
    found = detector.explain(records(2, 10, **fault))
    assert found["faulty"].all()
    right = [
        row["kind"] == kind and words in row["change"] and channel in (None, row["channels"][0])
        for row in found
    ]
    assert sum(right) >= 8


def test_the_size_of_a_change_is_in_the_users_units(detector):
    level, mode = detector.explain([*records(3, 1, level=1), *records(3, 1, frequency=0.9)])[
        "change"
    ]
    assert float(level.split()[1]) == pytest.approx(machines.UNITS[3], rel=0.05)
    assert float(mode.split()[2].rstrip(":")) == pytest.approx(12, rel=0.02)
    assert float(mode.split()[-1].rstrip("%")) == pytest.approx(-10, abs=1.5)


def test_the_methods_agree(detector):
    series = [*NEW[:5], *records(2, 2, gain=2)]
    found, scores = detector.explain(series), detector.score_samples(series)
    assert_allclose(found["score"], -scores)
    assert_allclose(detector.decision_function(series), detector.threshold_ + scores)
    assert_array_equal(detector.predict(series) == -1, found["faulty"])
    assert_array_equal(found["kind"] == "", ~found["faulty"])
    assert len(repr(found).splitlines()) == len(found.to_pandas()) + 1 == 8
    stored = pickle.dumps(detector)
    assert_allclose(pickle.loads(stored).score_samples(series), scores)
    assert len(stored) < HEALTHY.nbytes


def test_units_and_offsets_change_nothing(detector):
    def converted(series):
        return (series - machines.OFFSETS) * [1e-150, 3, 1e150, 1e-4]

    other = fitted(converted(HEALTHY))
    assert_allclose(other.score_samples(converted(NEW)), detector.score_samples(NEW), atol=0.01)


@pytest.mark.parametrize(
    ("hop", "rate", "repeats"), [(100, 0.05, 30), (20, 0.05, 12), (20, 0.2, 4)]
)
def test_false_alarms_come_at_the_rate_asked_for(hop, rate, repeats):
    random, shares = np.random.default_rng(hop), []
    for _ in range(repeats):
        windows = machines.windows(drifting(5000, random), 100, hop)
        detector = fitted(random.permutation(windows), false_alarm_rate=rate)
        assert detector.n_independent_ == pytest.approx(50)
        shares.append(flagged(detector, drifting(15_000, random).reshape(-1, 100)))
    assert 0.5 * rate < np.mean(shares) < 1.4 * rate


@pytest.mark.parametrize("law", [norm, expon])
@pytest.mark.parametrize(("count", "error"), [(19, 0.004), (50, 0.004), (10, 0.02)])
def test_the_threshold_against_known_laws(law, count, error):
    """The rule is exact from 19 scores on. With fewer it extrapolates."""
    samples = law.rvs(size=(2000, count), random_state=0)
    rates = law.sf([threshold(scores, count, 0.05) for scores in samples])
    assert np.mean(rates) == pytest.approx(0.05, abs=error)


@pytest.mark.parametrize(
    "form", ["plain", "standardised", "detrended", "rounded", "smooth", "holes"]
)
def test_overlaps_are_found_in_any_order(form):
    random = np.random.default_rng(0)
    both = records(4, 2, 3000)
    if form == "rounded":
        both = np.round(both / machines.UNITS / 2)
    if form == "smooth":
        both = lfilter([1], np.poly([0.99] * 3), random.standard_normal(both.shape), axis=1)
    if form == "holes":
        both[random.random(both.shape) < 0.05] = np.nan
    starts, owners = random.integers(2600, size=120), random.integers(2, size=120)
    windows = [both[k, start : start + 400] for k, start in zip(owners, starts, strict=True)]
    if form == "standardised":
        windows = [((x - x.mean(axis=0)) / x.std(axis=0)).astype("f4") for x in windows]
    if form == "detrended":
        windows = [detrend(window, axis=0) for window in windows]
    timeline = lay_out([np.asarray(window, float) for window in windows])
    shared = np.where(owners[:, None] == owners, 400 - abs(starts[:, None] - starts), 0).clip(0)
    found = (400 - abs(timeline.starts[:, None] - timeline.starts)).clip(0)
    assert_array_equal(found[shared > 60], shared[shared > 60])
    assert not found[shared == 0].any()


def test_a_shared_channel_is_no_overlap():
    series = HEALTHY[:10].copy()
    series[:, :, 0] = series[0, :, 0]
    assert lay_out(list(series)).independent_count() == 10


def test_several_operating_points():
    def at_each(seed, count, drop=1):
        points = enumerate([(1, 1), (1.3, 3), (0.7, 0.5)])
        return [
            x for k, (f, g) in points for x in records(seed + k, count, frequency=f * drop, gain=g)
        ]

    detector = fitted(at_each(10, 25))
    assert flagged(detector, at_each(20, 15)) < 0.2
    assert flagged(detector, at_each(30, 5, drop=0.92)) > 0.6


def test_with_inputs_the_force_may_change():
    random = np.random.default_rng(0)

    def shaken(frequency, strength, colour):
        force = strength * lfilter([1], [1, -colour], random.standard_normal(800))
        response = systems.respond(systems.eigenvalue(frequency, 0.03), 100, force)
        response += 0.01 * response.std() * random.standard_normal(800)
        return pd.DataFrame({"force": force, "response": response})

    healthy = [shaken(10, random.uniform(1, 2), random.uniform(0, 0.5)) for _ in range(30)]
    stronger = [shaken(10, 20, 0.3) for _ in range(10)]
    detector = fitted(healthy, inputs="force")
    assert flagged(fitted(healthy), stronger) == 1
    assert flagged(detector, stronger) <= 0.2
    found = detector.explain([shaken(9.8, 1, 0.3) for _ in range(5)])
    assert found["faulty"].all()
    assert set(found["channels"]) == {("response",)}


def test_fewer_samples_are_no_fault(detector):
    holed, dead = NEW.copy(), NEW.copy()
    holed[np.random.default_rng(0).random(NEW.shape) < 0.2] = np.nan
    dead[:, :, 1] = np.nan
    trials = [[series[:400], series[600:]] for series in NEW]
    for series in holed, dead, trials, NEW[:, :200], NEW[:, :20], records(5, 10, 3000):
        assert flagged(detector, series) <= 0.15
    assert flagged(detector, records(2, 10, 200, gain=3)) == 1


def test_frames_name_the_channels_and_give_the_rate():
    def frame(values):
        times = pd.date_range("2020", periods=len(values), freq="10ms")
        return pd.DataFrame(values, times, ["a", "b", "c", "d"])

    detector = fitted([frame(values) for values in HEALTHY[:40]])
    new = {"high": records(2, 1, level=1)[0], "soft": records(2, 1, frequency=0.9)[0]}
    high, soft = detector.explain({name: frame(x)[["d", "c", "b", "a"]] for name, x in new.items()})
    assert (high["series"], high["channels"]) == ("high", ("d",))
    assert float(soft["change"].split()[2].rstrip(":")) == pytest.approx(12, rel=0.02)


def test_constant_repeated_and_unrecorded_channels():
    def widened(series, value):
        extra = np.broadcast_to([value, np.nan], (*series.shape[:2], 2))
        return np.concatenate([series, series[:, :, :1], extra], axis=2)

    detector = fitted(widened(HEALTHY[:40], 5.0))
    assert flagged(detector, widened(NEW, 5.0)) <= 0.15
    assert detector.explain(widened(NEW[:1], 5.5))["channels"][0] == (5,)


def test_records_without_noise_and_complex_ones():
    random, time = np.random.default_rng(0), np.arange(300)
    waves = np.exp(1j * (0.3 * time + random.uniform(0, 7, (30, 1))))
    assert fitted(waves.real).explain([np.cos(0.288 * time)])["change"][0].endswith("-4.0%")
    waves += random.standard_normal(waves.shape) / 10
    assert flagged(fitted(waves), waves.conj()) == 1


def test_bad_input(detector):
    broken = NEW.copy()
    broken[3, 7, 2] = np.inf
    for call, kind, message in [
        (lambda: fitted(HEALTHY, false_alarm_rate=5), ValueError, "false_alarm_rate must be"),
        (lambda: fitted(HEALTHY[:3]), ValueError, "at least 4 separate"),
        (lambda: fitted(machines.windows(NEW[0], 500, 10)), ValueError, "amount to 2.0"),
        (lambda: fitted(sgot.fit_many(NEW[:5])), TypeError, "not spectra"),
        (lambda: fitted(HEALTHY, inputs=HEALTHY[:, :, 0]), TypeError, "names or numbers"),
        (lambda: detector.predict(broken), ValueError, r"X\[3\] has inf at sample 7, channel 2"),
        (lambda: detector.predict(NEW[0]), ValueError, r"pass \[X\]"),
        (lambda: detector.predict(NEW * 1j), ValueError, "was real in fit"),
    ]:
        with pytest.raises(kind, match=message):
            call()
    with pytest.warns(UserWarning, match="cut it into windows"):
        fitted(NEW[0, :100])


def test_the_estimator_checks():
    any_length = "a column of X is a time, not a feature, and series may have any length"
    own_words = "it is refused, but in sgot's words for series"
    failures = {
        "check_n_features_in": any_length,
        "check_n_features_in_after_fitting": any_length,
        "check_outliers_train": f"only its step with a transposed X fails: {any_length}",
        "check_complex_data": "complex series are valid",
        "check_dtype_object": "an array of objects is read as a list of series",
        "check_classifier_data_not_an_array": "X must be a container that can be iterated",
        "check_estimators_empty_data_messages": own_words,
        "check_estimator_sparse_tag": own_words,
        "check_estimator_sparse_array": own_words,
        "check_estimator_sparse_matrix": own_words,
        "check_fit2d_predict1d": own_words,
    }
    assert_passes_checks(SGOTOutlierDetector(threads=1), failures)


def test_one_record_is_not_judged_as_a_series_in_each_row():
    detector = fitted([record[:, :1] for record in HEALTHY[:8]])
    with pytest.raises(ValueError, match=r"1,000 series of only 1 samples.*pass \[X\]"):
        detector.predict(NEW[0][:, :1])
