"""One module for each format, with a `write(report, page)` that yields its text."""
