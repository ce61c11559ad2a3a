"""scikit-learn estimators. Each takes series as `sgot.fit_many` does, ragged ones included."""

from sgot.sklearn._classifier import SGOTClassifier
from sgot.sklearn._kmeans import SGOTKMeans
from sgot.sklearn._transformer import SpectrumTransformer

__all__ = ["SGOTClassifier", "SGOTKMeans", "SpectrumTransformer"]
