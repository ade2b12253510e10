"""Conversion of each kind of source (a path, a benchmark set, a generator call or an object) to problems."""
