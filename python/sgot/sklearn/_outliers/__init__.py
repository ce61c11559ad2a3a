"""`SGOTOutlierDetector`: from series, to measures, to symptoms, to a calibrated score."""
