"""The paper's other distances, and the pictures."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from scipy.stats import wasserstein_distance

import sgot
from helpers import collection, spectrum
from sgot import baselines, plot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    ("function", "order"), [(baselines.hilbert_schmidt, "fro"), (baselines.operator_norm, 2)]
)
def test_norms_equal_those_of_the_matrices(function, order):
    random = np.random.default_rng(0)
    matrices = [
        random.standard_normal((6, r)) @ random.standard_normal((r, 6)) for r in (1, 3, 6, 6)
    ]
    matrices += [matrices[2] + 1e-9 * matrices[3], matrices[1] * (1 + 1j)]
    expected = np.array([[np.linalg.norm(a - b, order) for b in matrices] for a in matrices])
    X = [sgot.Spectrum.from_matrix(matrix, dt=0.1) for matrix in matrices]
    generators = list(map(sgot.Spectrum.from_generator, matrices))
    assert_allclose(function(X), expected, atol=1e-12)
    assert_allclose(function(generators[:2], generators), expected[:2], atol=1e-12)
    with pytest.raises(ValueError, match="dt"):
        function(X, generators)


def test_each_transport_sees_one_term():
    a, b = spectrum([0, 1, 5]), spectrum([2, 0.5, 3])
    assert baselines.eigenvalue_transport([a, b])[0, 1] == pytest.approx(
        wasserstein_distance([0, 1, 5], [2, 0.5, 3])
    )
    assert baselines.subspace_transport([a], [b])[0, 0] == 0


def test_spectrum_and_matching():
    a, b = collection(2, 5, 3)
    ax = plt.subplots()[1]
    assert plot.spectrum(a, ax=ax) is ax
    assert_allclose(ax.collections[0].get_offsets(), np.c_[a.frequencies, a.decay_rates])
    match = sgot.match(a, b)
    links = plot.matching(match).lines[1:]
    assert_allclose(
        [line.get_xdata() for line in links], np.c_[match.source_frequency, match.target_frequency]
    )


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
