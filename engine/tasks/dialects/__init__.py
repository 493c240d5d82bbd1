"""Task files written for other tools, put into armlab's columns."""
