"""`Spectrum` and `Spectra`: what they hold, where they come from, and how they are saved."""
