"""Classifying and embedding smartwatch recordings of four activities.

BasicMotions, with its labels, is from the UEA archive (Bagnall et al. 2018). It comes with aeon.
"""

import matplotlib.pyplot as plt
import numpy as np
from aeon.datasets import load_basic_motions

import sgot
from sgot.sklearn import SGOTClassifier

train, train_labels = load_basic_motions(split="train")
test, test_labels = load_basic_motions(split="test")

# aeon keeps time on the last axis.
accuracy = SGOTClassifier(time_axis=-1).fit(train, train_labels).score(test, test_labels)
print(f"test accuracy: {accuracy:.1%}")
assert accuracy >= 0.95

labels = np.concatenate([train_labels, test_labels])
spectra = sgot.fit_many(np.concatenate([train, test]), fs=10, time_axis=-1)
distances = sgot.pairwise(spectra)

figure, axes = plt.subplots(1, 3, figsize=(14, 3.9), layout="constrained")
sgot.plot.distance_matrix(distances, labels, ax=axes[0])
sgot.plot.embedding(distances, labels, ax=axes[1])
walk, run = (spectra[labels == name][0] for name in ("walking", "running"))
sgot.plot.matching(sgot.match(walk, run), ax=axes[2], labels=("walking", "running"))
figure.savefig("real_recordings.png", dpi=80)
