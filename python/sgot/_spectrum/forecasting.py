"""Predicting samples with a spectrum."""

from typing import Any

import numpy as np

from sgot._recordings.recordings import read_one
from sgot._recordings.resampling import choose_rates
from sgot._spectrum.lifting import lifted_pieces
from sgot._spectrum.recipe import Recipe
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array
from sgot._support.resources import require_memory


class _Predictor:
    """A spectrum's eigenfunctions along some trials, and the way from them back to samples."""

    def __init__(self, spectrum: Spectrum, argument: str, data: Any, steps_needed: int) -> None:
        if spectrum.dt is None:
            raise ValueError("this spectrum has no dt, so it cannot step through samples")
        recipe = spectrum.recipe or Recipe(spectrum.dim, 1, 1, 1 / spectrum.dt)
        recordings = read_one(argument, data, {"time_axis": -2}, recipe.channel_names)
        if recordings.channels != recipe.channels:
            raise ValueError(
                f"{argument} has {recordings.channels} channels, but the spectrum has "
                f"{recipe.channels}; it is read as (time, channels)"
            )
        if (rate := choose_rates(recordings, None, recipe.fs)[0]) != recipe.fs:
            raise ValueError(
                f"{argument} has time stamps at a rate of {rate:g}, but the spectrum steps at "
                f"{recipe.fs:g}; resample it, or pass its values alone if they are at that rate"
            )
        shortest = recipe.span + (steps_needed if recipe.features is None else 2 * spectrum.rank)
        if recordings.lengths().min() < shortest:
            raise ValueError(f"{argument} is too short: it needs {shortest} samples")
        for trial in range(len(recordings.trials)):
            recordings.require_finite(trial)

        self.exponents = spectrum.eigenvalues * spectrum.dt
        self.samples = [trial[recipe.span - 1 :] for trial in recordings.trials]
        duals = spectrum._projector().T
        self.coordinates = [_project(trial, recipe, duals) for trial in recordings.trials]
        if recipe.features is None:
            self.readout = spectrum.right[-recipe.channels :].T
        else:
            ahead, targets = self.one_step()
            self.readout = np.linalg.lstsq(ahead, targets, rcond=None)[0]

    def one_step(self) -> tuple[Array, Array]:
        """The eigenfunctions advanced by a step, and the samples that they should predict."""
        ahead = np.concatenate([part[:-1] for part in self.coordinates]) * np.exp(self.exponents)
        return ahead, np.concatenate([part[1:] for part in self.samples])


def _project(trial: Array, recipe: Recipe, duals: Array) -> Array:
    parts = [piece @ duals for piece in lifted_pieces(trial, recipe)]
    return np.concatenate([parts[0], *(part[1:] for part in parts[1:])])


def forecast(spectrum: Spectrum, history: Any, steps: int) -> Array:
    predictor = _Predictor(spectrum, "history", history, 0)
    if len(predictor.samples) > 1:
        raise ValueError("history must be one trajectory, not several trials")
    require_memory(16 * steps * sum(predictor.readout.shape), "The forecast", "Lower steps.")
    powers = np.exp(np.outer(np.arange(1, steps + 1), predictor.exponents))
    samples = (predictor.coordinates[0][-1] * powers) @ predictor.readout
    is_real = not np.iscomplexobj(predictor.samples[0]) and (
        spectrum.is_real or np.abs(samples.imag).max() <= 1e-9 * np.abs(samples).max()
    )
    samples = samples.real.copy() if is_real else samples
    return samples[:, 0] if np.ndim(history) == 1 else samples


def prediction_error(spectrum: Spectrum, trajectory: Any) -> float:
    predictor = _Predictor(spectrum, "trajectory", trajectory, 1)
    ahead, targets = predictor.one_step()
    size = np.abs(targets.astype(complex)).max()
    if size == 0:
        raise ValueError("trajectory is all zeros past its first window")
    errors = (ahead @ predictor.readout - targets) / size
    return float(np.linalg.norm(errors) / np.linalg.norm(targets / size))
