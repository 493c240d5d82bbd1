"""What can put a ranked search's candidates in order. Each scorer is one module."""
