"""Working through a stored run: runner, executor and recorder."""
