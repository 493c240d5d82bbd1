"""Tasks written in Markdown."""
