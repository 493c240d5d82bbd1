"""Turning data into rows of styled text. Nothing here knows of widgets or of the theme."""
