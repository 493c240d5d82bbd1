"""What each kind of set adds to the one path: its tasks, its metrics and its part of the report."""
