"""Checks of the experiment itself, with one file for each family. `registry.py` lists them."""
