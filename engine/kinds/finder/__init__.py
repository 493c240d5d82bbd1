"""Finder sets: briefs hunt for planted defects, and code scores them."""
