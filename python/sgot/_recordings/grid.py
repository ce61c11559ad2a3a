"""Puts stamped rows on an even grid, with NaN where rows were lost.

Each row gets a slot, a whole number of steps from the first. The values are left as they are
wherever the stamps allow that, since interpolation would colour their noise.
"""

from typing import NamedTuple

import numpy as np

from sgot._recordings import missing
from sgot._recordings.names import SECONDS_PER_DAY
from sgot._support.aliases import Array

_SECONDS_PER_MONTH = 365.2425 * SECONDS_PER_DAY / 12
# Past this many steps, a gap is a break, after which the clock may have another phase.
_LONGEST_GAP = 16
# A steady clock's steps are whole to within this, which allows for rounding and for months.
_STEADY = 0.25
# Jitter can swap a row with those this near. A row further out of place was shuffled.
_NEARBY_ROWS = 3
# The phase of a jittery clock is averaged over this many rows, and must be this coherent. Random
# times reach about 0.11, and a Gaussian jitter of a quarter of a step leaves 0.29.
_PHASE_ROWS, _LEAST_COHERENCE = 64, 0.25
_STEPS_SEARCHED, _BINS_PER_STEP = 1024, 4
# Rows scattered at random among the slots would miss them by 0.29 steps, in the mean square.
_LARGEST_JITTER = 0.35
# A piece between long gaps is kept if it can hold a default window, or a quarter of the longest.
_USEFUL_PIECE = 128
_LEAST_KEPT = 0.8  # of the rows, when the shorter pieces are left out
_SPARSEST = 10  # slots for each row, which bounds the grid's memory


class UnusableStamps(Exception):
    """Its arguments are the problem, and the row at which it shows."""


class SeveralSeries(UnusableStamps):
    """The rows take turns among several series, so that their order is no help either."""


class _Placing(NamedTuple):
    slots: Array | None  # None if no row is lost
    step: float
    uncertainty: float  # of the step, as a share of it


def put_on_grid(
    times: Array, values: Array, *, fs: float | None, is_counter: bool
) -> tuple[list[Array], float]:
    """The trials and their rate. `fs` settles what the stamps leave open."""
    order, is_shuffled = _order(times)
    if order is not None:
        times, values = times[order], values[order]
    try:
        placing = _place(times, values, fs, is_counter, is_shuffled)
        if placing is None:
            if is_counter or is_shuffled or not (steps := np.diff(times)).all():
                raise _first_fault(np.diff(times))
            placing, values = _interpolate(times, steps, values, fs)
        if placing.slots is None:
            return [values], _simplest_rate(placing)
        return _spread(placing.slots, values), _simplest_rate(placing)
    except UnusableStamps as error:
        problem, row = error.args
        row = min(row, len(times) - 1)  # an interpolated grid has rows of its own
        raise type(error)(problem, row if order is None else order[row]) from None


def in_given_order(times: Array, values: Array) -> list[Array]:
    """Rows taken as evenly spaced, with a new trial wherever the clock was set back."""
    steps = np.diff(times)
    if (steps <= 0).all() and steps.any():
        return [values[::-1]]
    pieces = np.split(values, np.flatnonzero(steps < 0) + 1)
    return pieces if min(map(len, pieces)) > _LONGEST_GAP else [values]


def _order(times: Array) -> tuple[Array | None, bool]:
    if (times[1:] >= times[:-1]).all():
        return None, False
    rows = np.arange(len(times))
    if (times[1:] <= times[:-1]).all():
        return rows[::-1], False
    order = np.argsort(times, kind="stable")
    return order, min(np.abs(order - given).max() for given in (rows, rows[::-1])) > _NEARBY_ROWS


def _first_fault(steps: Array) -> UnusableStamps:
    if not steps.all():
        return UnusableStamps("repeats a time", steps.argmin() + 1)
    return UnusableStamps(
        "has an uneven gap", np.abs(np.log(steps / np.median(steps))).argmax() + 1
    )


