"""A set's folder and its set.toml, read and written."""
