"""The terminal lab. It shows and asks; the engine computes."""
