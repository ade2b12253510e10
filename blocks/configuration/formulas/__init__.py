"""Arithmetic formulas as blocks: their features, canonical form and bytecode."""
