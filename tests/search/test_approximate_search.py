"""Approximate neighbours and the index, against the exact search."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from helpers import collection, near_family, routes_taken
from sgot.cli import main

SIZE = 12_000


@pytest.fixture(scope="module")
def members():
    return near_family(SIZE, 4, spread=0.5, freedom=5)


@pytest.fixture(scope="module")
def outsiders():
    return near_family(5200, 4, spread=0.5, freedom=5, seed=1)


@pytest.fixture(scope="module")
def index(members):
    return sgot.NeighborIndex(members)


def true_recall(found, queries, database, *, within=False, count=600):
    """Also checks that the distances are exact and in order."""
    distances, indices = (part[:count] for part in found)
    D = sgot.pairwise(queries[:count], database)
    if within:
        np.fill_diagonal(D, np.inf)
    assert_allclose(distances, np.take_along_axis(D, indices, 1), rtol=1e-12)
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(indices)) > 0).all()
    k = indices.shape[1]
    return np.mean(distances <= np.partition(D, k - 1)[:, [k - 1]] * (1 + 1e-12))


@pytest.mark.parametrize("k", [1, 10, 30])
def test_all_neighbours(members, k):
    with routes_taken() as taken:
        found = sgot.nearest(members, k=k, exact=False)
    assert taken["screen"] + taken["double"] < SIZE**2 / 2 / 3
    recall = true_recall(found, members, members, within=True)
    assert recall >= 0.95
    assert found.recall == pytest.approx(recall, abs=0.03)


def test_a_seed_repeats_with_any_threads(members):
    one, three = (sgot.nearest(members, k=5, exact=False, threads=count) for count in (1, 3))
    assert_array_equal(one, three)
    assert pickle.loads(pickle.dumps(one)).recall == one.recall


def test_many_queries_of_another_collection(members, outsiders):
    found = sgot.nearest(outsiders, members, k=5, exact=False)
    assert true_recall(found, outsiders, members) >= 0.95


@pytest.mark.slow
def test_systems_without_near_neighbours_are_still_found():
    X = collection(10_000, 48, 1, real=False)
    found = sgot.nearest(X, k=3, exact=False, eta=0)
    exact = sgot.nearest(X[:300], X, k=4, eta=0).indices[:, 1:]
    assert np.mean(found.indices[:300] == exact) >= 0.95


def test_a_collection_of_a_few_copies(members):
    X = members[np.arange(SIZE) % 3]
    distances, indices = sgot.nearest(X, k=20, exact=False)
    assert not distances.any()
    assert (indices % 3 == np.arange(SIZE)[:, None] % 3).all()


def test_the_graph_and_the_command(members, tmp_path, capsys):
    graph = sgot.neighbor_graph(members, k=5, exact=False)
    assert (graph != graph.T).nnz == 0
    members.save(tmp_path / "x.npz")
    main(["nearest", str(tmp_path / "x.npz"), "-k", "5", "--approximate"])
    printed = capsys.readouterr()
    assert printed.err == f"recall on a sample: {graph.recall:.3f}\n"
    assert len(printed.out.splitlines()) == 1 + 5 * SIZE


@pytest.mark.parametrize("k", [1, 10, 60])
def test_queries_of_an_index(index, members, outsiders, k):
    with routes_taken() as taken:
        found = index.query(outsiders[:300], k)
    assert taken["screen"] + taken["double"] < 300 * SIZE / 5
    assert true_recall(found, outsiders[:300], members) >= 0.95
    assert index.recall >= 0.95


def test_an_index_reaches_small_distant_clusters(members):
    random = np.random.default_rng(0)
    centres = np.repeat(random.standard_normal((30, 4, 4)), 25, axis=0)
    matrices = centres + 1e-3 * random.standard_normal(centres.shape)
    rare = sgot.Spectra(map(sgot.Spectrum.from_generator, matrices))
    index = sgot.NeighborIndex([*members, *rare])
    with routes_taken() as taken:
        assert_array_equal(index.query(rare).indices[:, 0], SIZE + np.arange(750))
    assert taken["screen"] + taken["double"] < 750 * SIZE / 5


def test_an_index_grows_and_is_saved(index, members, outsiders, tmp_path):
    grown = pickle.loads(pickle.dumps(index))
    for part in outsiders[:500], outsiders[500], sgot.Spectra(outsiders[501:503], names=["a", "b"]):
        grown.add(part)
    assert len(grown) == SIZE + 503
    assert grown.spectra.names[-3:] == (str(SIZE + 500), "a", "b")
    assert_array_equal(grown.query(outsiders[:503]).indices[:, 0], SIZE + np.arange(503))
    grown.save(tmp_path / "index.npz")
    loaded = sgot.NeighborIndex.load(tmp_path / "index.npz")
    assert_array_equal(loaded.query(outsiders[-50:], 5), grown.query(outsiders[-50:], 5))
    assert len(sgot.load(tmp_path / "index.npz")) == len(grown)
    loaded.add(outsiders[503:4000])  # enough to be linked with the rest
    assert true_recall(loaded.query(outsiders[4000:], 10), outsiders[4000:], loaded.spectra) >= 0.95


def test_an_index_keeps_its_options(tmp_path):
    X, options = collection(50, 5, 3), {"eta": np.float32(0.25), "eigen_scaling": (1, 2), "p": 2}
    index = sgot.NeighborIndex([], **options)
    for spectrum in X:
        index.add(spectrum)
    index.save(tmp_path / "index.npz")
    distances, indices = sgot.NeighborIndex.load(tmp_path / "index.npz").query(X[:9], 50)
    expected = sgot.nearest(X[:9], X, k=50, **options)
    assert_allclose(distances, expected.distances, rtol=1e-13)
    assert_array_equal(indices, expected.indices)


def test_refusals(index, members, tmp_path):
    with pytest.raises(ValueError, match="spectra has dimension 5, but the index has dimension 4"):
        index.add(collection(2, 5, 2))
    assert len(index) == SIZE
    with pytest.raises(ValueError, match="only 12000 candidates"):
        index.query(members[0], SIZE + 1)
    with pytest.raises(ValueError, match="omit client"):
        sgot.nearest(members, exact=False, client=object())
    with pytest.raises(TypeError, match="exact must be True or False"):
        sgot.nearest(members, exact="no")
    members[:3].save(tmp_path / "plain.npz")
    with pytest.raises(ValueError, match=r"plain\.npz: it holds spectra but no index"):
        sgot.NeighborIndex.load(tmp_path / "plain.npz")


@pytest.mark.parametrize("key", ["index_neighbours_0", "index_landmarks_0"])
def test_a_graph_that_points_outside_is_refused(index, tmp_path, key):
    index.save(tmp_path / "index.npz")
    arrays = dict(np.load(tmp_path / "index.npz"))
    arrays[key].flat[5] = SIZE
    np.savez(tmp_path / "index.npz", **arrays)
    with pytest.raises(ValueError, match="cannot load"):
        sgot.NeighborIndex.load(tmp_path / "index.npz")
