"""Time stamps as real clocks make them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from sgot._recordings.recordings import read_one

TIMES = np.arange(2000) / 100
RANDOM = np.random.default_rng(0)
JITTER, CHANCE = RANDOM.standard_normal(2000) / 100, RANDOM.random(2000)
CHANCE[[0, -1]] = 1
DAY = 86400


def pair(times):
    return np.sin(2 * np.pi * 3 * times + 0.3) + 0.6 * np.sin(2 * np.pi * 7.5 * times + 1)


PAIR = pair(TIMES)


def read(times, values=PAIR, **options):
    recordings = read_one("x", pd.DataFrame({"time": times, "x": values}), options)
    return [trial[:, 0] for trial in recordings.trials], recordings.rates[0]


def assert_pair(spectrum):
    assert_allclose(np.sort(spectrum.frequencies), [-7.5, -3, 3, 7.5], rtol=0.01)


@pytest.mark.parametrize("jitter", [0, 0.05, 0.12])
@pytest.mark.parametrize(
    "kept",
    [TIMES != 7, CHANCE > 0.2, np.arange(2000) % 5 != 2, (TIMES < 5) | (TIMES > 8)],
    ids=["one", "a fifth", "every fifth", "a stretch"],
)
def test_lost_rows_become_missing_samples(kept, jitter):
    (values,), rate = read((TIMES + jitter * JITTER)[kept], PAIR[kept])
    assert rate == 100
    assert_array_equal(values, np.where(kept, PAIR, np.nan))


@pytest.mark.parametrize(
    "times",
    [
        np.sort(TIMES + 0.3 * JITTER),
        np.floor(TIMES),
        (TIMES + 0.333).round(1),
        np.floor(TIMES * 64) / 64,
        np.arange(2000) // 8 * 0.08 + np.arange(2000) % 8 * 1e-5,
        (TIMES + 5000).astype("f4"),
    ],
    ids=["jitter", "whole seconds", "tenths", "a system timer", "packets", "float32"],
)
def test_rough_stamps_of_even_samples(times):
    (values,), rate = read(times)
    assert rate == 100
    assert_array_equal(values, PAIR)


@pytest.mark.parametrize("rate", [60, 80, 90, 128])
def test_rounded_stamps_are_not_lost_rows(rate):
    times = np.arange(2000) / rate
    (values,), found = read(times.round(2), pair(times))
    assert (len(values), found) == (2000, rate)


def test_a_gap_among_coarse_stamps():
    kept = (TIMES < 6.63) | (TIMES > 9.12)
    (values,), rate = read((np.arange(2000) // 10 / 10)[kept], PAIR[kept])
    assert rate == 100
    assert_array_equal(values, np.where(kept, PAIR, np.nan))


@pytest.mark.parametrize(
    "steps", [RANDOM.uniform(0.005, 0.015, 2000), np.repeat([1 / 100, 1 / 73], 1000)]
)
def test_uneven_samples_are_interpolated(steps):
    times = np.cumsum(steps)
    times[1500:] += 1
    (values,), rate = read(times, pair(times))
    grid = times[0] + np.arange(len(values)) / rate
    is_gap = (grid > times[1499]) & (grid < times[1500])
    assert_allclose(values, np.where(is_gap, np.nan, pair(grid)), atol=0.01)


def test_a_huge_gap_splits_the_series_and_a_stray_stamp_is_left_out():
    times = 1.7e9 + TIMES + 1e7 * (TIMES >= 12)
    times[0] = 0
    (first, second), rate = read(times)
    assert rate == 100
    assert_array_equal(first, PAIR[1:1200])
    assert_array_equal(second, PAIR[1200:])


@pytest.mark.parametrize("order", [slice(None, None, -1), RANDOM.permutation(2000)])
def test_rows_are_sorted(order):
    assert_array_equal(read(TIMES[order], PAIR[order])[0], [PAIR])


@pytest.mark.parametrize("index", [None, TIMES, 3 * np.arange(2000)])
def test_an_index_shows_what_dropna_dropped(index):
    holed = np.where(CHANCE > 0.2, PAIR, np.nan)
    recordings = read_one("x", pd.Series(holed, index).dropna(), {})
    assert_array_equal(recordings.trials[0][:, 0], holed)
    assert np.isnan(recordings.rates[0])


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (pd.date_range("2001-01", periods=144, freq="MS"), 365.2425 / 12),
        (pd.date_range("2001-01", periods=144, freq="ME"), 365.2425 / 12),
        (pd.period_range("2001-01", periods=144, freq="Q"), 365.2425 / 4),
        (pd.date_range("2001-01", periods=144, freq="MS").strftime("%Y-%m"), 365.2425 / 12),
        (pd.date_range("2001-01", periods=144, freq="MS").strftime("%b %Y"), 365.2425 / 12),
        (pd.date_range("2001-01", periods=144, freq="MS").strftime("%d/%m/%Y"), 365.2425 / 12),
        (pd.date_range("1700", "2008", freq="YS").as_unit("ns"), 365.2425),
        (pd.bdate_range("2024-01-03", periods=300), 7 / 5),
        (pd.bdate_range("2024-01-03", periods=300, tz="Europe/Paris"), 7 / 5),
        (pd.date_range("2024-01-03", periods=300, tz="Europe/Paris"), 1),
    ],
)
@pytest.mark.parametrize("lost", [[], [30]])
def test_calendar_steps(dates, days, lost):
    frame = pd.DataFrame({"When": dates, "x": PAIR[: len(dates)]})
    recordings = read_one("x", frame.drop(lost), {})
    frame.loc[lost, "x"] = np.nan
    assert_array_equal(recordings.trials[0][:, 0], frame.x)
    assert recordings.rates[0] == pytest.approx(1 / (days * DAY), rel=1e-12)


def test_a_time_since_1970_needs_its_unit():
    ticks = 1_760_000_000_000 + 10 * np.arange(2000)
    with pytest.raises(ValueError, match=r"'time_ms'.*fs=100"):
        read(ticks)
    assert_pair(sgot.fit(pd.DataFrame({"time_ms": ticks, "x": PAIR})))
    assert_pair(sgot.fit(pd.DataFrame({"time": ticks, "x": PAIR}), fs=100))
    assert read(1_000_000 * ticks)[1] == 100


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (np.where(TIMES == 7, 6.99, TIMES), "repeats a time at row 700"),
        (np.zeros(2000), "repeats a time"),
        (TIMES % 10, "repeats a time"),
        (CHANCE, "repeats a time"),
        (JITTER, "uneven"),
        (np.arange(2000) // 40 * 0.4 + np.arange(2000) % 40 * 1e-5, "bursts"),
        (["soon"] * 2000, "time"),
        (np.where(np.arange(2000) % 50 == 0, TIMES, np.nan), "empty cell at row 1"),
    ],
)
def test_fs_always_gives_a_way_forward(times, message):
    frame = pd.DataFrame({"time": times, "x": PAIR})
    with pytest.raises(ValueError, match=rf"{message}.*pass fs="):
        sgot.fit(frame)
    assert_array_equal(np.concatenate(read(times, fs=100)[0]), PAIR)
    assert_pair(sgot.fit(frame, fs=100))


def test_with_fs_a_clock_that_is_set_back_starts_a_trial():
    assert list(map(len, read(np.r_[TIMES[:1200], TIMES[:800]], fs=100)[0])) == [1200, 800]


@pytest.mark.parametrize("fs", [None, 100])
def test_series_that_take_turns_are_not_coarse_stamps(fs):
    frame = pd.DataFrame({"time": TIMES.repeat(2), "bird": [1, 2] * 2000, "x": PAIR.repeat(2)})
    with pytest.raises(ValueError, match=r"id_column=.*about fs=200"):
        sgot.fit(frame, fs=fs)
    assert sgot.fit_many(frame, id_column="bird", fs=fs).names == ("1", "2")
    assert sgot.fit(frame, fs=200).dt == 1 / 200


@pytest.mark.parametrize("kept", [TIMES != 7, CHANCE > 0.2, (TIMES < 5) | (TIMES > 8)])
def test_the_fit_is_right_despite_lost_rows(kept):
    noisy = PAIR + JITTER
    assert_pair(sgot.fit(pd.DataFrame({"time": TIMES + JITTER[::-1] / 10, "x": noisy})[kept]))
    assert_pair(sgot.fit(pd.Series(noisy).where(kept).dropna(), fs=100))


NOISE = np.random.default_rng(0).standard_normal(400).cumsum()
ROWS = np.arange(400)


@pytest.mark.parametrize(
    "columns",
    [
        {"time": ROWS / 100, "Sample Index": ROWS % 256},
        {"time": ROWS / 100, "counter": (ROWS + 200) % 256},
        {"sec": 1_700_000_000 + ROWS // 100, "nanosec": ROWS % 100 * 10**7},
        {"time": pd.to_datetime(ROWS // 100, unit="s"), "ms": ROWS % 100 * 10},
        {"time_usec": ROWS * 10_000},
        {"Time (hrs)": ROWS / 360_000},
    ],
)
def test_counts_that_wrap_and_other_units_are_no_channels(columns):
    found = sgot.fit_many([pd.DataFrame(columns | {"x": NOISE})])
    assert found.recipe.channel_names == ("x",)
    assert found.dt == pytest.approx(0.01)


@pytest.mark.parametrize("name", ["Year", "Zeit (s)"])
def test_a_likely_time_that_falls_is_asked_about(name):
    table = pd.DataFrame({name: 2020 - ROWS, "x": NOISE[::-1]})
    with pytest.raises(ValueError, match="newest row first"):
        sgot.fit(table)
    for time_column, series in (name, NOISE), ("none", NOISE[::-1]):
        found = sgot.fit(table, time_column=time_column, channels=["x"])
        np.testing.assert_array_equal(found.eigenvalues, sgot.fit(series).eigenvalues)


@pytest.mark.parametrize(("step", "count"), [("MS", 2), ("D", 3), ("h", 4)])
@pytest.mark.parametrize("direction", [1, -1])
def test_dates_in_several_columns_show_order_and_lost_rows(step, count, direction):
    dates = pd.date_range("1990-01-01", periods=400, freq=step)
    parts = {part: getattr(dates, part) for part in ["year", "month", "day", "hour"][:count]}
    lost = [17, 90, 91, 300]
    table = pd.DataFrame(parts | {"x": NOISE}).drop(lost)[::direction].reset_index(drop=True)
    expected = sgot.fit(np.where(np.isin(ROWS, lost), np.nan, NOISE))
    np.testing.assert_array_equal(sgot.fit(table).eigenvalues, expected.eigenvalues)


def test_a_day_of_the_year_is_no_day_of_the_month():
    dates = pd.date_range("1990-01-01", periods=400)
    parts = {"year": dates.year, "month": dates.month, "day": dates.day_of_year}
    found = sgot.fit(pd.DataFrame(parts | {"x": NOISE}))
    np.testing.assert_array_equal(found.eigenvalues, sgot.fit(NOISE).eigenvalues)
