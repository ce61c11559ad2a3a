"""A user's feature map is known by its answers."""

import dataclasses

import numpy as np
import pytest
from sklearn.kernel_approximation import AdditiveChi2Sampler

import sgot

SERIES = np.sin(0.3 * np.arange(200)) + np.sin(0.7 * np.arange(200))


@pytest.mark.parametrize("other", [lambda z: np.maximum(z, 0), lambda z: z])
def test_maps_that_agree_on_positive_numbers_do_not_compare(other):
    a, b = (sgot.fit(SERIES, window=4, features=features) for features in (np.abs, other))
    with pytest.raises(ValueError, match="feature maps differ"):
        sgot.distance(a, b)


def test_a_map_may_refuse_negative_numbers():
    a, b = (sgot.fit(SERIES + 3, window=4, features=AdditiveChi2Sampler()) for _ in "ab")
    assert sgot.distance(a, b) == 0


def test_a_signature_of_format_1_is_recognised():
    recipe = sgot.fit(SERIES, window=4, features=np.tanh).recipe
    answers = np.tanh(np.outer([0.01, 1, 100], np.sqrt(np.linspace(0.1, 0.9, 4))))
    stored = dataclasses.replace(recipe.features, signature=answers.ravel(), function=None)
    like = dataclasses.replace(recipe, features=stored)
    assert sgot.fit(SERIES, like=like, features=np.tanh).recipe == recipe
    with pytest.raises(ValueError, match="not the map"):
        sgot.fit(SERIES, like=like, features=np.sin)
