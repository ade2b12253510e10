"""Parameters, the block registry, `Algorithm` and its notation. No compiled code."""
