"""Builds kernels, allocates their memory and runs jobs."""
