"""How a collection was fitted: what makes spectra comparable, and what `like=` repeats."""

import math
from dataclasses import dataclass

from sgot._spectrum.features import FeatureMap


@dataclass(frozen=True)
class Recipe:
    """The state stacks `window` samples, `stride` apart and oldest first, taken at the rate `fs`.

    `rank` and `ridge` are None where they are chosen for each series.
    """

    channels: int
    window: int
    stride: int
    fs: float
    rank: int | None = None
    ridge: float | None = None
    features: FeatureMap | None = None
    channel_names: tuple[str, ...] | None = None

    @property
    def span(self) -> int:
        """The number of samples from a state's oldest to its newest."""
        return (self.window - 1) * self.stride + 1

    def describe(self) -> str:
        stride = f", stride={self.stride}" * (self.stride > 1)
        features = "" if self.features is None else f", features={self.features.description}"
        return f"channels={self.channels}, window={self.window}{stride}, fs={self.fs:g}{features}"

    def _difference(self, other: "Recipe") -> str | None:
        """What keeps the states of two fits from meaning the same."""
        if (self.channels, self.window) != (other.channels, other.window):
            return "the channels or windows differ"
        taps = self.stride / self.fs, other.stride / other.fs
        if self.window > 1 and not math.isclose(*taps, rel_tol=1e-6):
            return "the delays are different times apart"
        ours, theirs = self.channel_names, other.channel_names
        if ours and theirs and ours != theirs and set(ours) == set(theirs):
            return "the channels are in different orders"
        return None if self.features == other.features else "the feature maps differ"


def common_recipe(
    first_name: str, first: Recipe | None, second_name: str, second: Recipe | None
) -> Recipe | None:
    """The recipe that stands for both. Spectra that were not fitted go with any."""
    if first is None or second is None:
        return first or second
    if difference := first._difference(second):
        raise ValueError(
            f"{first_name} ({first.describe()}) and {second_name} ({second.describe()}) have "
            f"different embeddings: {difference}. Fit them in one fit_many call, or one with "
            "like= the other"
        )
    return first
