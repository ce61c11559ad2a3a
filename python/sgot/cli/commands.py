"""The subcommands. Each imports its optional libraries only when it runs."""

import contextlib
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import sgot as library
from sgot._distance.options import GRASSMANN_METRICS
from sgot.cli.changes import changes
from sgot.cli.files import writers
from sgot.cli.fitting import fit, modes
from sgot.cli.matching import match
from sgot.cli.shared import COUNT, INPUT, OUTPUT, check_output, running_options, summary

_NAMES_SHOWN = 5
# Dask waits 30 seconds by default, which is long for a mistyped address.
_CONNECT_SECONDS = 10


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


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sgot")
def sgot() -> None:
    """Distances between dynamical systems: Spectral-Grassmann optimal transport."""


sgot.add_command(fit)
sgot.add_command(modes)
sgot.add_command(match)
sgot.add_command(changes)


@sgot.command()
@click.argument("spectra", type=INPUT)
@click.argument("other", type=INPUT, required=False)
@click.option("-o", "--output", required=True, type=OUTPUT, help="A .npy, .csv or .zarr path.")
@click.option("--dtype", type=click.Choice(["float64", "float32"]), default="float64")
@click.option(
    "--precision",
    type=click.Choice(["double", "single"]),
    default="double",
    help="Single is up to twice as fast, with errors below 1e-5.",
)
@click.option("--condensed", is_flag=True, help="For .npy: the upper triangle, in SciPy's order.")
@click.option("--block", type=COUNT, help="For .zarr: the side of a block.")
@click.option("--scheduler", metavar="ADDRESS", help="For .zarr: run on this Dask cluster.")
@_metric_options
@running_options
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
    kind = check_output(output, (".npy", ".csv", ".zarr"), [spectra, other])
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
        writers.write_array(
            output,
            shape,
            options["dtype"],
            lambda array: library.pairwise(x, y, out=array, condensed=condensed, **options),
        )
    else:
        with writers.text_file(output) as file:
            writers.write_matrix(file, library.pairwise(x, y, **options), x, columns)
    click.echo(f"{output}: {' x '.join(f'{size:,}' for size in shape)} distances")


def _connect(scheduler: str | None) -> contextlib.AbstractContextManager[Any]:
    if scheduler is None:
        return contextlib.nullcontext()
    from distributed import Client

    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS)
    except ValueError as error:
        raise ValueError(f"--scheduler {scheduler} is not an address: {error}") from None


@sgot.command()
@click.argument("queries", type=INPUT)
@click.argument("database", type=INPUT, required=False)
@click.option("-k", type=COUNT, default=1, help="Neighbours for each query.")
@click.option("-o", "--output", type=OUTPUT, help="A .csv file. Default: standard output.")
@click.option(
    "--exact/--approximate", default=True, help="Approximate search is faster on large collections."
)
@click.option(
    "--random-state", type=click.IntRange(min=0), default=0, help="The seed for --approximate."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run an exact search on this Dask cluster.")
@_metric_options
@running_options
def nearest(
    queries: Path, database: Path | None, output: Path | None, scheduler: str | None, **options: Any
) -> None:
    """List each query's nearest members of DATABASE, or of the other QUERIES, as CSV."""
    if output is not None:
        check_output(output, (".csv",), [queries, database])
    if scheduler and not options["exact"]:
        raise ValueError("--approximate runs on one machine; omit --scheduler")
    x, y = library.load(queries), None if database is None else library.load(database)
    with _connect(scheduler) as client:
        found = library.nearest(x, y, client=client, **options)
    if not options["exact"]:
        click.echo(f"recall on a sample: {found.recall:.3f}", err=True)
    with (
        contextlib.nullcontext(sys.stdout) if output is None else writers.text_file(output) as file
    ):
        writers.write_neighbours(file, *found, x, x if y is None else y)


@sgot.command()
@click.argument("spectra", type=INPUT, required=False)
def info(spectra: Path | None) -> None:
    """Describe a file of spectra or, without one, this installation."""
    if spectra is None:
        library.show_config()
        return
    loaded = library.load(spectra)
    click.echo(summary(loaded))
    if loaded.names:
        more = ", ..." if len(loaded) > _NAMES_SHOWN else ""
        click.echo(f"names: {', '.join(map(repr, loaded.names[:_NAMES_SHOWN]))}{more}")
    if len(loaded):
        click.echo(f"first: {loaded[0]!r}")


@sgot.command()
def demo() -> None:
    """Generate oscillators, fit them, and compare every pair."""
    from sgot.cli.demo import run

    run()
