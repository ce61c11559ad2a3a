"""What tells one job from another: its spectra and its options."""

import hashlib
import json
from typing import Any

import numpy as np

from sgot._distance.batches import Comparison
from sgot._out_of_core.layout import Layout
from sgot._spectrum.spectra import Spectra

_HASHED_AT_ONCE = 256
# Enough hexadecimal digits never to collide, and few enough for Windows's short paths.
_NAME_DIGITS = 24


def describe_job(job: Comparison, layout: Layout) -> dict[str, Any]:
    """Everything that decides the contents of the chunks."""
    return {
        "X": _fingerprint(job.x),
        "Y": None if job.y is None else _fingerprint(job.y),
        "eta": [list(blend) for blend in job.metric.blends],
        "p": job.metric.p,
        "q": job.metric.q,
        "grassmann": job.metric.grassmann,
        "eigen_scaling": list(job.metric.eigen_scaling),
        "dtype": layout.dtype.name,
        "block": list(layout.chunk_shape),
    } | ({"precision": "single"} if job.single else {})


def name_job(description: dict[str, Any]) -> str:
    text = json.dumps(description, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_NAME_DIGITS]


def _fingerprint(spectra: Spectra) -> str:
    digest = hashlib.sha256()
    for start in range(0, len(spectra), _HASHED_AT_ONCE):
        held = spectra[start : start + _HASHED_AT_ONCE]._operators
        parts = held.ranks(), np.nan_to_num(held.dts()), held.eigenvalues(), held.weights()
        for array in (*parts, held.right(), held.left()):
            digest.update(array + 0)  # adding zero clears the sign of a negative zero
    return digest.hexdigest()
