"""`fit_windows`, against separate fits of the cut windows."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import sgot
import systems
from sgot.cli import commands

TRUTH = systems.eigenvalue(np.array([0.07, 0.2]), 0.02)


def record(length=6000, channels=2, seed=0, truth=TRUTH):
    random = np.random.default_rng(seed)
    modes = [systems.driven(value, 1, length, random) for value in truth]
    signal = np.real(np.transpose(modes)) @ random.standard_normal((len(truth), channels))
    return signal / signal.std() + 0.1 * random.standard_normal((length, channels))


def separately(windows, x, length, **options):
    cut = [x[start : start + length] for start in windows.starts]
    return sgot.fit_many(cut, like=windows, **options)


def share_equal(windows, x, length, **options):
    return np.mean(sgot.paired(windows, separately(windows, x, length, **options)) < 1e-8)


def forced():
    force = np.random.default_rng(1).standard_normal(6000)
    return np.c_[force, systems.respond(TRUTH[0], 1, force).real] + 0.1 * np.random.default_rng(
        2
    ).standard_normal((6000, 2))


def spoiled():
    x = record()
    x[::700, 0], x[3001, 1] = np.nan, 500
    return x


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "dmd"},
        {"features": "gaussian"},
        {"features": np.tanh, "window": 3},
        {"features": "gaussian", "method": "dmd", "window": 3},
    ],
)
def test_windows_that_do_not_overlap_are_separate_fits(options):
    x = record()
    windows = sgot.fit_windows(x, length=700, hop=750, **options)
    assert_array_equal(windows.starts, np.arange(0, 5301, 750))
    separate = sgot.fit_many([x[k : k + 700] for k in windows.starts], **options)
    assert windows.recipe == separate.recipe
    assert sgot.paired(windows, separate).max() < 1e-12


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (record(channels=1), {}),
        (record(channels=3), {"errors": True, "band": (0.1, 0.3)}),
        (record(channels=8), {}),
        (record(channels=12), {}),
        (record(), {"stride": 3, "window": 30}),
        (record() + 1j * record(seed=1), {}),
        (1e200 * (record() + 1e4), {}),
        (record() + 30 * (np.arange(6000) > 2500)[:, None], {}),
        (record() * np.where(np.arange(6000) > 2500, 1e-90, 1e90)[:, None], {}),
        ((1000 * record()).astype(np.int16), {}),
        (np.asfortranarray(record(), np.float32), {"scale": True}),
        (forced(), {"inputs": 0}),
        (spoiled(), {}),
        (record(), {"features": "gaussian"}),
        (record(), {"method": "dmd"}),
    ],
)
@pytest.mark.parametrize("hop", [200, 171])
def test_shared_products_give_the_separate_fits(x, options, hop):
    """All but those few for which a search of their own would settle on another horizon."""
    windows = sgot.fit_windows(x, length=2001, hop=hop, **options)
    assert_array_equal(windows.starts, np.arange(0, 4000, hop))
    assert share_equal(windows, x, 2001) >= 0.75


def test_a_huge_step_costs_the_later_windows_no_digits():
    x = record() + 1e7 * (np.arange(6000) > 150)[:, None]
    windows = sgot.fit_windows(x, length=2000, hop=100)
    assert share_equal(windows[2:], x, 2000) >= 0.9


def misses(spectra, truth):
    """The mean distance from each true eigenvalue to the nearest that was found."""
    return np.mean([np.abs(each.eigenvalues[:, None] - truth).min(axis=0) for each in spectra], 0)


@pytest.mark.parametrize("is_driven", [True, False])
def test_windows_are_as_accurate_as_separate_fits(is_driven):
    random = np.random.default_rng(0)
    truth = TRUTH if is_driven else 1j * TRUTH.imag
    x = record(30_000, 1)
    if not is_driven:
        x = np.sin(np.arange(30_000)[:, None] * truth.imag).sum(1) + random.standard_normal(30_000)
    windows = sgot.fit_windows(x, length=1000, hop=100)
    assert (misses(windows, truth) < 1.05 * misses(separately(windows, x, 1000), truth)).all()
    assert np.mean(windows.ranks == 4) > 0.95


def test_a_change_shows_in_the_windows_that_hold_it():
    later = systems.eigenvalue(np.array([0.07, 0.2, 0.33]), 0.02)
    x = np.vstack([record(4300), record(4000, truth=later)])
    windows = sgot.fit_windows(x, length=2000, hop=100)
    assert (windows[windows.starts <= 2300].ranks == 4).all()
    for window in windows[windows.starts >= 4300]:
        assert_allclose(np.sort(window.frequencies)[3:], [0.07, 0.2, 0.33], rtol=0.02)


def test_threads_change_nothing():
    one, three = (sgot.fit_windows(record(40_000), length=1000, hop=100, threads=k) for k in (1, 3))
    assert_array_equal(one.modes()["frequency"], three.modes()["frequency"])


def test_the_samples_are_not_copied_for_each_window():
    x = record(20_000, 1)
    tracemalloc.start()
    windows = sgot.fit_windows(x, length=10_000, hop=10, window=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(windows) == 1001
    assert peak < 20 * x.nbytes


def test_no_window_spans_two_trials():
    trials = [record(1100), record(300, seed=1), record(1000, seed=2)]
    windows = sgot.fit_windows(trials, length=500, hop=500)
    assert_array_equal(windows.starts, [0, 500, 1400, 1900])
    assert share_equal(windows, np.vstack(trials), 500) == 1


@pytest.mark.parametrize("method", ["auto", "dmd"])
def test_windows_like_a_fit_at_another_rate(method):
    x = record()
    like = sgot.fit(x[::2], fs=0.5, method=method, window=10)
    windows = sgot.fit_windows(x, length=2000, hop=2000, fs=1, like=like)
    assert_array_equal(windows.starts, [0, 2000, 4000])
    assert share_equal(windows, x, 2000, fs=1) == 1


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (record(), {"length": 7000}, "x has 6,000 samples in a row, fewer than a window of 7,000"),
        (record(), {"length": 2}, "length must be at least 4"),
        (record(), {"length": 2.5}, "length must be an integer"),
        (record(), {"length": 100, "hop": 0}, "hop must be at least 1"),
        (record(), {"length": 100, "window": 100}, "window at sample 0 of x is too short"),
        (record(), {"length": 100, "overlap": 5}, "unexpected keyword 'overlap'"),
        (np.zeros(500), {"length": 100}, "no window can be fitted: .* is all zeros"),
    ],
)
def test_bad_arguments(x, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sgot.fit_windows(x, **options)


def test_the_command_fits_the_windows_of_each_file(tmp_path):
    healthy, dead = record(2000), record(2000, seed=1)
    dead[:500] = 0
    np.save(tmp_path / "a.npy", healthy)
    np.save(tmp_path / "b.npy", dead)
    command = ["fit", str(tmp_path), "-o", str(tmp_path / "out.npz"), "--hop", "1000"]
    assert "needs --segment" in str(CliRunner().invoke(commands.sgot, command).exception)
    result = CliRunner().invoke(commands.sgot, [*command, "--segment", "500"])
    assert "Warning: left out 1 of 4 windows" in result.output
    windows = sgot.load(tmp_path / "out.npz")
    assert windows.names == ("a@0", "a@1000", "b@1000")
    assert_array_equal(windows.starts, [0, 1000, 1000])
    assert sgot.distance(windows[2], sgot.fit(dead[1000:1500], like=windows)) < 1e-12


@pytest.mark.parametrize("starts", [[0], [0, -1], [0.0, 1.5]])
def test_a_file_with_wrong_starts_is_refused(tmp_path, starts):
    sgot.fit_windows(record(900), length=600).save(tmp_path / "w.npz")
    with np.load(tmp_path / "w.npz") as arrays:
        np.savez(tmp_path / "bad.npz", **(dict(arrays) | {"starts": starts}))
    with pytest.raises(ValueError, match=r"bad\.npz: its starts"):
        sgot.load(tmp_path / "bad.npz")


def test_starts_stay_with_their_spectra(tmp_path):
    windows = sgot.fit_windows(record(), length=2000)
    assert_array_equal(windows.starts, [0, 1000, 2000, 3000, 4000])
    assert_array_equal(windows[::-2].starts, [4000, 2000, 0])
    assert_array_equal(sgot.Spectra([windows[3], windows[1]]).starts, [3000, 1000])
    windows[1:].save(tmp_path / "w.npz")
    for copy in sgot.load(tmp_path / "w.npz"), pickle.loads(pickle.dumps(windows[1:])):
        assert_array_equal(copy.starts, [1000, 2000, 3000, 4000])
    assert sgot.fit_many([record()]).starts is None
    with pytest.raises(ValueError, match="read-only"):
        windows.starts[0] = 1


@pytest.mark.parametrize(
    "options", [{}, {"method": "dmd"}, {"features": "gaussian"}, {"features": np.tanh}]
)
@pytest.mark.parametrize("fault", [0, np.nan, np.inf])
def test_a_dead_stretch_loses_only_its_own_windows(fault, options):
    x = record()
    x[:4000] = fault
    with pytest.warns(RuntimeWarning, match="8 of 12 windows; .* at sample 0 of x"):
        windows = sgot.fit_windows(x, length=500, hop=500, **options)
    assert_array_equal(windows.starts, [4000, 4500, 5000, 5500])
    assert share_equal(windows, x, 500) == 1


def test_starts_count_the_lost_rows_of_a_frame():
    x = record()
    frame = pd.DataFrame(x, pd.date_range("2026-01-01", periods=len(x), freq="10ms"), ["a", "b"])
    windows = sgot.fit_windows(frame.drop(frame.index[700:760]), length=2000)
    assert_array_equal(windows.starts, [0, 1000, 2000, 3000, 4000])
    assert_allclose(windows[2].eigenvalues, sgot.fit(x[2000:4000], fs=100).eigenvalues)


def test_unaligned_windows_equal_separate_fits_and_skip_gaps():
    x = record(3000, 3)
    x[1000:1500] = np.nan
    with pytest.warns(RuntimeWarning, match="1 of 6 windows; the window at sample 1000 of x"):
        windows = sgot.fit_windows(x, length=500, hop=500, fs=50, aligned=False)
    assert windows.starts.tolist() == [0, 500, 1500, 2000, 2500]
    separate = sgot.fit_many([x[at : at + 500] for at in windows.starts], fs=50, aligned=False)
    assert_allclose(sgot.pairwise(windows, separate).diagonal(), 0, atol=1e-5)
    other = sgot.fit_windows(record(1000, 5), length=500, like=windows)
    assert sgot.pairwise(windows, other).shape == (5, 3)
    with pytest.raises(ValueError, match="no window can be fitted"):
        sgot.fit_windows(x[1000:1510], length=250, aligned=False)


def test_commands_that_cut_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", record(1000, 2))
    np.save("b.npy", record(500, 4))

    def run(line):
        return CliRunner().invoke(commands.sgot, line.split(), catch_exceptions=False).output

    run("fit a.npy b.npy --segment 500 --unaligned -o windows.npz")
    windows = sgot.load("windows.npz")
    assert list(windows.names) == ["a@0", "a@250", "a@500", "b@0"]
    assert windows.starts.tolist() == [0, 250, 500, 0]
    assert "a@250" in run("modes a.npy --segment 500")
    assert "b: 'a@500'" in run("match a.npy --segment 500 --hop 500")
