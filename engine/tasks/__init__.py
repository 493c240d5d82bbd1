"""Task files, read and curated."""
