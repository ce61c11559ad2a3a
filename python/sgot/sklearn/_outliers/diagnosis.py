"""What kind of change the detector saw in each series, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sgot._spectrum.shapes import largest_channels
from sgot._support.aliases import Array
from sgot._support.result_table import Readable, ResultTable
from sgot.sklearn._outliers.calibration import combine
from sgot.sklearn._outliers.measures import Gauge, Measures
from sgot.sklearn._outliers.modes import SAME_MODE, ModeGauge
from sgot.sklearn._outliers.symptoms import KINDS, SYMPTOMS, Baseline
from sgot.sklearn._outliers.yardstick import Comparison

# A change in one channel upsets its relations to the others too, so these symptoms are the
# explanation only where nothing plainer is. The distance between spectra names nothing.
_INDIRECT = "mean given the others", "prediction", "distance"
# In healthy spreads. A mode that has moved so far says more than a changed autoregression.
_CLEAR_MOVE = 4
# Once the alarm is raised, a plain symptom with this much evidence is taken as its cause.
_TELLING = 2.5
# A gain explains a changed coupling if it leaves less than this share of the deviations.
_LEFT_BY_GAIN = 0.4
# A channel with less than this share of its usual deviation is said to be stuck.
_STILL, _STUCK = 1e-3, "stuck"


class Diagnosis(ResultTable):
    """What `SGOTOutlierDetector.explain` saw: a row for each series.

    It prints as a table in a terminal or a notebook. ``table["kind"]`` gives a column as an array,
    iterating gives each row as a dict, and `to_pandas` gives a data frame.

    ======================  ==================================================================
    series                  the name or index
    faulty                  whether `predict` gives -1
    score                   higher is stranger; the series is faulty above ``threshold_``
    kind                    the main kind of change, or "" for a healthy series
    channels                a tuple of the names or numbers of the channels that show it most
    change                  that change in words
    level, size, spikes,    the score of each kind alone, on the scale of `score`; -inf where
    dynamics, coupling      the kind does not apply, such as coupling for one channel
    ======================  ==================================================================
    """

    def _readable(self, rows: int) -> Readable:
        channels = [", ".join(map(str, names)) for names in self["channels"][:rows]]
        return {
            "series": self["series"],
            "faulty": self["faulty"],
            "score": [f"{score:.1f}" for score in self["score"][:rows]],
            "kind": self["kind"],
            "channels": channels,
            "change": self["change"],
        }


class _Finding(NamedTuple):
    kind: str = ""
    channels: tuple[Any, ...] = ()
    change: str = ""


@dataclass(frozen=True)
class Explainer:
    gauge: Gauge
    modes: ModeGauge
    baseline: Baseline
    channels: Sequence[Any]
    rate: float
    threshold: float

    def columns(
        self, measures: Measures, comparisons: dict[str, Comparison], evidence: Array
    ) -> dict[str, Array]:
        """Those of a `Diagnosis`, but for the series' names."""
        scores = combine(evidence)
        is_faulty = scores > self.threshold
        findings = np.empty((len(scores), len(_Finding._fields)), object)
        for row in range(len(scores)):
            finding = _Finding()
            if is_faulty[row]:
                own = {k: Comparison(*(part[row] for part in v)) for k, v in comparisons.items()}
                weights = dict(zip(SYMPTOMS, evidence[row], strict=True))
                finding = self._find(own, weights)
                may_be_gain = finding.kind in ("coupling", "size") and finding.change != _STUCK
                if may_be_gain and weights["prediction"] > _TELLING:
                    finding = self._find_gain(measures, row, own["prediction"]) or finding
            for column, value in enumerate(finding):
                findings[row, column] = value
        kinds = np.array(list(SYMPTOMS.values()))
        return (
            {"faulty": is_faulty, "score": scores}
            | dict(zip(_Finding._fields, findings.T, strict=True))
            | {kind: combine(evidence[:, kinds == kind]) for kind in KINDS}
        )

    def _find(self, seen: dict[str, Comparison], evidence: dict[str, float]) -> _Finding:
        symptom = self._main_symptom(seen, evidence)
        witness = symptom
        if symptom == "distance":  # which has no channels of its own
            witness = "autoregression" if "autoregression" in seen else "prediction"
        _, deviations, values, usual = seen[witness]
        worst = int(np.abs(deviations).argmax())
        if symptom == "modes":
            sizes = self.modes.shapes[:, worst % len(self.modes.eigenvalues)]
            change = self._describe_mode(worst, values, usual)
        else:
            sizes = np.linalg.norm(deviations.reshape(-1, self.gauge.channels), axis=0)
            change = self._describe(symptom, worst, values[worst] - usual[worst])
        named = tuple(self.channels[k] for k in largest_channels(sizes))
        return _Finding(SYMPTOMS[symptom], named, change)

    def _find_gain(self, measures: Measures, row: int, seen: Comparison) -> _Finding | None:
        channel, gain, left = self.baseline.try_gain(measures, row)
        if np.linalg.norm(left) < _LEFT_BY_GAIN * np.linalg.norm(seen.deviations):
            kind = "size" if gain > 0 else "coupling"
            return _Finding(kind, (self.channels[channel],), f"gain x{gain:.3g}")
        return None

    def _main_symptom(self, seen: dict[str, Comparison], evidence: dict[str, float]) -> str:
        """The largest of the plain symptoms that are clear, or else the clearest of all."""
        sizes = {name: np.abs(seen[name].deviations).max(initial=0) for name in seen}
        direct = [name for name in seen if name not in _INDIRECT and evidence[name] > _TELLING]
        alarming = [name for name in direct if evidence[name] > self.threshold]
        main = max(seen, key=evidence.__getitem__)
        if direct:
            main = max(alarming or direct, key=sizes.__getitem__)
        if SYMPTOMS[main] == "dynamics" and sizes.get("modes", 0) > _CLEAR_MOVE:
            return "modes"
        return main

    def _describe(self, symptom: str, channel: int, step: float) -> str:
        """`step` is the change of the worst feature, which for most symptoms is a logarithm."""
        if symptom == "mean":
            return f"mean {step * self.gauge.spread[channel]:+.3g}"
        if symptom == "mean given the others":
            return f"mean {step * self.gauge.spread[channel]:+.3g} against the other channels"
        if symptom == "deviation" and np.exp(step) < _STILL:
            return _STUCK
        if symptom in ("deviation", "kurtosis"):
            return f"{symptom} x{np.exp(step):.3g}"
        if symptom == "prediction":
            return f"error of the healthy regression x{np.exp(step / 2):.3g}"
        return "another spectrum"

    def _describe_mode(self, feature: int, values: Array, usual: Array) -> str:
        count = len(self.modes.eigenvalues)
        before, after = (self.modes.eigenvalues_of(row)[feature % count] for row in (usual, values))
        name = f"mode at {before.imag * self.rate / (2 * np.pi):.3g}"
        if abs(shift := after.imag / before.imag - 1) > SAME_MODE:
            return f"{name}: gone"
        if feature < count:
            return f"{name}: frequency {shift:+.1%}"
        ratios = [-value.real / abs(value) for value in (before, after)]
        return f"{name}: damping {ratios[0]:z.2%} to {ratios[1]:z.2%}"
