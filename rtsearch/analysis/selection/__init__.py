"""Per-problem algorithm selection."""
