"""The plot of a record's modes against time."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import sgot

TONES = np.sin(2 * np.pi * np.repeat([5, 7], 400) * np.arange(800) / 100)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def test_marks_lie_at_their_times_and_frequencies():
    windows = sgot.fit_windows(TONES, length=200, hop=200, fs=100)
    ax = sgot.plot.modes_over_time(windows, [400], length=200)
    assert_allclose(ax.collections[0].get_offsets(), [[1, 5], [3, 5], [5, 7], [7, 7]], rtol=1e-6)
    assert [line.get_xdata()[0] for line in ax.lines] == [4]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("time (s)", "frequency (Hz)")
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_window_extent().y0 >= ax.get_window_extent().y1 - 1e-6


def test_units_and_style():
    windows = sgot.fit_windows(TONES, length=200)
    ax = plt.subplots()[1]
    assert sgot.plot.modes_over_time(windows, ax=ax, color="k") is ax
    assert ax.get_xlabel() == "start of window (samples)"
    assert (len(ax.figure.axes), ax.get_legend()) == (1, None)
    by_day = sgot.plot.modes_over_time(windows, time_unit="day")
    assert by_day.get_ylabel() == "frequency (cycles per day)"


def test_noise_has_no_modes_to_show():
    windows = sgot.fit_windows(np.random.default_rng(0).standard_normal(2000), length=1000)
    ax = sgot.plot.modes_over_time(windows)
    ax.figure.draw_without_rendering()
    assert len(ax.collections[0].get_offsets()) == 0
    assert ax.get_xlim()[0] <= 0 < 1000 <= ax.get_xlim()[1]


def test_refusals():
    with pytest.raises(ValueError, match="windows has no starts"):
        sgot.plot.modes_over_time(sgot.fit_many(TONES.reshape(4, 200)))
    with pytest.raises(ValueError, match="sample indices, not times"):
        sgot.plot.modes_over_time(sgot.fit_windows(TONES, length=200), [3.99])
