"""Predicting samples with a spectrum."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sgot._native.core import core
from sgot._recordings.recordings import read_one
from sgot._recordings.resampling import choose_rates
from sgot._spectrum.findings import Findings
from sgot._spectrum.lifting import lifted_whole
from sgot._spectrum.recipe import Recipe
from sgot._support.aliases import Array
from sgot._support.resources import require_memory

if TYPE_CHECKING:
    from sgot._spectrum.spectrum import Spectrum

# As shares of a channel's variance. Their ratio is as large as the filter's rounding allows.
_LEAST_NOISE, _PRIOR = 1e-10, 10.0
# Fitted frequencies are never exact, so even an undamped mode is tracked from only a few windows,
# or from this many samples if that is more.
_WINDOWS_REMEMBERED, _LEAST_REMEMBERED = 1.5, 100
# A parabola of unit variance bends by 7 over its length squared; this lets it do ten times that.
_BENDING = 70.0**2


class _Track(NamedTuple):
    """States along some trials. Row t of each is predicted for the sample after the tth."""

    states: list[Array]
    samples: list[Array]
    exponents: Array
    readout: Array  # (states, channels)
    offsets: Array
    slopes: int = 0  # the last so many states are the changes per sample of those before them


def _read_trials(recipe: Recipe, argument: str, data: Any, *, allow_missing: bool) -> list[Array]:
    recordings = read_one(argument, data, {"time_axis": -2}, _names_in(data, recipe))
    trials = list(recordings.trials)
    if recipe.inputs and recordings.channels == recipe.channels + len(recipe.inputs):
        trials = [np.delete(trial, recipe.inputs, axis=1) for trial in trials]
    elif recordings.channels != recipe.channels:
        raise ValueError(
            f"{argument} has {recordings.channels} channels, but the spectrum has "
            f"{recipe.channels}; it is read as (time, channels)"
        )
    if (rate := choose_rates(recordings, None, recipe.fs)[0]) != recipe.fs:
        raise ValueError(
            f"{argument} has time stamps at a rate of {rate:g}, but the spectrum steps at "
            f"{recipe.fs:g}; resample it, or pass its values alone if they are at that rate"
        )
    for trial in range(len(trials)):
        recordings.require_finite(trial, allow_missing=allow_missing)
    return trials


def _names_in(data: Any, recipe: Recipe) -> tuple[str, ...] | None:
    """The channels to expect: the inputs may be there too."""
    has_inputs = recipe.inputs and read_one("", data, {"time_axis": -2}).channels > recipe.channels
    return recipe._recorded_names() if has_inputs else recipe.channel_names


def _filter_of(spectrum: "Spectrum", recipe: Recipe) -> Findings | None:
    findings = spectrum._findings()
    return findings if findings and findings.channels and recipe.features is None else None


def _follow(spectrum: "Spectrum", argument: str, data: Any, steps_needed: int) -> _Track:
    if spectrum.dt is None:
        raise ValueError("this spectrum has no dt, so it cannot step through samples")
    recipe = spectrum.recipe or Recipe(spectrum.dim, 1, 1, 1 / spectrum.dt)
    findings = _filter_of(spectrum, recipe)
    trials = _read_trials(recipe, argument, data, allow_missing=findings is not None)
    shortest = recipe.span + (steps_needed if recipe.features is None else 2 * spectrum.rank)
    if min(map(len, trials)) < shortest:
        raise ValueError(f"{argument} is too short: it needs {shortest} samples")
    exponents = spectrum.eigenvalues * spectrum.dt
    if findings is not None:
        return _filter(findings, exponents[: findings.modes], trials, recipe.span)

    samples = [trial[recipe.span - 1 :] for trial in trials]
    # With features the readout is fitted, so the left vectors need not be dual to the right ones.
    duals = spectrum._projector().T if recipe.features is None else spectrum.left.conj()
    states = [lifted_whole(trial, recipe, duals) * np.exp(exponents) for trial in trials]
    if recipe.features is None:
        readout = spectrum.right[-recipe.channels :].T * (recipe.scales or 1)
        return _Track(states, samples, exponents, readout, np.zeros(recipe.channels))
    ahead, targets = _one_step(states, samples)
    if recipe.method == "dmd":
        readout = np.linalg.lstsq(ahead, targets, rcond=None)[0]
        return _Track(states, samples, exponents, readout, np.zeros(recipe.channels))
    return _about_rest(states, samples, exponents)


def _one_step(states: list[Array], samples: list[Array]) -> tuple[Array, Array]:
    """The predicted states, and the samples that they should give."""
    ahead = np.concatenate([part[:-1] for part in states])
    return ahead, np.concatenate([part[1:] for part in samples])


def _about_rest(states: list[Array], samples: list[Array], exponents: Array) -> _Track:
    """Features were fitted about their means, so each eigenfunction has a value to decay to."""
    multipliers = np.exp(exponents)
    now, following = _one_step(states, states)
    pull = (following - multipliers * now).mean(axis=0)
    rest = np.divide(pull, 1 - multipliers, out=np.zeros_like(pull), where=multipliers != 1)
    states = [part - rest for part in states]
    ahead, targets = _one_step(states, samples)
    centre = ahead.mean(axis=0)
    readout = np.linalg.lstsq(ahead - centre, targets, rcond=None)[0]
    return _Track(states, samples, exponents, readout, targets.mean(axis=0) - centre @ readout)


def _filter(findings: Findings, exponents: Array, trials: list[Array], span: int) -> _Track:
    """By a Kalman filter on the modes, the drifts and, if the trials need it, their level."""
    units = np.where(findings.deviations > 0, findings.deviations, findings.deviations.max() or 1)
    offsets, levels = findings.offsets, np.empty((len(units), 0))
    shift = (np.ma.masked_invalid(np.concatenate(trials)) - offsets).mean(axis=0).filled(0)
    if (np.abs(shift) > findings.deviations).any():
        # The mean is the new level, but for what the modes add to it.
        offsets, levels = offsets + shift, np.linalg.qr(findings.shapes)[0]
    modes, drifts = np.split(findings.shapes, [findings.modes], axis=1)
    shapes = np.hstack([levels, modes, drifts, np.zeros_like(drifts)])
    exponents = np.concatenate(
        [np.zeros(levels.shape[1]), exponents, np.zeros(2 * findings.drifts)]
    )

    noise = np.maximum(findings.noise, _LEAST_NOISE)
    moving = slice(levels.shape[1], len(exponents) - findings.drifts)
    drive = np.zeros((len(exponents), len(exponents)), complex)
    # Rounding can leave a nearly clean record's drive indefinite, on which the filter diverges.
    variances, axes = np.linalg.eigh(findings.drive)
    drive[moving, moving] = axes * variances.clip(0) @ axes.conj().T
    memory = max(_WINDOWS_REMEMBERED * span, _LEAST_REMEMBERED)
    clearness = (np.abs(findings.shapes) ** 2 / noise[:, None]).sum(axis=0)
    wander = 1 / (memory**2 * np.maximum(clearness, _LEAST_NOISE))
    bending = wander[findings.modes :] / memory**2
    if findings.drifts > 1:
        # One drift is a straight line. More make a curve, whose slope must be followed closely.
        powers = (np.abs(drifts) ** 2).mean(axis=0).clip(_LEAST_NOISE)
        bending += _BENDING / (max(map(len, trials)) ** 4 * powers)
    wander = np.concatenate([np.zeros(moving.start), wander, bending])
    priors = np.full(len(exponents), _PRIOR)
    priors[moving][: findings.modes] *= np.maximum(findings.peaks, 1) ** 2
    model = {
        "multipliers": np.exp(exponents),
        "shapes": shapes,
        "drive": drive + np.diag(wander),
        "priors": priors,
        "noise": noise,
        "slopes": findings.drifts,
    }
    states = [core.track((trial - offsets) / units, **model)[span - 1 :] for trial in trials]
    samples = [trial[span - 1 :] for trial in trials]
    return _Track(states, samples, exponents, shapes.T * units, offsets, findings.drifts)


def forecast(spectrum: "Spectrum", history: Any, steps: int) -> Array:
    track = _follow(spectrum, "history", history, 0)
    if len(track.samples) > 1:
        raise ValueError("history must be one trajectory, not several trials")
    require_memory(16 * steps * sum(track.readout.shape), "The forecast", "Lower steps.")
    ahead, last = np.arange(steps), track.states[0][-1]
    states = last * np.exp(np.outer(ahead, track.exponents))
    if track.slopes:
        states[:, -2 * track.slopes : -track.slopes] += np.outer(ahead, last[-track.slopes :])
    samples = states @ track.readout + track.offsets
    is_real = not np.iscomplexobj(track.samples[0]) and (
        spectrum.is_real or np.abs(samples.imag).max() <= 1e-9 * np.abs(samples).max()
    )
    samples = samples.real.copy() if is_real else samples
    return samples[:, 0] if np.ndim(history) == 1 else samples


def prediction_error(spectrum: "Spectrum", trajectory: Any) -> float:
    track = _follow(spectrum, "trajectory", trajectory, 1)
    ahead, targets = _one_step(track.states, track.samples)
    seen = ~np.isnan(targets)
    errors, targets = (ahead @ track.readout + track.offsets - targets)[seen], targets[seen]
    size = np.abs(targets.astype(complex)).max(initial=0)
    if size == 0:
        raise ValueError("trajectory is all zeros past its first window")
    return float(np.linalg.norm(errors / size) / np.linalg.norm(targets / size))
