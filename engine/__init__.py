"""Runs the benchmarks and stores them. Never prints, and knows nothing of screens."""
