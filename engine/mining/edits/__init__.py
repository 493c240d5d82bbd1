"""Mining edit tasks: changes of the history, proved by their own tests."""
