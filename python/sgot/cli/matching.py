"""The command that says what changed between two systems."""

from pathlib import Path
from typing import Any

import click

import sgot as library
from sgot.cli.fitting import _fit_files, _fit_options
from sgot.cli.inputs import find_files
from sgot.cli.shared import refuse_fit_options


@click.command()
@_fit_options
@click.option(
    "--pair",
    nargs=2,
    metavar="A B",
    help="The two series to compare, by name or by number from 0, if there are more.",
)
@click.option("--eta", type=float, help="Weight of eigenvalues against subspaces, 0 to 1.")
def match(
    paths: tuple[Path, ...], pair: tuple[str, str] | None, eta: float | None, **options: Any
) -> None:
    """Print how each mode's frequency, damping and shape changed from one series to another.

    The INPUTs are recordings that `sgot fit` takes, or files that it wrote.
    """
    spectra = _spectra_of(paths, options)
    if pair is None and len(spectra) != 2:
        advice = "; choose with --pair A B" if len(spectra) > 2 else ""
        raise ValueError(f"match compares 2 series, but the input has {len(spectra)}{advice}")
    names = tuple(item.name or str(place) for place, item in enumerate(spectra))
    first, second = (0, 1) if pair is None else (_place_of(key, names) for key in pair)
    found = library.match(spectra[first], spectra[second], eta=eta)
    click.echo(f"a: {names[first]!r}\nb: {names[second]!r}\ndistance: {found.distance:.6g}")
    click.echo(found.changes.to_string())


def _spectra_of(paths: tuple[Path, ...], options: dict[str, Any]) -> list[library.Spectrum]:
    """As a list, since those of several files need not compare but for their eigenvalues."""
    from sgot.cli.files.readers import holds_spectra

    are_fitted = [holds_spectra(path) for path in paths]
    if not any(are_fitted):
        return list(_fit_files(find_files(paths), **options))
    if not all(are_fitted):
        recording, fitted = (paths[are_fitted.index(kind)] for kind in (False, True))
        raise ValueError(
            f"{fitted} holds spectra, but {recording} does not; fit it first with --like {fitted}"
        )
    refuse_fit_options(paths[0], options)
    return [item for path in paths for item in library.load(path)]


def _place_of(key: str, names: tuple[str, ...]) -> int:
    if key in names:
        return names.index(key)
    if key.isdecimal() and int(key) < len(names):
        return int(key)
    raise ValueError(
        f"--pair names {key!r}, which is none of the {len(names)} series; they have names such as "
        f"{names[0]!r}, and numbers from 0"
    )
