"""The axioms of a metric, and the invariances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sgot
from helpers import KINDS, METRICS, build, raw

DIM = 6
seeds = st.integers(0, 2**31)
systems = st.builds(raw, st.sampled_from(KINDS), st.just(DIM), st.integers(1, DIM), seeds)


def options(metrics=METRICS):
    exponents = st.sampled_from([1, 2]) | st.floats(1, 6)
    choices = {"eta": st.floats(0, 1), "p": exponents, "q": exponents}
    return st.fixed_dictionaries(choices | {"grassmann": st.sampled_from(metrics)})


@given(systems, options(), st.sampled_from(["auto", "pot"]))
def test_identity(a, keywords, solver):
    assert sgot.distance(build(a), build(a), solver=solver, **keywords) == 0


@given(systems, systems, options())
def test_symmetry(a, b, keywords):
    there, back = (sgot.distance(build(x), build(y), **keywords) for x, y in [(a, b), (b, a)])
    assert there == pytest.approx(back, rel=1e-12)


@given(st.lists(systems, min_size=3, max_size=6), options(METRICS[:3]))
def test_triangle_inequality(items, keywords):
    D = sgot.pairwise(map(build, items), **keywords)
    assert (D[:, None, :] <= D[:, :, None] + D[None, :, :] + 1e-12).all()


@given(systems, systems, options(), seeds)
def test_scale_phase_and_order_of_columns_do_not_matter(a, b, keywords, seed):
    values, right, left, weights, dt = a
    random = np.random.default_rng(seed)
    order = random.permutation(len(values))
    shape = 2, len(values)
    factors = 10.0 ** random.uniform(-200, 200, shape) * np.exp(2j * np.pi * random.random(shape))
    sides = (side[:, order] * factor for side, factor in zip((right, left), factors, strict=True))
    changed = build((values[order], *sides, None if weights is None else 7 * weights[order], dt))
    assert changed.is_real == build(a).is_real
    expected = sgot.distance(build(a), build(b), **keywords)
    assert sgot.distance(changed, build(b), **keywords) == pytest.approx(expected, abs=1e-12)


@given(systems, systems, options(), seeds)
def test_a_common_unitary_change_of_basis_does_not_matter(a, b, keywords, seed):
    unitary = np.linalg.qr(
        np.random.default_rng(seed).standard_normal((DIM, 2 * DIM)).view(complex)
    )[0]
    turned = [build((x[0], unitary @ x[1], unitary @ x[2], *x[3:])) for x in (a, b)]
    expected = sgot.distance(build(a), build(b), **keywords)
    assert sgot.distance(*turned, **keywords) == pytest.approx(expected, abs=1e-11)


@given(systems, systems, st.floats(1, 4), st.floats(1e-6, 1e6))
def test_the_default_eta_follows_the_time_unit(a, b, q, unit):
    def in_unit(x):
        return build((x[0] / unit, *x[1:4], x[4] * unit))

    def subspace_weight(dt):
        return (1 + (0.05 * dt) ** q) ** (-1 / q)

    before = sgot.distance(build(a), build(b), q=q) / subspace_weight(0.5)
    after = sgot.distance(in_unit(a), in_unit(b), q=q) / subspace_weight(0.5 * unit)
    assert after == pytest.approx(before, rel=1e-10)
