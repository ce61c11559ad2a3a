"""The subcommands. Each imports its optional libraries only when it runs."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

import sgot as library
from sgot._files import writers
from sgot._options import GRASSMANN_METRICS

_INPUT = click.Path(exists=True, path_type=Path)
_OUTPUT = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)
_NAMES_SHOWN = 5


def _running_options(command: Callable[..., None]) -> Callable[..., None]:
    threads = click.option("--threads", type=_COUNT, help="Default: all usable processors.")
    progress = click.option(
        "--progress/--no-progress", default=None, help="Default: on long work at a terminal."
    )
    return threads(progress(command))


def _metric_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--eta", type=float, help="Weight of eigenvalues against subspaces, 0 to 1."),
        click.option("--p", type=float, default=1.0, help="Exponent of the transport cost."),
        click.option("--q", type=float, default=1.0, help="Exponent that joins the two terms."),
        click.option("--grassmann", type=click.Choice(list(GRASSMANN_METRICS)), default="chordal"),
        click.option(
            "--eigen-scaling", type=(float, float), help="Factors for real and imaginary parts."
        ),
        click.option("--solver", type=click.Choice(["auto", "pot"]), default="auto"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _check_output(output: Path, suffixes: tuple[str, ...], inputs: Iterable[Path | None]) -> str:
    """Objects before any work is done, and gives the suffix."""
    if output.suffix.lower() not in suffixes:
        raise ValueError(f"the output {output} must end in {' or '.join(suffixes)}")
    if not output.absolute().parent.is_dir():
        raise ValueError(f"cannot write {output}: its folder does not exist")
    if output.exists() and any(path and path.samefile(output) for path in inputs):
        raise ValueError(f"the output {output} is also an input")
    return output.suffix.lower()


def _summary(spectra: library.Spectra) -> str:
    channels = spectra.recipe and spectra.recipe.channel_names
    return repr(spectra) + (f"\nchannels: {', '.join(map(repr, channels))}" if channels else "")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sgot")
def sgot() -> None:
    """Distances between dynamical systems: Spectral-Grassmann optimal transport."""


@sgot.command()
@click.argument("inputs", nargs=-1, required=True, type=_INPUT)
@click.option("-o", "--output", required=True, type=_OUTPUT, help="The .npz file to write.")
@click.option("--fs", type=float, help="Sampling rate. Default: from the time column, or 1.")
@click.option("--window", type=_COUNT, help="Samples in a state.")
@click.option("--stride", type=_COUNT, help="Samples between a state's taps.")
@click.option("--rank", type=_COUNT, help="Most modes to fit.")
@click.option("--ridge", type=float, help="As a share of the data's energy.")
@click.option("--features", type=click.Choice(["gaussian"]), help="For nonlinear systems.")
@click.option("--like", type=_INPUT, help="Fit exactly as these spectra were fitted.")
@click.option("--id-column", help="Column that names the series, or 'none'.")
@click.option("--time-column", help="Column of times, or 'none'.")
@click.option("--channels", help="Columns to use, separated by commas.")
@click.option(
    "--time-axis", type=int, help="For arrays: -2 (time, channels) or -1 (channels, time)."
)
@click.option(
    "--key", "keys", multiple=True, help="Array to use from an .npz file; may be repeated."
)
@click.option("--encoding", default="utf-8-sig", help="Of CSV and TSV files. Default: UTF-8.")
@_running_options
def fit(
    inputs: tuple[Path, ...],
    output: Path,
    like: Path | None,
    id_column: str | None,
    time_column: str | None,
    channels: str | None,
    time_axis: int | None,
    keys: tuple[str, ...],
    encoding: str,
    **options: Any,
) -> None:
    """Fit a spectrum to each series in files or folders.

    INPUTS are .npy, .npz, .csv, .tsv, .parquet or UEA .ts files.
    """
    from sgot._files.columns import Roles
    from sgot._files.readers import Reading, list_files, read_series

    files = list_files(inputs)
    _check_output(output, (".npz",), [*files, like])
    template = None if like is None else library.load(like)
    chosen = None if channels is None else tuple(name.strip() for name in channels.split(","))
    reading = Reading(Roles(id_column, time_column, chosen), time_axis, keys, encoding)
    series = read_series(files, reading)
    spectra = library.fit_many(series, like=template, time_axis=-2, **options)
    spectra.save(output)
    click.echo(f"{output}: {_summary(spectra)}")


@sgot.command()
@click.argument("spectra", type=_INPUT)
@click.argument("other", type=_INPUT, required=False)
@click.option("-o", "--output", required=True, type=_OUTPUT, help="A .npy, .csv or .zarr path.")
@click.option("--dtype", type=click.Choice(["float64", "float32"]), default="float64")
@click.option("--condensed", is_flag=True, help="For .npy: the upper triangle, in SciPy's order.")
@click.option("--block", type=_COUNT, help="For .zarr: the side of a block.")
@click.option("--scheduler", metavar="ADDRESS", help="For .zarr: run on this Dask cluster.")
@_metric_options
@_running_options
def pairwise(
    spectra: Path,
    other: Path | None,
    output: Path,
    condensed: bool,
    block: int | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Write the distances within SPECTRA, or between them and OTHER.

    A .zarr job that was interrupted is finished by running the same command again.
    """
    kind = _check_output(output, (".npy", ".csv", ".zarr"), [spectra, other])
    if kind != ".zarr" and (block or scheduler):
        raise ValueError("--block and --scheduler need a .zarr output")
    if condensed and (kind != ".npy" or other):
        raise ValueError("--condensed needs one input and a .npy output")
    x, y = library.load(spectra), None if other is None else library.load(other)
    columns = x if y is None else y
    shape = (math.comb(len(x), 2),) if condensed else (len(x), len(columns))
    if kind == ".zarr":
        with _connect(scheduler) as client:
            options |= {"block": block} if block else {}
            library.pairwise_to_zarr(x, y, path=output, client=client, **options)
    elif kind == ".npy":
        with writers.array_file(output, shape, options["dtype"]) as array:
            library.pairwise(x, y, out=array, condensed=condensed, **options)
    else:
        with writers.text_file(output) as file:
            writers.write_matrix(file, library.pairwise(x, y, **options), x, columns)
    click.echo(f"{output}: {' x '.join(f'{size:,}' for size in shape)} distances")


