"""Reading the files that users write: text, tables and TOML, with faults placed by line."""
