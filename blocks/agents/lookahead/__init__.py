"""The agent that expands a local search space before it moves."""
