"""Models of other libraries, fitted on a known matrix that is not symmetric."""

import numpy as np
import pydmd
import pykoop
import pytest
from deeptime.basis import Identity
from deeptime.decomposition import DMD, EDMD, VAMP
from kooplearn.kernel import KernelRidge
from kooplearn.linear_model import Ridge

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
    assert (
        sgot.distance(sgot.Spectrum.from_model(model, dt=0.1), sgot.fit(series, fs=10, window=4))
        < 1e-6
    )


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
