"""The grid agents in scalar form, in the subset of Python that `blocks.export` translates. This code is never run.

It calls the blocks of `blocks.components`, which are translated from their own source. Docstrings become comments.
An expression whose result is unused is deleted, so it must have no side effect that changes a move.
"""
