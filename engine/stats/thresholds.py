"""What a verdict takes. It stands apart from the tests, which need numpy."""

MIN_TASKS = 6  # five tasks that all agree still have p = 0.0625
