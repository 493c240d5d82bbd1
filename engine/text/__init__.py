"""Strings as data: decoding, safe display, patterns and token counts."""
