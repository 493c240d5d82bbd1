"""Sessions on the workers of a Dask cluster. Only a run with `--cluster` imports this."""
