"""A run's report and its formats."""
