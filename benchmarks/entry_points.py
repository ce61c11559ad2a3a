"""One call of each public function and command."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import torch
from pydmd import DMD

import sgot
from distances import item, pack, pot_row
from harness import Figure, Row, Settings, with_peak_memory
from sgot.datasets import oscillators, random_operators
from sgot.sklearn import SGOTKMeans, SpectrumTransformer

Calls = dict[str, Callable[[], object]]


def _library_calls(settings: Settings, folder: Path) -> Calls:
    count = settings.size(1000)
    operators = random_operators(count, 64, 8)
    X, arrays = pack(operators), item(operators, 0)
    a, b, few, other = X[0], X[1], X[: settings.size(100)], item(operators, 1)
    matrices = np.random.default_rng(0).standard_normal((count, 16, 16))
    data = oscillators(settings.size(50, 5))
    series, fitted = data.series[0], sgot.fit(data.series[0])
    model = DMD(svd_rank=4).fit(sgot.reference.embed(series, 8).T)
    tensors = [torch.tensor(part[: len(few)], requires_grad=True) for part in operators]
    targets = [part.detach().flip(0) for part in tensors]
    distances, file = sgot.pairwise(few), folder / "spectra.npz"
    X.save(file)

    def draw(function: Callable[..., object], subject: object) -> Callable[[], object]:
        return lambda: function(subject, ax=matplotlib.figure.Figure().subplots())

    return {
        "`Spectrum`": lambda: sgot.Spectrum(arrays[0], right=arrays[1], left=arrays[2]),
        "`Spectrum.from_matrix`, d=16": lambda: sgot.Spectrum.from_matrix(matrices[0], dt=1),
        "`Spectrum.from_generator`, d=16": lambda: sgot.Spectrum.from_generator(matrices[0]),
        "`Spectrum.from_model`, PyDMD": lambda: sgot.Spectrum.from_model(model, dt=1),
        "`Spectrum.to_generator`": a.to_generator,
        "`Spectra.from_arrays`, 1,000": lambda: pack(operators),
        "`Spectra.from_matrices`, 1,000, d=16": lambda: sgot.Spectra.from_matrices(
            matrices, dt=1, threads=1
        ),
        "`Spectra` to a list and back, 1,000": lambda: sgot.Spectra(list(X)),
        "`Spectra.save`, 1,000": lambda: X.save(file),
        "`load`, 1,000": lambda: sgot.load(file),
        "pickling, 1,000": lambda: pickle.dumps(X),
        "`distance`": lambda: sgot.distance(a, b),
        "`cost_matrix`": lambda: sgot.cost_matrix(a, b),
        "`principal_angles`": lambda: sgot.principal_angles(a, b),
        "`match`": lambda: sgot.match(a, b),
        "`interpolate`": lambda: sgot.interpolate(a, b, 0.3),
        "`compat.sgot_cost_matrix`": lambda: sgot.compat.sgot_cost_matrix(*arrays, *other),
        "`compat.eigenvalue_cost_matrix`": lambda: sgot.compat.eigenvalue_cost_matrix(
            arrays[0], other[0]
        ),
        "`paired`, 1,000": lambda: sgot.paired(X, X[::-1], threads=1),
        "`pairwise`, 1 against 1,000": lambda: sgot.pairwise(a, X, threads=1),
        "`pairwise`, 1,000": lambda: sgot.pairwise(X, threads=1),
        "`pairwise`, 1,000, four etas": lambda: sgot.pairwise(
            X, eta=[0.1, 0.2, 0.4, 0.8], threads=1
        ),
        "`neighbor_graph`, 1,000": lambda: sgot.neighbor_graph(X, threads=1),
        "`cost_matrices`, 100": lambda: sgot.cost_matrices(few, threads=1),
        "`baselines.eigenvalue_transport`, 100": lambda: sgot.baselines.eigenvalue_transport(
            few, threads=1
        ),
        "`baselines.subspace_transport`, 100": lambda: sgot.baselines.subspace_transport(
            few, threads=1
        ),
        "`baselines.hilbert_schmidt`, 100": lambda: sgot.baselines.hilbert_schmidt(few, threads=1),
        "`baselines.operator_norm`, 100": lambda: sgot.baselines.operator_norm(few, threads=1),
        "`torch.distance` and its gradient, 100": lambda: (
            sgot.torch.distance(tensors, targets).sum().backward()
        ),
        "`fit`, (250, 2)": lambda: sgot.fit(series),
        "`Spectrum.forecast`, 100 steps": lambda: fitted.forecast(series, 100),
        "`Spectrum.prediction_error`": lambda: fitted.prediction_error(series),
        "`fit_many`, 200 of (250, 2), Gaussian features": lambda: sgot.fit_many(
            data.series, features="gaussian", threads=1
        ),
        "`SpectrumTransformer`, the same series": lambda: SpectrumTransformer(threads=1).fit(
            data.series
        ),
        "`SGOTKMeans(4)`, the same series": lambda: SGOTKMeans(4, threads=1).fit(data.series),
        "`plot.spectrum`, 100": draw(sgot.plot.spectrum, few),
        "`plot.matching`": draw(sgot.plot.matching, sgot.match(a, b)),
        "`plot.distance_matrix`, 100": draw(sgot.plot.distance_matrix, distances),
        "`plot.embedding`, 100": draw(sgot.plot.embedding, distances),
    }


def _commands(settings: Settings, folder: Path) -> Calls:
    series = oscillators(settings.size(50, 5)).series
    np.save(folder / "series.npy", series)
    ids, times = np.indices(series.shape[:2]).reshape(2, -1)
    x, y = series.reshape(-1, 2).T
    pd.DataFrame({"id": ids, "time": times / 50, "x": x, "y": y}).to_csv(
        folder / "series.csv", index=False
    )

    def python(*arguments: str) -> Callable[[], object]:
        command = [sys.executable, *arguments]
        return lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)

    lines = [
        "--help",
        "fit series.npy -o fitted.npz",
        "fit series.csv -o fitted.npz",
        "info fitted.npz",
        "pairwise fitted.npz -o distances.npy",
        "pairwise fitted.npz -o distances.csv",
        "nearest fitted.npz -k 5",
        "demo",
    ]
    imports = {
        f"`import {name}`": python("-c", f"import {name}") for name in ("numpy", "sgot", "ot")
    }
    return imports | {f"`sgot {line}`": python("-m", "sgot", *line.split()) for line in lines}


def _barycenter(settings: Settings) -> Row:
    operators = random_operators(settings.size(1000), 64, 8)
    X = pack(operators)
    seconds = settings.best_time(lambda: sgot.barycenter(X, threads=1), 3)
    pot, _ = pot_row(settings, [item(operators, k) for k in range(20)])
    return Row(
        "`barycenter`, 1,000",
        seconds,
        figures={"target": Figure(seconds / pot, 3000, True, " POT calls")},
    )


def entry_points(settings: Settings) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        for case, call in _library_calls(settings, Path(name)).items():
            seconds = settings.best_time(call, 0.3)
            yield Row(case, seconds, peak_mb=with_peak_memory(call)[1])
        yield _barycenter(settings)
        for case, call in _commands(settings, Path(name)).items():
            seconds = settings.best_time(call)
            figures = {"target": Figure(seconds, 0.3, True, " s")} if "--help" in case else {}
            yield Row(case, seconds, figures=figures)