def _place(
    times: Array, values: Array, fs: float | None, is_counter: bool, is_shuffled: bool
) -> _Placing | None:
    """None if the stamps lie on no grid."""
    steps = np.diff(times)
    shortest, longest, duration = steps.min(), steps.max(), times[-1] - times[0]
    if duration == 0:
        return None
    drift = np.linspace(times[0], times[-1], len(times))
    drift -= times
    wander = np.ptp(drift)
    in_turn = _Placing(None, duration / len(steps), 2 * wander / duration)
    if longest < (2 - _STEADY) * shortest and wander < in_turn.step:
        return in_turn
    has_given_rate = fs is not None and abs(fs * in_turn.step - 1) < 0.01
    if shortest == 0 and is_shuffled:
        return None
    if shortest == 0 and not has_given_rate:
        _refuse_false_repeats(steps, values, fs)

    placing = None
    is_pause = steps > _LONGEST_GAP * np.median(steps)
    # Rows that come a few at a time were stamped on arrival, and their short steps mean nothing.
    if is_counter or is_pause.mean() < 1 / _LONGEST_GAP:
        placing = _steady(times, steps, values, is_counter) or _through_jitter(times, steps)
        may_be_packets = (
            shortest > 0 and not is_shuffled and is_pause.sum() > max(2, len(steps) / _USEFUL_PIECE)
        )
        if may_be_packets and fs is None and not is_counter and not _jump_across(is_pause, values):
            problem = "has bursts, which may be gaps or late stamps; the second starts"
            raise UnusableStamps(problem, is_pause.argmax() + 1)
    if placing is None and not is_shuffled:
        placing = _by_ticks(times, steps)
    if placing and has_given_rate and abs(placing.step / in_turn.step - 1) > 0.02:
        return in_turn
    return placing


def _steady(times: Array, steps: Array, values: Array, is_counter: bool) -> _Placing | None:
    """For a clock whose steps are whole multiples of one."""
    if not steps.all() or (counts := _whole_steps(steps)) is None:
        return None
    # Stamps rounded to a little less than a step look like rows lost at regular intervals.
    if counts.max() == 2 and (counts == 2).sum() > 2 and not is_counter:
        step, errors = _misfit(times, np.arange(len(times), dtype=float), counts > 2)
        if np.ptp(errors) < 1.1 * steps.min() and not _jump_across(counts == 2, values):
            return _Placing(None, step, np.ptp(errors) / (step * len(steps)))
    return _business_days(counts, steps) or _fit_line(times, counts)


def _whole_steps(steps: Array) -> Array | None:
    """How many of a steady clock's steps each of these is."""
    step = steps[steps < 1.5 * np.quantile(steps, 0.1)].mean()
    counts = np.rint(steps / step)
    is_whole = (np.abs(steps / step - counts) <= _STEADY) | (counts > _LONGEST_GAP)
    return counts if is_whole.all() and counts.all() else None


def _jump_across(is_long: Array, values: Array) -> bool:
    """Whether the values change more over the long steps, as they would if rows were lost."""
    changes = np.nan_to_num(np.abs(np.diff(values * 1.0, axis=0)))
    return bool((changes[is_long].mean(axis=0) > 1.3 * changes[~is_long].mean(axis=0)).any())


