"""From sessions to figures and comparisons. It knows no kind, and draws nothing."""
