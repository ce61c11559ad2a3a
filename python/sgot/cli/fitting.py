"""The commands that fit recordings."""

from pathlib import Path
from typing import Any

import click

import sgot as library
from sgot.cli.inputs import find_files, read_files, reading_options
from sgot.cli.shared import COUNT, INPUT, OUTPUT, check_output, running_options, summary


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=INPUT)
@click.option("-o", "--output", required=True, type=OUTPUT, help="The .npz file to write.")
@click.option("--fs", type=float, help="Sampling rate. Default: from the time column, or 1.")
@click.option("--window", type=COUNT, help="Samples in a state.")
@click.option("--stride", type=COUNT, help="Samples between a state's taps.")
@click.option("--rank", type=COUNT, help="Most modes to fit.")
@click.option("--ridge", type=float, help="As a share of the data's energy.")
@click.option("--features", type=click.Choice(["gaussian"]), help="For nonlinear systems.")
@click.option("--like", type=INPUT, help="Fit exactly as these spectra were fitted.")
@reading_options
@running_options
def fit(inputs: tuple[Path, ...], output: Path, like: Path | None, **options: Any) -> None:
    """Fit a spectrum to each series in files or folders.

    INPUTS are .npy, .npz, .csv, .tsv, .parquet or UEA .ts files.
    """
    files = find_files(inputs)
    check_output(output, (".npz",), [*files, like])
    template = None if like is None else library.load(like)
    series, keywords = read_files(files, options)
    spectra = library.fit_many(series, like=template, **keywords)
    spectra.save(output)
    click.echo(f"{output}: {summary(spectra)}")
