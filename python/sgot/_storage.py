"""The .npz format of saved collections, which docs/file-formats.md specifies."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sgot import _checks
from sgot._checks import Array
from sgot._features import FeatureMap, FourierMap
from sgot._packing import MAX_RANK
from sgot._recipe import Recipe
from sgot._resources import require_memory

FORMAT_VERSION = 1
_FOURIER_FIELDS = [field.name for field in dataclasses.fields(FourierMap)]


# NumPy's own strings take four bytes times the longest entry, for every entry.
def _encode_json(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def encode_names(names: Sequence[str]) -> dict[str, Array]:
    return {"names": _encode_json(names)}


def decode_names(arrays: Mapping[str, Array]) -> list[str] | None:
    return json.loads(arrays["names"].tobytes()) if "names" in arrays else None


def _encode_recipe(recipe: Recipe) -> dict[str, Array]:
    features = recipe.features
    arrays = {
        "recipe": _encode_json(vars(recipe) | {"features": features and features.description})
    }
    if features is not None:
        arrays["features_signature"] = features.signature
        if features.is_builtin:
            arrays |= {f"features_{key}": value for key, value in vars(features.function).items()}
    return arrays


def _decode_recipe(arrays: Mapping[str, Array]) -> Recipe:
    fields: dict[str, Any] = json.loads(arrays["recipe"].tobytes())
    for key in ("channels", "window", "stride"):
        _checks.count(key, fields[key])
    _checks.positive("fs", fields["fs"])
    if fields["channel_names"] is not None:
        fields["channel_names"] = tuple(fields["channel_names"])
    if fields["features"] is not None:
        function = None
        if "features_phases" in arrays:
            function = FourierMap(*(arrays[f"features_{key}"] for key in _FOURIER_FIELDS))
        fields["features"] = FeatureMap(fields["features"], arrays["features_signature"], function)
    return Recipe(**fields)


def write(path: str | os.PathLike[str], arrays: dict[str, Array], recipe: Recipe | None) -> None:
    from sgot._atomic import replacing

    contents: dict[str, Any] = {"sgot_format": np.array(FORMAT_VERSION), **arrays}
    if recipe is not None:
        contents |= _encode_recipe(recipe)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **contents)


def unpacked_size(archive: Any) -> int:
    """The bytes that the arrays of an open .npz file would take."""
    return sum(member.file_size for member in archive.zip.infolist())


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Array], Recipe | None]]:
    """Gives a file's arrays and recipe. Errors, also those of the block, come to name the file."""
    import zipfile
    import zlib

    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if "sgot_format" not in archive:
                raise ValueError("it was not written by Spectra.save")
            if (found := int(archive["sgot_format"])) != FORMAT_VERSION:
                raise ValueError(f"its format version is {found}, which needs a newer sgot")
            size = unpacked_size(archive)
            require_memory(1.5 * size, f"Loading {path}", "Save the collection in parts.")
            arrays = dict(archive)
        if ((arrays["dt"] <= 0) | np.isinf(arrays["dt"])).any():
            raise ValueError("a time step is not positive and finite")
        if arrays["ranks"].max(initial=0) > MAX_RANK:
            raise ValueError(f"a rank is past the limit of {MAX_RANK:,}")
        yield arrays, _decode_recipe(arrays) if "recipe" in arrays else None
    except KeyError as error:
        raise ValueError(f"cannot load {path}: it lacks {error}") from None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot load {path}: {error}") from None
