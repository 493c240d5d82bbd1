"""The sums behind a small shop."""
