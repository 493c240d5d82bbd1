"""Grading by code: the names in an answer against those that the task expects."""
