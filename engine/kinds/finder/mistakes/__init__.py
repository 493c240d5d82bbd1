"""How code plants each archetype. To add one, write a function here and an entry in `catalog.toml`."""
