"""How a collection was fitted: what makes spectra comparable, and what `like=` repeats."""

import math
from dataclasses import dataclass

from sgot._recordings.options import UNALIGNED_REMEDY
from sgot._recordings.recordings import channel_key
from sgot._spectrum.features import FeatureMap

METHODS = "auto", "dmd"
EIGENVALUE_REMEDY = (
    "To compare the eigenvalues alone, give the spectra to distance or pairwise with eta=1 "
    "(--eta 1), in a plain list if there are several"
)


@dataclass(frozen=True)
class Recipe:
    """How spectra were fitted. Pass it, or the spectra, as `like=` to fit more in the same way.

    The embedding says what an eigenvector's entries mean, and so decides which spectra can be
    compared. The estimator's settings do not.

    Attributes
    ----------
    channels, channel_names
        Of the embedding: the channels that are fitted, which leaves out any inputs.
    window, stride, fs
        Of the embedding: a state stacks `window` samples, `stride` apart and oldest first, taken at
        the rate `fs`.
    features
        Of the embedding: the map from states to features, if there is one.
    scales
        Of the embedding: what each channel is divided by, after ``scale=True``.
    method, rank, ridge, band
        The estimator's settings; see `FitOptions`. None stands for the default.
    inputs, input_names
        The places of the measured forcing among the recorded channels. Inputs that were given
        apart from the recordings come last.
    is_short
        Whether the records are typically so short that they may hold no system at all.
    aligned
        Whether the series share their channels. If not, `channels` is 1, and an eigenvector is its
        mode's course over the window.
    """

    channels: int
    window: int
    stride: int
    fs: float
    rank: int | None = None
    ridge: float | None = None
    features: FeatureMap | None = None
    channel_names: tuple[str, ...] | None = None
    method: str = "auto"
    scales: tuple[float, ...] | None = None
    band: tuple[float, float] | None = None
    inputs: tuple[int, ...] = ()
    input_names: tuple[str, ...] | None = None
    is_short: bool = False
    aligned: bool = True

    @property
    def span(self) -> int:
        """The number of samples from a state's oldest to its newest."""
        return (self.window - 1) * self.stride + 1

    @property
    def scale(self) -> bool:
        """Whether the channels count alike in the angles, whatever their units."""
        return self.scales is not None

    def describe(self) -> str:
        parts = [f"channels={self.channels}" if self.aligned else "aligned=False"]
        parts.append(f"window={self.window}")
        if self.stride > 1:
            parts.append(f"stride={self.stride}")
        parts.append(f"fs={self.fs:g}")
        if self.features is not None:
            parts.append(f"features={self.features.description}")
        if self.scale:
            parts.append("scale=True")
        if self.inputs:
            parts.append(f"inputs={list(self.input_names or self.inputs)}")
        if self.band is not None:
            parts.append("band=({:g}, {:g})".format(*self.band))
        if self.method != "auto":
            parts.append(f"method={self.method}")
        return ", ".join(parts)

    def _recorded_names(self) -> tuple[str, ...] | None:
        """Of the channels and the inputs together, in the order in which they were recorded."""
        if self.channel_names is None or (self.inputs and self.input_names is None):
            return None
        names = list(self.channel_names)
        for place, name in sorted(zip(self.inputs, self.input_names or (), strict=True)):
            names.insert(place, name)
        return tuple(names)

    def _difference_in_channels(self, other: "Recipe") -> str | None:
        if self.channels != other.channels:
            return "the numbers of channels differ"
        if self.channels > 1 and self.channel_names and other.channel_names:
            ours, theirs = (list(map(channel_key, r.channel_names or ())) for r in (self, other))
            if ours != theirs:
                return f"the channels are {self.channel_names} and {other.channel_names}"
        return None

    def _difference(self, other: "Recipe") -> str | None:
        """What else keeps the states of two fits from meaning the same."""
        if self.window != other.window:
            return "the windows differ"
        taps = self.stride / self.fs, other.stride / other.fs
        if self.window > 1 and not math.isclose(*taps, rel_tol=1e-6):
            return "the delays are different times apart"
        if self.features != other.features:
            return "the feature maps differ"
        # The regression's vectors are turned back into units by the recipe, so they must share one.
        is_regressed = "dmd" in (self.method, other.method)
        if self.scale != other.scale or (is_regressed and self.scales != other.scales):
            return "the channels are scaled differently"
        return None


def common_recipe(
    first_name: str, first: Recipe | None, second_name: str, second: Recipe | None
) -> Recipe | None:
    """The recipe that stands for both. Spectra that were not fitted go with any."""
    if first is None or second is None:
        return first or second
    require_same_alignment(first_name, first, second_name, second)
    remedy = "Fit them in one fit_many call, or one with like= (--like) the other"
    if difference := first._difference_in_channels(second):
        ours, theirs = (set(map(channel_key, r.channel_names or ())) for r in (first, second))
        # A common fit can put the same channels in order, but no more.
        if first.channels != second.channels or ours != theirs:
            remedy = f"{UNALIGNED_REMEDY}. {EIGENVALUE_REMEDY}"
    elif not (difference := first._difference(second)):
        return first
    raise ValueError(
        f"{first_name} ({first.describe()}) and {second_name} ({second.describe()}) have "
        f"different embeddings: {difference}. {remedy}"
    )


def require_same_alignment(
    first_name: str, first: Recipe | None, second_name: str, second: Recipe | None
) -> None:
    """Spectra that were not fitted have coordinates, like aligned ones."""
    ours, theirs = (recipe is None or recipe.aligned for recipe in (first, second))
    if ours != theirs:
        without, within = (second_name, first_name) if ours else (first_name, second_name)
        raise ValueError(
            f"{without} was fitted with aligned=False, but {within} was not, so their vectors "
            f"mean different things. {UNALIGNED_REMEDY}. {EIGENVALUE_REMEDY}"
        )
