"""A small model that armlab downloads and serves itself, so that the lab runs with no key."""
