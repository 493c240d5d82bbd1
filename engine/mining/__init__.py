"""New tasks from a repository: from its history, its tests and its type checker."""
