"""The paper's other distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import wasserstein_distance

import sgot
from helpers import spectrum
from sgot import baselines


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
