"""From a set to a stored run: draft, trust, manifest and plan."""
