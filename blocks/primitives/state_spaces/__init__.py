"""Domains as compiled agents access them."""
