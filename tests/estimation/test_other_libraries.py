"""Models of other libraries, fitted on a known matrix that is not symmetric."""

import functools

import numpy as np
import pydmd
import pykoop
import pytest
from deeptime.basis import Identity
from deeptime.decomposition import DMD, EDMD, VAMP
from kooplearn.kernel import KernelRidge
from kooplearn.linear_model import Ridge
from pydmd import preprocessing
from scipy.linalg import block_diag
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sgot
from sgot.datasets import two_modes

A = np.array([[0.8, -0.5, 0.4], [0.3, 0.9, 0.2], [0.0, 0.1, 0.6]])
DATA = np.array([np.linalg.matrix_power(A, k) @ [1, -2, 3] for k in range(40)])
PAIRS = DATA[:-1], DATA[1:]
DT = 0.25


def optimised_dmd():
    model = pydmd.BOPDMD(svd_rank=3, varpro_opts_dict={"tol": 1e-12, "maxiter": 100})
    return model.fit(DATA.T, DT * np.arange(len(DATA)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: pydmd.DMD(svd_rank=-1).fit(DATA.T),
        lambda: pydmd.DMD(svd_rank=-1, exact=True).fit(DATA.T),
        optimised_dmd,
        lambda: pydmd.VarProDMD(svd_rank=3).fit(DATA.T, DT * np.arange(len(DATA))),
        lambda: Ridge(n_components=3, alpha=1e-12).fit(DATA),
        lambda: KernelRidge(n_components=3, kernel="linear", alpha=1e-9).fit(DATA),
        lambda: DMD().fit(PAIRS),
        lambda: DMD(mode="standard").fit(PAIRS).fetch_model(),
        lambda: EDMD(Identity()).fit(PAIRS).fetch_model(),
        lambda: pykoop.Edmd().fit(DATA),
        lambda: pykoop.KoopmanPipeline(regressor=pykoop.Edmd()).fit(DATA),
    ],
)
def test_the_model_is_the_matrix(make):
    converted = sgot.Spectrum.from_model(make(), dt=DT)
    assert sgot.distance(converted, sgot.Spectrum.from_matrix(A, dt=DT), eta=0.5) < 1e-6
    assert sgot.distance(converted, sgot.Spectrum.from_matrix(A.T, dt=DT), eta=0.5) > 0.1


def test_pykoop_delays_are_put_oldest_first():
    series = two_modes(fs=10)[:, None]
    delays = [("delays", pykoop.DelayLiftingFn(n_delays_state=3))]
    model = pykoop.KoopmanPipeline(delays, pykoop.Edmd()).fit(series)
    states = np.lib.stride_tricks.sliding_window_view(series[:, 0], 4)
    expected = sgot.Spectrum.from_matrix(np.linalg.lstsq(states[:-1], states[1:])[0].T, dt=0.1)
    assert sgot.distance(sgot.Spectrum.from_model(model, dt=0.1), expected) < 1e-6


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (pydmd.DMD, ValueError),
        (Ridge, ValueError),
        (DMD, ValueError),
        (pykoop.Edmd, ValueError),
        (lambda: KernelRidge(kernel="rbf", n_components=2).fit(DATA), TypeError),
        (lambda: VAMP(lagtime=1).fit(DATA), TypeError),
        (lambda: pydmd.HODMD(d=2), TypeError),
        (lambda: A, TypeError),
    ],
)
def test_unfitted_and_unsupported_models(make, error):
    with pytest.raises(error, match="model"):
        sgot.Spectrum.from_model(make(), dt=1)


def assert_is(model, expected, tolerance=1e-7):
    if isinstance(expected, np.ndarray):
        expected = sgot.Spectrum.from_matrix(expected, dt=DT)
    assert sgot.distance(sgot.Spectrum.from_model(model, dt=DT), expected, eta=0.5) < tolerance


def episodes(before, after):
    """Pairs of snapshots as pykoop takes them, each an episode of two."""
    numbers = np.repeat(np.arange(len(before)), 2)
    return np.column_stack([numbers, np.stack([before, after], 1).reshape(len(numbers), -1)])


FITS_OF_PAIRS = {
    "pydmd": lambda x, y: pydmd.DMD(svd_rank=-1).fit(x.T, y.T),
    "pydmd exact": lambda x, y: pydmd.DMD(svd_rank=-1, exact=True).fit(x.T, y.T),
    "pydmd optimal": lambda x, y: pydmd.OptDMD("svd", svd_rank=-1).fit(x.T, y.T),
    "deeptime": lambda x, y: DMD().fit((x, y)),
    "deeptime standard": lambda x, y: DMD(mode="standard").fit((x, y)),
    "deeptime extended": lambda x, y: EDMD(Identity()).fit((x, y)),
    "pykoop": lambda x, y: pykoop.Edmd().fit(episodes(x, y), episode_feature=True),
}
OSCILLATOR = 0.95 * np.array([[np.cos(0.4), -np.sin(0.4)], [np.sin(0.4), np.cos(0.4)]])


@pytest.mark.parametrize("fit", FITS_OF_PAIRS)
@pytest.mark.parametrize(
    "blocks",
    [[OSCILLATOR] * 2, [OSCILLATOR] * 3, [0.9, 0.9, 0.9, 0.5], [-0.5, -0.5, OSCILLATOR]],
    ids=["two oscillators", "three oscillators", "decays", "negative"],
)
def test_repeated_eigenvalues_are_one_atom(fit, blocks):
    matrix = block_diag(*blocks)
    for seed in range(20):
        random = np.random.default_rng(seed)
        basis = np.eye(len(matrix)) + seed % 2 * 0.2 * random.standard_normal(matrix.shape)
        mixed = basis @ matrix @ np.linalg.inv(basis)
        before = random.standard_normal((30, len(matrix))) * random.uniform(0.05, 1, len(matrix))
        assert_is(FITS_OF_PAIRS[fit](before, before @ mixed.T), mixed)


