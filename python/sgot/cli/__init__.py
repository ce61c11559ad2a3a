"""The `sgot` command."""

import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import click

from sgot.cli.commands import sgot

# The extra that brings each optional library.
_EXTRAS = {
    **dict.fromkeys(["h5py", "narwhals", "openpyxl", "pandas", "polars", "pyarrow"], "files"),
    "aeon": "uea",
    "google_crc32c": "zarr",
    "zarr": "zarr",
    "distributed": "dask",
}
_PACKAGE = Path(__file__).parents[1]
_INTERRUPTED_STATUS = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command. A failure that a user can cause is one line; a bug keeps its traceback."""
    try:
        sgot.main(arguments, "sgot", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.Abort as error:
        if isinstance(error.__cause__, EOFError):  # which click takes for a closed prompt
            raise error.__cause__ from None
        _fail("interrupted", _INTERRUPTED_STATUS)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(str(error.name).partition(".")[0])
        if extra is None:
            raise
        _fail(f"this needs {error.name}, which comes with sgot's [{extra}] extra", 1)
    except (OSError, MemoryError) as error:
        _fail(str(error) or type(error).__name__, 1)
    except (ValueError, TypeError, RuntimeError) as error:
        if not _is_refusal(error):
            raise
        _fail(str(error), 1)


def _is_refusal(error: Exception) -> bool:
    """Whether sgot raised it on purpose. A bug, here or in a library, raises the same types."""
    origin = traceback.extract_tb(error.__traceback__)[-1]
    return Path(origin.filename).is_relative_to(_PACKAGE) and str(origin.line).startswith("raise ")


def _fail(message: str, status: int) -> None:
    click.echo(f"sgot: error: {' '.join(message.split())}", err=True)
    sys.exit(status)
