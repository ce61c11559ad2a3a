"""The .npz format of saved collections, which docs/file-formats.md specifies."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sgot._native.packing import MAX_RANK
from sgot._spectrum import archive
from sgot._spectrum.features import FeatureMap, FourierMap
from sgot._spectrum.recipe import METHODS, Recipe
from sgot._support import checks
from sgot._support.aliases import Array

FORMAT_VERSION = 2
_FOURIER_FIELDS = [field.name for field in dataclasses.fields(FourierMap)]


# NumPy's own strings take four bytes times the longest entry, for every entry.
def encode_json(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def encode_names(names: Sequence[str]) -> dict[str, Array]:
    return {"names": encode_json(names)}


def decode_names(arrays: Mapping[str, Array]) -> list[str] | None:
    return json.loads(arrays["names"].tobytes()) if "names" in arrays else None


def decode_starts(arrays: Mapping[str, Array]) -> Array | None:
    if (starts := arrays.get("starts")) is None:
        return None
    if starts.dtype.kind != "i" or starts.shape != arrays["ranks"].shape or (starts < 0).any():
        raise ValueError("its starts are not one sample number for each spectrum")
    return starts.astype(np.int64)


def _encode_recipe(recipe: Recipe) -> dict[str, Array]:
    features = recipe.features
    arrays = {"recipe": encode_json(vars(recipe) | {"features": features and features.description})}
    if features is not None:
        arrays["features_signature"] = features.signature
        if features.is_builtin:
            arrays |= {f"features_{key}": value for key, value in vars(features.function).items()}
    return arrays


def _decode_recipe(arrays: Mapping[str, Array]) -> Recipe:
    fields: dict[str, Any] = json.loads(arrays["recipe"].tobytes())
    for key in ("channels", "window", "stride"):
        checks.count(key, fields[key])
    checks.positive("fs", fields["fs"])
    if arrays["sgot_format"] == 1:
        fields["method"] = "dmd"
    if fields["method"] not in METHODS:
        raise ValueError(f"its method is {fields['method']!r}, which needs a newer sgot")
    fields = {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
    if fields["features"] is not None:
        function = None
        if "features_phases" in arrays:
            function = FourierMap(*(arrays[f"features_{key}"] for key in _FOURIER_FIELDS))
        fields["features"] = FeatureMap(fields["features"], arrays["features_signature"], function)
    return Recipe(**fields)


def write(path: str | os.PathLike[str], arrays: dict[str, Array], recipe: Recipe | None) -> None:
    contents = {"sgot_format": np.array(FORMAT_VERSION), **arrays}
    archive.write(path, contents if recipe is None else contents | _encode_recipe(recipe))


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Array], Recipe | None]]:
    """Gives a file's arrays and recipe. Errors, also those of the block, come to name the file."""
    with archive.reading(path) as arrays:
        if (found := int(arrays["sgot_format"])) not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"its format version is {found}, which needs a newer sgot")
        if ((arrays["dt"] <= 0) | np.isinf(arrays["dt"])).any():
            raise ValueError("a time step is not positive and finite")
        if arrays["ranks"].max(initial=0) > MAX_RANK:
            raise ValueError(f"a rank is past the limit of {MAX_RANK:,}")
        yield arrays, _decode_recipe(arrays) if "recipe" in arrays else None
