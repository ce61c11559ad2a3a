"""`group_test`, against the classical tests that it generalises."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import sgot
from systems import driven, eigenvalue


def gaps(points):
    return squareform(pdist(np.reshape(points, (len(points), -1))))


def test_on_a_line_it_is_analysis_of_variance():
    labels = np.repeat(["a", "b", "c"], [30, 12, 20])
    points = np.random.default_rng(0).normal(0.6 * (labels == "b"))
    result = sgot.group_test(gaps(points), labels)
    expected = stats.f_oneway(*(points[labels == name] for name in "abc"))
    means = pd.Series(points).groupby(labels).transform("mean")
    assert result.statistic == pytest.approx(expected.statistic)
    assert result.pvalue == pytest.approx(expected.pvalue, abs=0.015)
    assert result.r_squared == pytest.approx(means.var(ddof=0) / points.var())


def test_the_pvalue_is_that_of_every_labelling():
    distances = squareform(pdist(np.random.default_rng(1).random((9, 3)), "cityblock"))

    def within(chosen):
        groups = list(chosen), [k for k in range(9) if k not in chosen]
        return sum((distances[np.ix_(group, group)] ** 2).sum() / len(group) for group in groups)

    sums = np.array([within(chosen) for chosen in itertools.combinations(range(9), 4)])
    result = sgot.group_test(distances, [0] * 4 + [1] * 5, permutations=99_999)
    assert result.pvalue == pytest.approx(np.mean(sums <= sums[0]), abs=0.005)
    assert result.r_squared == pytest.approx(1 - sums[0] / ((distances**2).sum() / 9))


@pytest.mark.parametrize("is_paired", [False, True])
def test_with_subjects_it_is_the_t_test_of_their_means(is_paired):
    random = np.random.default_rng(2)
    units = np.repeat(np.arange(40), random.integers(1, 6, 40))
    random.shuffle(units)
    labels, subjects = units % 2, units // 2 if is_paired else units
    points = random.normal(size=40)[subjects] + random.normal(0.3 * labels)
    means = pd.Series(points).groupby(units).mean().to_numpy()
    expected = (stats.ttest_rel if is_paired else stats.ttest_ind)(means[::2], means[1::2])
    result = sgot.group_test(gaps(points), labels, subjects=subjects)
    assert result.statistic == pytest.approx(expected.statistic**2)
    assert result.pvalue == pytest.approx(expected.pvalue, abs=0.02)


def test_pvalues_are_uniform_without_a_difference():
    random = np.random.default_rng(3)
    series = [driven(eigenvalue(0.1, 0.05), 1, 300, random) for _ in range(200)]
    distances, pvalues = sgot.pairwise(sgot.fit_many(series)), []
    for seed in range(300):
        chosen = random.choice(200, 20, replace=False)
        part = distances[np.ix_(chosen, chosen)]
        result = sgot.group_test(part, np.arange(20) < 6, permutations=199, random_state=seed)
        pvalues.append(result.pvalue)
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


@pytest.mark.parametrize("is_paired", [False, True])
def test_repeated_measures_need_subjects(is_paired):
    random = np.random.default_rng(4)
    units = np.repeat(np.arange(20), [8, 3] * 10)
    labels, subjects = units % 2, units // 2 if is_paired else units
    naive, grouped = [], []
    for _ in range(200):
        distances = gaps(random.normal(size=(20, 3))[units] + random.normal(size=(len(units), 3)))
        naive.append(sgot.group_test(distances, labels, permutations=99).pvalue)
        grouped.append(
            sgot.group_test(distances, labels, subjects=subjects, permutations=99).pvalue
        )
    assert np.mean(np.array(naive) <= 0.05) > 0.4
    assert 0.01 <= np.mean(np.array(grouped) <= 0.05) <= 0.09


def test_spectra_and_their_distances_agree():
    random = np.random.default_rng(5)
    frequencies = np.repeat([0.100, 0.104], 12)
    spectra = sgot.fit_many([driven(eigenvalue(f, 0.02), 1, 2000, random) for f in frequencies])
    result, distances = sgot.group_test(spectra, frequencies), sgot.pairwise(spectra)
    assert result.pvalue < 0.001
    for same in list(spectra), iter(spectra), distances, squareform(distances):
        assert sgot.group_test(same, pd.Series(frequencies, dtype="category")) == result
    assert np.array_equal(distances, sgot.pairwise(spectra))
    by_values = sgot.group_test(sgot.pairwise(spectra, eta=1), frequencies)
    assert sgot.group_test(spectra, frequencies, eta=1) == by_values != result


def test_groups_without_spread():
    same = sgot.group_test(np.zeros((6, 6)), [0, 0, 0, 1, 1, 1])
    assert (same.statistic, same.pvalue, same.r_squared) == (0, 1, 0)
    apart = sgot.group_test(gaps([0, 0, 0, 1e100, 1e100, 1e100]), list("aaabbb"))
    assert (apart.statistic, apart.r_squared) == (np.inf, pytest.approx(1))
    assert apart.pvalue == pytest.approx(2 / 20, abs=0.01)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"labels": [0, 1]}, r"labels has shape \(2,\), but there are 4"),
        ({"labels": [0] * 4}, "at least two groups"),
        ({"labels": range(4)}, "too few systems"),
        ({"labels": [0, 1, np.nan, 1]}, r"labels\[2\] is missing"),
        ({"subjects": ["a", pd.NA, "b", "c"]}, r"subjects\[1\] is missing"),
        ({"subjects": list("aabb")}, "too few subjects"),
        ({"spectra": np.ones((4, 50))}, "fit series with sgot.fit_many"),
        ({"spectra": np.ones((4, 4))}, "zero diagonal"),
        ({"spectra": -gaps(range(4))}, r"spectra\[0, 1\] is -1"),
        ({"eta": 0.5}, "already holds distances"),
        ({"permutations": 0}, "permutations must be at least 1"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sgot.group_test(**({"spectra": gaps(range(4)), "labels": [0, 0, 1, 1]} | keywords))
