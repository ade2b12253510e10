"""`rtsearch tune`: a generated study for a set of maps and a planning budget."""
