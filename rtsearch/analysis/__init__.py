"""Statistics, validation, parameter effects and per-problem algorithm selection."""
