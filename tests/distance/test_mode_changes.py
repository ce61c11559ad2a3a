"""What `match` says has changed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import machines
import sgot
from helpers import KINDS, build, raw
from sgot.cli import main

NAMES = ["north", "east", "south", "west"]


def recorded(seed, **faults):
    values = machines.record(20_000, np.random.default_rng(seed), **faults)
    return pd.DataFrame(values, columns=NAMES)


def changes_after(**faults):
    spectra = sgot.fit_many([recorded(0), recorded(1, **faults)], fs=machines.FS, rank=6)
    return sgot.match(*spectra).changes


def test_a_drop_in_frequency_reads_as_that():
    changes = changes_after(frequency=0.96)
    assert_allclose(changes["frequency_a"], machines.FREQUENCIES, rtol=0.01)
    assert_allclose(changes["frequency_change"], [0, -0.04, 0], atol=0.005)
    assert_allclose(changes["damping_ratio_b"], machines.DAMPING, rtol=0.3)
    assert changes["frequency_share"][1] > 0.95
    assert changes["change"][1].startswith("frequency -")
    assert changes["channels"].tolist() == [(), (), ()]


@pytest.mark.parametrize("options", [{}, {"window": 2}, {"method": "dmd"}])
def test_also_for_a_free_decay_whatever_the_embedding(options):
    time = np.arange(500)[:, None] / 50
    series = [np.exp(-0.1 * f * time) * np.cos(2 * np.pi * f * time) * [1, 2] for f in (5, 4.8)]
    found = sgot.match(*sgot.fit_many(series, fs=50, **options))
    assert found.changes["change"].tolist() == ["frequency -4.0%"]
    assert found.changes["frequency_share"][0] == pytest.approx(1)
    assert len(found) == 2


def test_also_for_matrices():
    a, b = (expm(0.05 * np.array([[0, 1], [-(w**2), -0.04 * w]])) for w in (2, 1.92))
    found = sgot.match(*sgot.Spectra.from_matrices([a, b], dt=0.05))
    assert found.changes["change"].tolist() == ["frequency -4.0%"]
    assert_allclose(found.changes["damping_ratio_b"], 0.02)


def test_more_damping():
    changes = changes_after(damping=2.5)
    assert changes["damping_share"][1] > 0.9
    assert changes["damping_ratio_b"][1] == pytest.approx(0.05, rel=0.2)


def test_the_channel_is_named_although_its_numbers_are_not_the_largest():
    changes = changes_after(shape=0.5)
    assert changes["channels"].tolist() == [(), ("south",), ()]
    assert changes["shape_share"][1] > 0.9
    assert changes_after(gain=1.4)["channels"].tolist() == [("north",)] * 3


def test_mac_and_a_reversed_channel():
    a, b = (sgot.Spectrum([-1], right=np.c_[[1, 1, 1, part]]) for part in (0.5, -0.5))
    (row,) = sgot.match(a, b).changes
    assert row["mac"] == pytest.approx((2.75 / 3.25) ** 2)
    assert row["channels"] == (3,)
    assert "180 deg" in row["change"]


def test_a_mode_that_one_side_lacks():
    time = np.arange(500) / 50
    tones = np.sin(2 * np.pi * np.outer(time, [3, 8, 14]))
    a, b = sgot.fit_many([tones[:, [0, 2]].sum(axis=1), tones.sum(axis=1)], fs=50)
    assert sgot.match(a, b).changes["change"].tolist() == ["little", "only in b", "little"]
    assert sgot.match(b, a).changes["change"].tolist() == ["little", "only in a", "little"]
    assert sgot.match(a, b).changes["cost_share"][1] == pytest.approx(1)
    still = sgot.fit(np.ones(500), like=a)
    assert sgot.match(a, still).changes["change"].tolist() == ["only in a"] * 2
    assert "No modes were found in b" in repr(sgot.match(still, still))


def test_repeated_and_negative_multipliers():
    a, b = sgot.Spectra.from_matrices(
        [np.diag([0.9, 0.9, -0.5, 0]), np.diag([0.9, 0, -0.5, 0.9])], dt=1
    )
    changes = sgot.match(a, b).changes
    assert_allclose(changes["frequency_a"], [0, 0.5])
    assert_allclose(changes["mac"], [0.5, 1])
    assert changes["channels"].tolist() == [(1, 3), ()]


@pytest.mark.parametrize("kind", KINDS)
def test_every_mode_appears_once_and_the_totals_hold(kind):
    a, b = build(raw(kind, 8, 5, 0)), build(raw(kind, 8, 4, 1))
    found = pickle.loads(pickle.dumps(sgot.match(a, b, p=2)))
    changes = found.changes
    for side, system in {"a": a, "b": b}.items():
        listed = system.eigenvalues[changes[f"mode_{side}"][changes[f"mode_{side}"] >= 0]]
        expected = np.unique(system.eigenvalues)
        assert_allclose(np.sort(listed), expected[(expected.imag >= 0) | (not a.is_real)])
    assert changes["mass"].sum() == pytest.approx(1)
    assert changes["cost_share"].sum() == pytest.approx(1)
    assert len(changes.to_pandas()) == found._repr_html_().count("<tr>") - 1


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    time = np.arange(300) / 50
    for name, frequency in {"old": 5, "new": 4.8, "other": 9}.items():
        np.save(name, np.sin(2 * np.pi * frequency * time))
    main(["fit", "old.npy", "other.npy", "new.npy", "--fs", "50", "-o", "all.npz"])
    for arguments in "old.npy new.npy --fs 50", "all.npz --pair 0 2":
        main(["match", *arguments.split()])
        assert "frequency -4.0%" in capsys.readouterr().out
    for arguments, message in {
        "all.npz": "choose with --pair",
        "all.npz --pair 0 old2": "'old2', which is none of the 3",
        "all.npz --fs 3": "takes no fit options",
        "all.npz new.npy": "fit it first",
    }.items():
        with pytest.raises(SystemExit):
            main(["match", *arguments.split()])
        assert message in capsys.readouterr().err


def swinging(frequency, channels, seed=0):
    time, random = np.arange(500)[:, None] / 50, np.random.default_rng(seed)
    phases = random.uniform(0, 6, channels)
    return np.exp(-0.2 * time) * np.cos(2 * np.pi * frequency * time + phases)


def test_unaligned_spectra_differ_in_their_eigenvalues_alone():
    found = sgot.match(*sgot.fit_many([swinging(5, 4), swinging(4.8, 9)], fs=50, aligned=False))
    assert_allclose(found.eigenvalue_share, 1)
    assert_allclose(found.subspace_share, 0)
    assert found.changes["change"].tolist() == ["frequency -4.0%"]
    assert found.changes["channels"].tolist() == [()]


def test_noise_of_another_dimension_has_no_mode_to_match():
    noise = sgot.fit(np.random.default_rng(0).standard_normal((500, 5)), fs=50)
    changes = sgot.match(sgot.fit(swinging(5, 3), fs=50), noise, eta=1).changes
    assert changes["change"].tolist() == ["only in a"]


@pytest.mark.parametrize(("names", "is_shared"), [("uvw", True), ("xyz", False)])
def test_at_eta_1_shapes_compare_if_the_channels_are_the_same(names, is_shared):
    a = sgot.fit(pd.DataFrame(swinging(5, 3), columns=list("uvw")), fs=50, window=20)
    b = sgot.fit(pd.DataFrame(swinging(4.8, 3), columns=list(names)), fs=50, window=30)
    assert_allclose(sgot.match(a, b, eta=1).changes["mac"], 1 if is_shared else np.nan, atol=1e-3)


def test_the_command_matches_files_of_different_dimensions_at_eta_1(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("a.npz", "b.npz")]
    for path, series in zip(paths, [swinging(5, 3), swinging(4.8, 4)], strict=True):
        sgot.fit_many([series], fs=50).save(path)
    main(["match", *paths, "--eta", "1"])
    assert "frequency -4.0%" in capsys.readouterr().out
