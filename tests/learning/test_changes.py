"""`change_points`, against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from records import BEFORE, CHANGING, STATIONARY, resonance


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def x(random):
    """It changes at sample 1200."""
    return resonance(np.repeat([0.1, 0.12], [1200, 1800]), 0.02, random)


def assert_finds(record, truth, within=50, **keywords):
    found = sgot.change_points(record, threads=1, **keywords)
    assert found.dtype.kind == "i"
    assert len(found) == len(truth), found
    assert_allclose(found, truth, atol=within, rtol=0)


def test_stationary_records_are_left_alone(random):
    records = [make(length, random) for make in STATIONARY.values() for length in (200, 900, 4000)]
    assert np.mean([len(sgot.change_points(each, threads=1)) == 0 for each in records]) >= 0.9


@pytest.mark.parametrize("kind", CHANGING)
def test_each_kind_of_change(kind, random):
    assert_finds(CHANGING[kind](8000, random), [BEFORE * 8000], within=400)


def test_a_clear_change_is_placed_within_a_period(random):
    records = [resonance(np.repeat([0.1, 0.12], [777, 1223]), 0.02, random) for _ in range(7)]
    assert np.median([abs(sgot.change_points(each, count=1)[0] - 777) for each in records]) < 10


def test_a_waveform_that_is_reversed(random):
    """Its spectrum is the same, so no linear model can tell."""
    rising = np.arange(1500) % 37.3 / 37.3
    assert_finds(np.r_[rising, rising[::-1]] + random.normal(0, 0.05, 3000), [1500])


def test_regimes_that_come_back(random):
    record = resonance(np.repeat([0.1, 0.13] * 4, 800), 0.02, random)
    assert_finds(record, 800 * np.arange(1, 8))


def test_a_brief_regime_in_a_long_record(random):
    record = resonance(np.repeat([0.1, 0.12, 0.1], [170_000, 1000, 129_000]), 0.02, random)
    assert_finds(record, [170_000, 171_000])


def test_steps_are_placed_exactly_and_a_drift_is_none(random):
    assert_finds(np.repeat([0, 1], [300, 500]), [300], within=0)
    assert_finds(random.normal(np.repeat([0, 6, -2, 5], 100)), [100, 200, 300], within=1)
    assert_finds(random.normal(np.linspace(0, 3, 2000)), [])
    assert_finds(np.arange(1000), [])
    assert_finds(np.ones(500), [])


def test_one_channel_among_many(random):
    record = random.standard_normal((2000, 60))
    record[700:, 7] *= 2
    assert_finds(record, [700])


def test_a_count(x, random):
    assert_finds(x, [], count=0)
    assert_finds(x, [1200], count=1)
    three = sgot.change_points(x, count=3)
    assert len(set(three)) == 3
    assert sgot.change_points(x)[0] in three
    assert_finds(random.normal(np.repeat([0, 1, 9], 600)), [1200], count=1)


def test_units_and_threads_do_not_matter(x):
    expected = sgot.change_points(x, threads=1)
    for same in 1e290 * x, 1e-290 * x, x + 1e6, x.astype(np.float32), np.c_[x, 0 * x]:
        assert_array_equal(sgot.change_points(same, threads=2), expected)


def test_containers(x, random):
    frame = pd.DataFrame({"time": np.arange(3000) / 50, "a": x, "b": np.arange(3000) > 2000})
    assert_finds(frame, [1200], channels=["a"])
    assert_finds(frame.drop(range(300, 600)), [1200], channels=["a"])
    assert_finds([x[:2000], x[2000:]], [1200])
    assert_finds(np.stack([x, random.standard_normal(3000)]), [1200], time_axis=-1)
    assert_finds(np.exp(1j * np.cumsum(np.repeat([0.3, -0.3], 500))), [500])


def test_missing_and_wild_values_are_no_change(x, random):
    holes, gaps, wild = x.copy(), x.copy(), x.copy()
    holes[2000:][random.random(1000) < 0.2] = np.nan
    gaps[:100] = gaps[400:700] = np.nan
    wild[2200] = 1e9
    for record in holes, gaps, wild:
        assert_finds(record, [1200], within=60)


def test_a_change_while_another_channel_is_out(x, random):
    record = np.c_[random.standard_normal(3000), x]
    record[1000:1500, 0] = record[2300:, 1] = np.nan
    before = record.copy()
    assert_finds(record, [1200])
    assert_array_equal(record, before)


@pytest.mark.parametrize(
    ("record", "keywords", "message"),
    [
        (np.arange(95), {}, "x is too short: it has 95 usable samples"),
        (np.r_[0, 1, np.inf, np.ones(200)], {}, "x has inf at sample 2"),
        (np.full(200, np.nan), {}, "x is all NaN"),
        (np.ones(200), {"count": 1}, "x is constant"),
        (np.arange(200), {"count": 50}, "count is 50, but x has room for only"),
        (np.arange(200), {"count": 1.5}, "count must be an integer"),
        (np.arange(200), {"count": -1}, "count must be at least"),
        (np.arange(200), {"window": 5}, "unexpected keyword 'window'"),
    ],
)
def test_refusals(record, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sgot.change_points(record, **keywords)


def test_a_channel_of_rare_events_is_no_change():
    alarms = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = np.column_stack([random.standard_normal((4000, 2)), random.random(4000) < 0.002])
        alarms += len(sgot.change_points(x)) > 0
    assert alarms <= 1
