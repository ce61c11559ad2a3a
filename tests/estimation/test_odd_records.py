"""Whatever the record, a fit gives a usable spectrum or says what is wrong with it."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import sgot

COLUMNS = {
    "noise": lambda t, random: random.standard_normal(len(t)),
    "walk": lambda t, random: random.standard_normal(len(t)).cumsum(),
    "tone": lambda t, random: np.sin(random.uniform(0, 4) * t),
    "growth": lambda t, random: np.exp(random.uniform(-60, 60) * t / len(t)) * np.cos(t),
    "power": lambda t, random: t ** random.integers(4),
    "step": lambda t, random: 1.0 * (t > random.integers(len(t))),
    "impulse": lambda t, random: 1.0 * (t == random.integers(len(t))),
    "counts": lambda t, random: 1.0 * random.poisson(0.3, len(t)),
    "heavy": lambda t, random: random.standard_cauchy(len(t)),
    "zero": lambda t, random: 0 * t,
}
REFUSALS = "too short", "all zeros", "all NaN", "too many missing", "no dynamics", "defective fit"


@settings(max_examples=400)
@given(
    lengths=st.lists(st.sampled_from([4, 5, 9, 33, 81, 300, 1500]), min_size=1, max_size=3),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=11),
    noise=st.sampled_from([0, 1e-12, 1e-6, 0.1]),
    missing=st.sampled_from([0, 0, 0.02, 0.3]),
    unit=st.sampled_from([1, 1e-150, 1e150, 1 + 1j]),
    options=st.fixed_dictionaries(
        {},
        optional={
            "rank": st.integers(1, 5),
            "errors": st.just(True),
            "scale": st.just(True),
            "band": st.just((0, 0.01)),
        },
    ),
    has_inputs=st.booleans(),
    seed=st.integers(0, 10_000),
)
def test_any_record(lengths, kinds, noise, missing, unit, options, has_inputs, seed):
    random, trials = np.random.default_rng(seed), []
    for length in lengths:
        values = np.transpose(
            [COLUMNS[kind](np.arange(length, dtype=float), random) for kind in kinds]
        )
        values = values + noise * random.standard_normal(values.shape)
        trials.append(unit * np.where(random.random(values.shape) < missing, np.nan, values))
    inputs = 0 if has_inputs and len(kinds) > 1 else None
    try:
        fitted = sgot.fit(trials, time_axis=-2, inputs=inputs, **options)
    except ValueError as error:
        if not any(cause in str(error) for cause in REFUSALS):
            raise
        return
    assert np.isfinite(fitted.eigenvalues).all()
    assert fitted.is_real or isinstance(unit, complex)
    assert sgot.distance(fitted, fitted) == 0
    assert len(fitted.modes()) <= fitted.rank
    if fitted.report.method != "dmd":
        assert 0 <= fitted.report.unexplained <= 1
        assert np.isfinite(fitted.amplitudes).all()


def test_a_held_value_is_neither_gaps_nor_spikes():
    levels = [-21, -48, -32, -54, -100, -153, -159, -149, -93, 15, 153, 181, 161, 8]
    held = np.repeat(levels, [3, 4, 3, 3, 4, 3, 3, 3, 4, 3, 3, 7, 3, 2])
    for seed in range(20):
        x = held + np.random.default_rng(seed).normal(0, 0.02, len(held))
        assert sgot.fit(x).report.spikes == 0
