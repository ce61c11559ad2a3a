"""The commands, from series to results."""

import csv
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

import sgot
from helpers import run_python
from sgot.cli import main
from sgot.datasets import two_modes

NAMES = ["=1+1", "fast, rotated", "slow"]


@pytest.fixture(autouse=True)
def spectra(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recordings").mkdir()
    for name, rate, angle in zip(NAMES, (50, 100, 50), (0, 1, 0.1), strict=True):
        frame = pd.DataFrame(two_modes(fs=rate, angle=angle), columns=["x", "y"])
        frame.assign(t=frame.index / rate).to_csv(f"recordings/{name}.CSV", index=False)
    main(["fit", "recordings", "-o", "x.npz", "--window", "20"])
    return sgot.load("x.npz")


def test_fit(spectra):
    assert (spectra.names, spectra.dt, spectra.dim) == (tuple(NAMES), 0.02, 40)
    assert_allclose(np.sort(spectra[1].frequencies), [-2, -1, 1, 2], rtol=1e-6)
    main(["fit", "recordings/slow.CSV", "--like", "x.npz", "-o", "new.npz"])
    assert sgot.distance(sgot.load("new.npz")[0], spectra[2]) == 0


def test_results_in_an_input_folder_are_not_inputs():
    for _ in "ab":
        main(["fit", "recordings", "-o", "recordings/x.npz"])
    assert sgot.load("recordings/x.npz").names == tuple(NAMES)


def test_pairwise(spectra):
    expected = sgot.pairwise(spectra, eta=0.2, grassmann="geodesic")
    for ending in "d.npy", "d.csv", "d.zarr", "c.npy --condensed", "x.npy x.npz --dtype float32":
        main(f"pairwise x.npz --eta 0.2 --grassmann geodesic -o {ending}".split())
    table = pd.read_csv("d.csv", index_col=0, dtype=str).map(float)
    for found in (
        np.load("d.npy"),
        table,
        zarr.open_array("d.zarr")[:],
        squareform(np.load("c.npy")),
    ):
        assert_array_equal(found, expected)
    assert_array_equal(np.load("x.npy"), expected.astype("f4"))
    assert list(table.index) == list(table.columns) == ["'=1+1", *NAMES[1:]]


def test_nearest(spectra, capsys):
    capsys.readouterr()
    main(["nearest", "x.npz", "x.npz", "-k", "2"])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["neighbour"] for row in rows[:2]] == ["'=1+1", "slow"]
    assert [float(row["distance"]) for row in rows] == sgot.nearest(spectra, spectra, k=2)[
        0
    ].ravel().tolist()
    main(["nearest", "x.npz", "-o", "n.csv"])
    assert pd.read_csv("n.csv")["index"].tolist() == [2, 2, 0]


def test_info_and_demo(capsys):
    for command, expected in [
        ("info x.npz", "3 systems, rank 4"),
        ("info", "instruction set"),
        ("demo", "right family: 100.0%"),
    ]:
        main(command.split())
        assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit missing.csv -o x.npz", "does not exist"),
        ("fit recordings -o x.npz --window 900", "too short"),
        ("fit x.npz -o x.npz", "also an input"),
        ("fit recordings -o nowhere/x.npz", "folder"),
        ("pairwise x.npz -o old.npy --eta 3", "eta"),
        ("pairwise x.npz -o old.csv --p 0", "p must be"),
        ("pairwise x.npz -o d.txt", "must end in"),
        ("pairwise old.npy -o d.npy", "cannot load old.npy"),
        ("pairwise x.npz -o old.npy --block 4", ".zarr"),
        ("nearest x.npz -k 9 -o old.csv", "k is 9"),
        ("nearest x.npz --wrong", "--wrong"),
    ],
)
def test_errors_are_one_line_and_lose_nothing(command, message, capsys):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    for name in "old.npy", "old.csv":
        Path(name).write_text("an earlier result")
    before = files()
    with pytest.raises(SystemExit) as stopped:
        main(command.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert stopped.value.code != 0
    assert message in line
    assert files() == before


def test_help_imports_nothing_heavy():
    loaded = run_python(
        "import sys; from sgot.cli import main; main(['--help']); print(*sys.modules)"
    )
    assert "pairwise" in loaded
    assert not {"scipy", "ot", "pandas", "zarr", "tqdm"} & set(loaded.split())


@pytest.mark.parametrize(
    ("bug", "error"),
    [
        (lambda *_: {}["key"], KeyError),
        (lambda *_: None + 1, TypeError),
        (lambda *_: np.ones(2) + np.ones(3), ValueError),
        (lambda *_: np.linalg.inv(np.zeros((2, 2))), ValueError),
        (lambda *_: np.load(io.BytesIO()), EOFError),
        (lambda *_: __import__("not_a_library"), ModuleNotFoundError),
    ],
)
def test_an_unexpected_exception_keeps_its_traceback(monkeypatch, bug, error):
    monkeypatch.setattr(sgot, "load", bug)
    with pytest.raises(error):
        main(["info", "x.npz"])


def failure_of(command, capsys):
    with pytest.raises(SystemExit):
        main(command.split())
    return capsys.readouterr().err


def test_messages_are_printed_as_they_are(capsys):
    Path("like=.npz").touch()
    assert "cannot load like=.npz" in failure_of("info like=.npz", capsys)
    sgot.Spectra.from_matrices(np.ones((2, 1, 1)), dt=[1, 2]).save("rates.npz")
    assert "--eta" in failure_of("nearest rates.npz", capsys)


def test_a_missing_library_names_its_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "zarr", None)
    assert "[zarr] extra" in failure_of("pairwise x.npz -o d.zarr", capsys)
    assert not Path("d.zarr").exists()


def test_a_read_only_output_is_refused_before_the_work(monkeypatch, capsys):
    Path("old.csv").touch(0o444)
    monkeypatch.setattr(sgot, "load", None)
    assert "old.csv: it is read-only" in failure_of("nearest x.npz -o old.csv", capsys)


def test_no_name_becomes_a_formula(spectra):
    starts = ["", " ", "\n", "\r\n", "\t", " \n ", "\0", "\xa0", "\u200b", "\ufeff", "\u3000"]
    signs = ["=", "+", "-", "@", "\N{FULLWIDTH EQUALS SIGN}"]
    risky = [f"{start}{sign}1+1" for start in starts for sign in signs]
    plain = ["", "a=1", " a", "a\n=1", 'a",=1']
    names = risky + plain
    sgot.Spectra([spectra[0]] * len(names), names=names).save("named.npz")
    main(["pairwise", "named.npz", "-o", "d.csv"])
    with open("d.csv", encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[1:] == [row[0] for row in rows] == [f"'{name}" for name in risky] + plain
