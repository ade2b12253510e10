"""Readers and writers of problem files. `registry` imports every module here, and each registers its formats."""
