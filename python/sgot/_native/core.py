"""Loads the build of the C++ core that suits this CPU."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_PREFIX = "sgot._native._core_"
_baseline = import_module(_PREFIX + "baseline")

AVAILABLE: list[str] = [
    name for name in _baseline.runnable_instruction_sets() if find_spec(_PREFIX + name)
]
INSTRUCTION_SET: str = os.environ.get("SGOT_INSTRUCTION_SET") or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(
        f"SGOT_INSTRUCTION_SET is {INSTRUCTION_SET!r}, but this CPU and build offer {AVAILABLE}"
    )

core: Any = import_module(_PREFIX + INSTRUCTION_SET)
