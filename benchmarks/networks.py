"""Systems with no shared coordinates: neighbours and clusters beside DSA, and training to a target.

DSA is `dsa-metric` on PyPI. Without it, its columns are left out.
"""

import math
import warnings
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import block_diag
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import sgot
from harness import Figure, Row, Settings, timed

CLASSES, SAMPLES, TRANSIENT = 4, 1000, 200
# Its defaults, and a delay embedding of low rank. The better of the two clusterings counts.
DSA_SETTINGS = {}, {"n_delays": 3, "rank": 10}
DSA_SYSTEMS = 80
TRAINING_STEPS = 300


def _rotation(radius, angle):
    return radius * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _gaussian(random, units):
    return random.standard_normal((units, units)) / np.sqrt(units)


def _orthogonal(random, units):
    return np.linalg.qr(_gaussian(random, units))[0]


def _units(random):
    return int(random.integers(20, 101))


def _simulate(random, step, start, noise):
    states = noise * random.standard_normal((TRANSIENT + SAMPLES, len(start)))
    states[0] = start
    for t in range(1, len(states)):
        states[t] += step(states[t - 1])
    return states[TRANSIENT:]


def _observe(random, states, noise):
    seen = states @ random.standard_normal((states.shape[1], _units(random)))
    return seen + noise * (seen - seen.mean(axis=0)).std() * random.standard_normal(seen.shape)


def _rates(random, weights, leak, noise):
    def step(x):
        return x + leak * (weights @ np.tanh(x) - x)

    states = _simulate(random, step, random.standard_normal(len(weights)), noise * np.sqrt(leak))
    return np.tanh(states) + 0.02 * random.standard_normal(states.shape)


# Each family takes a class, a generator for the system, and one that is the same within a class.
def _latent_modes(_, random, shared):
    radii, angles = shared.uniform(0.88, 0.98, 3), shared.uniform(0.1, 1.2, 3)
    transition = block_diag(*map(_rotation, radii, angles * random.normal(1, 0.03, 3)))
    return _observe(random, _simulate(random, transition.dot, np.zeros(6), 1), 0.5)


def _modes_in_a_bulk(_, random, shared):
    units = _units(random)
    slow = map(_rotation, shared.uniform(0.9, 0.98, 2), shared.uniform(0.1, 1.2, 2))
    transition = block_diag(*slow, 0.5 * _gaussian(random, units - 4))
    return _simulate(random, transition.dot, np.zeros(units), 1) @ _gaussian(random, units)


def _flow(random, velocity, start, dt, noise):
    def step(state):
        x, y, z = state.tolist()
        for _ in range(10):
            u, v, w = velocity(x, y, z)
            x, y, z = x + u * dt / 10, y + v * dt / 10, z + w * dt / 10
        return x, y, z

    return _observe(random, _simulate(random, step, start, noise * np.sqrt(dt)), 0.1)


def _lorenz(label, random, _):
    rho = (10, 28, 60, 160)[label] * random.normal(1, 0.01)

    def velocity(x, y, z):
        return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z

    return _flow(random, velocity, random.normal((0, 0, rho), 5), 0.02, 0.5)


def _rossler(label, random, _):
    a = (0.0, 0.08, 0.16, 0.24)[label]

    def velocity(x, y, z):
        return -y - z, x + a * y, 0.2 + max(z, 0) * (x - 5.7)

    return _flow(random, velocity, random.normal((3, 3, 0), (1, 1, 0)), 0.15, 0.02)


def _gains(label, random, _):
    return _rates(random, (0.3, 0.8, 1.5, 3)[label] * _gaussian(random, _units(random)), 0.2, 0.3)


def _low_rank(label, random, _):
    """A line attractor, two wells, and a slow and a fast cycle."""
    core = np.diag([1, 0]), np.diag([2, 0]), _rotation(1.8, 0.6), _rotation(2.9, 1.0)
    units = _units(random)
    plane = _orthogonal(random, units)[:, :2]
    return _rates(random, plane @ core[label] @ plane.T + 0.3 * _gaussian(random, units), 0.1, 0.15)


def _copies(label, random, shared):
    units = (20, 50, 50, 100)[label]
    return _rates(random, 1.3 * _gaussian(shared, units), 0.2, 0.1) @ _orthogonal(random, units)


def _gated(label, random, _):
    units = _units(random)
    gates, weights = _gaussian(random, units), _gaussian(random, units)

    def step(h):
        opening = 1 / (1 + np.exp(-gates @ h - (-2, -1, 0, 1.5)[label]))
        return h + opening * (np.tanh(weights @ h) - h)

    return _simulate(random, step, np.zeros(units), 0.1)


def _rings(label, random, _):
    places = np.linspace(0, 2 * np.pi, units := _units(random), endpoint=False)
    weights = 3 / units * np.cos(places[:, None] - places - (0, 0.2, 0.4, 0.7)[label])
    return _rates(random, weights + 0.3 * _gaussian(random, units), 0.2, 0.2)


