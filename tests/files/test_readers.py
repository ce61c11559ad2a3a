"""Files as people save them."""

import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat, wavfile

import sgot
from helpers import run_python
from sgot.cli import main
from sgot.cli.files.options import FileOptions
from sgot.cli.files.readers import list_files, read_series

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
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\n\n"),
        'A 12" disc\n' + TEXT,
        TEXT.replace("y\n", "y\n-,m,kg\n"),
        TEXT.replace("time", "T"),
        TEXT.replace("time", "Zeit (s)"),
        CLEAN.assign(run="March 2024", version="1.2.3").to_csv(index=False),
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
        ("%Y/%m/%d", 86400),
        ("%d-%b-%y", 86400),
        ("%Y-%m-%d %H:%M:%S+02:00", 60),
        ("%M:%S.%f", 0.125),
        ("%H:%M:%S", 60),
        ("%H:%M", 60),
        ("%H:%M", 7200),
        ("%I:%M:%S %p", 60),
    ],
)
def test_spellings_of_dates(fit, spelling, step):
    dates = pd.date_range("2024-01-02 23:50", periods=40, freq=pd.Timedelta(step, "s"))
    table = CLEAN.drop(columns="time").assign(Date=dates.strftime(spelling))
    assert_fitted(fit(table.to_csv(index=False)), VALUES[:1], 1 / step)


def test_spreadsheet_serial_dates(fit):
    table = CLEAN.drop(columns="time").assign(date=45000 + np.arange(40))
    assert_fitted(fit(table.to_csv(index=False)), VALUES[:1], 1 / 86400)


@pytest.mark.parametrize("names", [{}, {"date": "Datum", "time": "Uhrzeit"}])
def test_separate_date_and_time_columns(fit, names):
    dates = pd.date_range("2024-01-30", periods=40, freq="2h")
    table = CLEAN.assign(time=dates.strftime("%H:%M:%S"), date=dates.strftime("%d/%m/%Y"))
    table = table.rename(columns=names)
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
        (with_cell(20, "time", "4.75"), "repeats a time at line 22"),
        (with_cell(20, "y", "inf"), "'y' has 'inf' at line 22"),
        (with_cell(20, "time", ""), "has an empty cell at line 22"),
        (with_cell(20, "y", "1,5").replace('"', ""), "line 22"),
        (TEXT.replace(".", ","), "3 names"),
        (CLEAN.assign(y=np.nan).to_csv(index=False), "'y' is empty"),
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


def samples_in(tmp_path, text, **options):
    """What the fit would be given."""
    (tmp_path / "data.csv").write_text(text)
    (series,) = read_series([tmp_path / "data.csv"], FileOptions({}, **options)).values()
    return series.trials[0]


@pytest.mark.parametrize("row", [0, 20])
@pytest.mark.parametrize("cell", ["", "NaN", "n/a"])
def test_an_empty_cell_is_a_missing_sample_on_any_line(tmp_path, row, cell):
    dates = pd.date_range("2025-01-01", periods=40).astype(str)
    table = pd.DataFrame({"date": dates, "x": CLEAN.x.astype(object)})
    table.loc[row, "x"] = cell
    expected = CLEAN[["x"]].drop(row).reindex(CLEAN.index)
    assert_array_equal(samples_in(tmp_path, table.to_csv(index=False)), expected)


@pytest.mark.parametrize("columns", [["x"], ["x", "y"]])
def test_empty_rows_without_times(tmp_path, columns):
    table = CLEAN[columns].drop([5, 11, 12, 30]).reindex(CLEAN.index)
    assert_array_equal(samples_in(tmp_path, table.to_csv(index=False, na_rep="NaN")), table)
    text = table.to_csv(index=False)
    with pytest.raises(ValueError, match=r"4 empty rows from line 7.*--empty-rows"):
        samples_in(tmp_path, text)
    assert_array_equal(samples_in(tmp_path, text, empty_rows="missing"), table)
    assert_array_equal(samples_in(tmp_path, text, empty_rows="skip"), table.dropna())
    assert_array_equal(samples_in(tmp_path, table.dropna().to_csv()), table)


