"""What users would run without sgot."""

import numpy as np
import scipy.linalg
from ot.sgot import sgot_metric
from scipy.optimize import least_squares, linear_sum_assignment
from scipy.signal import welch
from scipy.spatial.distance import cdist

from sgot.reference import embed

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


def pot_distance(a: Arrays, b: Arrays, *, p: float = 1, **keywords: object) -> float:
    """POT's value, with its exponents set so that it is the paper's distance for q = 1."""
    return sgot_metric(*a, *b, p=2 * p, r=0.5, **keywords)


def normalise(operators: Arrays) -> Arrays:
    """The eigenvalues, and each side's unit vectors as the rows of one matrix."""
    values, *sides = operators
    units = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in sides)
    return values, *(side.swapaxes(1, 2).reshape(-1, side.shape[1]) for side in units)


def batched_numpy_row(queries: Arrays, i: int, database: Arrays, start: int) -> np.ndarray:
    """One query against the database from `start` on: a complex product, then assignments."""
    rank = queries[0].shape[1]
    right, left = (
        ours[i * rank : (i + 1) * rank].conj() @ theirs[start * rank :].T
        for ours, theirs in zip(queries[1:], database[1:], strict=True)
    )
    cosines = np.abs(right * left).reshape(rank, -1, rank).swapaxes(0, 1)
    gaps = np.abs(queries[0][i][:, None] - database[0][start:, None, :])
    costs = 0.5 * gaps + 0.5 * np.sqrt(np.maximum(1 - cosines**2, 0))
    columns = np.array([linear_sum_assignment(cost)[1] for cost in costs])
    return np.take_along_axis(costs, columns[:, :, None], axis=2).mean(axis=(1, 2))


def textbook_fit(series: np.ndarray, window: int, rank: int) -> object:
    """Reduced-rank regression by two SVDs and a full eigendecomposition."""
    states = embed(series, window)
    u, s, vt = np.linalg.svd(states[:-1], full_matrices=False)
    p, t, qt = np.linalg.svd(u.T @ states[1:], full_matrices=False)
    return scipy.linalg.eig(((vt.T / s) @ (p[:, :rank] * t[:rank]) @ qt[:rank]).T, left=True)


def kooplearn_fit(series: np.ndarray, window: int, rank: int) -> object:
    from kooplearn.linear_model import Ridge

    return Ridge(n_components=rank).fit(embed(series, window)).eig()


def pydmd_fit(series: np.ndarray, window: int, rank: int) -> object:
    from pydmd import DMD

    return DMD(svd_rank=rank).fit(embed(series, window).T).eigs


def deeptime_fit(series: np.ndarray, window: int, rank: int) -> object:
    from deeptime.decomposition import DMD

    states = embed(series, window)
    return DMD(rank=rank).fit((states[:-1], states[1:])).fetch_model().eigenvalues


def dtw_nearest(queries: list[np.ndarray], database: list[np.ndarray]) -> np.ndarray:
    """The index of each query's neighbour by dependent DTW without a band, in C, on one thread."""
    from dtaidistance import dtw, dtw_ndim

    series = [np.ascontiguousarray(item, float) for item in (*queries, *database)]
    module = dtw_ndim
    if series[0].shape[1] == 1:
        module, series = dtw, [item.ravel() for item in series]
    block = (0, len(queries)), (len(queries), len(series))
    distances = module.distance_matrix(series, block=block, use_c=True, parallel=False)
    return distances[: len(queries), len(queries) :].argmin(axis=1)


def block_rows(order: int, channels: int) -> int:
    """For subspace identification: the usual 20, or more where the order needs them."""
    return max(20, 2 * order // channels)


def koma_poles(series: np.ndarray, order: int) -> np.ndarray:
    """Eigenvalues per sample, by covariance-driven subspace identification at this one order."""
    from koma.oma import covssi

    rows = block_rows(order, series.shape[1])
    return covssi(series, 1.0, rows, [order], showinfo=False, discard_conjugates=False)[0]


def pyoma_poles(series: np.ndarray, order: int) -> np.ndarray:
    """Likewise, with pyOMA2's default method and without the setup objects around it."""
    from pyoma2.functions import ssi

    ssi.trange = range  # no progress bar
    rows, data = block_rows(order, series.shape[1]), series.T
    hankel, _ = ssi.build_hank(data, data, rows, "cov")
    return np.log(
        np.linalg.eigvals(ssi.SSI_fast(hankel, rows, order, order)[1][-1]).astype(complex)
    )


def bopdmd_poles(series: np.ndarray, order: int) -> np.ndarray:
    """By variable projection, on just enough delays to hold the order."""
    from pydmd import BOPDMD

    states = embed(series, -(-2 * order // series.shape[1])).T
    return BOPDMD(svd_rank=order).fit(states, np.arange(states.shape[1])).eigs


def likeliest_poles(series: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Maximum likelihood for a free decay in white noise, started at the true upper eigenvalues."""
    steps = np.arange(len(series))

    def residuals(parts: np.ndarray) -> np.ndarray:
        waves = np.exp(np.outer(steps, parts.copy().view(complex))).view(float)
        return (series - waves @ np.linalg.lstsq(waves, series, rcond=None)[0]).ravel()

    return least_squares(residuals, truth.view(float), x_scale="jac").x.view(complex)


def welch_nearest(queries: list[np.ndarray], database: list[np.ndarray]) -> np.ndarray:
    """The index of each query's neighbour by the log spectrum of its standardised channels."""

    def spectra(collection: list[np.ndarray]) -> list[np.ndarray]:
        powers = (welch(item / item.std(axis=0), nperseg=256, axis=0)[1] for item in collection)
        return [np.log(power).ravel() for power in powers]

    return cdist(spectra(queries), spectra(database)).argmin(axis=1)
