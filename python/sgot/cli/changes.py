"""The command that finds where recordings change."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import click

import sgot as library
from sgot._analysis.changes.change_points import changes_of
from sgot._recordings.recordings import read_one
from sgot._recordings.resampling import choose_rates
from sgot._support.aliases import Array
from sgot._support.atomic import replacing
from sgot._support.tables import format_cell, format_table
from sgot.cli.inputs import find_files, read_files, reading_options
from sgot.cli.shared import COUNT, INPUT, OUTPUT, check_output

_PICTURES = ".png", ".pdf", ".svg"
_MOST_PANELS = 12
_PANEL_INCHES, _DOTS_PER_INCH = (7, 3), 200
# A plotted window is this part of its record, but long enough to show a mode.
_WINDOWS_END_TO_END, _SHORTEST_WINDOW, _HOPS_IN_A_WINDOW = 12, 100, 8


class _Result(NamedTuple):
    name: str
    series: Any
    rate: float
    longest_trial: int
    changes: Array


@click.command()
@click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=INPUT)
@click.option("--count", type=COUNT, help="The number of changes, if it is known.")
@click.option("--fs", type=float, help="Sampling rate. Default: from the times, or 1.")
@click.option("--plot", type=OUTPUT, help="Save the modes over time as .png, .pdf or .svg.")
@click.option("--segment", type=COUNT, metavar="LENGTH", help="Samples in a window of the plot.")
@reading_options
@click.option("--threads", type=COUNT, help="Default: all usable processors.")
def changes(
    paths: tuple[Path, ...],
    count: int | None,
    plot: Path | None,
    segment: int | None,
    threads: int | None,
    **options: Any,
) -> None:
    """Print where each series changes: the first sample after it, from 0, and its time.

    An INPUT is any file or folder that `sgot fit` takes. Times count from a series' first sample.
    """
    files = find_files(paths)
    if plot is not None:
        check_output(plot, _PICTURES, files)
        library.plot  # noqa: B018 (a missing matplotlib should stop the command before its work)
    elif segment is not None:
        raise ValueError("--segment sets the windows of the plot, so it needs --plot")
    named, keywords = read_files(files, options)
    if plot is not None and len(named) > _MOST_PANELS:
        raise ValueError(f"--plot shows at most {_MOST_PANELS} series, but there are {len(named)}")
    results = [_examine(name, series, keywords, count, threads) for name, series in named.items()]
    click.echo(_report(results))
    if plot is not None:
        _save_plot(plot, results, segment, threads)


def _examine(
    name: str, series: Any, keywords: Any, count: int | None, threads: int | None
) -> _Result:
    recordings = read_one(name, series, keywords)
    rate = float(choose_rates(recordings, keywords["fs"], None)[0])
    if len(recordings.trials) > 1:
        click.echo(
            f"Warning: {format_cell(name)} comes in {len(recordings.trials)} pieces; samples and "
            "times count them end to end, without the gaps between",
            err=True,
        )
    found = changes_of(recordings, count, threads)
    return _Result(name, series, rate, int(recordings.longest()[0]), found)


def _report(results: list[_Result]) -> str:
    rows = [(result, int(sample)) for result in results for sample in result.changes]
    columns: dict[str, list[Any]] = {
        "series": [result.name for result, _ in rows],
        "sample": [sample for _, sample in rows],
        "time": [f"{sample / result.rate:.10g}" for result, sample in rows],
    }
    lines = [format_table(columns, len(rows))] if rows else []
    lines += [f"{format_cell(each.name)}: no change" for each in results if not len(each.changes)]
    return "\n".join(lines)


def _save_plot(
    path: Path, results: list[_Result], segment: int | None, threads: int | None
) -> None:
    from matplotlib.figure import Figure

    width, height = _PANEL_INCHES
    figure = Figure(figsize=(width, height * len(results)), layout="constrained")
    for place, result in enumerate(results, start=1):
        usual = max(_SHORTEST_WINDOW, result.longest_trial // _WINDOWS_END_TO_END)
        length = segment or min(usual, result.longest_trial)
        hop = max(1, length // _HOPS_IN_A_WINDOW)
        # A window that cannot be fitted shows as a blank in the picture.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            windows = library.fit_windows(
                result.series, length=length, hop=hop, fs=result.rate, threads=threads
            )
        ax = figure.add_subplot(len(results), 1, place)
        library.plot.modes_over_time(windows, result.changes, ax=ax, length=length)
        ax.set_title(format_cell(result.name), loc="left", parse_math=False)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
