"""Distances: their options, one pair, batches, neighbours and transport plans."""
