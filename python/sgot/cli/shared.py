"""Options, checks and wording that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

import sgot as library
from sgot._support.atomic import require_replaceable

INPUT = click.Path(exists=True, path_type=Path)
OUTPUT = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)


def running_options(command: Callable[..., None]) -> Callable[..., None]:
    threads = click.option("--threads", type=COUNT, help="Default: all usable processors.")
    progress = click.option(
        "--progress/--no-progress", default=None, help="Default: on long work at a terminal."
    )
    return threads(progress(command))


def check_output(output: Path, suffixes: tuple[str, ...], inputs: Iterable[Path | None]) -> str:
    """Objects before any work is done, and gives the suffix."""
    if output.suffix.lower() not in suffixes:
        raise ValueError(f"the output {output} must end in {' or '.join(suffixes)}")
    if not output.absolute().parent.is_dir():
        raise ValueError(f"cannot write {output}: its folder does not exist")
    if output.exists() and any(path and path.samefile(output) for path in inputs):
        raise ValueError(f"the output {output} is also an input")
    if output.suffix.lower() != ".zarr":
        require_replaceable(output)
    return output.suffix.lower()


def refuse_fit_options(path: Path, names: Iterable[str]) -> None:
    """For an input that holds spectra, on which these options would have no effect."""
    context, default = click.get_current_context(), click.core.ParameterSource.DEFAULT
    if any(context.get_parameter_source(name) != default for name in names):
        raise ValueError(f"{path} holds spectra that are fitted, so it takes no fit options")


def summary(spectra: library.Spectra) -> str:
    channels = spectra.recipe and spectra.recipe.channel_names
    return repr(spectra) + (f"\nchannels: {', '.join(map(repr, channels))}" if channels else "")
