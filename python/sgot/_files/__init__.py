"""Series from files and data frames, and results into files."""