def _business_days(counts: Array, steps: Array) -> _Placing | None:
    """For daily rows that always skip the same two days of the week. A holiday is a lost row."""
    days = np.concatenate([[0], np.cumsum(counts)])
    if abs(steps.sum() / days[-1] / SECONDS_PER_DAY - 1) > 0.01 or days[-1] < 14:
        return None
    weekdays = np.unique(days % 7)
    if len(weekdays) != 5 or np.diff(weekdays, append=7).max() != 3:
        return None
    return _Placing(5 * (days // 7) + np.searchsorted(weekdays, days % 7), 1.4 * SECONDS_PER_DAY, 0)


def _misfit(times: Array, slots: Array, is_break: Array) -> tuple[float, Array]:
    """The least-squares step and each time's error, with a new phase after each break."""
    starts = np.flatnonzero(np.concatenate([[True], is_break]))
    sizes = np.diff(starts, append=len(times))
    times, slots = (
        x - np.repeat(np.add.reduceat(x, starts) / sizes, sizes) for x in (times, slots)
    )
    step = float(slots @ times / (slots @ slots or np.nan))
    return step, times - step * slots


def _fit_line(times: Array, counts: Array) -> _Placing | None:
    """The rows `counts` steps apart, if a clock of one rate gives those times."""
    slots, is_break = np.concatenate([[0], np.cumsum(counts)]), counts > _LONGEST_GAP
    step, errors = _misfit(times, slots, is_break)
    if not errors.std() < _LARGEST_JITTER * step:
        return None
    longest_run = np.diff(slots[missing.runs(~is_break)]).max()
    return _Placing(slots, step, 2 * np.ptp(errors) / (step * longest_run))


def _through_jitter(times: Array, steps: Array) -> _Placing | None:
    """Finds the clock's beat, and takes a delay for lost rows only if the later rows keep it."""
    from scipy.ndimage import uniform_filter1d
    from scipy.optimize import isotonic_regression

    if (usual := np.median(steps)) == 0 or len(times) < _PHASE_ROWS:
        return None
    beats = (times - times[0]) / usual
    pulses = np.bincount(np.rint(beats[beats < _STEPS_SEARCHED] * _BINS_PER_STEP).astype(int))
    padded = 4 * _STEPS_SEARCHED * _BINS_PER_STEP
    paces = np.fft.rfftfreq(padded, 1 / _BINS_PER_STEP)
    strengths = np.abs(np.fft.rfft(pulses, padded)) * (np.abs(paces - 1) < _STEADY)
    beats *= paces[strengths.argmax()]
    phasors = uniform_filter1d(np.exp(2j * np.pi * beats), _PHASE_ROWS)
    if np.abs(phasors).mean() < _LEAST_COHERENCE:
        return None
    delays = beats - np.unwrap(np.angle(phasors)) / (2 * np.pi) - np.arange(len(times))
    return _fit_line(times, 1 + np.diff(np.rint(isotonic_regression(delays).x)))


def _by_ticks(times: Array, steps: Array) -> _Placing | None:
    """For coarse stamps and bursts, in which only a row just after a tick has its true time."""
    tick = np.quantile(steps[steps > 0], 0.95, method="lower")
    is_gap = steps > (2 - _STEADY / 2) * tick
    after_tick = np.flatnonzero((steps >= steps[~is_gap].mean()) & ~is_gap) + 1
    if len(after_tick) < 2:
        return None
    ticks, is_break = times[after_tick], np.diff(np.cumsum(is_gap)[after_tick - 1]) > 0
    step, errors = _misfit(ticks, after_tick * 1.0, is_break)
    # Stamps that are all distinct can be followed by interpolation, so they get less leeway.
    leeway = tick if not steps.all() else max(step, tick / 2)
    if not np.abs(errors).max() <= leeway or not step > 0:
        return None
    # The ticks on both sides of a gap tell its length better than its own ends do.
    lost = np.where(is_gap, (steps - tick) / step, 0)
    ends = np.flatnonzero(is_gap) + 1
    for before in np.flatnonzero(is_break):
        first, last = after_tick[before : before + 2]
        inside = ends[slice(*np.searchsorted(ends, [first, last]))] - 1
        excess = (ticks[before + 1] - ticks[before]) / step - (last - first) - lost[inside].sum()
        lost[inside[0]] += excess
    slots = np.concatenate([[0], np.cumsum(np.rint(lost).clip(0) + 1)])
    if np.ptp(_misfit(times, slots, is_gap)[1]) > 2 * (tick + leeway):  # the rate changes
        return None
    return _Placing(slots, step, max(np.ptp(errors), step) / (step * len(times)))


def _refuse_false_repeats(steps: Array, values: Array, fs: float | None) -> None:
    """Repeated times are coarse stamps, unless they are a few slips or several series."""
    repeats = int(np.count_nonzero(steps == 0))
    is_rare = repeats < max(3, 0.01 * len(steps))
    if fs is None and is_rare and _whole_steps(steps[steps > 0]) is not None:
        raise _first_fault(steps)
    lag = round(len(values) / (len(values) - repeats))
    if lag > 1:
        # Where series take turns, a row is unlike the next, but like the one a stamp later.
        head = np.nan_to_num(values[: 100 * lag] * 1.0)
        near, far = (np.abs(head[k:] - head[:-k]).mean(axis=0) for k in (1, lag))
        if ((far < 0.8 * near) & (near > 0.7 * head.std(axis=0))).any():
            raise SeveralSeries(*_first_fault(steps).args)


def _interpolate(
    times: Array, steps: Array, values: Array, fs: float | None
) -> tuple[_Placing, Array]:
    """For samples that were taken at uneven times. Nothing is made up inside a gap."""
    step = float(f"{steps[steps <= _LONGEST_GAP / 4 * np.median(steps)].mean():.3g}")
    if fs is not None and 0.5 < fs * step < 2:  # so the stamps are in the unit of fs
        step = 1 / fs
    edges = np.ceil((times - times[0]) / step)
    is_bridged = steps <= (missing.LONGEST_HOLE + 1) * step
    sizes = (np.diff(edges) * is_bridged).astype(int)
    if not sizes.any():
        raise _first_fault(steps)
    before = np.repeat(np.arange(len(steps)), sizes)
    slots = edges[before] + np.arange(len(before)) - (np.cumsum(sizes) - sizes)[before]
    # A cubic overshoots where two noisy samples nearly coincide.
    degree = 3 if steps.min() > _STEADY * step else 1
    result = missing.interpolate(times, values, times[0] + slots * step, degree)
    result[np.isnan(values[before]) | np.isnan(values[before + 1])] = np.nan
    return _Placing(slots, step, 0), result


def _spread(slots: Array, values: Array) -> list[Array]:
    """One trial with NaN for the lost rows or, if that would be mostly NaN, split at long gaps."""
    if slots[-1] - slots[0] == len(slots) - 1:
        return [values]
    edges = np.array([0, len(slots)])
    if slots[-1] - slots[0] > 2 * len(slots):
        edges = np.insert(edges, 1, np.flatnonzero(np.diff(slots) > _USEFUL_PIECE) + 1)
    sizes, spans = np.diff(edges), slots[edges[1:] - 1] - slots[edges[:-1]]
    is_kept = sizes >= min(_USEFUL_PIECE, sizes.max() / 4)
    if sizes[is_kept].sum() < _LEAST_KEPT * len(slots) or spans.sum() > _SPARSEST * len(slots):
        problem = "has too few rows between its gaps, of which the longest ends"
        raise UnusableStamps(problem, np.diff(slots).argmax() + 1)
    trials = []
    for start, stop in zip(edges[:-1][is_kept], edges[1:][is_kept], strict=True):
        rows = (slots[start:stop] - slots[start]).astype(np.intp)
        kind = values.dtype if values.dtype.kind in "fc" else float
        trials.append(np.full((rows[-1] + 1, values.shape[1]), np.nan, kind))
        trials[-1][rows] = values[start:stop]
    return trials


def _simplest_rate(placing: _Placing) -> float:
    """The roundest rate or step that the times allow, so that files of one rate agree on it."""
    rate, uncertainty = 1 / placing.step, max(placing.uncertainty, 1e-12)
    months = round(placing.step / _SECONDS_PER_MONTH)
    if months and abs(months * _SECONDS_PER_MONTH * rate - 1) <= uncertainty:
        return 1 / (months * _SECONDS_PER_MONTH)
    if uncertainty * rate < 0.5 and abs(round(rate) / rate - 1) <= uncertainty:
        return float(round(rate))
    for digits in range(15):
        for candidate in float(f"{rate:.{digits}e}"), 1 / float(f"{1 / rate:.{digits}e}"):
            if abs(candidate / rate - 1) <= uncertainty:
                return candidate
    return float(rate)
