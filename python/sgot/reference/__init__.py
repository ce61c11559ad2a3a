"""The distance and the estimator in plain NumPy, to read against the formulas and to test with.

Nothing here is fast or careful about rounding, and the rest of sgot never calls it.
"""

from sgot.reference.estimator import embed, fit
from sgot.reference.metric import cost_matrix, distance, measure, principal_angles

__all__ = ["cost_matrix", "distance", "embed", "fit", "measure", "principal_angles"]
