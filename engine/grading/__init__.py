"""The blind queue, citations, the judge and agreement."""
