"""Making spectra from arrays, and what is refused."""

import pickle

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from helpers import KINDS, build, collection, raw, spectrum
from sgot.datasets import random_operators


@pytest.mark.parametrize(
    ("argument", "value", "message"),
    [
        ("eigenvalues", np.nan, "has NaN or inf at 1"),
        ("eigenvalues", 1e305, "exceeds the limit"),
        ("right", np.inf, "has NaN or inf in column 1"),
        ("left", np.nan, "has NaN or inf in column 1"),
        ("right", 0, "has a zero vector in column 1"),
        ("left", 0, "has a zero vector in column 1"),
        ("weights", -1, "is negative at 1"),
        ("weights", np.nan, "has NaN or inf at 1"),
    ],
)
def test_bad_values_name_the_argument_and_the_item(argument, value, message):
    arrays = dict(zip(("eigenvalues", "right", "left"), random_operators(3000, 4, 3), strict=True))
    arrays["weights"] = np.ones((3000, 3))
    arrays[argument][[1700, 1702, 2999], ..., 1] = value
    with pytest.raises(ValueError, match=rf"{argument}\[1700\] {message}"):
        sgot.Spectra.from_arrays(**arrays, threads=3)
    with pytest.raises(ValueError, match=f"{argument} {message}"):
        sgot.Spectrum(**{key: array[1700] for key, array in arrays.items()})


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: spectrum([], np.empty((3, 0))), ValueError, "eigenvalues has shape"),
        (lambda: spectrum([1, 2], weights=[0, 0]), ValueError, "weights is all zero"),
        (lambda: spectrum([1, 2], weights=[1, 1j]), TypeError, "weights must hold real"),
        (lambda: spectrum([1, 2], np.eye(3)), ValueError, r"right has shape \(3, 3\)"),
        (lambda: spectrum([1], np.ones((3, 1)), np.ones((1, 3))), ValueError, "left has shape"),
        (lambda: spectrum(["a"]), TypeError, "eigenvalues must hold numbers"),
        (lambda: spectrum([1], dt=0), ValueError, "dt must be positive"),
        (lambda: spectrum([1, 1], np.ones((2, 2))), ValueError, "defective"),
        (lambda: sgot.Spectrum([1, 2], right=np.ones((2, 2))), ValueError, "right has linearly"),
        (lambda: spectrum(np.ma.array([1, 2], mask=[0, 1])), ValueError, "NaN"),
        (lambda: sgot.Spectra([spectrum([1]), 3]), TypeError, r"spectra\[1\] must be a Spectrum"),
        (lambda: collection(2, 3, 2, dt=[1, -1]), ValueError, r"dt\[1\]"),
        (lambda: collection(2, 3, 2, names=["a"]), ValueError, "names has 1 entries"),
    ],
)
def test_other_refusals(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"eta": 2}, ValueError),
        ({"eta": np.nan}, ValueError),
        ({"eta": "half"}, TypeError),
        ({"p": 0}, ValueError),
        ({"q": np.inf}, ValueError),
        ({"grassmann": "cordal"}, ValueError),
        ({"eigen_scaling": (1, 2, 3)}, ValueError),
        ({"eigen_scaling": (1e300, 1)}, ValueError),
        ({"metric": "chordal"}, TypeError),
    ],
)
@pytest.mark.parametrize(
    "call",
    [sgot.distance, sgot.cost_matrix, sgot.match, sgot.pairwise, sgot.paired, sgot.nearest],
)
def test_bad_options_are_named(call, options, error):
    with pytest.raises(error, match=next(iter(options))):
        call(spectrum([5]), spectrum([7]), **options)


@pytest.mark.parametrize(
    "call", [sgot.distance, sgot.principal_angles, sgot.pairwise, sgot.nearest]
)
def test_unequal_dimensions_are_both_given(call):
    with pytest.raises(ValueError, match=r"dimension 8.*dimension 6"):
        call(collection(1, 8, 2)[0], collection(1, 6, 2)[0])


@pytest.mark.parametrize("real", [True, False])
def test_left_vectors_in_another_convention_are_diagnosed(real):
    values, right, _ = (part[0] for part in random_operators(1, 5, 5, real=real))
    inverse = np.linalg.inv(right)
    for left, advice in (inverse, r"inv\(right\), so"), (inverse.T, r"inv\(right\).T, so"):
        with pytest.raises(ValueError, match=f"left is not dual.*l\\^H A = mu l\\^H.*{advice}"):
            sgot.Spectrum(values, right=right, left=left)
        assert sgot.Spectrum(values, right=right, left=left, check=False).rank == 5


