"""The widgets. Those that show much text draw only the lines in view."""
