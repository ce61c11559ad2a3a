"""The `sgot` command."""

import re
import sys
from collections.abc import Sequence

import click

from sgot.cli.commands import sgot

# The extra that brings each optional library.
_EXTRAS = {
    "pandas": "files",
    "pyarrow": "files",
    "aeon": "uea",
    "zarr": "zarr",
    "distributed": "dask",
}
_FLAGS = {
    "time_axis=": "--time-axis ",
    "pass fs": "pass --fs",
    "pass eta": "pass --eta",
    "like=": "--like",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command, and turns any failure that a user can cause into one line."""
    try:
        sgot.main(arguments, "sgot", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.Abort:
        _fail("interrupted", 130)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(str(error.name).partition(".")[0], "all")
        _fail(f"this needs {error.name}, which comes with sgot's [{extra}] extra", 1)
    except (
        ValueError,
        TypeError,
        OSError,
        MemoryError,
        RuntimeError,
        ImportError,
        LookupError,
    ) as error:
        _fail(re.sub("|".join(_FLAGS), lambda found: _FLAGS[found[0]], str(error)), 1)


def _fail(message: str, status: int) -> None:
    click.echo(f"sgot: error: {' '.join(message.split())}", err=True)
    sys.exit(status)
