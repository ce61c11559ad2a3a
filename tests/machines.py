"""A simulated machine with three modes and four sensors, and the faults that it can have."""

import numpy as np

import systems

FS = 100
FREQUENCIES, DAMPING = np.array([5.0, 12.0, 27.0]), 0.02
SHAPES = np.array([[1.0, 0.8, -0.5, 0.3], [0.6, -0.9, 0.7, 1.0], [-0.4, 0.7, 1.0, -0.8]])
# The sensors have very different units, and offsets.
UNITS, OFFSETS = np.array([1e-3, 1.0, 50.0, 1e4]), np.array([0.0, 20.0, -300.0, 1e5])
_NOISE = 0.3


def record(length, random, *, frequency=1, damping=1, shape=0, gain=1, level=0, spikes=0):
    """(length, 4) samples. The keywords are faults.

    `frequency` and `damping` multiply those of the second mode, and `shape` is added to its part in
    channel 2. `gain` multiplies channel 0, `level` is added to channel 3, and `spikes` of that size
    are added to channel 1, all in units of a mode's deviation.
    """
    motion = []
    for mode, natural in enumerate(FREQUENCIES):
        value = systems.eigenvalue(natural, DAMPING)
        if mode == 1:
            value = systems.eigenvalue(natural * frequency, DAMPING * damping)
        # The force keeps each mode's expected power at 1, so that no fault shows in size alone.
        pulse = systems.respond(value, FS, np.eye(1, systems.SETTLING)[0])
        force = random.standard_normal(length + systems.SETTLING) / np.linalg.norm(pulse)
        motion.append(systems.respond(value, FS, force)[systems.SETTLING :])
    shapes = SHAPES.copy()
    shapes[1, 2] += shape
    values = np.column_stack(motion) @ shapes + _NOISE * random.standard_normal((length, 4))
    values[:, 0] *= gain
    values[:, 3] += level
    values[random.integers(length, size=3), 1] += spikes
    return values * UNITS + OFFSETS


def records(count, length, random, **faults):
    return np.array([record(length, random, **faults) for _ in range(count)])


def windows(series, length, hop):
    return [series[start : start + length] for start in range(0, len(series) - length + 1, hop)]
