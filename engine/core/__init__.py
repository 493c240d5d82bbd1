"""The types and small services that every other layer shares."""
