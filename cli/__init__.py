"""Thin commands over the engine. Each imports the engine only when it runs, so --help stays quick."""