def test_the_command_is_right_despite_lost_rows(fit):
    times = np.arange(600) / 100
    tones = np.sin(2 * np.pi * 3 * times) + 0.6 * np.sin(2 * np.pi * 7.5 * times)
    noise = 0.02 * np.random.default_rng(0).standard_normal(600)
    table = pd.DataFrame({"time": times, "x": tones + noise}).drop([100, 300, 301, 302])
    table.loc[0, "x"] = np.nan
    found = fit(table.to_csv(index=False))[0]
    assert_allclose(np.sort(found.frequencies), [-7.5, -3, 3, 7.5], rtol=0.01)


BODY = TEXT.partition("\n")[2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("scope.csv", "x-axis,1,2\nsecond,Volt,Volt\n" + BODY),
        (
            "probes.dat",
            "# Probe 0 (0.5 0 0)\n# Probe 1 (2 0 0)\n#  Time  0  1\n" + BODY.replace(",", "   "),
        ),
        ("log.txt", TEXT.replace(",", "\t")),
        ("no extension", TEXT),
        (
            "phone.csv",
            CLEAN.assign(
                seconds_elapsed=CLEAN.time, time=10**9 * 1760000000 + 250_000_000 * CLEAN.index
            ).to_csv(index=False),
        ),
    ],
)
def test_what_instruments_write(fit, name, text):
    assert_fitted(fit(text, name=name), VALUES[:1], 4)


PREAMBLE = "Model,DSO 1\n" + "Gain,4,5\n1,2,3\n" * 400
WHOLE = (1000 * VALUES[0] % 8000 + 1000).round()


