"""scikit-learn estimators. Each takes series as `sgot.fit_many` does, ragged ones included."""

from sgot.sklearn._classifier import SGOTClassifier
from sgot.sklearn._kmeans import SGOTKMeans
from sgot.sklearn._outliers.detector import SGOTOutlierDetector
from sgot.sklearn._outliers.diagnosis import Diagnosis
from sgot.sklearn._transformer import SpectrumTransformer

__all__ = [
    "Diagnosis",
    "SGOTClassifier",
    "SGOTKMeans",
    "SGOTOutlierDetector",
    "SpectrumTransformer",
]
