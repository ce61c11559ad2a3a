"""The commands that fit recordings."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import sgot as library
from sgot._estimation.forcing import with_input_channels
from sgot._estimation.windows import fit_windows_of_many
from sgot._spectrum.recipe import METHODS
from sgot.cli.inputs import find_files, read_files, reading_options
from sgot.cli.shared import (
    COUNT,
    INPUT,
    OUTPUT,
    check_output,
    refuse_fit_options,
    running_options,
    summary,
)


def _channels(_context: object, _option: object, value: str | None) -> list[int | str] | None:
    if value is None:
        return None
    names = [name.strip() for name in value.split(",")]
    return [int(name) if name.isdecimal() else name for name in names]


def _fit_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=INPUT),
        click.option("--fs", type=float, help="Sampling rate. Default: from the times, or 1."),
        click.option("--method", type=click.Choice(METHODS), help="Default: auto."),
        click.option(
            "--inputs",
            callback=_channels,
            help="Channels of measured forcing: names, or numbers from 0, separated by commas.",
        ),
        click.option(
            "--band", type=(float, float), metavar="LOW HIGH", help="Keep these frequencies."
        ),
        click.option("--scale", flag_value=True, default=None, help="Count all units alike."),
        click.option(
            "--unaligned",
            "aligned",
            flag_value=False,
            default=None,
            help="The series share no coordinates, and may have any numbers of channels.",
        ),
        click.option("--errors", is_flag=True, help="Estimate standard errors."),
        click.option("--rank", type=COUNT, help="Most eigenvalues to keep; an oscillation has 2."),
        click.option("--window", type=COUNT, help="Samples that an eigenvector spans."),
        click.option("--stride", type=COUNT, help="Samples between a window's taps."),
        click.option("--ridge", type=float, help="Steadies the left vectors."),
        click.option("--features", type=click.Choice(["gaussian"]), help="For nonlinear systems."),
        click.option(
            "--segment", type=COUNT, metavar="LENGTH", help="Fit each window of this many samples."
        ),
        click.option(
            "--hop", type=COUNT, metavar="N", help="Samples between windows. Default: LENGTH / 2."
        ),
        click.option("--like", type=INPUT, help="Fit exactly as these spectra were fitted."),
    ]
    command = reading_options(running_options(command))
    for option in reversed(options):
        command = option(command)
    return command


def _fit_files(
    files: Sequence[Path], like: Path | None, segment: int | None, hop: int | None, **options: Any
) -> library.Spectra:
    if segment is None and hop is not None:
        raise ValueError("--hop is the step between windows, so it needs --segment LENGTH")
    template = None if like is None else library.load(like)
    series, keywords = read_files(files, dict(with_input_channels(options, options["inputs"])))
    if segment is None:
        return library.fit_many(series, like=template, **keywords)
    with warnings.catch_warnings(record=True, action="default") as notices:
        spectra = fit_windows_of_many(series, length=segment, hop=hop, like=template, **keywords)
    for notice in notices:
        click.echo(f"Warning: {notice.message}", err=True)
    return spectra


@click.command()
@click.option("-o", "--output", required=True, type=OUTPUT, help="The .npz file to write.")
@_fit_options
def fit(paths: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Fit a spectrum to each series in files or folders, and save them.

    An INPUT is a table of text with any ending, or an Excel, Parquet, NumPy, MATLAB, HDF5, WAV or
    UEA .ts file.
    """
    files = find_files(paths)
    check_output(output, (".npz",), [*files, options["like"]])
    spectra = _fit_files(files, **options)
    spectra.save(output)
    click.echo(f"{output}: {summary(spectra)}")


@click.command()
@_fit_options
def modes(paths: tuple[Path, ...], **options: Any) -> None:
    """Print the frequency, damping, amplitude and shape of each series' modes.

    An INPUT is any file or folder that `sgot fit` takes, or one file that it wrote.
    """
    from sgot.cli.files.readers import holds_spectra

    if len(paths) == 1 and holds_spectra(paths[0]):
        refuse_fit_options(paths[0], options)
        spectra = library.load(paths[0])
    else:
        spectra = _fit_files(find_files(paths), **options)
    if len(spectra) != 1:
        click.echo(spectra.modes().to_string())
        return
    report, table = spectra[0].report, spectra[0].modes()
    click.echo(table.to_string() if report is None else f"{table.to_string()}\n\n{report}")
