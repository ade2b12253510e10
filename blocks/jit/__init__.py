"""Numba extensions, generic data structures and the compile cache. No search logic."""
