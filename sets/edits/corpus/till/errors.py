class TillError(Exception):
    """Bad input. The shop shows its message to the customer, and treats any other exception as a crash."""
