"""An arm's files on disk: copies of the corpus, homes and setup."""