def _connect(scheduler: str | None) -> contextlib.AbstractContextManager[Any]:
    if scheduler is None:
        return contextlib.nullcontext()
    from distributed import Client

    return Client(scheduler, timeout=10)


@sgot.command()
@click.argument("queries", type=_INPUT)
@click.argument("database", type=_INPUT, required=False)
@click.option("-k", type=_COUNT, default=1, help="Neighbours for each query.")
@click.option("-o", "--output", type=_OUTPUT, help="A .csv file. Default: standard output.")
@_metric_options
@_running_options
def nearest(queries: Path, database: Path | None, output: Path | None, **options: Any) -> None:
    """List each query's nearest members of DATABASE, or of the other QUERIES, as CSV."""
    if output is not None:
        _check_output(output, (".csv",), [queries, database])
    x, y = library.load(queries), None if database is None else library.load(database)
    found = library.nearest(x, y, **options)
    with (
        contextlib.nullcontext(sys.stdout) if output is None else writers.text_file(output) as file
    ):
        writers.write_neighbours(file, *found, x, x if y is None else y)


@sgot.command()
@click.argument("spectra", type=_INPUT, required=False)
def info(spectra: Path | None) -> None:
    """Describe a file of spectra or, without one, this installation."""
    if spectra is None:
        library.show_config()
        return
    loaded = library.load(spectra)
    click.echo(_summary(loaded))
    if loaded.names:
        more = ", ..." * (len(loaded) > _NAMES_SHOWN)
        click.echo(f"names: {', '.join(map(repr, loaded.names[:_NAMES_SHOWN]))}{more}")
    if len(loaded):
        click.echo(f"first: {loaded[0]!r}")


@sgot.command()
def demo() -> None:
    """Generate oscillators, fit them, and compare every pair."""
    from sgot.cli.demo import run

    run()
