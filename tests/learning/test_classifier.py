"""What the classifier can tell apart, its probabilities and weights, and its size."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

import sgot
from helpers import collection
from sgot.sklearn import SGOTClassifier, _classifier, _summaries
from sgot.sklearn._ridge import Blend, fit_ridge

TIMES = np.arange(120)


def noise(count, seed, length=120):
    return np.random.default_rng(seed).standard_normal((count, length))


def resonance(force, angle=0.8):
    return lfilter([1], [1, -1.8 * np.cos(angle), 0.81], force)


def two_classes(second, count, seed):
    """Noise through a resonance, and what `second` makes of other noise."""
    labels = np.arange(count) % 2
    forces = noise(count, seed)
    return np.where(labels[:, None], second(forces), resonance(forces)), labels


def detuned(force):
    return resonance(force, 1.1)


@pytest.mark.parametrize(
    "second",
    [
        detuned,
        pytest.param(lambda force: resonance(force) + 2, id="level"),
        pytest.param(lambda force: 2 * resonance(force), id="size"),
        pytest.param(lambda force: resonance((force**2 - 1) / 2**0.5), id="skew"),
        pytest.param(lambda force: resonance(force) + 5 * (abs(TIMES - 30) < 10), id="event"),
    ],
)
def test_it_sees_each_kind_of_difference(second):
    classifier = SGOTClassifier().fit(*two_classes(second, 40, 0))
    assert classifier.score(*two_classes(second, 60, 1)) >= 0.95


def test_it_sees_where_an_event_lies():
    labels = np.arange(80) % 2
    series = noise(80, 0) + 3 * (abs(TIMES - 50 - 10 * labels[:, None]) < 5)
    classifier = SGOTClassifier().fit(series[:30], labels[:30])
    assert classifier.score(series[30:], labels[30:]) == 1
    names, weights = zip(*classifier.view_weights_, strict=True)
    assert names[np.argmax(weights)] == "course over time"
    assert sum(weights) == pytest.approx(1)


def test_it_sees_how_channels_are_coupled():
    """Each channel alone is the same in both classes, so only the fitted modes can tell."""
    labels = np.arange(60) % 2
    shared = resonance(noise(60, 0))
    series = np.stack([shared, (1 - 2 * labels[:, None]) * shared], axis=2)
    series += np.random.default_rng(1).standard_normal(series.shape)
    assert SGOTClassifier().fit(series[:20], labels[:20]).score(series[20:], labels[20:]) == 1


def test_units_and_one_wild_series_do_not_matter():
    (train, labels), (test, truth) = two_classes(detuned, 30, 0), two_classes(detuned, 40, 1)
    expected = SGOTClassifier().fit(train, labels).predict_proba(test)
    for unit in 1e-200, 1e200:
        found = SGOTClassifier().fit(unit * (train + 3), labels).predict_proba(unit * (test + 3))
        assert_allclose(found, expected, atol=1e-3)
    train[0] *= 1e9
    assert SGOTClassifier().fit(train, labels).score(test, truth) >= 0.95


def test_a_prediction_does_not_depend_on_the_other_series():
    classifier = SGOTClassifier().fit(*two_classes(detuned, 20, 0))
    series = [resonance(noise(1, length, length)[0]) for length in (4, 30, 120, 120, 900)]
    series[2][40:70] = np.nan
    alone = [classifier.decision_function([each])[0] for each in series]
    assert_allclose(classifier.decision_function(series), alone, atol=1e-9)


def test_probabilities_are_calibrated_and_agree_with_predict():
    def slightly_detuned(force):
        return resonance(force, 0.87)

    classifier = SGOTClassifier().fit(*two_classes(slightly_detuned, 200, 0))
    test, truth = two_classes(slightly_detuned, 600, 1)
    probabilities = classifier.predict_proba(test)
    assert_array_equal(probabilities.argmax(axis=1), classifier.predict(test))
    is_right, confidence = probabilities.argmax(axis=1) == truth, probabilities.max(axis=1)
    assert 0.65 < is_right.mean() < 0.9
    for half in np.split(np.argsort(confidence), 2):
        assert confidence[half].mean() == pytest.approx(is_right[half].mean(), abs=0.08)


@pytest.mark.parametrize("references", [40, 1000])
def test_weights_set_the_odds_where_series_say_nothing(monkeypatch, references):
    monkeypatch.setattr(_classifier, "_MOST_REFERENCES", references)
    labels = np.arange(120) % 2
    classifier = SGOTClassifier().fit(noise(120, 0, 30), labels, sample_weight=1 + 3 * labels)
    second = classifier.predict_proba(noise(100, 1, 30))[:, 1]
    assert second.mean() == pytest.approx(0.8, abs=0.1)


def test_a_weight_of_zero_leaves_a_series_out_and_only_ratios_matter():
    series, labels = two_classes(detuned, 24, 0)
    labels[20:] = 7
    weighted = SGOTClassifier().fit(series, labels, sample_weight=[1e6] * 20 + [0] * 4)
    plain = SGOTClassifier().fit(series[:20], labels[:20])
    assert_allclose(weighted.predict_proba(series), plain.predict_proba(series))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -1, 1], r"sample_weight\[2\] must be at least 0"),
        ([1, np.nan, 1, 1], r"sample_weight\[1\] must be finite"),
        ([1, 1], r"shape \(2,\), but X has 4 members"),
        ([0, 0, 0, 0], "all zero"),
        ([1, 0, 1, 0], "one class where sample_weight is not 0"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        SGOTClassifier().fit(noise(4, 0), [0, 1, 0, 1], sample_weight=weights)


def test_a_pickle_is_about_the_size_of_the_series_and_owns_them():
    series, labels = noise(300, 0, 24), np.arange(300) % 2
    classifier = SGOTClassifier().fit(series, labels)
    expected = classifier.predict_proba(noise(5, 1, 24))
    series[:] = 0
    stored = pickle.dumps(classifier)
    assert len(stored) < 3 * series.nbytes
    assert_allclose(pickle.loads(stored).predict_proba(noise(5, 1, 24)), expected, atol=1e-9)


def test_a_large_training_set_keeps_few_references_and_its_rare_class(monkeypatch):
    monkeypatch.setattr(_classifier, "_MOST_REFERENCES", 30)
    monkeypatch.setattr(_classifier, "_COMPARED_AT_ONCE", 70)
    series, labels = two_classes(detuned, 300, 0)
    series[:4], labels[:4] = resonance(noise(4, 2), 2.0), 2
    classifier = SGOTClassifier().fit(series, labels)
    assert classifier.score(*two_classes(detuned, 100, 1)) >= 0.95
    assert classifier.predict(resonance(noise(5, 3), 2.0)).tolist() == [2] * 5
    assert len(pickle.dumps(classifier)) < series.nbytes / 5


def test_series_beyond_the_references_improve_answers_and_confidence(monkeypatch):
    monkeypatch.setattr(_classifier, "_MOST_REFERENCES", 150)
    frequencies, levels = np.random.default_rng(0).uniform([0.3, 0], [2.5, 2], (1300, 2)).T
    labels = ((3 * frequencies).astype(int) + (2 * levels).astype(int)) % 2
    series = np.sin(np.outer(frequencies, TIMES[:40])) + levels[:, None] + noise(1300, 1, 40) / 5
    test, truth = series[1000:], labels[1000:]
    few, many = (SGOTClassifier().fit(series[:count], labels[:count]) for count in (150, 1000))
    accuracy = many.score(test, truth)
    assert accuracy > few.score(test, truth) + 0.05
    assert many.predict_proba(test).max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


def test_flat_series_and_lone_spikes_of_any_size():
    series = [*noise(8, 0, 30), np.zeros(30), np.ones(30), *(1e45 * np.eye(30)[[0, 15, 29]])]
    classifier = SGOTClassifier().fit(series, [0] * 8 + [1] * 2 + [2] * 3)
    assert classifier.predict(series[7:]).tolist() == [0, 1, 1, 2, 2, 2]


def test_refitting_in_parts_on_the_references_repeats_the_exact_solution():
    random = np.random.default_rng(0)
    points, weights = random.standard_normal((40, 6)), random.uniform(0.5, 2, 40)
    codes = (points[:, 0] + points[:, 1] > 0).astype(int)
    gaps = np.abs(points[:, None] - points)
    among = np.array([gaps[..., ::2].sum(axis=2), gaps[..., 1::2].sum(axis=2)])
    blend = Blend(among, codes, weights)
    exact = blend.scores(among)
    blend.refit(among, iter(np.split(among, [15], axis=2)), codes, weights)
    assert_allclose(blend.scores(among), exact, atol=0.1)


def test_leave_one_out_is_that_of_weighted_kernel_ridge():
    random = np.random.default_rng(0)
    points, weights = random.standard_normal((15, 2)), random.uniform(0.1, 3, 15)
    kernel, targets = rbf_kernel(points), np.sin(points)
    ridge = fit_ridge(kernel, targets, weights)
    model = KernelRidge(alpha=ridge.penalty, kernel="rbf")
    assert_allclose(ridge.coefficients, model.fit(points, targets, weights).dual_coef_, atol=1e-8)
    for index, others in enumerate(~np.eye(15, dtype=bool)):
        model.fit(points[others], targets[others], weights[others])
        assert_allclose(ridge.left_out[index], model.predict(points[[index]])[0], atol=1e-8)


def test_the_penalty_clears_negative_eigenvalues():
    spectra = collection(300, 3, 2)
    kernel = np.exp(-0.5 * sgot.pairwise(spectra) ** 2)
    targets = np.array([[each.decay_rates.mean()] for each in spectra])
    least = np.linalg.eigvalsh(kernel)[0]
    assert 0.1 < -2 * least <= fit_ridge(kernel, targets, np.ones(300)).penalty * (1 + 1e-9)


@pytest.mark.parametrize("length", [60, 200, 1000])
def test_summaries_of_white_noise_do_not_depend_on_its_length_or_gaps(length):
    stack = 3 * noise(400, 0, length)[:, None]
    stack[::2, :, length // 3 : length // 2] = np.nan
    assert_allclose(np.exp(_summaries.power(stack, 200)).mean(axis=0)[0, 4:], 9, rtol=0.25)
    # After the 16 quantiles of the values come those of the slopes, whose variance is twice theirs.
    sizes = _summaries.sizes(stack, 200).mean(axis=0)[0]
    assert_allclose(sizes[[5, 10, 21, 26]], 3 * 0.674 * np.array([-1, 1, -1.41, 1.41]), rtol=0.1)


@pytest.mark.parametrize("size", [1e5, 1e12])
def test_short_series_far_off_the_training_scale(size):
    classifier = SGOTClassifier().fit(noise(10, 0, 7), [0, 1] * 5)
    patterns = size * np.array(list(itertools.product([-1, 0, 1], repeat=5)))
    assert_allclose(classifier.predict_proba(patterns).sum(axis=1), 1)


def test_labels_that_a_groupby_reordered_are_refused():
    series, labels = two_classes(detuned, 12, 0)
    ids = np.repeat([f"run{k}" for k in range(12)], len(TIMES))
    table = pd.DataFrame({"id": ids, "time": np.tile(TIMES, 12), "x": series.ravel()})
    per_row = pd.Series(np.repeat(labels, len(TIMES)))
    with pytest.raises(ValueError, match="it has 'run10' where X has 'run2'"):
        SGOTClassifier().fit(table, per_row.groupby(ids).first())
    classifier = SGOTClassifier().fit(table, per_row.groupby(ids, sort=False).first())
    assert_array_equal(classifier.predict(table), labels)


def test_complex_series_are_never_taken_for_two_channels():
    series, labels = two_classes(detuned, 8, 0)
    pairs = np.stack([series, series[::-1]], axis=-1)
    with pytest.raises(ValueError, match="X is complex, but was real in fit"):
        SGOTClassifier().fit(pairs, labels).predict(series * 1j)
    classifier = SGOTClassifier().fit(series + 0j, labels)
    assert_allclose(classifier.predict_proba(series), classifier.predict_proba(series + 0j))


def test_an_empty_channel_is_named():
    series = noise(8, 0).reshape(4, -1, 2)
    series[2, :, 1] = np.nan
    with pytest.raises(ValueError, match=r"X\[2\] has only NaN in channel 1"):
        SGOTClassifier().fit(series, [0, 1, 0, 1])
