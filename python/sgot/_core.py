"""Loads the build of the C++ core that suits this CPU."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_baseline = import_module("sgot._core_baseline")

AVAILABLE: list[str] = [
    name for name in _baseline.runnable_instruction_sets() if find_spec(f"sgot._core_{name}")
]
INSTRUCTION_SET: str = os.environ.get("SGOT_INSTRUCTION_SET") or AVAILABLE[-1]
if INSTRUCTION_SET not in AVAILABLE:
    raise ImportError(
        f"SGOT_INSTRUCTION_SET is {INSTRUCTION_SET!r}, but this CPU and build offer {AVAILABLE}"
    )

core: Any = import_module(f"sgot._core_{INSTRUCTION_SET}")
