"""One module for each format, with a `write` that yields its text."""
