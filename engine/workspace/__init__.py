"""An arm's files on disk: copies of the corpus, homes, setup and the sandbox."""
