"""From trajectories to spectra: reading series, resampling, fitting and predicting."""
