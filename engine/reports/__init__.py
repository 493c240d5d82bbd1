"""Comparisons and their renderings."""
