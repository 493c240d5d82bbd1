"""What turns a task into events."""
