"""Iterated racing: elites race against challengers that a model of all results proposes, on growing samples."""
