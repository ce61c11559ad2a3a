"""Data frames, xarray and MNE objects, in `fit`, `fit_many` and the estimators."""

import mne
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from sgot._recordings.recordings import read_many, read_one
from sgot.sklearn import SGOTClassifier, SGOTKMeans, SpectrumTransformer

STACK = np.random.default_rng(0).standard_normal((4, 100, 6)).cumsum(axis=1)
TIMES = np.arange(100) / 50
DATES = pd.date_range("2024-03-31 00:59:59", periods=100, freq="20ms")
NAMES = "w", "b", "y", "a"
FRAME = pd.DataFrame({"time": TIMES, "u": STACK[0, :, 0], "v": STACK[0, :, 1]})
LONG = pd.concat(
    [FRAME.assign(id=name, u=x[:, 0], v=x[:, 1]) for name, x in zip(NAMES, STACK, strict=True)],
    ignore_index=True,
)
LIBRARIES = {
    "pandas": lambda frame: frame,
    "pandas on Arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "Arrow": pa.table,
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def assert_same(first, second):
    assert sgot.paired(first, second).max() < 1e-12


def assert_read(recordings, values, rate):
    assert_array_equal(np.array(recordings.trials), values)
    assert_array_equal(recordings.rates, rate)


def test_frames_give_their_rate_and_align_by_name():
    frames = {
        name: pd.DataFrame(x, columns=list("abcdef")) for name, x in zip("wxyz", STACK, strict=True)
    }
    for name in "wx":
        frames[name].index = pd.date_range("2020-01-01", periods=100, freq="20ms")
    frames["y"] = frames["y"].iloc[:, ::-1].assign(time=np.arange(100) / 50)
    frames["z"].insert(0, "Time (ms)", 20 * np.arange(100))
    X = sgot.fit_many(frames)
    assert (X.names, X.dt) == (("w", "x", "y", "z"), 0.02)
    assert_same(X, sgot.fit_many(STACK, fs=50))
    with pytest.raises(ValueError, match="has the channels"):
        sgot.fit(frames["w"].rename(columns={"a": "other"}), like=X)


def stamped(rate, length, **columns):
    times = (np.arange(length) / rate).round(3)
    return pd.DataFrame({"time": times, "x": np.sin(0.3 * np.arange(length)), **columns})


def test_rounded_stamps_of_one_rate_are_not_resampled():
    X = sgot.fit_many([stamped(128, 100), stamped(128, 1280)], window=80)
    assert X.dt == 1 / 128
    assert sgot.fit(stamped(128, 100).assign(id="a").set_index(["id", "time"])).dt == 1 / 128
    with pytest.raises(ValueError, match="rate of 64, but the spectrum steps at 128"):
        X[0].prediction_error(stamped(64, 200))


def test_the_coarsest_channel_sets_the_rounding():
    assert sgot.fit(stamped(50, 200, y=np.cos(0.3 * np.arange(200)).astype("f4"))).rank == 2


@every_library
@pytest.mark.parametrize(
    "times",
    [
        TIMES,
        DATES,
        DATES.tz_localize("UTC").tz_convert("Europe/Paris"),
        DATES - DATES[0],
        DATES.astype(str),
    ],
)
def test_every_library_gives_its_times(convert, times):
    recordings = read_one("x", convert(FRAME.assign(time=times)), {})
    assert_read(recordings, STACK[:1, :, :2], 50)
    assert recordings.channel_names == ("u", "v")


@every_library
def test_columns_are_matched_by_name_and_keep_their_spelling(convert):
    other = FRAME[["v", "time", "u"]].rename(columns={"u": "left  ARM"})
    recordings = read_many(
        "x", [convert(FRAME.rename(columns={"u": "Left arm"})), convert(other)], {}
    )
    assert_read(recordings, STACK[[0, 0], :, :2], 50)
    assert recordings.channel_names == ("Left arm", "v")


@every_library
def test_nulls_are_missing_samples(convert):
    frame = FRAME.assign(v=pd.array([3, None, *range(98, 0, -1)], "Int64"))
    assert_array_equal(read_one("x", convert(frame), {}).trials[0][:3, 1], [3, np.nan, 98])


@every_library
@pytest.mark.parametrize(
    "table", [LONG, LONG.sort_values("time", kind="stable", ignore_index=True)]
)
def test_long_tables(convert, table):
    spectra = sgot.fit_many(convert(table))
    assert spectra.names == NAMES
    assert_same(spectra, sgot.fit_many(STACK[:, :, :2], fs=50))
    renamed = convert(table.rename(columns={"id": "bird", "time": "Zeit"}))
    chosen = sgot.fit_many(renamed, id_column="bird", time_column="zeit", channels=["v"])
    assert_same(chosen, sgot.fit_many(STACK[:, :, 1], fs=50))


def test_a_structured_array_is_a_table():
    assert_read(read_one("x", np.asarray(FRAME.to_records(index=False)), {}), STACK[:1, :, :2], 50)


STEPS = LONG.drop(columns="time").assign(step=LONG.index % 100)


@pytest.mark.parametrize(
    ("panel", "rate"),
    [
        (LONG.set_index(["id", "time"]), 50),
        (LONG.set_index(["time", "id"]), 50),
        (LONG.set_index("id"), 50),
        (LONG.astype({"id": "category"}), 50),
        (STEPS.set_index(["id", "step"]), np.nan),
        (STEPS.set_index(["step", "id"]), np.nan),
        (STEPS.set_index(["id", "step"]).rename_axis([None, None]), np.nan),
    ],
)
def test_panels(panel, rate):
    recordings = read_many("x", panel, {})
    assert_read(recordings, STACK[:, :, :2], rate)
    assert tuple(recordings.names) == NAMES
    with pytest.raises(ValueError, match=r"holds 4 series.*fit_many.*trials=True"):
        sgot.fit(panel)
    assert_read(read_one("x", panel, {"trials": True}), STACK[:, :, :2], rate)


def test_one_frame_is_not_many_series():
    with pytest.raises(TypeError, match="one DataFrame without ids"):
        sgot.fit_many(FRAME)
    assert len(sgot.fit_many(pd.DataFrame(STACK[:, :, 0]).to_numpy())) == 4
    assert len(sgot.fit_many(pd.Series(list(STACK)))) == 4


@pytest.mark.parametrize("X", [STEPS.set_index(["id", "step"]), pl.from_pandas(STEPS)])
def test_estimators_take_panels(X):
    plain, labels = STACK[:, :, :2], [0, 1, 0, 1]
    assert_same(SpectrumTransformer().fit_transform(X), sgot.fit_many(plain))
    for estimator, method in (SGOTKMeans(2), "transform"), (SGOTClassifier(), "decision_function"):
        found, expected = (getattr(estimator.fit(x, labels), method)(x) for x in (X, plain))
        assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "method"), [(SGOTKMeans(2), "transform"), (SGOTClassifier(), "decision_function")]
)
def test_estimators_name_columns(estimator, method):
    X, plain, labels = STEPS.rename(columns={"id": "bird"}), STACK[:, :, 0], [0, 1, 0, 1]
    expected = getattr(estimator.fit(plain, labels), method)(plain)
    estimator.set_params(id_column="bird", channels=["u"])
    assert_allclose(getattr(estimator.fit(X, labels), method)(X), expected, atol=1e-9)


