"""Lends SciPy's LAPACK to the core."""

import re
from typing import Any

from scipy.linalg import cython_lapack

_SPELLINGS = {r"char \*": "c", r"int \*": "i", r"\w+_d \*": "d", r"\w+double_complex \*": "z"}


def find_routine(name: str, arguments: str) -> Any:
    """The capsule of a routine, for the core to call, once its signature is checked."""
    capsule = cython_lapack.__pyx_capi__[name]
    # A capsule's name is its C signature, which would change with, say, 64-bit integers.
    signature = repr(capsule).split('"')[1]
    spelled = signature.replace(", ", "")
    for pattern, letter in _SPELLINGS.items():
        spelled = re.sub(pattern, f"<{letter}>", spelled)
    if spelled != f"void ({''.join(f'<{letter}>' for letter in arguments)})":
        raise ImportError(f"SciPy's {name} has a signature that sgot does not know: {signature}")
    return capsule
