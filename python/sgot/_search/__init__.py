"""Neighbours: exact, on a cluster, or approximate through a graph."""