def test_the_transformer_names_columns_and_still_takes_a_row_for_each_series():
    transformer = SpectrumTransformer(id_column="bird", channels=["u"])
    found = transformer.fit_transform(LONG.rename(columns={"id": "bird"}))
    assert_same(found, sgot.fit_many(STACK[:, :, 0], fs=50))
    rows = SpectrumTransformer().fit_transform(pd.DataFrame(STACK[:, :, 0]))
    assert_same(rows, sgot.fit_many(STACK[:, :, 0]))


def test_the_classifier_takes_missing_samples():
    random = np.random.default_rng(0)
    phases = np.outer([0.3, 0.6] * 10, np.arange(200)) + random.uniform(0, 6, (20, 1))
    series = np.stack([np.sin(phases), np.cos(2 * phases)], axis=2)
    series[random.random(series.shape) < 0.05] = np.nan
    series[::3, 90:120] = np.nan
    series[1, 10::12] = series[1, 11::12] = series[1, 12::12] = np.nan
    assert SGOTClassifier().fit(series[:10], [0, 1] * 5).score(series[10:], [0, 1] * 5) == 1
    series[4, :, 1] = np.nan
    with pytest.raises(ValueError, match=r"X\[4\] has only NaN in channel 1"):
        SGOTClassifier().fit(series, [0, 1] * 10)


@pytest.mark.parametrize(
    "column",
    [
        {"seconds_elapsed": TIMES + 0.003},
        {"timestamp": 1_760_000_000_000 + 20 * np.arange(100)},
        {"host_time": np.floor(7 * TIMES)},
        {"uptime": 1000 * TIMES + 5123.5},
        {"packet": 900 + np.arange(100)},
        {"received": DATES},
        {"date": "2024-03-31"},
        {"date": 45382},
    ],
)
@pytest.mark.parametrize("options", [{}, {"time_column": "time"}])
def test_a_second_clock_is_never_a_channel(column, options):
    assert_read(read_one("x", FRAME.assign(**column), options), STACK[:1, :, :2], 50)


def test_a_clock_of_unknown_name_must_be_named():
    frame = FRAME.rename(columns={"time": "Time (hr)"})
    with pytest.raises(ValueError, match=r"time_column='Time \(hr\)'"):
        sgot.fit(frame)
    assert_read(read_one("x", frame, {"time_column": "Time (hr)"}), STACK[:1, :, :2], 50)