@pytest.mark.parametrize(
    ("text", "remedy", "values", "fs"),
    [
        (PREAMBLE + TEXT, "--header-row 802", VALUES[0], 4),
        (PREAMBLE + TEXT, "--skip-rows 802", VALUES[0], 4),
        ("time,x,y\n" + PREAMBLE + BODY, "--header-row 1 --skip-rows 802", VALUES[0], 4),
        (TEXT.replace(",", "!"), "--sep !", VALUES[0], 4),
        ("Time,lapse\n" + BODY, "--header-row 0 --time-column 0", VALUES[0], 4),
        (TEXT.replace("time", "Zeit"), "--time-column Zeit", VALUES[0], 4),
        (CLEAN.assign(note=list("ab") * 20).to_csv(index=False), "--channels x,y", VALUES[0], 4),
        (with_cell(20, "time", "4.75"), "--fs 4", VALUES[0], 4),
        (TEXT + "Total,1,2\n", "--fs 4", VALUES[0], 4),
        ("1,5\n2,7\n0,3\n" * 9, "--decimal ,", [1.5, 2.7, 0.3] * 9, 1),
        ("1,5\n2,7\n0,3\n" * 9, "--sep ,", [[1, 5], [2, 7], [0, 3]] * 9, 1),
        (
            pd.DataFrame(WHOLE / 1000, columns=["x", "y"]).to_csv(
                index=False, sep="\t", decimal=",", float_format="%.3f"
            ),
            "--decimal ,",
            WHOLE / 1000,
            1,
        ),
        (
            "date,x\n" + "".join(f"01/{k:02}/2024,{k % 5}.5\n" for k in range(1, 13)),
            "--date-format %m/%d/%Y",
            np.arange(1, 13) % 5 + 0.5,
            1 / 86400,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("--") else "",
)
def test_the_remedy_that_a_message_names_works(fit, capsys, text, remedy, values, fs):
    with pytest.raises(SystemExit):
        fit(text)
    assert remedy.split()[0] in capsys.readouterr().err
    assert_fitted(fit(text, *remedy.split()), [np.array(values, float)], fs)


@pytest.mark.parametrize("option", ["--encoding klingon", "--sep ::", "--header-row -1"])
def test_a_bad_option_is_named(fit, capsys, option):
    with pytest.raises(SystemExit):
        fit(TEXT, *option.split())
    assert option.split()[0] in capsys.readouterr().err


def test_each_row_may_be_a_sample_of_many_channels(fit):
    text = pd.DataFrame(np.hstack(VALUES).T).to_csv(header=False, index=False)
    assert fit(text, "--time-column", "none").recipe.channels == 40


@pytest.mark.parametrize(("kind", "silence"), [("u1", 128), ("i2", 0), ("i4", 0)])
def test_wav(fit, kind, silence):
    half = 2.0 ** (8 * int(kind[1]) - 1)
    levels = (VALUES[0] / 10 * half).round()

    def write(path):
        wavfile.write(path, 8000, (levels + silence).astype(kind))

    assert_fitted(fit(write, name="a.wav"), [levels / half], 8000)
    assert_fitted(fit(write, "--channels", "1", name="a.wav"), [levels[:, 1] / half], 8000)


def test_matlab(fit):
    def mat(**variables):
        return lambda path: savemat(path, variables)

    assert_fitted(fit(mat(x=VALUES[0], Fs=8, note="walk", rpm=1797), name="a.mat"), VALUES[:1], 8)
    assert_fitted(
        fit(mat(run={"t": CLEAN.time.values, "x": VALUES[0]}), name="a.mat"), VALUES[:1], 4
    )
    columns = mat(**{name: column.values for name, column in CLEAN.items()})
    assert fit(columns, name="a.mat").names == ("x", "y")
    assert_fitted(fit(columns, "--channels", "x,y", name="a.mat"), VALUES[:1], 4)

    def version_7_3(path):
        with h5py.File(path, "w", userblock_size=512) as file:
            file["x"], file["fs"] = VALUES[0].T, [[8.0]]
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")

    assert_fitted(fit(version_7_3, name="a.mat"), VALUES[:1], 8)


def test_hdf5(fit):
    def write(path):
        with h5py.File(path, "w") as file:
            file["a/x"], file["a/time"], file["note"] = VALUES[0], CLEAN.time, "walk"
            file["b/x"] = VALUES[1]
            file["b"].attrs["fs"] = 4

    found = fit(write, name="a.h5")
    assert found.names == ("a/x", "b/x")
    assert_fitted(found, VALUES, 4)
    assert_fitted(fit(write, "--key", "/b/x", name="a.h5"), VALUES[1:], 4)


def test_excel(fit, capsys):
    def write(path):
        dated = CLEAN.assign(time=pd.date_range("2024-01-01", periods=40, freq="250ms"))
        with pd.ExcelWriter(path) as book:
            dated.to_excel(book, sheet_name="one", index=False, startrow=2, startcol=1)
            book.sheets["one"]["A1"] = "Pendulum"
            LONG.to_excel(book, sheet_name="many", index=False)
            pd.DataFrame({"notes": ["calm"]}).to_excel(book, sheet_name="notes", index=False)

    with pytest.raises(SystemExit):
        fit(write, name="a.xlsx")
    assert "--key" in capsys.readouterr().err
    found = fit(write, "--key", "one", "--key", "many", name="a.xlsx")
    assert found.names == ("one", "many/007", "many/NA")
    assert_fitted(found, VALUES[[0, 0, 1]], 4)


@pytest.mark.parametrize("suffix", ["wav", "mat", "h5", "xlsx", "parquet", "npy", "npz", "bin"])
@pytest.mark.parametrize("contents", [b"", bytes(range(256)), b"RIFF", b"PK\x03\x04"])
def test_a_damaged_file_is_named(fit, capsys, suffix, contents):
    with pytest.raises(SystemExit):
        fit(contents, name=f"broken.{suffix}")
    assert f"broken.{suffix}" in capsys.readouterr().err


def test_uea_files_with_time_stamps_are_refused(fit, capsys):
    header = "@problemName Made\n@timeStamps true\n@univariate true\n@classLabel true a\n@data\n"
    with pytest.raises(SystemExit):
        fit(header + ",".join(f"({k},{x})" for k, x in enumerate(CLEAN.x)) + ":a\n", name="a.ts")
    assert "@timeStamps" in capsys.readouterr().err


def test_a_folder_gives_its_known_files_or_else_all(tmp_path):
    for name in "a.txt", "b.log", ".hidden":
        (tmp_path / name).write_text(TEXT)
    assert [file.name for file in list_files([tmp_path])] == ["a.txt", "b.log"]
    (tmp_path / "c.csv").write_text(TEXT)
    assert [file.name for file in list_files([tmp_path])] == ["c.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on open files to lower")
def test_more_arrays_than_may_be_open(tmp_path):
    for index in range(300):
        np.save(tmp_path / f"{index}.npy", VALUES[0])
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))"
    command = ["fit", str(tmp_path), "-o", str(tmp_path / "out.npz")]
    assert "300 systems" in run_python(f"{limit}; from sgot.cli import main; main({command})")


