"""The machine: processes, signals, folders and secrets."""
