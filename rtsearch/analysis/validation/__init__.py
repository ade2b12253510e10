"""Evaluation of a study's finalists on held-out problems."""