# The defaults were chosen on other draws of families like the first six, and not on the rest.
FAMILIES = {
    "linear, six latent modes": _latent_modes,
    "linear, four slow modes among fast ones": _modes_in_a_bulk,
    "Lorenz regimes": _lorenz,
    "RNNs by gain": _gains,
    "RNNs by low-rank structure": _low_rank,
    "rotated runs of four RNNs": _copies,
    "unseen: Rössler regimes": _rossler,
    "unseen: gated RNNs by gate bias": _gated,
    "unseen: ring networks by speed": _rings,
}


def _neighbour_accuracy(distances, labels):
    others = distances + np.diag(np.full(len(labels), np.inf))
    return 100 * np.mean(labels[others.argmin(axis=1)] == labels)


def _cluster_agreement(distances, labels):
    """The adjusted Rand index in percent, as a mean over average and Ward linkage."""
    trees = (linkage(squareform(distances, checks=False), way) for way in ("average", "ward"))
    found = (fcluster(tree, CLASSES, "maxclust") for tree in trees)
    return 100 * np.mean([adjusted_rand_score(labels, clusters) for clusters in found])


def _dsa(series, total, keywords):
    """Its distances, and its seconds scaled to `total` systems."""
    with warnings.catch_warnings(action="ignore"):
        from DSA import DSA

        model = DSA(series, **keywords)
        fitting = timed(model.fit_dmds)[1]
        distances, scoring = timed(model.score)
    pairs = math.comb(total, 2) / math.comb(len(series), 2)
    return distances, fitting * total / len(series) + scoring * pairs


def unaligned(settings: Settings) -> Iterator[Row]:
    torch.set_num_threads(1)
    labels = np.arange(settings.size(200, 8)) % CLASSES
    for number, (name, family) in enumerate(FAMILIES.items()):
        random = np.random.default_rng([2027, number])
        series = [family(k, random, np.random.default_rng([2027, number, k + 1])) for k in labels]

        def compare(series=series):
            return sgot.pairwise(sgot.fit_many(series, aligned=False, threads=1), threads=1)

        distances, seconds = compare(), settings.best_time(compare, 0)
        figures = {"1-NN": Figure(_neighbour_accuracy(distances, labels), 95, unit="%")}
        few, peer = slice(DSA_SYSTEMS), None
        if find_spec("DSA"):
            runs = [_dsa(series[few], len(series), keywords) for keywords in DSA_SETTINGS]
            scores = [_cluster_agreement(matrix, labels[few]) for matrix, _ in runs]
            peer = max(scores)
            figures["DSA's default clusters"] = Figure(scores[0], unit="%")
            figures["sooner than DSA's default"] = Figure(runs[0][1] / seconds, 10)
            figures["than its low rank"] = Figure(runs[1][1] / seconds, 10)
        ours = _cluster_agreement(distances[few, few], labels[few])
        yield Row(name, seconds, figures={"clusters": Figure(ours, peer, unit="%")} | figures)


# From a Gaussian matrix to six units' weights, and whether those are a generator.
STARTS = {
    "0.9 I": (lambda noise: 0.9 * np.eye(6), False),
    "0.9 I and noise": (lambda noise: 0.9 * np.eye(6) + 0.12 * noise, False),
    "six real modes": (lambda noise: 0.7 * np.eye(6) + 0.1 * (noise + noise.T), False),
    "three pairs": (lambda noise: 0.8 * np.eye(6) + 0.35 * (noise - noise.T), False),
    "Gaussian": (lambda noise: 0.9 * noise, False),
    "Gaussian, as a generator": (lambda noise: 0.9 * noise - np.eye(6), True),
}


def _train(start, target, generator, steps):
    """The last loss, by the recipe of examples/train_network.py."""
    weights = torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.Adam([weights], lr=0.03, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss = sgot.torch.distance(weights, target, generator=generator, eta=1)
        loss.backward()
        torch.nn.utils.clip_grad_norm_([weights], 1.0)
        optimiser.step()
        schedule.step()
    return loss.item()


def training(settings: Settings) -> Iterator[Row]:
    """Each target has one or two pairs and otherwise real modes. Success is a loss under 0.01."""
    torch.set_num_threads(1)
    trials, steps = settings.size(20, 1), settings.size(TRAINING_STEPS, 5)
    for name, (start, generator) in STARTS.items():
        random, results = np.random.default_rng(2027), []
        for trial in range(trials):
            pairs = 1 + trial % 2
            turning = map(_rotation, random.uniform(0.8, 0.98, pairs), random.uniform(0.1, 1.5, 2))
            matrix = block_diag(*turning, *random.uniform(0.5, 0.98, 6 - 2 * pairs))
            target = sgot.Spectrum.from_matrix(matrix, dt=1)
            results.append(timed(_train, start(_gaussian(random, 6)), target, generator, steps))
        losses, seconds = np.array(results).T
        share = Figure(100 * np.mean(losses < 0.01), 50, unit="%")
        yield Row(f"from {name}", seconds.mean(), figures={"succeeded": share})
