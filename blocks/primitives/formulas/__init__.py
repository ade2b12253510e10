"""Evaluates formulas inside kernels."""
