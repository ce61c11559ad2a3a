"""Trains a linear recurrent network, h[t + 1] = W h[t], to the dynamics of a recorded system.

The network has 6 units and the recording 30 channels, so only their eigenvalues can be compared.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy.linalg import block_diag

import sgot

UNITS, STEPS = 6, 300
random = np.random.default_rng(0)


def rotation(radius, angle):
    return radius * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def record(transition, samples=5000, channels=30):
    states = random.standard_normal((samples, len(transition)))
    for t in range(1, samples):
        states[t] += transition @ states[t - 1]
    seen = states @ random.standard_normal((len(transition), channels))
    return seen + random.standard_normal(seen.shape)


def train(start, target):
    """The final weights, and the loss at each step."""
    weights = torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.Adam([weights], lr=0.03, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    losses = []
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss = sgot.torch.distance(weights, target, eta=1)
        loss.backward()
        # The gradient peaks where two real eigenvalues meet and become a pair.
        torch.nn.utils.clip_grad_norm_([weights], 1.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
    return weights.detach().numpy(), losses


target = sgot.fit(record(block_diag(rotation(0.95, 0.3), rotation(0.9, 0.9), 0.9, 0.7)))
print(target.modes())

noise = random.standard_normal((UNITS, UNITS))
starts = {
    "0.9 I": 0.9 * np.eye(UNITS),
    "0.9 I and noise": 0.9 * np.eye(UNITS) + 0.05 * noise,
    "six real modes": np.diag(np.linspace(0.5, 0.95, UNITS)) + 0.01 * noise,
    "three pairs": 0.8 * np.eye(UNITS) + 0.15 * (noise - noise.T),
}

figure, (curves, plane) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
wanted = np.exp(target.eigenvalues)
plane.plot(wanted.real, wanted.imag, "ko", markersize=12, fillstyle="none", label="target")
for name, start in starts.items():
    weights, losses = train(start, target)
    print(f"from {name}: distance {losses[0]:.3f}, then {losses[-1]:.1e}")
    (line,) = curves.semilogy(losses, label=name)
    for matrix, marker in (start, "."), (weights, "x"):
        values = np.linalg.eigvals(matrix)
        plane.plot(values.real, values.imag, marker, color=line.get_color())
    assert losses[-1] < 0.01
curves.set(xlabel="step", ylabel="distance to the target")
curves.legend(title="start")
plane.set(xlabel="real part", ylabel="imaginary part", title="eigenvalues: start (.) and end (x)")
plane.legend()
figure.savefig("train_network.png", dpi=80)
