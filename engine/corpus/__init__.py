"""Snapshots of corpora, their working copies and their symbol index."""
