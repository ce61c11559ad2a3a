"""The table of modes, standard errors, the report and forecasts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import sgot
from sgot.cli import main
from systems import driven, eigenvalue, free, respond, tones

VALUES = np.array([eigenvalue(2, 0.01), eigenvalue(7, 0.005)])
SHAPES = np.array([[1, -0.5], [0.4j, 1]])
SIZES = np.array([3, 0.5])


def decay(noise=0.01, seed=0):
    waves = SIZES * np.exp(np.outer(np.arange(1000) / 50, VALUES))
    values = (waves @ SHAPES).real + noise * np.random.default_rng(seed).normal(size=(1000, 2))
    return pd.DataFrame(values + np.array([100, -7]), columns=["Roof", "<floor>"])


@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_table_holds_the_true_modes(noise):
    table = sgot.fit(decay(noise), fs=50).modes()
    assert_allclose(table["frequency"], VALUES.imag / (2 * np.pi), rtol=1e-4)
    assert_allclose(table["period"], 2 * np.pi / VALUES.imag, rtol=1e-4)
    assert_allclose(table["damping_ratio"], [0.01, 0.005], rtol=0.02)
    assert_allclose(table["amplitude"], SIZES, rtol=0.02)
    assert_allclose(np.c_[table["shape[Roof]"], table["shape[<floor>]"]], SHAPES, atol=0.01)


def test_the_table_prints_and_converts():
    table = sgot.fit(decay(0), fs=50).modes()
    header, first, second = (line.split() for line in repr(table).splitlines())
    assert header == table.columns
    assert first == ["2", "0.5", "0.01", "0.1257", "3", "1", "-0.5"]
    assert second[-5:] == ["0.4", "at", "90", "deg", "1"]
    assert "<th>shape[&lt;floor&gt;]</th>" in table._repr_html_()
    assert table._repr_html_().count("<tr>") == 3
    pd.testing.assert_frame_equal(table.to_pandas(), pd.DataFrame(table))
    assert table.to_pandas().shape == (2, 7)


def test_a_collections_table_names_its_series_and_those_without_dynamics():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(1000, 2)), columns=decay().columns)
    table = sgot.fit_many({"a": decay(), "quiet": noise, "b": decay(seed=1)}, fs=50).modes()
    assert list(table["series"]) == ["a", "a", "b", "b"]
    assert table.notes == ("Series 'quiet': No dynamics were found.",)


def test_many_channels_print_their_largest():
    shape = np.arange(1.0, 41)
    fitted = sgot.fit(np.outer(np.sin(0.3 * np.arange(200)), shape))
    assert repr(fitted.modes()).endswith("39: 1, 38: 0.975, 37: 0.95")
    assert_allclose(fitted.mode_shapes[:, 0], shape / 40)


def test_a_driven_modes_amplitude_has_its_power():
    series = 5 * driven(VALUES[0], 50, 20_000, np.random.default_rng(0))
    assert_allclose(sgot.fit(series).amplitudes, 5 * np.sqrt(2), rtol=0.02)


def test_spectra_that_were_not_identified_have_a_table_too():
    given = sgot.Spectrum.from_matrix([[0.5, 0], [0.3, -0.8]], dt=1)
    assert given.report is None
    assert_allclose(given.modes()["frequency"], [0, 0.5])
    assert_allclose(given.modes()["shape[0]"], [1, 0], atol=1e-15)
    regressed = sgot.fit(decay(0) - [100, -7], fs=50, method="dmd")
    assert regressed.report.method == "dmd"
    assert_allclose(regressed.modes()["shape[<floor>]"], SHAPES[:, 1], atol=1e-9)
    assert np.isnan([regressed.amplitudes, regressed.decay_errors]).all()


@pytest.mark.parametrize("kind", ["free", "driven", "forced"])
def test_intervals_hold_the_truth_as_often_as_they_say(kind):
    truth, scores = eigenvalue(2, 0.02), []
    for seed in range(300):
        random = np.random.default_rng(seed)
        force, length = random.standard_normal(3000), 400 if kind == "free" else 3000
        clean = {
            "free": lambda: free([truth], 50, 400, random)[:, 0],  # noqa: B023
            "driven": lambda: driven(truth, 50, 3000, random),  # noqa: B023
            "forced": lambda: respond(truth, 50, force) / 30,  # noqa: B023
        }[kind]()
        series = clean + 0.1 * random.standard_normal(length)
        table = sgot.fit(
            series, fs=50, errors=True, rank=2, inputs=force if kind == "forced" else None
        ).modes()
        expected = {
            "frequency": truth.imag / (2 * np.pi),
            "decay": -truth.real,
            "damping_ratio": 0.02,
        }
        found = table["frequency"], table["decay_rate"], table["damping_ratio"]
        scores.append(
            [
                (value[0] - true) / table[f"{name}_error"][0]
                for value, (name, true) in zip(found, expected.items(), strict=True)
            ]
        )
    assert_allclose(np.mean(np.abs(scores) < 1.96, axis=0), 0.95, atol=0.04)


def test_the_report():
    series = decay(0.05).to_numpy() + np.linspace(0, 5, 1000)[:, None]
    series[300, 0], series[[500, 700], 1] = 1e4, np.nan
    report = sgot.fit(series, fs=50).report
    assert (report.method, report.order, report.limit_reached) == ("free decay", 4, False)
    assert (report.missing, report.spikes, report.has_drift) == (2, 1, True)
    limited = sgot.fit(decay(0.05), fs=50, rank=2).report
    assert (limited.order, limited.limit) == (4, "rank")
    assert limited.unexplained > 5 * sgot.fit(decay(0.05)).report.unexplained
    assert "Only the strongest are kept" in str(limited)
    shaken = sgot.fit(lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=20_000))).report
    assert (shaken.method, shaken.order, shaken.limit) == ("subspace", 1, None)
    assert shaken.unexplained == pytest.approx(1 - 0.8**2, rel=0.05)


@pytest.mark.parametrize("series", [np.full(500, 3.0), np.eye(40)[0], np.eye(500)[250]])
def test_a_constant_or_a_lone_impulse_has_no_dynamics(series):
    assert not sgot.fit(series).report.has_dynamics


def test_findings_follow_their_spectrum(tmp_path):
    X = sgot.fit_many([decay(), decay(0.3, 1)], fs=50, errors=True)
    X.save(tmp_path / "x.npz")
    for copy in (
        sgot.load(tmp_path / "x.npz")[1],
        pickle.loads(pickle.dumps(X[1])),
        sgot.Spectra([X[1], X[0]])[0],
    ):
        pd.testing.assert_frame_equal(copy.modes().to_pandas(), X[1].modes().to_pandas())
        assert copy.report == X[1].report
        assert_array_equal(copy.forecast(decay(), 5), X[1].forecast(decay(), 5))


def test_the_modes_command(tmp_path, capsys):
    frame = decay().assign(time=np.arange(1000) / 50)
    frame.to_csv(path := str(tmp_path / "frame.csv"), index=False)
    main(["modes", path, "--errors", "--band", "1", "5"])
    fitted = sgot.fit(frame, errors=True, band=(1, 5))
    assert capsys.readouterr().out == f"{fitted.modes()}\n\n{fitted.report}\n"
    main(["fit", path, "--scale", "--inputs", "roof", "-o", saved := str(tmp_path / "x.npz")])
    assert (sgot.load(saved).recipe.scale, sgot.load(saved).recipe.inputs) == (True, (0,))
    main(["fit", path, "--method", "dmd", "-o", saved])
    capsys.readouterr()
    main(["modes", saved])
    assert "(DMD)" in capsys.readouterr().out


def test_forecasts_of_a_driven_system_are_as_good_as_the_true_models():
    random = np.random.default_rng(0)
    shocks = random.standard_normal(20_000)
    series = 40 + respond(VALUES[0], 50, shocks)
    fitted = sgot.fit(series[:15_000], fs=50)
    expected = 40 + respond(VALUES[0], 50, np.where(np.arange(20_000) < 16_000, shocks, 0))
    assert_allclose(
        fitted.forecast(series[:16_000], 20), expected[16_000:16_020], atol=0.1 * series.std()
    )
    best = 1 / np.sqrt(np.mean(series[15_000:] ** 2))
    assert fitted.prediction_error(series[15_000:]) == pytest.approx(best, rel=0.05)


@pytest.mark.parametrize("background", [1e6, 30 + np.arange(1500) / 20])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_forecasts_carry_the_offset_and_the_drift(background, noise):
    random = np.random.default_rng(0)
    clean = tones([3, 7.5], 100, 1500, random) + background
    series = clean + noise * random.standard_normal(1500)
    fitted = sgot.fit(series[:1000])
    history = series[1100:1400].copy()
    history[-3] = np.nan
    for shift in 0, 500:
        assert_allclose(
            fitted.forecast(history + shift, 100),
            clean[1400:] + shift,
            rtol=0,
            atol=1e-5 + 2 * noise,
        )


@pytest.mark.parametrize(
    "formula",
    [
        lambda k: k * np.exp(-k / 50),
        lambda k: k * np.sin(k),
        lambda k: (k / 100) ** 2 + np.sin(k),
        lambda k: k**2 + np.random.default_rng(0).standard_normal(len(k)),
    ],
)
def test_forecasts_of_nearly_defective_systems(formula):
    series = formula(np.arange(505.0))
    future = sgot.fit(series[:500]).forecast(series[:500], 5)
    # A curved drift is continued along its tangent.
    assert_allclose(future, series[500:], atol=5e-3 * series.std())