def test_the_convention_is_scipys():
    G = np.random.default_rng(0).standard_normal((6, 6))
    values, left, right = scipy.linalg.eig(G, left=True)
    for made in sgot.Spectrum(values, right=right, left=left), sgot.Spectrum(values, right=right):
        assert_allclose(made.to_generator(), G, atol=1e-12)
        assert made.to_generator().dtype == float
        assert_allclose(made.left.conj().T @ made.right, np.eye(6), atol=1e-12)
        assert_allclose(made.eigenvalues, values)


def test_the_default_left_side_is_the_pseudo_inverse():
    values, right, _ = (part[0] for part in random_operators(1, 9, 4))
    expected = sgot.Spectrum(values, right=right, left=np.linalg.pinv(right).conj().T)
    assert sgot.distance(sgot.Spectrum(values, right=right), expected) < 1e-14


def in_record(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", complex)])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        in_record,
        lambda x: x[..., ::-1].astype(complex)[..., ::-1],
        lambda x: np.repeat(x.astype(complex), 2, axis=-1)[..., ::2],
        *(
            lambda x, t=t: x.astype(t)
            for t in ["u1", ">i4", "f2", "f4", ">f8", "c8", ">c16", "g", "G"]
        ),
    ],
)
def test_any_layout_and_dtype(convert):
    random = np.random.default_rng(0)
    arrays = np.arange(0, 60, 5).reshape(4, 3), *random.integers(1, 9, (2, 4, 5, 3))

    def distances(values, right, left):
        return sgot.pairwise(sgot.Spectra.from_arrays(values, right=right, left=left, check=False))

    assert_array_equal(distances(*map(convert, arrays)), distances(*arrays))


def test_spectra_do_not_share_memory_with_arrays():
    arguments = raw("weighted", 5, 3, 0)
    made, twin = build(arguments), build(raw("weighted", 5, 3, 0))
    for array in (*arguments[:4], made.right, made.left, made.eigenvalues, made.weights):
        array *= np.arange(3)
    assert sgot.distance(made, twin) == 0
    with pytest.raises(AttributeError):
        made.dt = 2


def test_the_default_eta():
    def pair(first, second):
        return spectrum([0], dt=first), spectrum([1], dt=second)

    assert sgot.distance(*pair(None, None)) == 0.5
    assert sgot.distance(*pair(2, 2 + 1e-7)) == pytest.approx(0.1 / 1.1)
    assert sgot.distance(*pair(2, 2), q=2) == pytest.approx(np.sqrt(0.01 / 1.01))
    for steps in (1, 2), (1, None):
        with pytest.raises(ValueError, match="pass eta"):
            sgot.pairwise(pair(*steps))
        assert sgot.distance(*pair(*steps), eta=0.25) == 0.25


def test_a_collection_is_a_sequence():
    X = collection(6, 4, 3, names=["a", "b", "c", "d", "e", "f"], dt=0.5)
    D = sgot.pairwise(X)
    assert (len(X), X.dim, X.dt, X[-1].name, X[np.int8(1)].rank) == (6, 4, 0.5, "f", 3)
    for index in slice(None, None, -2), [4, 0, 0], np.arange(6) > 2, []:
        chosen = np.arange(6)[index]
        assert X[index].names == tuple(np.array(X.names)[chosen])
        assert_allclose(sgot.pairwise(X[index], X), D[chosen], atol=1e-15)
    assert sgot.Spectra(list(X)).names == X.names
    with pytest.raises(IndexError):
        X[6]
    assert "6 systems, rank 3" in repr(X)
    assert "frequency" in repr(X[0])


def test_pickling_keeps_every_bit():
    X = sgot.Spectra(build(raw(kind, 9, rank, 0)) for kind in KINDS for rank in (2, 5))
    assert_array_equal(sgot.pairwise(pickle.loads(pickle.dumps(X))), sgot.pairwise(X))
    assert sgot.distance(pickle.loads(pickle.dumps(X[3])), X[3]) == 0
    assert len(pickle.loads(pickle.dumps(X[:0]))) == 0
