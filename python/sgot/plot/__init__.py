"""Pictures of spectra and distances. Each function draws on `ax` or new axes, and returns them."""

from sgot.plot._distances import distance_matrix, embedding
from sgot.plot._modes import matching, spectrum
from sgot.plot._over_time import modes_over_time
from sgot.plot._shapes import mode_shapes

__all__ = ["distance_matrix", "embedding", "matching", "mode_shapes", "modes_over_time", "spectrum"]