def test_the_parts_of_a_date_are_not_channels():
    days = pd.bdate_range("2023-11-01", periods=100)
    frame = FRAME.drop(columns="time").assign(year=days.year, month=days.month, day=days.day)
    assert_read(read_one("x", frame, {}), STACK[:1, :, :2], np.nan)


def test_a_duration_beside_a_time_index_is_a_channel():
    frame = FRAME.drop(columns="time").rename(columns={"v": "seconds"}).set_axis(DATES)
    assert_read(read_one("x", frame, {}), STACK[:1, :, :2], 50)


def test_clocks_that_disagree():
    frame = FRAME.assign(elapsed=3 * TIMES)
    with pytest.raises(ValueError, match=r"disagree.*time_column="):
        sgot.fit(frame)
    assert_read(read_one("x", frame, {"time_column": "time"}), STACK[:1, :, :2], 50)
    assert_read(read_one("x", frame, {"time_column": "none"}), STACK[:1, :, :2], np.nan)


def test_a_temperature_is_not_a_time():
    falling, rising = np.linspace(30, 0, 100), np.linspace(20, 22, 100)
    untimed = FRAME.drop(columns="time")
    for frame, options in [
        (untimed.assign(T=falling), {}),
        (untimed.assign(T_min=STACK[1, :, 0]), {}),
        (FRAME.assign(T=rising), {}),
        (untimed.assign(T=rising), {"time_column": "none"}),
    ]:
        assert_array_equal(read_one("x", frame, options).trials[0], frame.iloc[:, -3:])
    with pytest.raises(ValueError, match=r"'T' rises in even steps.*time_column='none'"):
        sgot.fit(untimed.assign(T=rising))


def test_each_column_keeps_its_precision():
    fine = 1e9 + np.sin(0.3 * np.arange(100))
    recordings = read_one("x", FRAME.astype({"u": "f4"}).assign(v=fine), {})
    assert_array_equal(recordings.trials[0][:, 1], fine)
    assert recordings.roundings[0] * 1e9 < 1e-5


CUBE = xr.DataArray(
    STACK,
    {"station": list(NAMES), "time": DATES, "channel": list("abcdef")},
    ("station", "time", "channel"),
)


@pytest.mark.parametrize(
    "data",
    [
        CUBE,
        CUBE.transpose("channel", "time", "station"),
        CUBE.to_dataset("channel"),
        CUBE.assign_coords(time=("time", 20 * np.arange(100), {"units": "ms"})),
    ],
)
def test_xarray_is_read_by_its_labels(data):
    recordings = read_many("x", data, {})
    assert_read(recordings, STACK, 50)
    assert (tuple(recordings.names), recordings.channel_names) == (NAMES, tuple("abcdef"))
    assert_read(read_many("x", data, {"channels": ["c", "a"]}), STACK[:, :, [2, 0]], 50)


def test_stations_are_channels_of_one_system_or_a_series_each():
    stations = CUBE.sel(channel="a")
    assert_read(read_one("x", stations, {}), [STACK[:, :, 0].T], 50)
    assert_read(read_many("x", stations, {}), STACK[:, :, :1], 50)
    assert_read(read_one("x", [CUBE[0], CUBE[1]], {}), STACK[:2], 50)
    assert_read(read_many("x", xr.DataArray(STACK), {}), STACK, np.nan)


def test_dimensions_can_be_named():
    field = (
        CUBE.rename(time="Zeit", channel="depth").assign_coords(Zeit=TIMES).transpose("Zeit", ...)
    )
    with pytest.raises(ValueError, match="id_column="):
        sgot.fit_many(field, time_column="Zeit")
    assert_read(read_many("x", field, {"time_column": "Zeit", "id_column": "station"}), STACK, 50)
    assert read_one("x", field, {"time_column": "Zeit", "id_column": "none"}).channels == 24


def test_mne_brings_its_rate_and_names():
    info = mne.create_info(["Fz", "Cz", "Pz", "Oz", "T7", "STI"], 50, ["eeg"] * 5 + ["stim"])
    info["bads"] = ["T7"]
    raw = mne.io.RawArray(STACK[0].T, info, verbose=False)
    assert sgot.fit(raw).recipe.channel_names == ("Fz", "Cz", "Pz", "Oz")
    assert_read(read_many("x", [raw, raw], {"channels": ["t7"]}), STACK[[0, 0], :, 4:5], 50)
    epochs = mne.EpochsArray(STACK.swapaxes(1, 2), info, verbose=False)
    assert_same(sgot.fit_many(epochs), sgot.fit_many(STACK[:, :, :4], fs=50))
    assert_same([sgot.fit(epochs)], [sgot.fit(STACK[:, :, :4], fs=50)])
    raw.set_annotations(mne.Annotations([1], [0.2], ["BAD_blink"]))
    assert_array_equal(
        np.flatnonzero(np.isnan(read_one("x", raw, {}).trials[0][:, 0])), range(50, 60)
    )
