"""What a run looked like at one moment. Watching and replaying differ only in their clock."""
