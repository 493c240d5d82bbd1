"""The families of questions whose answer is a list of names."""
