"""Running hidden tests on a tree, for grading an edit and for proving a task."""
