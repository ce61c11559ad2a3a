"""Files as people save them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sgot
from sgot.cli import main

VALUES = np.random.default_rng(0).standard_normal((2, 40, 2)).cumsum(axis=1).round(5)
CLEAN = pd.DataFrame({"time": np.arange(40) / 4, "x": VALUES[0, :, 0], "y": VALUES[0, :, 1]})
TEXT = CLEAN.to_csv(index=False)
LONG = pd.concat(
    [
        CLEAN.assign(id=name, x=x[:, 0], y=x[:, 1])
        for name, x in zip(["007", "NA"], VALUES, strict=True)
    ]
)


@pytest.fixture
def fit(tmp_path):
    def run(contents, *arguments, name="data.csv"):
        path = tmp_path / name
        if callable(contents):
            contents(path)
        else:
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        main(["fit", str(path), "-o", str(tmp_path / "out.npz"), *arguments])
        return sgot.load(tmp_path / "out.npz")

    return run


def assert_fitted(found, series, fs):
    assert found.dt == 1 / fs
    assert_array_equal(sgot.paired(found, sgot.fit_many(series, fs=fs)), 0)


def test_digits_after_many_zeros_are_kept(fit):
    series = VALUES[0, :, 0] * 1e-15
    assert_fitted(fit("\n".join(map(np.format_float_positional, series))), [series], 1)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\n\n"),
        TEXT.replace("\n", ",,\n"),
        TEXT.replace("\n2.0", "\n,,\n  \n2.0") + ",,\n",
        TEXT.replace(",", ", "),
        TEXT.replace(",", "  "),
        TEXT.upper(),
        TEXT.replace("-", "\N{MINUS SIGN}"),
        "Pendulum, run 3, 2024\n\n" + TEXT,
        "Pendulum,,\nRate,4,\n" + TEXT,
        "sep=;\n" + TEXT.replace(",", ";"),
        "# " + TEXT,
        TEXT.replace("y\n", "y\ns,m,m\n"),
        CLEAN.to_csv(),
        CLEAN.to_csv(index=False, sep="\t"),
        CLEAN.to_csv(index=False, sep=";", decimal=","),
        CLEAN.to_csv(index=False, decimal=",", quoting=1),
        TEXT.replace("x,y", "Id,target"),
        CLEAN[::-1].to_csv(index=False),
        CLEAN[["x", "time", "y"]].assign(activity="walk", label=3).to_csv(index=False),
        CLEAN.assign(time=250 * np.arange(40))
        .rename(columns={"time": "Time [ms]"})
        .to_csv(index=False),
        CLEAN.assign(time=CLEAN.time + 1.7e9).rename(columns={"y": "T"}).to_csv(index=False),
    ],
)
def test_spellings_of_one_table(fit, text):
    assert_fitted(fit(text), VALUES[:1], 4)


@pytest.mark.parametrize(
    ("spelling", "step"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", 0.25),
        ("%d.%m.%Y %H:%M", 3600),
        ("%m/%d/%Y %I:%M %p", 3600),
        ("%d/%m/%Y", 86400),
        ("%m/%d/%y", 86400),
        ("%d %b %Y", 86400),
        ("%B %d, %Y", 86400),
        ("%Y%m%d", 86400),
        ("%H:%M:%S", 60),
        ("%H:%M", 60),
    ],
)
def test_spellings_of_dates(fit, spelling, step):
    dates = pd.date_range("2024-01-02 23:50", periods=40, freq=pd.Timedelta(step, "s"))
    table = CLEAN.drop(columns="time").assign(Date=dates.strftime(spelling))
    assert_fitted(fit(table.to_csv(index=False)), VALUES[:1], 1 / step)


def test_spreadsheet_serial_dates(fit):
    table = CLEAN.drop(columns="time").assign(date=45000 + np.arange(40))
    assert_fitted(fit(table.to_csv(index=False)), VALUES[:1], 1 / 86400)


def test_separate_date_and_time_columns(fit):
    dates = pd.date_range("2024-01-30", periods=40, freq="2h")
    table = CLEAN.assign(time=dates.strftime("%H:%M:%S"), date=dates.strftime("%d/%m/%Y"))
    assert_fitted(fit(table.to_csv(index=False)), VALUES[:1], 1 / 7200)


def test_rounded_times_give_the_round_rate(fit):
    assert_fitted(
        fit(CLEAN.assign(time=(np.arange(40) / 30).round(3)).to_csv(index=False)), VALUES[:1], 30
    )


def test_tables_without_times(fit):
    bare = pd.DataFrame(VALUES[0])
    for text in bare.to_csv(index=False, header=False), bare.to_csv(index=False), bare.to_csv():
        assert_fitted(fit(text), VALUES[:1], 1)
    assert_fitted(fit("x\n" + "\n".join(map(str, CLEAN.x)).replace(".", ",")), VALUES[:1, :, 0], 1)


@pytest.mark.parametrize("table", [LONG, LONG.sort_values("time", kind="stable")])
def test_many_series_with_an_id_column(fit, table):
    for found in fit(table.to_csv(index=False)), fit(table.to_parquet, name="data.parquet"):
        assert found.names == ("007", "NA")
        assert_fitted(found, VALUES, 4)


def test_columns_can_be_named(fit):
    text = LONG.rename(columns={"id": "bird", "time": "Zeit"}).to_csv(index=False).encode("utf-16")
    named = (
        "--id-column",
        "bird",
        "--time-column",
        "zeit",
        "--channels",
        "y",
        "--encoding",
        "utf-16",
    )
    assert_fitted(fit(text, *named), VALUES[:, :, 1], 4)


def test_arrays(fit):
    def npz(**arrays):
        return lambda path: np.savez(path, **arrays)

    assert_fitted(fit(lambda path: np.save(path, VALUES), name="a.npy"), VALUES, 1)
    assert_fitted(
        fit(lambda path: np.save(path, VALUES[0].T), "--time-axis", "1", name="a.npy"),
        VALUES[:1],
        1,
    )
    assert fit(npz(a=VALUES[0], b=VALUES[1]), name="a.npz").names == ("a", "b")
    assert_fitted(fit(npz(X=VALUES, y=[0, 1], fs=8), "--key", "X", name="a.npz"), VALUES, 8)
    assert_fitted(fit(npz(x=VALUES[0], t=CLEAN.time), name="a.npz"), VALUES[:1], 4)
    assert_fitted(fit(npz(values=np.vstack(VALUES), lengths=[40, 40]), name="a.npz"), VALUES, 1)


def test_times_in_arrays(fit, capsys):
    assert_fitted(
        fit(
            lambda path: np.savez(path, x=VALUES[0], time_ms=250 * np.arange(40), T=10),
            name="a.npz",
        ),
        VALUES[:1],
        4,
    )
    assert_fitted(
        fit(lambda path: np.save(path, CLEAN), "--time-column", "0", name="a.npy"), VALUES[:1], 4
    )
    with pytest.raises(SystemExit):
        fit(lambda path: np.save(path, CLEAN), name="a.npy")
    assert "--time-column 0" in capsys.readouterr().err


def test_uea_files(fit):
    header = (
        "@problemName Made\n@timeStamps false\n@missing false\n@univariate false\n@dimensions 2\n"
    )
    header += "@equalLength false\n@classLabel true a\n@data\n"
    series = [VALUES[0], VALUES[1, :30]]
    rows = [":".join(",".join(map(str, channel)) for channel in x.T) + ":a\n" for x in series]
    assert_fitted(fit(header + "".join(rows), name="made.ts"), series, 1)


def with_cell(row, column, text):
    table = CLEAN.astype(str)
    table.loc[row, column] = text
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (CLEAN.drop(20).to_csv(index=False), "has a gap at line 22"),
        (with_cell(20, "time", "4.75"), "repeats a time at line 22"),
        (with_cell(20, "y", ""), "'y' has no finite number at line 22"),
        (with_cell(20, "y", "oops"), "'oops' at line 22"),
        (with_cell(0, "y", "oops"), "'oops' at line 2,"),
        (with_cell(20, "y", "1,5"), "one decimal mark"),
        (with_cell(20, "y", "oops").replace(",", ";").replace(".", ","), "'oops' at line 22"),
        ("id,x,y\na,oops,1.5\n" + "a,2.5,0.5\n" * 30, "'oops' at line 2,"),
        (TEXT + "Total,1,2\n", "'Total' at line 42"),
        (TEXT.replace("time", "Zeit"), "--time-column"),
        (TEXT.replace("y\n", "x\n"), "several columns named 'x'"),
        (LONG.drop(columns="id").to_csv(index=False), "id column"),
        (LONG.rename(columns={"id": "bird"}).to_csv(index=False), "--id-column"),
        (
            "date,x\n" + "".join(f"01/{k:02}/2024,{k % 5}.5\n" for k in range(1, 13)),
            "year-month-day",
        ),
        ("1,5\n2,7\n0,3\n" * 9, "decimal comma"),
        ("x\ty\n" + "1,234\t2,345\n7,111\t3,222\n" * 9, "thousands"),
        (TEXT.encode("utf-16"), "--encoding"),
        (pd.DataFrame(VALUES[0].T).to_csv(header=False, index=False), "more columns than rows"),
        ("", "no rows of numbers"),
    ],
)
def test_what_cannot_be_read_names_its_cause(fit, capsys, contents, message):
    with pytest.raises(SystemExit):
        fit(contents)
    (line,) = capsys.readouterr().err.splitlines()
    assert "data.csv" in line
    assert message in line


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_pickles_are_never_opened(fit, tmp_path, name, save):
    class Payload:
        def __reduce__(self):
            return open, (tmp_path / "ran", "w")

    with pytest.raises(SystemExit):
        fit(lambda path: save(path, np.array([Payload()])), name=name)
    assert not (tmp_path / "ran").exists()
