"""The whole pipeline on generated data whose truth is known."""

from time import perf_counter

import click
import numpy as np

import sgot
from sgot import datasets
from sgot._support.aliases import Array

_PER_FAMILY = 250
_MATCHED = "slow", "turned"


def _listed(values: Array) -> str:
    return " ".join(f"{value:.2f}" for value in values)


def run() -> None:
    data = datasets.oscillators(_PER_FAMILY)
    (count, samples, _), families = data.series.shape, len(datasets.FAMILIES)
    click.echo(f"{count} noisy oscillators of {families} families, {samples} samples each\n")

    sgot.fit(data.series[0])  # loads SciPy, which should not count as fitting time
    started = perf_counter()
    spectra = sgot.fit_many(data.series, fs=data.fs)
    fitted = perf_counter()
    distances = sgot.pairwise(spectra)
    compared = perf_counter()

    row = "{:<12}{:<18}{:<18}{:<18}{}".format
    click.echo(row("first of", "true Hz", "fitted Hz", "true decay", "fitted decay"))
    for family in datasets.FAMILIES:
        index = int(np.argmax(data.labels == family))
        frequencies, decays = spectra[index].frequencies, spectra[index].decay_rates
        modes = [k for k in np.argsort(frequencies) if frequencies[k] > 0]
        columns = (
            data.frequencies[index],
            frequencies[modes],
            data.decay_rates[index],
            decays[modes],
        )
        click.echo(row(family, *map(_listed, columns)))

    first, second = (int(np.argmax(data.labels == family)) for family in _MATCHED)
    changes = sgot.match(spectra[first], spectra[second]).changes
    click.echo(
        f"\nfrom the first {_MATCHED[0]} one (a) to the first {_MATCHED[1]} one (b)\n{changes}"
    )

    same = data.labels[:, None] == data.labels
    others = ~np.eye(count, dtype=bool)
    neighbours = np.where(others, distances, np.inf).argmin(axis=1)
    accuracy = np.mean(data.labels[neighbours] == data.labels)
    pairs = count * (count - 1) // 2
    click.echo(
        f"\nmean distance within a family {distances[same & others].mean():.2f}, "
        f"between families {distances[~same].mean():.2f}\n"
        f"nearest neighbour in the right family: {accuracy:.1%}\n\n"
        f"fitted {count} series in {fitted - started:.2f} s\n"
        f"compared {pairs:,} pairs in {compared - fitted:.2f} s, "
        f"{(compared - fitted) / pairs * 1e9:.0f} ns a pair"
    )
