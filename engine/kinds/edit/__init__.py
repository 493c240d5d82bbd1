"""Sets whose arms change code, and are graded by hidden tests."""
