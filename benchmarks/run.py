"""Runs the benchmarks, and with --write puts their tables and plot into docs/performance.md."""

import argparse
import logging
import warnings
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

import report
from harness import Settings

DOCS = Path(__file__).parents[1] / "docs"
# Each section is a function in the module named here.
SECTIONS = {
    "headline": "distances",
    "irregular": "distances",
    "shapes": "distances",
    "precision": "precision",
    "precision_avx2": "precision",
    "symmetric": "precision",
    "free_decays": "modes",
    "driven_systems": "modes",
    "structures": "modes",
    "recordings": "modes",
    "default_fits": "estimation",
    "fitting": "estimation",
    "gaussian_fits": "estimation",
    "windows": "estimation",
    "reading": "reading",
    "mixed_rates": "reading",
    "neighbours": "real_data",
    "classification": "real_data",
    "classifier": "real_data",
    "classifier_growth": "real_data",
    "faults": "faults",
    "false_alarms": "faults",
    "unaligned": "networks",
    "training": "networks",
    "segmentation": "changes",
    "stationary_records": "changes",
    "simulated_changes": "changes",
    "large_analyses": "changes",
    "large_jobs": "large_jobs",
    "approximate": "search",
    "index": "search",
    "growth": "large_jobs",
    "entry_points": "entry_points",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--data", type=Path, help="the folder of real data sets; see archive.py")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="tiny sizes, to see that all still runs")
    mode.add_argument("--write", action="store_true", help="update the docs")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown)}")
    if arguments.write and arguments.data is None:
        parser.error("--write needs --data")

    # The peers warn about their own conditioning.
    warnings.filterwarnings("ignore", module="pydmd|kooplearn|.*koma")
    logging.disable(logging.WARNING)
    import_module("scipy.linalg")  # its BLAS must be loaded to be limited
    settings, missed = Settings(arguments.quick, arguments.data), 0
    with threadpool_limits(1):
        print(report.machine())
        for name in arguments.sections or SECTIONS:
            print(f"\n{name}")
            rows = []
            for row in getattr(import_module(SECTIONS[name]), name)(settings):
                print(
                    "  " + " | ".join(f"{k}: {v}" for k, v in report.cells(row).items())[6:],
                    flush=True,
                )
                rows.append(row)
                missed += sum(figure.missed for figure in row.figures.values())
                if row.error is not None and not row.error < 1e-6:
                    raise SystemExit(f"{row.case}: the result is wrong by {row.error}")
            if arguments.write:
                text = f"{report.table(rows)}\n\nMeasured on {report.processor()}."
                report.replace_section(DOCS / "performance.md", name, text)
                report.replace_section(DOCS / "performance.md", "machine", report.machine())
                if name == "headline":
                    report.draw(rows, DOCS / "images" / "performance.png")
    print(
        "\nAt these sizes the targets do not apply."
        if settings.quick
        else f"\n{missed} targets missed"
    )


if __name__ == "__main__":
    main()
