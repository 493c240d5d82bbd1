"""Questions with canonical answers."""
