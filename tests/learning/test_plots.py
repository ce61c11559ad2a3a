"""The pictures."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

import sgot
from helpers import collection
from sgot import plot
from sgot.plot import _distances

TIME = np.arange(400)[:, None] / 50
STRING = np.sin(np.outer([1, 2], np.linspace(0.3, 2.8, 7)))


def plucked(first=2.0, shapes=STRING):
    motion = np.exp(-TIME * [0.1, 0.3]) * np.cos(2 * np.pi * TIME * [first, 7])
    return motion @ shapes


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def curves(ax, style="-"):
    """About their own baselines."""
    lines = [line for line in ax.lines if len(line.get_xdata()) > 2]
    values = [line.get_ydata() for line in lines if line.get_linestyle() == style]
    return [curve - np.round(curve.mean()) for curve in values]


def assert_parallel(first, second):
    assert_allclose(abs(np.vdot(first, second)), np.linalg.norm(first) * np.linalg.norm(second))


def test_a_real_system_takes_one_half_plane():
    fitted, ax = sgot.fit(plucked(), fs=50), plt.subplots()[1]
    assert plot.spectrum(fitted, ax=ax) is ax
    assert_allclose(sorted(ax.collections[0].get_offsets().tolist()), [[2, 0.1], [7, 0.3]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("frequency (Hz)", "decay rate (1/s)")
    ax = plot.spectrum(fitted, y="damping_ratio", time_unit="day")
    expected = 100 * 0.1 / np.hypot(0.1, 4 * np.pi)
    assert_allclose(min(ax.collections[0].get_offsets().tolist()), [2, expected])
    assert ax.get_xlabel() == "frequency (cycles per day)"
    assert plot.spectrum(sgot.fit(plucked())).get_xlabel() == "frequency (cycles per sample)"


def test_a_complex_system_takes_both():
    system = sgot.Spectrum([-1 + 2j * np.pi, -2 - 6j * np.pi], right=np.eye(2))
    assert_allclose(plot.spectrum(system).collections[0].get_offsets(), [[1, 1], [-3, 2]])


def test_labels_group_the_modes_and_placeholders_are_left_out():
    spectra = sgot.fit_many([plucked(2), plucked(3), np.ones((400, 7)), plucked(4)], fs=50)
    ax = plot.spectrum(spectra, pd.Series(["low", "_high", "low", "_high"]))
    assert legend_texts(ax) == ["_high", "low"]
    high, low = (np.sort(points.get_offsets()[:, 0]) for points in ax.collections)
    assert_allclose(high, [3, 4, 7, 7])
    assert_allclose(low, [2, 7])
    assert legend_texts(plot.spectrum(spectra[0], "more", ax=ax)) == ["_high", "low", "more"]


def test_a_quantity_gets_a_colour_bar():
    ax = plot.spectrum(collection(20, 4, 2), np.linspace(0, 1, 20))
    assert ax.get_legend() is None
    assert len(ax.figure.axes) == 2


def test_matching_links_each_pair_once():
    match = sgot.match(*sgot.fit_many([plucked(2), plucked(2.5)], fs=50))
    ax = plot.matching(match, labels=("before", r"$\after$"))
    assert_allclose([line.get_xdata() for line in ax.lines[1:]], [[2, 2.5], [7, 7]])
    ax.figure.canvas.draw()


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_legends_hide_nothing(layout):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout=layout)
    spectra, labels = collection(8, 4, 2), ["a long name", "b"] * 4
    plot.spectrum(spectra, labels, ax=axes[0])
    plot.embedding(sgot.pairwise(spectra), labels, ax=axes[1])
    figure.canvas.draw()
    for ax in axes:
        box = ax.get_legend().get_window_extent()
        assert not any(box.overlaps(other.get_window_extent()) for other in axes)
        assert box.x1 <= figure.bbox.x1


def test_matrix_and_embedding():
    distances = squareform(pdist(np.random.default_rng(0).standard_normal((6, 2))))
    labels = ["b", r"$\a$"] * 3
    ax = plot.distance_matrix(distances, labels)
    order = [1, 3, 5, 0, 2, 4]
    assert_allclose(ax.images[0].get_array(), distances[np.ix_(order, order)])
    ax.figure.canvas.draw()
    assert_allclose(
        squareform(pdist(plot.embedding(distances).collections[0].get_offsets())), distances
    )
    assert len(plot.embedding(distances, labels).get_legend().texts) == 2


@pytest.mark.parametrize(("decomposed", "tolerance"), [(1500, 0.5), (200, 4)])
def test_explained_variance_is_that_of_pca(decomposed, tolerance, monkeypatch):
    monkeypatch.setattr(_distances, "_MOST_DECOMPOSED", decomposed)
    points = np.random.default_rng(0).standard_normal((400, 5)) * [3, 2, 1, 1, 1]
    ax = plot.embedding(squareform(pdist(points)))
    shown = [int(text.split("(")[1].split("%")[0]) for text in (ax.get_xlabel(), ax.get_ylabel())]
    assert_allclose(shown, 100 * PCA(2).fit(points).explained_variance_ratio_, atol=tolerance)


def test_standing_shapes():
    frame = pd.DataFrame(plucked(), columns=list("abcdefg"))
    ax = plot.mode_shapes(sgot.fit(frame, fs=50))
    for curve, truth in zip(curves(ax), STRING, strict=True):
        assert_parallel(curve, truth)
    assert not curves(ax, "--")
    assert [text.get_text() for text in ax.get_xticklabels()] == list("abcdefg")
    assert [text.get_text() for text in ax.get_yticklabels()] == ["2 (0.8%)", "7 (0.7%)"]
    (second,) = curves(plot.mode_shapes(sgot.fit(frame), modes=[1], channels=np.arange(7.0) * 3))
    assert_parallel(second, STRING[1])


def test_a_travelling_wave_has_two_curves():
    phases = np.linspace(0, 5, 9)
    ax = plot.mode_shapes(sgot.fit(np.sin(10 * TIME - phases)))
    assert_parallel(curves(ax)[0] + 1j * curves(ax, "--")[0], np.exp(-1j * phases))


def test_mixed_units_are_scaled_and_say_so():
    fitted = sgot.fit(plucked() * np.logspace(0, 6, 7))
    assert "deviation" in plot.mode_shapes(fitted).get_xlabel()
    assert_parallel(curves(plot.mode_shapes(fitted))[0], STRING[0] / plucked().std(axis=0))
    assert_parallel(
        curves(plot.mode_shapes(fitted, scale=False))[0], STRING[0] * np.logspace(0, 6, 7)
    )


def test_the_shapes_of_a_match_part_only_where_they_changed():
    changed = STRING.copy()
    changed[0, 4] *= 0.5
    ax = plot.mode_shapes(sgot.match(*sgot.fit_many([plucked(), plucked(shapes=-changed)])))
    before, after = curves(ax)[:2]
    assert_allclose(after / before, [1, 1, 1, 1, 0.5, 1, 1], atol=0.01)
    assert legend_texts(ax) == ["a", "b"]


def test_bad_input():
    fitted = sgot.fit(plucked())
    for call, message in [
        (lambda: plot.spectrum(fitted, ["a", "b"]), r"labels has shape \(2,\) for 1"),
        (lambda: plot.spectrum(fitted, y="damping"), "y must be"),
        (lambda: plot.mode_shapes(fitted, list("abcdefg")), "pass channels="),
        (lambda: plot.mode_shapes(fitted, modes=[2]), "from 0 to 1"),
        (lambda: plot.mode_shapes(fitted, channels=[1, 2]), "have 7 channels"),
        (lambda: plot.mode_shapes(sgot.fit(np.ones((400, 2)))), "no modes"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not plt.get_fignums()


def test_systems_of_different_dimensions_share_a_plane_but_no_shapes():
    noise = np.random.default_rng(0).standard_normal((400, 2))
    systems = [sgot.fit(x, fs=50) for x in (plucked(), plucked(3.0, STRING[:, :4]), noise)]
    (points,) = plot.spectrum(systems).collections
    assert_allclose(np.sort(points.get_offsets()[:, 0]), [2, 3, 7, 7], atol=1e-3)
    with pytest.raises(ValueError, match="a has 7 channels, but b has 4"):
        plot.mode_shapes(sgot.match(*systems[:2], eta=1))


def test_unaligned_spectra_have_a_matching_but_no_shapes():
    series = [plucked(), plucked(1.9, STRING[:, :4])]
    found = sgot.match(*sgot.fit_many(series, fs=50, aligned=False))
    assert_allclose(plot.matching(found).collections[1].get_offsets()[:, 0], [1.9, 7], atol=1e-3)
    with pytest.raises(ValueError, match="aligned=False"):
        plot.mode_shapes(found)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_as_labels(zone):
    distances = squareform(pdist(np.random.default_rng(0).random((20, 2))))
    days = pd.date_range("2024-03-01", periods=20, tz=zone).as_unit("ns")
    ax = plot.embedding(distances, days)
    assert ax.get_legend() is None
    assert_allclose(np.diff(ax.collections[0].get_array()), 1)
    two, texts = days[:2].repeat(10), ["2024-03-01", "2024-03-02"]
    assert legend_texts(plot.embedding(distances, two)) == texts
    assert [t.get_text() for t in plot.distance_matrix(distances, two).get_yticklabels()] == texts
