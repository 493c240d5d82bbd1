"""Pipelines: arms that answer a query with pieces of the corpus, and need no model."""