def read(path, **reading):
    return read_series([path], FileOptions(reading))


def flips(path, places):
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for place in places:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        yield


def test_a_damaged_npz_of_recordings_is_read_right_or_refused(tmp_path):
    path, x = tmp_path / "data.npz", np.random.default_rng(0).standard_normal(3000)
    np.savez(path, x=x, fs=4.0)
    for _ in flips(path, [*range(200), *range(-330, 0)]):
        try:
            (series,) = read(path).values()
        except ValueError as error:
            message = str(error)
        else:
            message = str(path)
            assert series.rate == 4
            assert_array_equal(series.trials[0][:, 0], x)
        assert str(path) in message


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("data.npy", lambda path: np.save(path, VALUES[0])),
        ("data.wav", lambda path: wavfile.write(path, 4, (100 * VALUES[0]).astype(np.int16))),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header_names_its_file(tmp_path, name, write):
    write(path := tmp_path / name)
    messages = []
    for _ in flips(path, [*range(80)] * 3):
        try:
            read(path)
        except ValueError as error:
            messages.append(str(error))
    assert messages
    assert all(name in message for message in messages)


@pytest.mark.parametrize("shape", [(-1, 1), (1, -1)])
def test_times_may_be_a_single_row_or_column(fit, shape):
    times = CLEAN["time"].to_numpy().reshape(shape)
    found = fit(lambda path: np.savez(path, t=times, x=VALUES[0]), name="data.npz")
    assert_fitted(found, [VALUES[0]], 4)


def test_channels_in_a_struct_keep_its_times(fit):
    run = {name: column.to_numpy() for name, column in CLEAN.items()}
    found = fit(lambda path: savemat(path, {"run": run}), "--channels", "run/x,run/y", name="a.mat")
    assert_fitted(found, [VALUES[0]], 4)


def test_a_misspelt_vector_is_not_ignored(tmp_path):
    np.savez(path := tmp_path / "data.npz", x=CLEAN["x"], y=CLEAN["y"])
    with pytest.raises(ValueError, match="no vector 'z'"):
        read(path, channels=["x", "z"])


def test_stacked_values_take_times_and_channels(fit):
    arrays = {"values": np.vstack(VALUES), "lengths": [40, 40], "time": LONG["time"]}
    found = fit(lambda path: np.savez(path, **arrays), "--channels", "1", name="data.npz")
    assert_fitted(found, VALUES[:, :, 1:], 4)


@pytest.mark.filterwarnings("error")
def test_a_separator_outside_ascii(fit):
    assert_fitted(fit(TEXT.replace(",", "¦"), "--sep", "¦"), [VALUES[0]], 4)


def test_units_stay_with_their_names_between_spaces(fit):
    rows = CLEAN.assign(time=1000 * CLEAN["time"]).to_csv(index=False, header=False, sep=" ")
    found = fit("# Time (ms)  x (V)  y [V]\n" + rows)
    assert found.recipe.channel_names == ("x(V)", "y[V]")
    assert_fitted(found, [VALUES[0]], 4)


def test_a_saved_pandas_series(fit):
    assert_fitted(fit(pd.Series(VALUES[0, :, 0]).to_csv()), [VALUES[0, :, 0]], 1)


@pytest.mark.parametrize(
    "option", [("--sep", "\n"), ("--encoding", "hex"), ("--date-format", "%Y-%m-%d %H:%m")]
)
def test_unusable_text_options_are_one_line(fit, capsys, option):
    with pytest.raises(SystemExit):
        fit(TEXT, *option)
    assert option[0] in capsys.readouterr().err
