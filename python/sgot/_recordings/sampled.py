"""What every labelled container and file is turned into."""

from dataclasses import dataclass

from sgot._support.aliases import Array


@dataclass
class Sampled:
    """One evenly sampled series, with NaN for its missing samples."""

    trials: list[Array]  # each (time, channels)
    rate: float | None = None
    channel_names: tuple[str, ...] | None = None
    rounding: float | None = None  # relative to the largest value; None for that of the dtype


# Keyed by a name within the container, or by None if the container is one series.
Parts = dict[str | None, Sampled]