@pytest.mark.filterwarnings("ignore:Input data condition")
@pytest.mark.parametrize("fit", ["pydmd", "pydmd optimal", "deeptime standard", "pykoop"])
def test_a_zero_multiplier_still_shapes_the_left_vectors(fit):
    singular = A * [1, 1, 0] + np.outer(A[:, 0], [0, 0, 1])
    before = np.random.default_rng(0).standard_normal((30, 3))
    assert_is(FITS_OF_PAIRS[fit](before, before @ singular.T), singular)


def test_a_defective_regression_is_refused():
    model = pykoop.DataRegressor(np.array([[0.9, 0], [1, 0.9]])).fit(DATA[:, :2])
    with pytest.raises(ValueError, match="model is defective"):
        sgot.Spectrum.from_model(model, dt=DT)


def test_close_eigenvalues_stay_apart():
    matrix = np.diag([0.9, 0.9 + 1e-8, 0.5])
    before = np.random.default_rng(0).standard_normal((30, 3))
    model = FITS_OF_PAIRS["pydmd"](before, before @ matrix.T)
    assert len(set(sgot.Spectrum.from_model(model, dt=DT).eigenvalues)) == 3


def svd(model):
    return preprocessing.svd_projection_preprocessing(model, 3)


def randomised(model):
    return preprocessing.randomized_preprocessing(model, svd_rank=3, oversampling=1, seed=0)


def delayed(model):
    return preprocessing.hankel_preprocessing(model, d=2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("inner", "phase"),
    [(pydmd.DMD, 0), (pydmd.DMD, 1j), (functools.partial(pydmd.OptDMD, "svd"), 0)],
    ids=["real", "complex", "factored"],
)
@pytest.mark.parametrize(
    "wrappers",
    [
        [svd],
        [randomised],
        [svd, randomised],
        [delayed, svd],
        [svd, delayed],
        [randomised, delayed, pydmd.PrePostProcessingDMD],
    ],
    ids=lambda wrappers: " in ".join(each.__name__ for each in wrappers),
)
def test_pydmds_preprocessing_is_undone(wrappers, inner, phase):
    real, imaginary = np.random.default_rng(0).standard_normal((2, 7, 3))
    snapshots = (real + phase * imaginary) @ DATA.T
    model = inner(svd_rank=3)
    for wrap in wrappers:
        model = wrap(model)
    model.fit(snapshots)
    plain = pydmd.HankelDMD(svd_rank=3, d=2 if delayed in wrappers else 1).fit(snapshots)
    assert_is(model, sgot.Spectrum.from_model(plain, dt=DT))


def test_unknown_preprocessing_is_refused():
    class Reversed(preprocessing.pre_post_processing.PrePostProcessing):
        def pre_processing(self, X):
            return None, X[::-1]

    model = pydmd.PrePostProcessingDMD(pydmd.DMD(svd_rank=-1), Reversed())
    model.fit(DATA.T)
    with pytest.raises(TypeError, match="Reversed may change the coordinates"):
        sgot.Spectrum.from_model(model, dt=DT)


def pipeline(*steps):
    return pykoop.KoopmanPipeline([(f"s{k}", step) for k, step in enumerate(steps)], pykoop.Edmd())


DELAYS = pykoop.DelayLiftingFn(n_delays_state=2)
NOISE = np.random.default_rng(0).standard_normal((200, 2))


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([pykoop.SkLearnLiftingFn(StandardScaler())], "fitted"),
        ([pykoop.RbfLiftingFn(centers=pykoop.GridCenters(2))], "fitted"),
        ([pykoop.KernelApproxLiftingFn()], "random"),
        ([pykoop.SplitPipeline([("s0", pykoop.SkLearnLiftingFn(StandardScaler()))])], "fitted"),
        ([DELAYS, pykoop.PolynomialLiftingFn(2)], "not its last step"),
        ([DELAYS, DELAYS], "not its last step"),
    ],
)
def test_pykoop_in_coordinates_of_its_own_is_refused(steps, cause):
    with pytest.raises(TypeError, match=f"'s0'.*{cause}"):
        sgot.Spectrum.from_model(pipeline(*steps).fit(NOISE), dt=DT)


@pytest.mark.parametrize(
    "steps",
    [
        [DELAYS, pykoop.PolynomialLiftingFn(1)],
        [DELAYS, pykoop.BilinearInputLiftingFn()],
        [pykoop.SplitPipeline([("delays", DELAYS)])],
    ],
)
def test_pykoop_delays_are_found_wherever_they_act_last(steps):
    expected = sgot.Spectrum.from_model(pipeline(DELAYS).fit(NOISE), dt=DT)
    assert_is(pipeline(*steps).fit(NOISE), expected)


@pytest.mark.parametrize(
    "step",
    [
        pykoop.PolynomialLiftingFn(2),
        pykoop.RbfLiftingFn(centers=pykoop.DataCenters(np.eye(2))),
        pykoop.KernelApproxLiftingFn(
            pykoop.RandomFourierKernelApprox(n_components=3, random_state=0)
        ),
        pykoop.SkLearnLiftingFn(FunctionTransformer(np.tanh)),
    ],
)
def test_pykoop_with_a_fixed_lift_is_its_regression(step):
    model = pipeline(step).fit(NOISE)
    assert_is(model, model.regressor_.coef_.T)
