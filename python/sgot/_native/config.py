"""A report of how sgot was built and what it runs on."""

from sgot._native.core import AVAILABLE, INSTRUCTION_SET, core
from sgot._support.resources import count_threads


def describe() -> dict[str, str]:
    import platform
    from importlib.metadata import version

    return {
        "sgot": version("sgot"),
        "instruction set": INSTRUCTION_SET,
        "available": ", ".join(AVAILABLE),
        "threads": str(count_threads(None)),
        **core.build_info(),
        "Python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "POT")},
    }


def show_config() -> None:
    """Print the instruction set in use, the default thread count and the library versions."""
    for name, value in describe().items():
        print(f"{name:<16}{value}")
