"""Retrieval sets: how many tokens each pipeline returns for a query, and whether they answer it."""
