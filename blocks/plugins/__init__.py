"""Loading and hashing of user code."""
