"""`sgot changes`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sgot.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).normal(0, 0.05, 1500)
    x = np.sin(np.cumsum(np.repeat([0.5, 0.8], [600, 900]))) + noise
    pd.DataFrame({"time": np.arange(1500) / 50, "x": x}).to_csv("pump.csv", index=False)
    np.save("quiet.npy", noise)


@pytest.mark.parametrize(("arguments", "rate"), [([], 50), (["--fs", "10"], 10)])
def test_samples_and_times(arguments, rate, capsys):
    main(["changes", "pump.csv", "quiet.npy", *arguments])
    header, row, last = capsys.readouterr().out.splitlines()
    name, sample, time = row.split()
    assert (header.split(), name) == (["series", "sample", "time"], "pump")
    assert abs(int(sample) - 600) < 10
    assert float(time) == int(sample) / rate
    assert last == "quiet: no change"


def test_a_count(capsys):
    main(["changes", "quiet.npy", "--count", "2"])
    assert len(capsys.readouterr().out.splitlines()) == 3


def test_the_plot():
    main(["changes", "pump.csv", "quiet.npy", "--plot", "modes.SVG", "--segment", "200"])
    picture = Path("modes.SVG").read_text(encoding="utf-8")
    assert all(text in picture for text in ("pump", "quiet", "frequency (Hz)", "change"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plot", "modes.txt"], "must end in .png"),
        (["--segment", "100"], "needs --plot"),
        (["--channels", "y"], "'y'"),
    ],
)
def test_refusals(arguments, message, capsys):
    with pytest.raises(SystemExit):
        main(["changes", "pump.csv", *arguments])
    assert message in capsys.readouterr().err
