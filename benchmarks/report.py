"""The benchmarks' rows as Markdown, and as a picture."""

import platform
import re
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from threadpoolctl import threadpool_info

from harness import Figure, Row, dgemm_rate
from sgot._native.config import describe

_PEERS = "kooplearn", "pydmd", "deeptime", "dtaidistance", "aeon", "zarr", "distributed"
# Only the full benchmarks need these, which bring a graphics stack with them.
_MODAL_PEERS = {"koma-python": "koma", "pyOMA_2": "pyoma2"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("us", 1e-6):
        if seconds >= size:
            return f"{_number(seconds / size)} {unit}"
    return f"{_number(seconds * 1e9)} ns"


def _figure(figure: Figure) -> str:
    text = _number(figure.value) + figure.unit
    if figure.target is None:
        return text
    text += f" ({'at most ' * figure.at_most}{_number(figure.target)})"
    return f"**{text}, missed**" if figure.missed else text


def cells(row: Row) -> dict[str, str]:
    plain = {
        "case": row.case,
        "time": row.seconds is not None and _duration(row.seconds),
        "error": row.error is not None and f"{row.error:.0e}".replace("0e+00", "0"),
        "peak memory": row.peak_mb is not None and f"{row.peak_mb:,.0f} MB",
    }
    figures = {name: _figure(figure) for name, figure in row.figures.items()}
    return {name: text for name, text in plain.items() if text} | figures


def table(rows: list[Row]) -> str:
    filled = [cells(row) for row in rows]
    names = list(dict.fromkeys(name for row in filled for name in row))
    lines = [
        names,
        ["---"] * len(names),
        *([row.get(name, "") for name in names] for row in filled),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def processor() -> str:
    cpu_info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else []
    name = models[0] if models else platform.processor()
    return (
        f"{name}, {describe()['instruction set']}, dgemm at {dgemm_rate() / 1e9:.0f} GFLOP/s a core"
    )


def machine() -> str:
    # Some peers load a BLAS of their own, which nothing timed here calls.
    ours = [info for info in threadpool_info() if re.search("numpy|scipy", info["filepath"])]
    kernels = {info.get("architecture") for info in ours} - {None}
    facts = {
        "CPU": processor(),
        "BLAS kernels": ", ".join(sorted(kernels)) or "unknown",
        **describe(),
        **{name: version(name) for name in _PEERS},
        **{name: version(name) for name, module in _MODAL_PEERS.items() if find_spec(module)},
    }
    return "; ".join(f"{name}: {value}" for name, value in facts.items()) + "."


def replace_section(page: Path, name: str, text: str) -> None:
    """Rewrites what stands between a page's two markers of that name."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = page.read_text().partition(opening)
    if closing not in rest:
        raise ValueError(f"{page} has no section {name}")
    page.write_text(f"{before}{opening}\n{text}\n{rest[rest.index(closing) :]}")


def draw(rows: list[Row], path: Path) -> None:
    """Time per pair for sgot, its peers and the limit."""
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(8, 3.2), layout="constrained")
    series = {
        "POT loop": [row.seconds * row.figures["over POT"].value for row in rows],
        "batched NumPy": [row.seconds * row.figures["over NumPy"].value for row in rows],
        "sgot": [row.seconds for row in rows],
        "dgemm limit": [row.seconds * row.figures["of the limit"].value / 100 for row in rows],
    }
    cases = [row.case.rpartition(", ")[0] for row in rows]
    for (name, seconds), marker, colour in zip(
        series.items(), "s^o|", ("C3", "C1", "C0", "k"), strict=True
    ):
        ax.scatter([1e9 * value for value in seconds], cases, 70, colour, marker=marker, label=name)
    ax.set(xscale="log", xlabel="nanoseconds per pair, one thread")
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)
